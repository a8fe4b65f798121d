"""Trains the sequence model on drawn streams, whose evidence it first makes less reliable."""

import copy
from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation
from pss_fast.training.splitting.scorer_pages import ScorerPages, SequenceBatch, Subset
from pss_fast.training.splitting.sequence import Evidence, SequenceModel, sequence_inputs
from pss_fast.training.splitting.training_streams import StreamDrawer

_STREAMS, _STREAM_PAGES = 12, 80
_RATE, _FINE_TUNING_RATE = 3e-3, 1.5e-3
# Fine-tuned weights are mixed with the start model's, which has learnt from other publishers.
_START_SHARE = 0.4
# An encoder's logits for pages that it knows are so much too large, and lack errors of this size.
_KNOWN_EXCESS, _KNOWN_ERROR, _NEW_ERROR = 0.3, 1.5, 0.5
_USUAL_LOGITS = (-2.5, -2.0, -1.5)  # of a start, a first page and a last page
# Without this noise, the model learns the training sources' templates by heart.
_LOGIT_NOISE, _SIMILARITY_NOISE, _TYPOGRAPHY_NOISE = 0.3, 0.04, 0.4
_CUE_NOISE, _CUE_DROPOUT = 0.09, 0.05


def fit_sequence(
    pages: ScorerPages,
    subsets: Sequence[Subset],
    start: SequenceModel | None,
    steps: int,
    seed: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> SequenceModel:
    """Trains one sequence model on random streams from these subsets, from `start` or afresh."""
    torch.manual_seed(seed)
    random, model = Random(seed), SequenceModel()
    if start is not None:
        model.load_state_dict(start.state_dict(), strict=False)  # It may lack the typography.
    untuned = copy.deepcopy(model)
    drawer = StreamDrawer(pages, subsets, random)

    def forward(_: int) -> Metrics:
        streams, known = zip(*(drawer.draw(_STREAM_PAGES) for _ in range(_STREAMS)), strict=True)
        batch = pages.batch(streams)
        features, similarity, *others, memory = sequence_inputs(
            _with_noise(batch, torch.tensor(known))
        )
        similarity += _noise(similarity, _SIMILARITY_NOISE)
        inputs = (None if t is None else t.to(device) for t in (features, similarity, *others))
        starts, is_scored = batch.starts.float().to(device), batch.is_scored.to(device)
        main, auxiliary = (
            functional.binary_cross_entropy_with_logits(logits, starts, is_scored)
            for logits in model(*inputs, memory)
        )
        return {"loss": main + 0.3 * auxiliary}

    with on_device(model, device):
        rate = _RATE if start is None else _FINE_TUNING_RATE
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps + 1, pct_start=0.1)
        run_steps(
            "sequence model",
            model,
            Optimisation(list(model.parameters()), [optimiser], schedule, max_norm=1.0),
            forward,
            steps,
            checkpoint=checkpoint,
            state={"random": random},
        )
    if start is not None:
        with torch.no_grad():
            for weights, earlier in zip(model.parameters(), untuned.parameters(), strict=True):
                weights.lerp_(earlier, _START_SHARE)
    return model


def _noise(values: Tensor, size: float) -> Tensor:
    """Returns noise for all values but the zeros, which stand for evidence that is missing."""
    return size * torch.randn_like(values) * (values != 0)


def _with_noise(batch: SequenceBatch, is_known: Tensor) -> Evidence:
    """Returns the evidence as another encoder, reader and scanner might have given it."""
    picture, words, sketches, cues, position, typography = batch.evidence
    streams, known = len(is_known), is_known[:, None, None].float()
    logits = torch.cat([picture.start[..., None], picture.ends, picture.traits], -1)
    usual = torch.cat([torch.tensor(_USUAL_LOGITS), picture.traits.mean((0, 1))])
    excess = known * _KNOWN_EXCESS * (0.4 + 1.2 * torch.rand(streams, 1, 1))
    # An encoder errs alike on pages that look alike, so the errors are a function of the vectors.
    size = batch.vectors.shape[-1]
    errors = batch.vectors @ torch.randn(streams, size, logits.shape[-1]) / size**0.5
    errors[..., 0] = 0.6 * errors[..., 0] + 0.8 * errors[..., 1]
    errors[..., len(_USUAL_LOGITS) :] /= 2
    errors *= known * _KNOWN_ERROR + (1 - known) * _NEW_ERROR
    logits = usual + (logits - usual) * (1 - excess) + errors + _noise(logits, _LOGIT_NOISE)
    picture = picture._replace(start=logits[..., 0], ends=logits[..., 1:3], traits=logits[..., 3:])

    is_kept = torch.rand(streams, 1, cues.shape[-1]) > _CUE_DROPOUT
    cues = cues * is_kept * (1 + _noise(cues, _CUE_NOISE))
    assert typography is not None
    # Mostly one shift for the whole stream, which leaves the differences between its pages.
    shifts = torch.randn_like(typography[:, :1]) + 0.1 * torch.randn_like(typography)
    shifts[..., 0] = 0
    typography = typography + _TYPOGRAPHY_NOISE * typography[..., :1] * shifts
    return Evidence(
        picture, words + _noise(words, _LOGIT_NOISE), sketches, cues, position, typography
    )
