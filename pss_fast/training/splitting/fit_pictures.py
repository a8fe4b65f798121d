"""Fine-tunes the encoder and the picture scorer together, on a GPU if there is one."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from pss_fast.training.common.loop import keep, resume
from pss_fast.training.splitting.augment import augment_batch
from pss_fast.training.splitting.batches import DocumentPool, TrainingBatch, draw_batch
from pss_fast.training.splitting.networks import EMBEDDING_SIZE, PictureModel
from pss_fast.training.splitting.picture_pack import UNKNOWN

_STEPS_PER_CHECKPOINT = 250
_LABEL_SMOOTHING = 0.03  # some published files are bundles, so some labels are wrong
_LOSS_WEIGHTS = {
    "start": 1.0,
    "ends": 0.8,
    "traits": 1.0,
    "style": 0.15,
    "template": 0.04,
    "blank": 0.5,
    "turn": 0.4,
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingPages:
    pictures: Tensor  # uint8, on the device that trains
    traits: Tensor
    pools: Sequence[DocumentPool]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_pages: int
    rate: float
    seed: int
    is_brief: bool = False  # too short, and of too few kinds of paper, to measure activations anew


def fit_pictures(
    model: PictureModel, pages: TrainingPages, schedule: Schedule, checkpoint: Path | None = None
) -> None:
    """Leaves the weights' running average in `model`."""
    done, device = resume(model, checkpoint), pages.pictures.device
    torch.manual_seed(schedule.seed + done)
    model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for layer in model.modules():
        if schedule.is_brief and isinstance(layer, nn.BatchNorm2d):
            layer.eval()
    # One for the first pages of each source, and one for its other pages.
    kinds = 2 * (max(pool.source for pool in pages.pools) + 1)
    prototypes = nn.Parameter(0.05 * torch.randn(kinds, EMBEDDING_SIZE, device=device))
    decay = get_ema_multi_avg_fn(1 - min(20 / schedule.steps, 1))  # type: ignore[no-untyped-call]
    average = AveragedModel(model, multi_avg_fn=decay, use_buffers=True)
    trained = [prototypes, *(p for p in model.parameters() if p.requires_grad)]
    groups = [
        {"params": [p for p in trained if p.ndim > 1], "weight_decay": 0.1},
        {"params": [p for p in trained if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)

    totals = torch.zeros(len(_LOSS_WEIGHTS), device=device)
    loss_weights = torch.tensor(list(_LOSS_WEIGHTS.values()), device=device)
    for step in range(done, schedule.steps):
        warm_up = min((step - done + 1) / (0.04 * schedule.steps), 1)
        cooling = 0.505 + 0.495 * math.cos(math.pi * step / schedule.steps)
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate * warm_up * cooling
        random = Random(f"{schedule.seed} {step}")
        batch = draw_batch(pages.pools, schedule.batch_pages, random)
        losses = _losses(model, prototypes, pages, batch, random.getrandbits(64))
        optimiser.zero_grad()
        (losses * loss_weights).sum().backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(trained, 3.0)
        optimiser.step()
        average.update_parameters(model)
        totals += losses.detach()
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == schedule.steps:
            means = (totals / (step % _STEPS_PER_CHECKPOINT + 1)).tolist()
            named = (f"{name} {mean:.3f}" for name, mean in zip(_LOSS_WEIGHTS, means, strict=True))
            log.info("step %d of %d: %s", step + 1, schedule.steps, ", ".join(named))
            totals.zero_()
            keep(average.module, step + 1, checkpoint)
    model.load_state_dict(average.module.state_dict())
    model.eval()


def calibration_batches(pages: TrainingPages) -> Iterator[NDArray[np.uint8]]:
    """Thumbnails of all the kinds that training has shown, to measure int8 ranges on."""
    for seed in range(8):
        batch = draw_batch(pages.pools, 48, Random(seed))
        yield augment_batch(pages.pictures, batch, seed).thumbnails.byte().cpu().numpy()


@torch.no_grad()
def encode(model: PictureModel, pictures: Tensor) -> Tensor:
    return torch.cat([model.encoder(batch)[0] for batch in torch.split(pictures, 64)]).cpu()


def _binary_loss(logits: Tensor, truth: Tensor, weight: Tensor | None = None) -> Tensor:
    target = truth.float() * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / 2
    return functional.binary_cross_entropy_with_logits(logits, target, weight)


def _losses(
    model: PictureModel, prototypes: Tensor, pages: TrainingPages, batch: TrainingBatch, seed: int
) -> Tensor:
    device, count = pages.pictures.device, len(batch.document)
    scans = augment_batch(pages.pictures, batch, seed)
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
        outputs = model.encoder(scans.thumbnails)
    vectors, blank, turns = (output.float() for output in outputs)
    columns = batch.is_first, batch.is_last, batch.document, batch.source, batch.run[:count]
    table = torch.from_numpy(np.stack([*columns, batch.pages[:count], *batch.orders]))
    table = table.to(device, non_blocking=True)
    (is_first, is_last, document, source, run, indexes), orders = table[:6], table[6:]

    look = model.scorer(vectors[:count])
    is_readable = torch.rand(*orders.shape, 1, device=device) > 0.01
    starts = model.scorer(vectors[orders] * is_readable).start
    # A change of scanner gives a cut away, and real streams have none.
    weight = torch.where(run[orders[:, 1:]] == run[orders[:, :-1]], 1.0, 0.3)
    traits = pages.traits[indexes]
    is_known = (traits != UNKNOWN) & scans.is_intact[:count, None]

    # Every page should be nearer to the rest of its document than to the other documents.
    itself = torch.eye(count, dtype=torch.bool, device=device)
    choice = (8 * look.style @ look.style.T).masked_fill(itself, -1e4).log_softmax(1)
    siblings = (document[:, None] == document) & ~itself
    kinds = 10 * look.template @ functional.normalize(prototypes).T

    is_sparse = torch.arange(len(blank), device=device) >= count
    blank_weight = scans.is_clear * (1.0 + 5 * is_sparse)
    losses = {
        "start": _binary_loss(
            starts[:, 1:], is_first[orders[:, 1:]], weight * is_readable[:, 1:, 0]
        ),
        "ends": _binary_loss(look.ends, torch.stack([is_first, is_last], 1)),
        "traits": _binary_loss(look.traits, traits.clamp(min=0), is_known),
        "style": -((choice * siblings).sum(1) / siblings.sum(1).clamp(min=1)).mean(),
        "template": functional.cross_entropy(kinds, 2 * source + is_first),
        "blank": functional.binary_cross_entropy_with_logits(
            blank, scans.is_blank.float(), blank_weight
        ),
        "turn": functional.cross_entropy(turns[:count], scans.quarter_turns[:count]),
    }
    return torch.stack([losses[name] for name in _LOSS_WEIGHTS])
