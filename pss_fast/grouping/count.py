"""Exactly as many groups as were asked for, with every document in one.

The groups that stand out stay whole where they can. k-means would cut them to even out the sizes.
"""

import numpy as np

from pss_fast.grouping.choice import Labels, Limits, choose, group_sums, likeness_to_rest, numbered
from pss_fast.grouping.tree import Tree
from pss_fast.runtime.neighbours import Vectors, nearest, unit_vectors

_STEP = 0.03  # by which the limits rise until there are enough groups
_ROUNDS = 8
_CANDIDATES = 20  # for each missing group
_GROUPS_AT_ONCE = 256


def exactly(units: Vectors, tree: Tree, limits: Limits, count: int) -> Labels:
    """If too few stand out, some are split or some strays are groups, whichever fits better."""
    tries = [choose(tree, limits)]
    while tries[-1].max() + 1 < count and limits.floor < 1:
        limits = limits.raised(_STEP)
        tries.append(choose(tree, limits))
    finest = max(tries, key=lambda labels: labels.max())
    found = [
        _completed(units, labels, count)
        for labels in tries[:1] + [finest] * (finest is not tries[0])
    ]
    fits = [np.linalg.norm(group_sums(units, labels, count), axis=1).sum() for labels in found]
    return numbered(_settled(units, found[int(np.argmax(fits))], count))


def _completed(units: Vectors, labels: Labels, count: int) -> Labels:
    found = int(labels.max()) + 1
    labels = _joined(units, labels, count) if found > count else _with_strays(units, labels, count)
    if len(rest := np.flatnonzero(labels < 0)):
        labels[rest] = nearest(group_sums(units, labels, count), units[rest]).indexes[:, 0]
    return labels


def _settled(units: Vectors, labels: Labels, count: int) -> Labels:
    """A document moves to a group that it is more like than the rest of its own."""
    for _ in range(_ROUNDS * (count > 1)):
        best = nearest(group_sums(units, labels, count), units, 2)
        rows, is_own = np.arange(len(units)), best.indexes[:, 0] == labels
        column = is_own.astype(int)
        moves = 1 - best.distances[rows, column] > likeness_to_rest(units, labels) + 1e-4
        moved = np.where(moves, best.indexes[rows, column], labels)
        if not moves.any() or len(np.unique(moved)) < count:
            break
        labels = moved
    return labels


def _with_strays(units: Vectors, labels: Labels, count: int) -> Labels:
    """The documents that fit worst begin the missing groups."""
    labels, sizes = labels.copy(), np.bincount(labels + 1, minlength=count + 1)[1:]
    misfit = np.full(len(units), 2.0)
    if found := int(labels.max()) + 1:
        misfit[:] = nearest(group_sums(units, labels, found), units).distances[:, 0]
    rows = np.argsort(-misfit, kind="stable")[: found + _CANDIDATES * (count - found)]
    candidates, misfit = units[rows], misfit[rows]
    for label in range(found, count):
        # No group may lose its last document.
        row = rows[np.where((labels[rows] >= 0) & (sizes[labels[rows]] == 1), -1, misfit).argmax()]
        sizes[labels[row]] -= labels[row] >= 0
        labels[row], sizes[label] = label, 1
        misfit = np.minimum(misfit, 1 - candidates @ units[row])
    return labels


def _joined(units: Vectors, labels: Labels, count: int) -> Labels:
    """By Ward's rule, so a small group joins a large one before two large ones join."""
    sizes = np.bincount(labels[labels >= 0]).astype(float)
    sums, owners = group_sums(units, labels, len(sizes)), np.arange(len(sizes))
    centres, is_left = unit_vectors(sums), np.ones(len(sizes), bool)
    partners, costs = np.zeros(len(sizes), int), np.zeros(len(sizes))
    stale = owners.copy()
    for _ in range(len(sizes) - count):
        for some in np.split(stale, range(_GROUPS_AT_ONCE, len(stale), _GROUPS_AT_ONCE)):
            each = (1 - centres[some] @ centres.T) / (1 / sizes + 1 / sizes[some, None])
            each[:, ~is_left] = each[np.arange(len(some)), some] = np.inf
            partners[some], costs[some] = each.argmin(axis=1), each.min(axis=1)
        kept = int(costs.argmin())
        absorbed = int(partners[kept])
        sums[kept] += sums[absorbed]
        sizes[kept] += sizes[absorbed]
        centres[kept] = unit_vectors(sums[kept][None])[0]
        is_left[absorbed], costs[absorbed], owners[owners == absorbed] = False, np.inf, kept
        stale = np.flatnonzero(is_left & np.isin(partners, (kept, absorbed)))
    return numbered(np.where(labels < 0, -1, owners[labels]))
