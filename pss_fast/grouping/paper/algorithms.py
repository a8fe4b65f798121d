"""Clusters with k-means or DBSCAN (the paper's section 3.3). A label of -1 is noise."""

import warnings

import numpy as np
from numpy.typing import NDArray

from pss_fast.grouping.clustering.labels import Labels
from pss_fast.runtime.neighbours import Vectors, neighbour_graph, unit_vectors

MIN_POINTS = 5
# DBSCAN needs to know only which points are dense, and enough of their neighbours to link them.
_NEIGHBOURS = 64


def centre_and_normalise(vectors: Vectors) -> Vectors:
    """Subtracts the mean vector, and scales each row to unit length.

    An encoder's vectors share one large direction, which says nothing about any document.
    """
    centred = vectors - vectors.mean(axis=0)
    return unit_vectors(centred if np.ptp(vectors, axis=0).any() else vectors)


def k_means(units: Vectors, count: int) -> Labels:
    """Clusters with k-means, and keeps the best of ten starts by greedy k-means++."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than `count`
        return np.asarray(KMeans(count, n_init=10, random_state=0).fit_predict(units), np.int64)


def dbscan(units: Vectors, eps: float | None = None) -> Labels:
    """Clusters with DBSCAN. `eps` is a cosine distance; by default, the k-distance curve's knee."""
    from scipy.sparse import csr_matrix
    from sklearn.cluster import DBSCAN

    products, indexes = neighbour_graph(units, _NEIGHBOURS)
    distances = np.maximum(1 - products.astype(np.float64), 1e-6)
    if eps is None:
        eps = _knee(np.sort(distances[:, :MIN_POINTS][:, -1].clip(max=2)))
    is_near = (distances <= eps) & (indexes >= 0)
    starts = np.append(0, is_near.sum(axis=1).cumsum())
    graph = csr_matrix((distances[is_near], indexes[is_near], starts), (len(units),) * 2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about the order of the entries it adds
        found = DBSCAN(eps, min_samples=MIN_POINTS, metric="precomputed").fit_predict(graph)
    return np.asarray(found, np.int64)


def _knee(rising: NDArray[np.float64]) -> float:
    """Returns the value at which the curve lies farthest below its chord."""
    return float(rising[(np.linspace(rising[0], rising[-1], len(rising)) - rising).argmax()])
