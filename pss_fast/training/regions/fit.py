"""Holds what the region networks share in training: losses, optimisers and curves."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.training.common.device import mixed_precision, on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation, adamw_and_muon

WindowBatch = tuple[Tensor, Tensor]  # pictures, and their targets
Optimise = Callable[[nn.Module, int], Optimisation]  # for a network and a number of steps

_WARM_UP = 0.03


class Measures(NamedTuple):
    loss: float
    accuracy: float = math.nan  # the density network has only a loss
    dice: float = math.nan


class CurvePoint(NamedTuple):
    step: int
    training: Measures
    held_out: Measures | None

    def as_json(self) -> dict[str, object]:
        held_out = self.held_out and self.held_out._asdict()
        return {"step": self.step, "training": self.training._asdict(), "held_out": held_out}


def shares_of(masks: Tensor, logits: Tensor) -> Tensor:
    """Returns the share of each of the network's cells that each class covers."""
    classes = torch.arange(logits.shape[1], device=masks.device, dtype=masks.dtype)
    step = masks.shape[1] // logits.shape[2]
    return functional.avg_pool2d((masks[:, None] == classes[:, None, None]).float(), step)


def cross_entropy(logits: Tensor, masks: Tensor) -> Metrics:
    """Returns the cross-entropy loss, the pixel accuracy and the mean Dice coefficient."""
    shares, probabilities = shares_of(masks, logits), logits.softmax(1)
    overlap, total = (
        (2 * probabilities * shares).sum((0, 2, 3)),
        (probabilities + shares).sum((0, 2, 3)),
    )
    right = (probabilities == probabilities.amax(1, keepdim=True)) * shares
    dice = ((overlap + 1) / (total + 1)).mean()
    loss = functional.cross_entropy(logits, shares)
    return {"loss": loss, "accuracy": right.sum(1).mean(), "dice": dice}


def with_dice(logits: Tensor, masks: Tensor) -> Metrics:
    """Adds the Dice loss, which counts a logo for as much as the background, as mean IoU does."""
    metrics = cross_entropy(logits, masks)
    return metrics | {"loss": metrics["loss"] + 1 - metrics["dice"]}


def muon_optimisation(rate: float, network: nn.Module, steps: int) -> Optimisation:
    """Returns the bundled model's optimisers, with a warm-up, a constant rate, and a decay."""
    layers = (m for m in network.modules() if isinstance(m, nn.Conv2d))
    inner = [
        m.weight for m in layers if m.groups == 1 and m.bias is None and m.weight.requires_grad
    ]

    def rate_at(step: int) -> float:
        done = (step + 0.5) / steps
        return rate * min(done / _WARM_UP, 1, 1.4 * (1 - done))

    optimisers = adamw_and_muon(network, inner)
    return Optimisation(list(network.parameters()), optimisers, rate_at, max_norm=5)


def fit(
    name: str,
    network: nn.Module,
    draw: Callable[[int], WindowBatch],
    steps: int,
    measure: Callable[[Tensor, Tensor], Metrics],
    optimise: Optimise,
    device: torch.device,
    *,
    held_out: Sequence[WindowBatch] = (),
    report_every: int = 100,
    checkpoint: Path | None = None,
) -> list[CurvePoint]:
    """Trains a network on the batch that `draw` gives for each step, and returns its curve."""

    def forward(batch: WindowBatch, *, is_training: bool) -> Metrics:
        with mixed_precision(device, on_cpu=True):
            outputs = network.train(is_training)(batch[0].to(device))
        return measure(outputs.float().contiguous(), batch[1].to(device))

    with on_device(network, device):
        reports = run_steps(
            name,
            network,
            optimise(network, steps),
            lambda step: forward(draw(step), is_training=True),
            steps,
            checkpoint=checkpoint,
            report_every=report_every,
            validate=lambda: [forward(batch, is_training=False) for batch in held_out],
        )
    return [
        CurvePoint(step, Measures(**training), Measures(**unseen) if unseen else None)
        for step, training, unseen in reports
    ]
