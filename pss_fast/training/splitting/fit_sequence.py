"""Trains the sequence model mostly on out-of-fold evidence, to calibrate it for new paper."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation
from pss_fast.training.splitting.out_of_fold import OutOfFoldPages, Subset, draw_stream
from pss_fast.training.splitting.sequence import SequenceModel, sequence_inputs

_STREAMS, _STREAM_PAGES = 12, 80
_RATE = 3e-3
_SIZE_EXPONENT = 0.7
# On new paper alone, the model learns to overrule the pictures even where they are right.
_KNOWN_PAPER_SHARE = 0.3


def fit_sequence(
    pages: OutOfFoldPages,
    subsets: Sequence[Subset],
    steps: int,
    seed: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> SequenceModel:
    """Trains one sequence model on random streams from these subsets. The folds take turns."""
    torch.manual_seed(seed)
    random, model = Random(seed), SequenceModel()
    folds = sorted({subset.fold for subset in subsets})
    by_fold = [[subset for subset in subsets if subset.fold == fold] for fold in folds]
    turns = list(zip(folds, by_fold, map(_weights, by_fold), strict=True))

    def forward(step: int) -> Metrics:
        fold, choice, weights = turns[step % len(turns)]
        drawn = [draw_stream(choice, weights, _STREAM_PAGES, random) for _ in range(_STREAMS)]
        batch = pages.streams([stream for stream, _ in drawn], [shown for _, shown in drawn], fold)
        inputs = (tensor.to(device) for tensor in sequence_inputs(batch.evidence))
        starts, is_scored = batch.starts.float().to(device), batch.is_scored.to(device)
        main, auxiliary = (
            functional.binary_cross_entropy_with_logits(logits, starts, is_scored)
            for logits in model(*inputs)
        )
        return {"loss": main + 0.3 * auxiliary}

    with on_device(model, device):
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps + 1, pct_start=0.1)
        run_steps(
            "sequence model",
            model,
            Optimisation(list(model.parameters()), [optimiser], schedule, max_norm=1.0),
            forward,
            steps,
            checkpoint=checkpoint,
            state={"random": random},
        )
    return model


def _weights(subsets: Sequence[Subset]) -> list[float]:
    sizes = [subset.source.weight * subset.page_count**_SIZE_EXPONENT for subset in subsets]
    known = sum(size for size, subset in zip(sizes, subsets, strict=True) if subset.source.base)
    new = sum(sizes) - known
    return [
        size
        * (_KNOWN_PAPER_SHARE / known if subset.source.base else (1 - _KNOWN_PAPER_SHARE) / new)
        for size, subset in zip(sizes, subsets, strict=True)
    ]


@torch.no_grad()
def subset_logits(
    pages: OutOfFoldPages, subset: Subset, model: SequenceModel, *, with_text: bool
) -> tuple[Tensor, Tensor]:
    """Returns the logits of the subset's documents as one stream, and the true starts."""
    stream = pages.whole_subset(subset, with_text=with_text)
    return model(*sequence_inputs(stream.evidence))[0][0], stream.starts[0]
