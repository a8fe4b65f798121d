"""Moves each document's vector towards its neighbours', so that a varied type holds together."""

import numpy as np

from pss_fast.runtime.neighbours import Vectors, neighbour_graph, unit_vectors

_NEIGHBOURS = 15
_ROWS_AT_ONCE = 1024


def smooth(units: Vectors, least_similarity: float) -> Vectors:
    """Adds to each vector the mean of its nearest neighbours; a less similar one counts as zero."""
    if len(units) < 2:
        return units
    similarities, indexes = neighbour_graph(units, _NEIGHBOURS + 1)
    is_other = indexes != np.arange(len(units))[:, None]
    weights = (is_other & (similarities > least_similarity)) / np.float32(indexes.shape[1] - 1)
    smoothed = units.copy()
    for start in range(0, len(units), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        smoothed[part] += np.einsum("ij,ijk->ik", weights[part], units[indexes[part]])
    return unit_vectors(smoothed)
