"""Trains the gauge on pages that were rendered in windows of known widths."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pss_fast.regions.labelme import LabelFile
from pss_fast.regions.model import GAUGE_SCALE, GAUGE_VIEW
from pss_fast.training.regions.augment import Variation, varied
from pss_fast.training.regions.examples import read_examples
from pss_fast.training.regions.fit import Batch, fit
from pss_fast.training.regions.network import Gauge
from pss_fast.training.regions.optimisers import muon_update
from pss_fast.training.regions.to_onnx import export_gauge

_BATCH, _ROWS, _RATE = 8, 256, 1.5e-3
_VARIATION = Variation(brightness=0.2, recolour=0.3, compress=0.3)
_NEAR = 0.25  # of the logarithm: the right density is then chosen


def fit_gauge(labels: Sequence[LabelFile], steps: int, checkpoint: Path, folder: Path) -> None:
    views = [replace(file, density=file.size[0] / GAUGE_VIEW[0], regions=[]) for file in labels]
    examples = read_examples(views, 1)
    windows = np.array([file.size[0] / (file.density or 1) for file in labels])
    targets = torch.tensor([math.log(GAUGE_VIEW[0] / window / GAUGE_SCALE) for window in windows])
    # Rare widths are drawn more often, so that it cannot do well by always saying the usual one.
    _, kinds, counts = np.unique(windows.round(-1), return_inverse=True, return_counts=True)
    weights = counts[kinds] ** -0.6

    def draw(step: int) -> Batch:
        random = np.random.default_rng(step)
        chosen = random.choice(len(examples), _BATCH, p=weights / weights.sum())
        size = GAUGE_VIEW[0], _ROWS
        pictures = [varied(examples[number], size, (), _VARIATION, random)[0] for number in chosen]
        return torch.from_numpy(np.stack(pictures)), targets[chosen]

    torch.manual_seed(0)
    (gauge := Gauge()).backbone.load_pretrained()
    fit(gauge, draw, steps, _measure, muon_update(gauge, _RATE), checkpoint=checkpoint)
    export_gauge(gauge, [draw(steps + number)[0] for number in range(8)], folder)


def _measure(estimates: Tensor, targets: Tensor) -> Tensor:
    near = ((estimates - targets).abs() < _NEAR).float().mean()
    return torch.stack([functional.smooth_l1_loss(estimates, targets, beta=0.1), near, near])
