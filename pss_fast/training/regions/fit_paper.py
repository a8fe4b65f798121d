"""Trains one of the paper's networks with the paper's settings."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import nn

from pss_fast.regions.model import NetworkSpec
from pss_fast.training.common.optimisers import Optimisation
from pss_fast.training.regions.augment import Variation
from pss_fast.training.regions.batches import Source, WindowSampler, plain_batches
from pss_fast.training.regions.examples import Example
from pss_fast.training.regions.fit import CurvePoint, cross_entropy, fit
from pss_fast.training.regions.paper_networks import NETWORKS

BATCH, EPOCHS, CHANNELS = 5, 500, 64
# The paper names neither an input size nor the strengths. A window of 1280 becomes 256 pixels.
SCALE, WINDOW = 0.2, (256, 256)
VARIATION = Variation(scale=1.2, degrees=8, brightness=0.3, flip=0.5, blur=0.3)

RATE, MOMENTUM, DECAY = 1e-4, 0.9, 0.9
# The paper gives neither the weight of L2 nor how often the rate decays.
L2, DECAYS = 1e-4, 10
OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, betas=(MOMENTUM, 0.999)),
    "adagrad": torch.optim.Adagrad,
    "sgd": partial(torch.optim.SGD, momentum=MOMENTUM),
}

_TILE_PIXELS = 500_000


def fit_paper(
    name: str,
    optimiser: str,
    channels: int,
    examples: tuple[Sequence[Example], Sequence[Example]],
    classes: Sequence[str],
    epochs: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> tuple[nn.Module, NetworkSpec, list[CurvePoint]]:
    """Trains a new network. `examples` are the training ones and the held-out ones."""
    training, held_out = examples
    torch.manual_seed(0)
    network = NETWORKS[name](len(classes), channels)
    steps_per_epoch = -(-len(training) // BATCH)
    batches = WindowSampler(
        [Source(training, 1)], BATCH, WINDOW, classes, VARIATION, epochs * steps_per_epoch
    )
    curve = fit(
        name,
        network,
        batches,
        batches.steps,
        cross_entropy,
        partial(_optimisation, optimiser),
        device,
        held_out=plain_batches(held_out, WINDOW, classes),
        report_every=steps_per_epoch,
        checkpoint=checkpoint,
    )
    return (
        network,
        NetworkSpec(tuple(classes), SCALE, network.reach, _TILE_PIXELS, boxes=False),
        curve,
    )


def _optimisation(name: str, network: nn.Module, steps: int) -> Optimisation:
    def rate_at(step: int) -> float:
        return RATE * DECAY ** int((step + 0.5) / steps * DECAYS)

    optimiser = OPTIMISERS[name](network.parameters(), RATE, weight_decay=L2)
    return Optimisation(list(network.parameters()), [optimiser], rate_at)
