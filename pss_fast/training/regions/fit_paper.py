"""Trains one of the paper's networks with the paper's settings."""

from collections.abc import Sequence

import torch
from torch import nn

from pss_fast.regions.model import NetworkSpec
from pss_fast.training.regions.augment import Variation
from pss_fast.training.regions.batches import Source, WindowSampler, plain_batches
from pss_fast.training.regions.examples import Example
from pss_fast.training.regions.fit import CurvePoint, cross_entropy, fit
from pss_fast.training.regions.optimisers import paper_update
from pss_fast.training.regions.paper_networks import NETWORKS

BATCH, EPOCHS, CHANNELS = 5, 500, 64
# The paper names neither an input size nor the strengths. A window of 1280 becomes 256 pixels.
SCALE, WINDOW = 0.2, (256, 256)
VARIATION = Variation(scale=1.2, degrees=8, brightness=0.3, flip=0.5, blur=0.3)

_TILE_PIXELS = 500_000


def fit_paper(
    name: str,
    optimiser: str,
    channels: int,
    examples: tuple[Sequence[Example], Sequence[Example]],
    classes: Sequence[str],
    epochs: int,
) -> tuple[nn.Module, NetworkSpec, list[CurvePoint]]:
    """`examples` are the taught ones and the held-out ones."""
    taught, held_out = examples
    torch.manual_seed(0)
    network = NETWORKS[name](len(classes), channels)
    steps_per_epoch = -(-len(taught) // BATCH)
    batches = WindowSampler(
        [Source(taught, 1)], BATCH, WINDOW, classes, VARIATION, epochs * steps_per_epoch
    )
    curve = fit(
        network,
        batches,
        batches.steps,
        cross_entropy,
        paper_update(network, optimiser),
        held_out=plain_batches(held_out, WINDOW, classes),
        report_every=steps_per_epoch,
    )
    return (
        network,
        NetworkSpec(tuple(classes), SCALE, network.reach, _TILE_PIXELS, boxes=False),
        curve,
    )
