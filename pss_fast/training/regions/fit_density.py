"""Trains the density network on pages that were rendered in windows of known widths."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from pss_fast.pages import Pixels
from pss_fast.regions.labelme import LabelFile
from pss_fast.regions.model import DENSITY_SCALE, DENSITY_VIEW
from pss_fast.regions.screenshot import shrink
from pss_fast.training.common.loop import Metrics
from pss_fast.training.regions.augment import Variation, varied
from pss_fast.training.regions.examples import Example, read_examples
from pss_fast.training.regions.fit import WindowBatch, fit, muon_optimisation
from pss_fast.training.regions.network import DensityNetwork

_BATCH, _ROWS, _RATE = 12, 224, 1.5e-3
_KINDS_OF_WINDOW = 600, 1100, 1700, 2200, 3000  # the widths between them
_WIDENED, _WIDEST = 0.15, 4000
_VARIATION = Variation(brightness=0.2, recolour=0.3, compress=0.3)


def fit_density(
    sources: Mapping[str, Sequence[LabelFile]],
    steps: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> tuple[DensityNetwork, list[Tensor]]:
    """Trains the network, and returns it with batches to calibrate its int8 form on."""
    labels = [file for files in sources.values() for file in files]
    views = [replace(file, density=file.size[0] / DENSITY_VIEW[0], regions=[]) for file in labels]
    examples = read_examples(views, 1)
    windows = np.array([file.size[0] / (file.density or 1) for file in labels])
    # Rare widths are drawn more often, so that it cannot do well by always saying the usual one.
    weights = np.array([len(files) ** -0.7 for files in sources.values() for _ in files])
    kinds = np.digitize(windows, _KINDS_OF_WINDOW)
    weights /= np.bincount(kinds, weights)[kinds] ** 0.6

    def view(number: int, random: np.random.Generator) -> tuple[Pixels, float]:
        example, window = examples[number], windows[number]
        if _KINDS_OF_WINDOW[1] < window < _WIDEST / 2 and random.random() < _WIDENED:
            # The same page in a wider window, which only the size of its print gives away.
            window *= (factor := random.uniform(1, _WIDEST / window))
            example = Example(shrink(Image.fromarray(example.pixels), 1 / factor), [])
        picture = varied(example, (DENSITY_VIEW[0], _ROWS), (), _VARIATION, random)[0]
        return picture, math.log(DENSITY_VIEW[0] / window / DENSITY_SCALE)

    def draw(step: int) -> WindowBatch:
        random = np.random.default_rng(step)
        chosen = random.choice(len(examples), _BATCH, p=weights / weights.sum())
        pictures, targets = zip(*(view(number, random) for number in chosen), strict=True)
        return torch.from_numpy(np.stack(pictures)), torch.tensor(targets)

    torch.manual_seed(0)
    (network := DensityNetwork()).backbone.load_pretrained()
    optimise = partial(muon_optimisation, _RATE)
    fit("density network", network, draw, steps, _measure, optimise, device, checkpoint=checkpoint)
    return network, [draw(steps + number)[0] for number in range(8)]


def _measure(estimates: Tensor, targets: Tensor) -> Metrics:
    return {"loss": functional.smooth_l1_loss(estimates, targets, beta=0.1)}
