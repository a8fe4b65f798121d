"""Average linkage from neighbour graphs, so that no step compares all pairs of many documents."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast import _core
from pss_fast.runtime.neighbours import (
    CELLS_SEARCHED,
    Vectors,
    is_searched_exactly,
    neighbour_graph,
)

_NEIGHBOURS = 16
# Up to so many clusters the tree is exact. Above, near ties may merge in either order.
_EXACT_CLUSTERS, _SLACK = 2000, 0.05
_LEAST_PROGRESS, _MOST_SEARCHED = 0.15, 36


class Tree(NamedTuple):
    """Document i is node i, and merge i makes node `leaves` + i. It may have several roots."""

    leaves: int
    children: NDArray[np.int64]  # of each merge
    heights: NDArray[np.float64]  # the mean cosine between the two


def link(units: Vectors, floor: float, ceiling: float = math.inf) -> Tree:
    """Merges the most alike clusters, for as long as they are at least `floor` alike.

    Among many clusters, the merges above `ceiling` come in any order.
    """
    means, sizes = np.array(units, np.float32, order="C"), np.ones(len(units), np.int64)
    nodes, children, heights, searched = np.arange(len(units)), [], [], CELLS_SEARCHED
    while len(means) > 1:
        is_exact = len(means) <= _EXACT_CLUSTERS
        is_thorough = is_searched_exactly(len(means), searched) or searched >= _MOST_SEARCHED
        # Few clusters can afford a fuller graph, which proves more merges.
        likenesses, indexes = neighbour_graph(means, _NEIGHBOURS * (8 if is_exact else 1), searched)
        leeway = (math.inf, 1e-6) if is_exact else (ceiling, _SLACK)
        rows, found = _core.link_average(means, sizes, indexes, likenesses, floor, *leeway)
        if is_thorough and not len(rows):
            break
        for kept, absorbed in rows.tolist():
            children.append((nodes[kept], nodes[absorbed]))
            nodes[kept] = len(units) + len(children) - 1
        heights += found.tolist()
        # No merge brings a cluster nearer than its nearest part, so one without a partner is final.
        is_other = indexes != np.arange(len(means))[:, None]
        is_open = ((likenesses >= floor) & is_other).any(axis=1) | (not is_thorough)
        is_open[rows[:, 0]], is_open[rows[:, 1]] = True, False
        if not is_thorough and len(rows) < _LEAST_PROGRESS * len(means):
            searched *= 3  # what is left are small groups, whose members lie in far cells
        means, sizes, nodes = means[is_open], sizes[is_open], nodes[is_open]
    return Tree(len(units), np.array(children, np.int64).reshape(-1, 2), np.array(heights))
