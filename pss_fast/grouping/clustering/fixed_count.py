"""Makes exactly as many clusters as were asked for, with every document in one.

The clusters that stand out stay whole where they can. k-means would cut them to even out the sizes.
"""

import numpy as np

from pss_fast.grouping.clustering.dendrogram import Dendrogram, SimilarityLimits, select_clusters
from pss_fast.grouping.clustering.labels import (
    Labels,
    cluster_sums,
    number_by_size,
    similarity_to_rest,
)
from pss_fast.runtime.neighbours import Vectors, nearest, unit_vectors
from pss_fast.runtime.network import Device

_STEP = 0.03  # by which the limits rise until there are enough clusters
_ROUNDS = 8
_CANDIDATES = 20  # for each missing cluster
_CLUSTERS_AT_ONCE = 256


def cluster_to_count(
    units: Vectors,
    dendrogram: Dendrogram,
    limits: SimilarityLimits,
    count: int,
    device: Device = "cpu",
) -> Labels:
    """Selects clusters from the dendrogram, and adjusts their number to `count`.

    If too few stand out, some are split or outliers start new ones, whichever fits better.
    """
    tries = [select_clusters(dendrogram, limits)]
    while tries[-1].max() + 1 < count and limits.floor < 1:
        limits = limits.raised(_STEP)
        tries.append(select_clusters(dendrogram, limits))
    finest = max(tries, key=lambda labels: labels.max())
    starts = [tries[0]] if finest is tries[0] else [tries[0], finest]
    found = [_adjust_count(units, labels, count, device) for labels in starts]
    fits = [np.linalg.norm(cluster_sums(units, labels, count), axis=1).sum() for labels in found]
    return number_by_size(_refine(units, found[int(np.argmax(fits))], count, device))


def _adjust_count(units: Vectors, labels: Labels, count: int, device: Device) -> Labels:
    """Merges or adds clusters until there are `count`, and assigns the remaining documents."""
    found = int(labels.max()) + 1
    labels = (
        _merge_clusters(units, labels, count)
        if found > count
        else _seed_from_outliers(units, labels, count, device)
    )
    if len(rest := np.flatnonzero(labels < 0)):
        sums = cluster_sums(units, labels, count)
        labels[rest] = nearest(sums, units[rest], device=device).indexes[:, 0]
    return labels


def _refine(units: Vectors, labels: Labels, count: int, device: Device) -> Labels:
    """Moves each document that is more similar to another cluster than to the rest of its own."""
    if count == 1:
        return labels
    for _ in range(_ROUNDS):
        best = nearest(cluster_sums(units, labels, count), units, 2, device=device)
        rows, is_own = np.arange(len(units)), best.indexes[:, 0] == labels
        column = is_own.astype(int)
        moves = 1 - best.distances[rows, column] > similarity_to_rest(units, labels) + 1e-4
        moved = np.where(moves, best.indexes[rows, column], labels)
        if not moves.any() or len(np.unique(moved)) < count:
            break
        labels = moved
    return labels


def _seed_from_outliers(units: Vectors, labels: Labels, count: int, device: Device) -> Labels:
    """Starts the missing clusters from the documents that are farthest from all centroids."""
    labels, sizes = labels.copy(), np.bincount(labels + 1, minlength=count + 1)[1:]
    distances = np.full(len(units), 2.0)
    if found := int(labels.max()) + 1:
        sums = cluster_sums(units, labels, found)
        distances[:] = nearest(sums, units, device=device).distances[:, 0]
    rows = np.argsort(-distances, kind="stable")[: found + _CANDIDATES * (count - found)]
    candidates, distances = units[rows], distances[rows]
    for label in range(found, count):
        # No cluster may lose its last document.
        row = rows[
            np.where((labels[rows] >= 0) & (sizes[labels[rows]] == 1), -1, distances).argmax()
        ]
        if labels[row] >= 0:
            sizes[labels[row]] -= 1
        labels[row], sizes[label] = label, 1
        distances = np.minimum(distances, 1 - candidates @ units[row])
    return labels


def _merge_clusters(units: Vectors, labels: Labels, count: int) -> Labels:
    """Merges clusters by Ward's rule, so a small one joins a large one before two large ones do."""
    sizes = np.bincount(labels[labels >= 0]).astype(float)
    sums, owners = cluster_sums(units, labels, len(sizes)), np.arange(len(sizes))
    centroids, is_left = unit_vectors(sums), np.ones(len(sizes), bool)
    partners, costs = np.zeros(len(sizes), int), np.zeros(len(sizes))
    stale = owners.copy()
    for _ in range(len(sizes) - count):
        for some in np.split(stale, range(_CLUSTERS_AT_ONCE, len(stale), _CLUSTERS_AT_ONCE)):
            each = (1 - centroids[some] @ centroids.T) / (1 / sizes + 1 / sizes[some, None])
            each[:, ~is_left] = each[np.arange(len(some)), some] = np.inf
            partners[some], costs[some] = each.argmin(axis=1), each.min(axis=1)
        kept = int(costs.argmin())
        absorbed = int(partners[kept])
        sums[kept] += sums[absorbed]
        sizes[kept] += sizes[absorbed]
        centroids[kept] = unit_vectors(sums[kept][None])[0]
        is_left[absorbed], costs[absorbed], owners[owners == absorbed] = False, np.inf, kept
        stale = np.flatnonzero(is_left & np.isin(partners, (kept, absorbed)))
    return number_by_size(np.where(labels < 0, -1, owners[labels]))
