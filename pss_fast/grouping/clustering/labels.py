"""Renumbers cluster labels, and measures clusters. A label of -1 is no cluster."""

import numpy as np
from numpy.typing import NDArray

from pss_fast.runtime.neighbours import Vectors

Labels = NDArray[np.int64]

_ROWS_AT_ONCE = 4096


def number_by_size(labels: Labels) -> Labels:
    """Numbers the clusters from 0, the largest first. Of two as large, the earlier is first."""
    names, firsts, places, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    ranks = np.lexsort((firsts, -sizes, names < 0)).argsort()
    return np.where(labels < 0, -1, ranks[places])


def cluster_sums(rows: Vectors, labels: Labels, count: int) -> Vectors:
    """Returns the sum of each cluster's rows, which points the way of its centroid."""
    sums = np.zeros((count + 1, rows.shape[1]), np.float32)  # the last is for no cluster
    for label, row in zip(labels.tolist(), rows, strict=True):
        sums[label] += row
    return sums[:count]


def similarity_to_rest(units: Vectors, labels: Labels) -> NDArray[np.float64]:
    """Returns each document's cosine with the centroid of the rest of its cluster; NaN if alone."""
    count = int(labels.max(initial=-1)) + 1
    sums, similarity = cluster_sums(units, labels, count), np.full(len(labels), np.nan)
    rows = np.flatnonzero((labels >= 0) & (np.bincount(labels + 1)[labels + 1] > 1))
    for part in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
        rest = sums[labels[part]] - units[part]
        lengths = np.linalg.norm(rest, axis=1).clip(1e-9)
        similarity[part] = (np.einsum("ij,ij->i", rest, units[part]) / lengths).clip(-1, 1)
    return similarity
