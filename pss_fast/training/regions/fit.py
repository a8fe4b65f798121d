"""The training loop of every region network."""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.training.common.loop import keep, resume, training_device

Batch = tuple[Tensor, Tensor]  # pictures, and what the network should say
Update = Callable[[float], None]  # changes the weights; called with the share of the run done

log = logging.getLogger(__name__)


class Measures(NamedTuple):
    loss: float
    accuracy: float = math.nan  # the gauge has only a loss
    dice: float = math.nan


class CurvePoint(NamedTuple):
    step: int
    training: Measures
    held_out: Measures | None

    def as_json(self) -> dict[str, object]:
        held_out = self.held_out and self.held_out._asdict()
        return {"step": self.step, "training": self.training._asdict(), "held_out": held_out}


def shares_of(masks: Tensor, logits: Tensor) -> Tensor:
    """How much of each of the network's cells each class takes."""
    classes = torch.arange(logits.shape[1], device=masks.device, dtype=masks.dtype)
    step = masks.shape[1] // logits.shape[2]
    return functional.avg_pool2d((masks[:, None] == classes[:, None, None]).float(), step)


def cross_entropy(logits: Tensor, masks: Tensor) -> Tensor:
    """The loss, and then accuracy and mean Dice."""
    shares, chances = shares_of(masks, logits), logits.softmax(1)
    overlap, total = (2 * chances * shares).sum((0, 2, 3)), (chances + shares).sum((0, 2, 3))
    right = (chances == chances.amax(1, keepdim=True)) * shares
    dice = ((overlap + 1) / (total + 1)).mean()
    return torch.stack([functional.cross_entropy(logits, shares), right.sum(1).mean(), dice])


def with_dice(logits: Tensor, masks: Tensor) -> Tensor:
    """Dice counts a logo for as much as all the background, as the mean IoU does."""
    entropy, accuracy, dice = cross_entropy(logits, masks)
    return torch.stack([entropy + 1 - dice, accuracy, dice])


def fit(
    network: nn.Module,
    draw: Callable[[int], Batch],
    steps: int,
    measure: Callable[[Tensor, Tensor], Tensor],
    update: Update,
    *,
    held_out: Sequence[Batch] = (),
    report_every: int = 100,
    checkpoint: Path | None = None,
) -> list[CurvePoint]:
    device, done = training_device(), resume(network, checkpoint)
    in_halves = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()

    def measured(batch: Batch) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=in_halves):
            outputs = network(batch[0].to(device))
        return measure(outputs.float().contiguous(), batch[1].to(device))

    curve, seen = [], []
    for step in range(done + 1, steps + 1):
        network.train().zero_grad()
        measures = measured(draw(step - 1))
        measures[0].backward()  # type: ignore[no-untyped-call]
        update((step - 0.5) / steps)
        seen.append(measures.detach())
        if step % report_every == 0 or step == steps:
            network.eval()
            with torch.no_grad():
                unseen = _mean([measured(batch) for batch in held_out]) if held_out else None
            curve.append(CurvePoint(step, _mean(seen), unseen))
            seen.clear()
            held = f", held out {unseen.loss:.3f}" if unseen else ""
            log.info("step %d of %d: loss %.3f%s", step, steps, curve[-1].training.loss, held)
            keep(network, step, checkpoint)
    network.cpu().eval()
    return curve


def _mean(measures: list[Tensor]) -> Measures:
    return Measures(*torch.stack(measures).mean(0).tolist())
