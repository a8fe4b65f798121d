"""Scores groups against their labels, by the measures of the template clustering paper."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_SILHOUETTE_SAMPLE = 5000  # it compares all pairs


class ClusterScores(NamedTuple):
    ari: float
    nmi: float
    homogeneity: float
    completeness: float
    v_measure: float
    silhouette: float | None  # of the grouped documents; None without vectors or two groups
    cluster_count: int
    noise_share: float


def score_clusters(
    labels: Sequence[Hashable], groups: Sequence[int | None], vectors: ArrayLike | None = None
) -> ClusterScores:
    """Scores a grouping. An ungrouped document, None in `groups`, counts as a group of its own."""
    from sklearn import metrics

    numbers: dict[Hashable, int] = {}
    truth = [numbers.setdefault(label, len(numbers)) for label in labels]
    is_grouped = np.array([group is not None for group in groups])
    found = np.array([-1 - at if group is None else group for at, group in enumerate(groups)])
    silhouette, kept = None, np.flatnonzero(is_grouped)
    kept = np.random.default_rng(0).permutation(kept)[:_SILHOUETTE_SAMPLE]
    if vectors is not None and 1 < len(set(found[kept])) < len(kept):
        rows = np.asarray(vectors)[kept]
        silhouette = float(metrics.silhouette_score(rows, found[kept], metric="cosine"))
    homogeneity, completeness, v_measure = metrics.homogeneity_completeness_v_measure(truth, found)
    return ClusterScores(
        float(metrics.adjusted_rand_score(truth, found)),
        float(metrics.normalized_mutual_info_score(truth, found)),
        float(homogeneity),
        float(completeness),
        float(v_measure),
        silhouette,
        len(set(found[is_grouped])),
        float(1 - is_grouped.mean()),
    )
