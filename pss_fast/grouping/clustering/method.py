"""Clusters a collection: by words and picture where documents have words, else by the picture."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.grouping.clustering.dendrogram import (
    SimilarityLimits,
    build_dendrogram,
    select_clusters,
)
from pss_fast.grouping.clustering.fixed_count import cluster_to_count
from pss_fast.grouping.clustering.labels import Labels, cluster_sums, number_by_size
from pss_fast.grouping.clustering.smoothing import smooth
from pss_fast.grouping.features import Features
from pss_fast.runtime.neighbours import Vectors, nearest
from pss_fast.runtime.network import Device

# With a count, all documents need the same features. Words are used if this share has them.
_LEAST_WITH_WORDS = 0.8
_CEILING_MARGIN = 0.2  # by which the search for a count may raise the ceiling


@dataclass(frozen=True)
class ClusterSettings:
    """Feature weights and the thresholds that were tuned for them, named as in a model's card."""

    weights: Mapping[str, float]
    limits: SimilarityLimits  # for an unknown number of clusters
    counted: SimilarityLimits  # for a given number
    match: float  # from this cosine, a document fits a saved template
    slope: float = 25  # of the log odds that it does, against the cosine
    smoothing: float | None = None  # for the dendrogram, neighbours from this cosine are blended in
    head: float = 0  # the letterhead's weight in clustering; an index compares it on its own

    def to_cluster(self, features: Features) -> Vectors:
        """Returns the vectors that the documents are clustered by."""
        return features.weighted({**self.weights, "head": self.head} if self.head else self.weights)


class LevelSettings(NamedTuple):
    """The settings of one level, for documents with words and for the picture alone."""

    words: ClusterSettings
    picture: ClusterSettings

    def common(self, features: Features) -> ClusterSettings:
        """Returns the settings by which all these documents can be compared with each other."""
        has_words = features.has_words
        return self.words if has_words.sum() >= _LEAST_WITH_WORDS * len(has_words) else self.picture


def cluster_documents(
    features: Features, settings: LevelSettings, count: int | None = None, device: Device = "cpu"
) -> Labels:
    """Returns each document's cluster, or -1 for none. `device` is that of `nearest`."""
    has_words = features.has_words
    if not len(has_words):
        return np.zeros(0, np.int64)
    if count or has_words.all():
        common = settings.common(features)
        return cluster_vectors(common.to_cluster(features), common, count, device)
    pictures = features.weighted(settings.picture.weights)
    by_picture = cluster_vectors(pictures, settings.picture)
    if len(rows := np.flatnonzero(has_words)) < 2:
        return by_picture
    by_words = np.full(len(pictures), -1)
    with_words = settings.words.to_cluster(features.subset(rows))
    by_words[rows] = cluster_vectors(with_words, settings.words)
    return _assign_wordless(by_words, by_picture, has_words, pictures, device)


def cluster_vectors(
    units: Vectors, settings: ClusterSettings, count: int | None = None, device: Device = "cpu"
) -> Labels:
    """Builds the dendrogram of unit vectors, and selects its clusters; `count` of them if given."""
    linked = smooth(units, settings.smoothing) if settings.smoothing else units
    if not count:
        limits = settings.limits
        return select_clusters(build_dendrogram(linked, limits.ground, limits.ceiling), limits)
    limits = settings.counted
    dendrogram = build_dendrogram(linked, limits.ground, limits.ceiling + _CEILING_MARGIN)
    return cluster_to_count(units, dendrogram, limits, count, device)


def _assign_wordless(
    by_words: Labels,
    by_picture: Labels,
    has_words: NDArray[np.bool_],
    pictures: Vectors,
    device: Device,
) -> Labels:
    """Adds the documents without words to the clusters of the others, by their pictures.

    So a template is not split into the copies that have text and those that have none.
    """
    labels, count = by_words.copy(), int(by_words.max()) + 1
    centroids = cluster_sums(pictures, by_words, count)
    order = by_picture.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(by_picture[order])) + 1):
        if by_picture[rows[0]] < 0 or not len(wordless := rows[~has_words[rows]]):
            continue
        if len(known := np.setdiff1d(by_words[rows], -1)):
            found = nearest(centroids[known], pictures[wordless], device=device)
            labels[wordless] = known[found.indexes[:, 0]]
        else:
            labels[rows] = count + by_picture[rows[0]]
    return number_by_size(labels)
