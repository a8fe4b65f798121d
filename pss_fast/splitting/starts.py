"""Chooses the pages that start a document from their probabilities. Page 1 always does."""

import numbers

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import OptionError

Probabilities = NDArray[np.float64]
Starts = NDArray[np.bool_]


def by_threshold(probabilities: Probabilities, threshold: float) -> Starts:
    starts = probabilities >= threshold
    starts[0] = True
    return starts


def by_count(probabilities: Probabilities, count: int) -> Starts:
    """Chooses the `count` best starts. Of two equal pages, the earlier wins."""
    check_count(count, len(probabilities))
    starts = np.zeros(len(probabilities), bool)
    starts[0] = True
    starts[1 + np.argsort(-probabilities[1:], kind="stable")[: count - 1]] = True
    return starts


def check_count(count: int, page_count: int) -> None:
    if not isinstance(count, numbers.Integral) or not 1 <= count <= page_count:
        pages = "1 page" if page_count == 1 else f"{page_count} pages"
        raise OptionError(f"count {count!r} is impossible for a stream of {pages}")
