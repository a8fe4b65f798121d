"""Chooses the groups that stand out in a tree. A label of -1 is no group."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pss_fast.grouping.tree import Tree
from pss_fast.runtime.neighbours import Vectors

Labels = NDArray[np.int64]

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Limits:
    """Mean cosines. Between floor and ceiling, the collection shows what belongs together."""

    ground: float  # to be less alike than this is to be no further apart
    floor: float  # what is less alike is never in one group
    ceiling: float  # to be more alike earns nothing, so near copies make no group of their own

    def raised(self, by: float) -> "Limits":
        return Limits(self.ground + by, self.floor + by, self.ceiling + by)


def choose(tree: Tree, limits: Limits) -> Labels:
    """The branches that earn most together.

    A branch earns, for each document, how much more alike its members are than the branch is to its
    sibling. So receipts can be split at one height and loosely filled forms at another.
    """
    leaves, merges = tree.leaves, tree.children.tolist()
    count = leaves + len(merges)
    outside = np.full(count, limits.ground, np.float64)
    outside[tree.children] = tree.heights[:, None].clip(limits.ground)
    sizes, totals, best = [1] * count, [0.0] * count, [0.0] * count
    is_group = [False] * count
    for node, (a, b), height in zip(
        range(leaves, count), merges, tree.heights.tolist(), strict=True
    ):
        size = sizes[node] = sizes[a] + sizes[b]
        totals[node] = totals[a] + totals[b] + min(height, limits.ceiling) * sizes[a] * sizes[b]
        inside = totals[node] / (size * (size - 1) / 2)
        earned = (size - 1) * (inside - outside[node])
        is_group[node] = height >= limits.floor and earned >= best[a] + best[b]
        best[node] = earned if is_group[node] else best[a] + best[b]
    labels = [node if is_group[node] else -1 for node in range(count)]
    for node in reversed(range(leaves, count)):
        if labels[node] >= 0:
            a, b = merges[node - leaves]
            labels[a] = labels[b] = labels[node]
    return numbered(np.array(labels[:leaves], np.int64))


def numbered(labels: Labels) -> Labels:
    """From 0 for the largest group. Of two as large, the one that begins earlier is first."""
    names, firsts, places, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    ranks = np.lexsort((firsts, -sizes, names < 0)).argsort()
    return np.where(labels < 0, -1, ranks[places])


def group_sums(rows: Vectors, labels: Labels, count: int) -> Vectors:
    sums = np.zeros((count + 1, rows.shape[1]), np.float32)  # the last is for no group
    for label, row in zip(labels.tolist(), rows, strict=True):
        sums[label] += row
    return sums[:count]


def likeness_to_rest(units: Vectors, labels: Labels) -> NDArray[np.float64]:
    """Each document's cosine with the mean of the others in its group. NaN if there are none."""
    count = int(labels.max(initial=-1)) + 1
    sums, likeness = group_sums(units, labels, count), np.full(len(labels), np.nan)
    rows = np.flatnonzero((labels >= 0) & (np.bincount(labels + 1)[labels + 1] > 1))
    for part in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
        rest = sums[labels[part]] - units[part]
        lengths = np.linalg.norm(rest, axis=1).clip(1e-9)
        likeness[part] = (np.einsum("ij,ij->i", rest, units[part]) / lengths).clip(-1, 1)
    return likeness
