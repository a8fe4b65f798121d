"""Builds an average-linkage dendrogram, and selects the clusters that stand out in it.

It is built from neighbour graphs, so that no step compares all pairs of many documents.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast import _core
from pss_fast.grouping.clustering.labels import Labels, number_by_size
from pss_fast.runtime.neighbours import (
    CELLS_SEARCHED,
    Vectors,
    is_searched_exactly,
    neighbour_graph,
)

_NEIGHBOURS = 16
# Up to so many clusters the dendrogram is exact. Above, near ties may merge in either order.
_EXACT_CLUSTERS, _SLACK = 2000, 0.05
_LEAST_PROGRESS, _MOST_SEARCHED = 0.15, 36


class Dendrogram(NamedTuple):
    """The merges of agglomerative clustering, which may leave several roots.

    Document i is node i, and merge i makes node `leaves` + i.
    """

    leaves: int
    children: NDArray[np.int64]  # of each merge
    heights: NDArray[np.float64]  # the mean cosine between the two


def build_dendrogram(units: Vectors, floor: float, ceiling: float = math.inf) -> Dendrogram:
    """Merges the most similar clusters, for as long as their similarity is at least `floor`.

    Among many clusters, the merges above `ceiling` come in any order.
    """
    means, sizes = np.array(units, np.float32, order="C"), np.ones(len(units), np.int64)
    nodes, children, heights, searched = np.arange(len(units)), [], [], CELLS_SEARCHED
    while len(means) > 1:
        is_exact = len(means) <= _EXACT_CLUSTERS
        is_exhaustive = is_searched_exactly(len(means), searched) or searched >= _MOST_SEARCHED
        # Few clusters can afford a fuller graph, which proves more merges.
        similarities, indexes = neighbour_graph(
            means, _NEIGHBOURS * (8 if is_exact else 1), searched
        )
        tolerance = (math.inf, 1e-6) if is_exact else (ceiling, _SLACK)
        rows, found = _core.link_average(means, sizes, indexes, similarities, floor, *tolerance)
        if is_exhaustive and not len(rows):
            break
        for kept, absorbed in rows.tolist():
            children.append((nodes[kept], nodes[absorbed]))
            nodes[kept] = len(units) + len(children) - 1
        heights += found.tolist()
        # No merge brings a cluster nearer than its nearest part, so one without a partner is final.
        is_other = indexes != np.arange(len(means))[:, None]
        is_open = ((similarities >= floor) & is_other).any(axis=1) | (not is_exhaustive)
        is_open[rows[:, 0]], is_open[rows[:, 1]] = True, False
        if not is_exhaustive and len(rows) < _LEAST_PROGRESS * len(means):
            searched *= 3  # what is left are small groups, whose members lie in far cells
        means, sizes, nodes = means[is_open], sizes[is_open], nodes[is_open]
    return Dendrogram(len(units), np.array(children, np.int64).reshape(-1, 2), np.array(heights))


@dataclass(frozen=True)
class SimilarityLimits:
    """Bounds on the mean cosine similarity of clusters, named as in a model's card."""

    ground: float  # a lower similarity between two clusters counts as this one
    floor: float  # less similar branches are never one cluster
    ceiling: float  # a higher one counts as this one, so near copies are no cluster of their own

    def raised(self, by: float) -> "SimilarityLimits":
        """Returns limits that are all higher by this much."""
        return SimilarityLimits(self.ground + by, self.floor + by, self.ceiling + by)


def select_clusters(dendrogram: Dendrogram, limits: SimilarityLimits) -> Labels:
    """Selects the disjoint branches with the greatest total score. A label of -1 is no cluster.

    A branch scores, for each document, how much more similar its members are to each other than to
    its sibling. So receipts can be split at one height and loosely filled forms at another.
    """
    leaves, merges = dendrogram.leaves, dendrogram.children.tolist()
    count = leaves + len(merges)
    outside = np.full(count, limits.ground, np.float64)
    outside[dendrogram.children] = dendrogram.heights[:, None].clip(limits.ground)
    sizes, totals, best = [1] * count, [0.0] * count, [0.0] * count
    is_cluster = [False] * count
    for node, (a, b), height in zip(
        range(leaves, count), merges, dendrogram.heights.tolist(), strict=True
    ):
        size = sizes[node] = sizes[a] + sizes[b]
        totals[node] = totals[a] + totals[b] + min(height, limits.ceiling) * sizes[a] * sizes[b]
        inside = totals[node] / (size * (size - 1) / 2)
        score = (size - 1) * (inside - outside[node])
        is_cluster[node] = height >= limits.floor and score >= best[a] + best[b]
        best[node] = score if is_cluster[node] else best[a] + best[b]
    labels = [node if is_cluster[node] else -1 for node in range(count)]
    for node in reversed(range(leaves, count)):
        if labels[node] >= 0:
            a, b = merges[node - leaves]
            labels[a] = labels[b] = labels[node]
    return number_by_size(np.array(labels[:leaves], np.int64))
