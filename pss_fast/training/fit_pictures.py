"""Fine-tunes the encoder and the picture scorer together, from checkpoints."""

import logging
import math
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from pss_fast.training.batches import CONTENT_PAGES, Batch, draw_batch
from pss_fast.training.corpus import Source
from pss_fast.training.networks import PictureModel

_STEPS_PER_CHECKPOINT = 200
_LABEL_SMOOTHING = 0.03  # some published files are bundles, so some labels are wrong

log = logging.getLogger(__name__)


def fit_pictures(
    model: PictureModel, sources: list[Source], steps: int, rate: float, seed: int, checkpoint: Path
) -> None:
    """Leaves the weights' running average in `model`. A resumed run restarts Adam's moments."""
    done = 0
    if checkpoint.exists():
        weights = load_file(checkpoint)
        done = int(weights.pop("step"))
        model.load_state_dict(weights)
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    decay = get_ema_multi_avg_fn(0.99)  # type: ignore[no-untyped-call]
    average = AveragedModel(model, multi_avg_fn=decay, use_buffers=True)
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.05},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    torch.manual_seed(seed + done)

    totals = torch.zeros(5)
    for step in range(done, steps):
        warm_up = min((step - done + 1) / 80, 1)
        for group in optimiser.param_groups:
            group["lr"] = rate * warm_up * (0.51 + 0.49 * math.cos(math.pi * step / steps))
        losses = _losses(model, draw_batch(sources, Random(f"{seed} {step}")))
        optimiser.zero_grad()
        losses.sum().backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(model.parameters(), 3.0)
        optimiser.step()
        average.update_parameters(model)
        totals += losses.detach()
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == steps:
            means = totals / (step % _STEPS_PER_CHECKPOINT + 1)
            log.info(
                "step %d of %d: start %.3f, ends %.3f, style %.3f, blank %.3f, turn %.3f",
                *(step + 1, steps, *means.tolist()),
            )
            totals.zero_()
            _save(average.module.state_dict(), step + 1, checkpoint)
    model.load_state_dict(average.module.state_dict())
    model.eval()


def _save(weights: dict[str, Tensor], step: int, checkpoint: Path) -> None:
    partial = checkpoint.with_suffix(".partial")
    save_file(
        {k: v.contiguous() for k, v in weights.items()} | {"step": torch.tensor(step)}, partial
    )
    partial.replace(checkpoint)


def _binary_loss(logits: Tensor, truth: Tensor, weight: Tensor | None = None) -> Tensor:
    target = truth.float() * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / 2
    return functional.binary_cross_entropy_with_logits(logits, target, weight)


def _losses(model: PictureModel, batch: Batch) -> Tensor:
    vectors, blank, turns = model.encoder(torch.from_numpy(batch.thumbnails))
    vectors, turns = vectors[:CONTENT_PAGES], turns[:CONTENT_PAGES]
    is_first, is_last = torch.from_numpy(batch.is_first), torch.from_numpy(batch.is_last)
    orders, document = torch.from_numpy(batch.orders), torch.from_numpy(batch.document)

    # The first page of a stream needs no verdict, and the last has zeros after it.
    streams = functional.pad(vectors[orders], (0, 0, 0, 1))
    windows = streams.unfold(1, 3, 1).transpose(2, 3).flatten(0, 1)
    # So does an unreadable neighbour, on either side.
    windows = windows * (torch.rand(len(windows), 3, 1) >= torch.tensor([[0.03], [0], [0.03]]))
    # A change of scanner gives a cut away, and real streams have none.
    run = torch.from_numpy(batch.run)[orders]
    weight = torch.where(run[:, 1:] == run[:, :-1], 1.0, 0.4).flatten()
    start = _binary_loss(model.scorer(windows), is_first[orders[:, 1:]].flatten(), weight)
    ends = _binary_loss(model.scorer.ends(vectors), torch.stack([is_first, is_last], 1))

    # Every page should be nearer to the rest of its document than to the other documents.
    styles = model.scorer.styles(vectors)
    itself = torch.eye(CONTENT_PAGES, dtype=torch.bool)
    choice = (8 * styles @ styles.T).masked_fill(itself, -1e4).log_softmax(1)
    siblings = (document[:, None] == document) & ~itself
    style = -((choice * siblings).sum(1) / siblings.sum(1).clamp(min=1)).mean()

    sparse_weight = torch.where(torch.arange(len(blank)) < CONTENT_PAGES, 1.0, 6.0)
    is_blank = torch.from_numpy(batch.is_blank).float()
    blankness = functional.binary_cross_entropy_with_logits(blank, is_blank, sparse_weight)
    turn = functional.cross_entropy(turns, torch.from_numpy(batch.quarter_turns))
    return torch.stack([start, 0.8 * ends, 0.15 * style, 0.5 * blankness, 0.4 * turn])
