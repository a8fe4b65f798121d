"""Scores predicted masks against true ones, counted over all their pixels together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_PIXELS_AT_ONCE = 1 << 20


class ClassScores(NamedTuple):
    precision: float
    recall: float
    f1: float
    dice: float  # which, counted in pixels, is F1 by another name
    iou: float
    pixels: int  # in the truth


class RegionScores(NamedTuple):
    pixel_accuracy: float
    mean_iou: float
    classes: dict[str, ClassScores]  # those in the truth or the prediction

    def mean(self, name: str) -> float:
        return float(np.mean([getattr(scores, name) for scores in self.classes.values()]))

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"classes": {n: s._asdict() for n, s in self.classes.items()}}


def confusion(truth: Image.Image, predicted: Image.Image, classes: int) -> NDArray[np.int64]:
    """Counts pixels, with a row for each true class and a column for each predicted one."""
    true, found = np.asarray(truth).ravel(), np.asarray(predicted).ravel()
    counts = np.zeros(classes**2, np.int64)
    for start in range(0, len(true), _PIXELS_AT_ONCE):
        part = slice(start, start + _PIXELS_AT_ONCE)
        counts += np.bincount(true[part].astype(int) * classes + found[part], minlength=classes**2)
    return counts.reshape(classes, classes)


def score_confusion(counts: NDArray[np.int64], names: Sequence[str]) -> RegionScores:
    """Computes the scores from a confusion matrix whose classes have these names."""
    classes = {}
    totals = counts.diagonal().tolist(), counts.sum(1).tolist(), counts.sum(0).tolist()
    for name, hits, true, found in zip(names, *totals, strict=True):
        if true or found:
            f1, iou = 2 * hits / (true + found), hits / (true + found - hits)
            classes[name] = ClassScores(
                hits / max(found, 1), hits / max(true, 1), f1, f1, iou, true
            )
    mean_iou = float(np.mean([scores.iou for scores in classes.values()]))
    return RegionScores(float(counts.trace() / counts.sum()), mean_iou, classes)
