"""Measures how alike two decisions are, from the scorer's features.

The constants were chosen on 22 publishers that the scoring model had not seen.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pss_fast.splitting.tokens import SKETCH_SIZE

Floats = NDArray[np.float32]

_SCALARS = 3  # They come first, as `adaptation_features` in training lays the features out.
_SHARE_OF_THE_PAGE = 2 / 3  # of the look; the rest is that of the page before


class Parts(NamedTuple):
    """The parts of some decisions' features, with a row for each decision."""

    look: Floats  # a unit vector of the page and the one before it
    text: Floats  # sketches of the page's opening, and of the ending before it

    @classmethod
    def of(cls, features: Floats, vector_size: int) -> Self:
        bounds = np.cumsum([_SCALARS, vector_size, vector_size, 2 * SKETCH_SIZE])
        _, page, before, text, _ = np.split(features, bounds, axis=1)
        shares = _SHARE_OF_THE_PAGE, 1 - _SHARE_OF_THE_PAGE
        return cls(np.hstack([*map(_with_squared_length, (page, before), shares)]), text)


def look_alike(first: Floats, second: Floats, sharpness: float | Floats) -> Floats:
    """Returns a Gaussian kernel between two sets of looks: 1 for the same, and soon 0."""
    return np.asarray(np.exp(sharpness * (first @ second.T - 1)), np.float32)


def _with_squared_length(vectors: Floats, square: float) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
    return np.asarray(vectors * (square**0.5 / lengths), np.float32)
