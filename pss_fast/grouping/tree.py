"""Average linkage from neighbour graphs, so that no step compares all pairs of many documents."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast import _core
from pss_fast.runtime.neighbours import Vectors, neighbour_graph

_NEIGHBOURS = 16
# Up to so many clusters the tree is exact. Above, near ties may merge in either order.
_EXACT_CLUSTERS, _SLACK = 2000, 0.05


class Tree(NamedTuple):
    """Document i is node i, and merge i makes node `leaves` + i. It may have several roots."""

    leaves: int
    children: NDArray[np.int64]  # of each merge
    heights: NDArray[np.float64]  # the mean cosine between the two


def link(units: Vectors, floor: float) -> Tree:
    """Merges the most alike clusters, for as long as they are at least `floor` alike."""
    means, sizes = np.array(units, np.float32, order="C"), np.ones(len(units), np.int64)
    nodes, children, heights = np.arange(len(units)), [], []
    while len(means) > 1:
        is_exact = len(means) <= _EXACT_CLUSTERS
        # Few clusters can afford a fuller graph, which proves more merges.
        likenesses, indexes = neighbour_graph(means, _NEIGHBOURS * (8 if is_exact else 1))
        is_other = indexes != np.arange(len(means))[:, None]
        is_open = ((likenesses >= floor) & is_other).any(axis=1)
        slack = 1e-6 if is_exact else _SLACK
        rows, found = _core.link_average(means, sizes, indexes, likenesses, floor, slack)
        if not len(rows):
            break
        for kept, absorbed in rows.tolist():
            children.append((nodes[kept], nodes[absorbed]))
            nodes[kept] = len(units) + len(children) - 1
        heights += found.tolist()
        # No merge brings a cluster nearer than its nearest part, so one without a partner is final.
        is_open[rows[:, 0]], is_open[rows[:, 1]] = True, False
        means, sizes, nodes = means[is_open], sizes[is_open], nodes[is_open]
    return Tree(len(units), np.array(children, np.int64).reshape(-1, 2), np.array(heights))
