"""The entry problem of switch clustering: one mistake turns a run of pages into its opposite."""

import numpy as np
from numpy.typing import ArrayLike

# The definition of the paper that named it.
_MIN_PAGES, _MIN_STARTS = 11, 4


def entry_problems(truth: ArrayLike, predicted: ArrayLike) -> list[range]:
    """The runs of 11 pages or more, with 4 true starts or more, in which every page is wrong."""
    true = np.asarray(truth, bool)
    edges = np.diff(true != np.asarray(predicted, bool), prepend=False, append=False)
    runs = (range(*pair) for pair in np.flatnonzero(edges).reshape(-1, 2).tolist())
    return [run for run in runs if len(run) >= _MIN_PAGES and true[run].sum() >= _MIN_STARTS]
