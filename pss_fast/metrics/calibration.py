"""Measures how well start probabilities are calibrated, and how much review they leave."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pss_fast.errors import OptionError


def review_share(truth: ArrayLike, probabilities: ArrayLike, correct: float = 0.995) -> float:
    """Returns the share of decisions to review, least certain first, until `correct` are right."""
    true, chances = _paired(truth, probabilities)
    wrong = (chances >= 0.5) != true
    errors = np.flatnonzero(wrong[np.argsort(np.abs(chances - 0.5), kind="stable")])
    to_fix = len(errors) - math.floor((1 - correct) * len(wrong) + 1e-9)
    return float(errors[to_fix - 1] + 1) / len(wrong) if to_fix > 0 else 0.0


def calibration_error(truth: ArrayLike, probabilities: ArrayLike, bins: int = 10) -> float:
    """Returns the expected calibration error: the gap between probability and share of starts."""
    true, chances = _paired(truth, probabilities)
    groups = (chances * bins).astype(int).clip(max=bins - 1)
    return float(np.abs(np.bincount(groups, chances - true)).sum()) / len(chances)


def _paired(truth: ArrayLike, chances: ArrayLike) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    true, given = np.asarray(truth, bool), np.asarray(chances, float)
    if true.ndim != 1 or true.shape != given.shape or not true.size:
        raise OptionError(
            f"starts of shape {true.shape} do not match probabilities of {given.shape}"
        )
    return true, given
