"""Trains the bundled model's network: from the start, or further on a user's labels."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from pss_fast.regions.model import NetworkSpec
from pss_fast.training.regions.augment import Variation
from pss_fast.training.regions.batches import Source, WindowSampler, plain_batches
from pss_fast.training.regions.examples import Example
from pss_fast.training.regions.fit import CurvePoint, fit, muon_optimisation, with_dice
from pss_fast.training.regions.network import RegionNetwork

SCALE, BATCH = 0.5, 4
WINDOW = 640, 384
# No flip and no turn: a page's letters are never mirrored, and its logo keeps to one side.
VARIATION = Variation(scale=1.35, brightness=0.25, blur=0.1, recolour=0.5, compress=0.4)

_TILE_PIXELS = 5_000_000
_CALIBRATION_PIECES = 60


def network_spec(classes: Sequence[str]) -> NetworkSpec:
    return NetworkSpec(tuple(classes), SCALE, RegionNetwork.reach, _TILE_PIXELS, boxes=True)


def fit_regions(
    network: RegionNetwork,
    sources: Sequence[Source],
    classes: Sequence[str],
    steps: int,
    rate: float,
    device: torch.device,
    *,
    held_out: Sequence[Example] = (),
    report_every: int = 100,
    checkpoint: Path | None = None,
) -> list[CurvePoint]:
    return fit(
        "region network",
        network,
        WindowSampler(sources, BATCH, WINDOW, classes, VARIATION, steps),
        steps,
        with_dice,
        partial(muon_optimisation, rate),
        device,
        held_out=plain_batches(held_out, WINDOW, classes),
        report_every=report_every,
        checkpoint=checkpoint,
    )


def calibration_batches(sources: Sequence[Source], classes: Sequence[str]) -> list[Tensor]:
    """Returns small crops to measure the int8 ranges on.

    A range is the mean of its pieces' extremes, so small pieces spare it the rare peaks.
    """
    batches = WindowSampler(sources, 1, WINDOW, classes, VARIATION, _CALIBRATION_PIECES)
    width, height = WINDOW[0] // 2, WINDOW[1] // 2
    pieces = (batches(n)[0][:, :height, n % 3 * width // 2 :] for n in range(batches.steps))
    return [piece[:, :, :width].contiguous() for piece in pieces]
