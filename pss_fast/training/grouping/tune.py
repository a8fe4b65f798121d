"""Chooses the feature weights and the similarity limits on the held-out publishers."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import product

import numpy as np

from pss_fast.grouping.clustering.dendrogram import (
    SimilarityLimits,
    build_dendrogram,
    select_clusters,
)
from pss_fast.grouping.clustering.fixed_count import cluster_to_count
from pss_fast.grouping.clustering.labels import cluster_sums
from pss_fast.grouping.clustering.method import ClusterSettings, LevelSettings
from pss_fast.grouping.clustering.smoothing import smooth
from pss_fast.grouping.features import Features, Level, Rows
from pss_fast.runtime.neighbours import Vectors, unit_vectors
from pss_fast.training.grouping.held_out import HeldOut
from pss_fast.training.grouping.trials import Trial, template_trials, type_trials

_WEIGHTS: dict[Level, tuple[list[dict[str, float]], list[dict[str, float]]]] = {
    "template": (
        [
            {"look": look, "spelling": 1, "layout": layout}
            for look in (1.5, 2.5)
            for layout in (1, 2)
        ],
        [{"look": 1}],
    ),
    "type": (
        [
            {"kind": 1, "genre": genre, "spelling": spelling} | ({"meaning": m} if m else {})
            for genre, spelling, m in product((1, 1.5), (3.5, 6), (0, 1, 2))
        ],
        [{"kind": 1}, {"kind": 1, "look": 0.5}, {"kind": 1, "look": 1}],
    ),
}
_FLOORS, _BELOW_FLOOR, _ABOVE_FLOOR = np.arange(0, 0.7, 0.04), (0, 0.1), (0.2, 0.3, 0.45)
_ABOVE_FLOOR_WITH_COUNT = 0.3, 0.55, 0.8
_SMOOTHINGS, _SLOPES = (0.15, 0.2, 0.25), np.arange(4, 61)
_LOWEST = -0.1
# To be taken for another template is worse than to be flagged, which someone will look at.
_FALSE_ALARMS_PER_MISS = 3

log = logging.getLogger(__name__)


def tune(
    level: Level, pages: Sequence[HeldOut], features: Features, earlier: LevelSettings | None = None
) -> LevelSettings:
    """Returns the best settings for this level, by a grid search. `earlier` fixes the weights.

    The features are those of the pages, followed by those of their degraded copies.
    """
    trials = list((template_trials if level == "template" else type_trials)(pages))
    counted = [trial for trial in trials if np.bincount(trial.labels).min() > 1]
    weights_by_view = [[view.weights] for view in earlier] if earlier else _WEIGHTS[level]
    chosen = []
    for name, candidates in zip(LevelSettings._fields, weights_by_view, strict=True):
        # By the default way of asking, which has no count.
        found = [(*_best_limits(features.weighted(w), trials), w) for w in candidates]
        scores, limits, weights = max(found, key=lambda result: sum(result[0]))
        vectors, smoothing = features.weighted(weights), None
        for least in _SMOOTHINGS if (level, name) == ("type", "words") else ():
            if sum((smoothed := _best_limits(vectors, trials, least))[0]) > sum(scores):
                (scores, limits), smoothing = smoothed, least
        with_count, counted_limits = _best_with_count(vectors, counted)
        match, slope = _match(vectors, counted)
        chosen.append(ClusterSettings(weights, limits, counted_limits, match, slope, smoothing))
        kinds = defaultdict(list, {"all": scores, "with the count": with_count})
        for trial, score in zip(trials, scores, strict=True):
            kinds[trial.kind].append(score)
        means = {kind: round(float(np.mean(values)), 3) for kind, values in kinds.items()}
        log.info("%s by %s: %s; scores %s", level, name, chosen[-1], means)
    return LevelSettings(*chosen)


def _best_limits(
    vectors: Vectors, trials: list[Trial], smoothing: float | None = None
) -> tuple[list[float], SimilarityLimits]:
    collections = (vectors[trial.rows] for trial in trials)
    trees = [
        build_dendrogram(smooth(v, smoothing) if smoothing else v, _LOWEST) for v in collections
    ]

    def scores(limits: SimilarityLimits) -> list[float]:
        return [
            _score(t, select_clusters(tree, limits)) for t, tree in zip(trials, trees, strict=True)
        ]

    return _search(scores, product(_FLOORS.tolist(), _BELOW_FLOOR, _ABOVE_FLOOR))


def _best_with_count(vectors: Vectors, trials: list[Trial]) -> tuple[list[float], SimilarityLimits]:
    trees = [build_dendrogram(vectors[trial.rows], _LOWEST) for trial in trials]

    def scores(limits: SimilarityLimits) -> list[float]:
        return [
            _ari(labels, cluster_to_count(vectors[rows], tree, limits, int(labels.max()) + 1))
            for (_, rows, labels), tree in zip(trials, trees, strict=True)
        ]

    return _search(scores, product(_FLOORS[::2].tolist(), [0], _ABOVE_FLOOR_WITH_COUNT))


def _search(
    scores: Callable[[SimilarityLimits], list[float]], grid: Iterable[tuple[float, float, float]]
) -> tuple[list[float], SimilarityLimits]:
    tries = (
        SimilarityLimits(round(floor - below, 2), round(floor, 2), round(floor + above, 2))
        for floor, below, above in grid
    )
    return max(((scores(limits), limits) for limits in tries), key=lambda result: sum(result[0]))


def _score(trial: Trial, found: Rows) -> float:
    """Scores a clustering. The ARI hardly notices one-offs, so half of the score is for them."""
    is_alone, ari = np.bincount(trial.labels)[trial.labels] == 1, _ari(trial.labels, found)
    return (ari + float(np.mean(found[is_alone] < 0))) / 2 if is_alone.any() else ari


def _ari(labels: Rows, found: Rows) -> float:
    """Returns the adjusted Rand index, with each ungrouped document alone.

    scikit-learn's gives the same, but takes too long for a search.
    """

    def pairs(values: Rows) -> float:
        counts = np.unique(values, return_counts=True)[1]
        return float(counts @ (counts - 1) / 2)

    is_grouped = found >= 0
    true, made = pairs(labels), pairs(found[is_grouped])
    both = pairs((labels * len(labels) + found)[is_grouped])
    chance = true * made / (len(labels) * (len(labels) - 1) / 2)
    return (both - chance) / ((true + made) / 2 - chance)


def _match(vectors: Vectors, trials: list[Trial]) -> tuple[float, float]:
    """Returns the match threshold, and the slope that best gives the odds on both sides of it.

    At that threshold, false alarms and misses are in the chosen ratio.
    """
    known, unseen = [], []
    for _, rows, labels in trials:
        saved, asked = np.s_[::2], np.s_[1::2]
        centres = unit_vectors(cluster_sums(vectors[rows[saved]], labels[saved], labels.max() + 1))
        similarity = vectors[rows[asked]] @ centres.T
        is_own = labels[asked][:, None] == np.arange(len(centres))
        known += similarity[is_own].tolist()
        unseen += np.where(is_own, -1, similarity).max(axis=1).tolist()
    steps = np.arange(0, 1, 0.01)[:, None]
    alarms, misses = (
        (np.array(known) < steps).mean(axis=1),
        (np.array(unseen) >= steps).mean(axis=1),
    )
    difference = alarms - _FALSE_ALARMS_PER_MISS * misses
    match = round(float(steps[np.abs(difference).argmin(), 0]), 2)
    margins = np.concatenate([np.array(known) - match, match - np.array(unseen)])
    losses = np.logaddexp(0, -_SLOPES[:, None] * margins).mean(axis=1)
    return match, float(_SLOPES[losses.argmin()])
