"""Chooses the feature weights and the similarity limits on the held-out publishers."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from pss_fast.grouping.clustering.dendrogram import (
    Dendrogram,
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
_HEADS, _SMOOTHINGS, _SLOPES = (0, 1, 2), (None, 0.15, 0.2, 0.25), np.arange(4, 61)
_UNTUNED = ClusterSettings({}, SimilarityLimits(0, 0, 1), SimilarityLimits(0, 0, 1), 0)
_LOWEST = -0.1
_STANDARD_ERRORS = 2
# To be taken for another template is worse than to be flagged, which someone will look at.
_FALSE_ALARMS_PER_MISS = 3

log = logging.getLogger(__name__)


def tune(
    level: Level, pages: Sequence[HeldOut], features: Features, earlier: LevelSettings | None = None
) -> LevelSettings:
    """Returns the best settings for this level, by a grid search.

    The features are those of the pages, followed by those of their degraded copies. With `earlier`
    settings, the weights stay, and so do the limits unless others are significantly better.
    """
    trials = list((template_trials if level == "template" else type_trials)(pages))
    counted = [trial for trial in trials if np.bincount(trial.labels).min() > 1]
    chosen = []
    for view, name in enumerate(LevelSettings._fields):
        before = earlier and earlier[view]
        candidates = [before.weights] if before else _WEIGHTS[level][view]
        heads = _HEADS if name == "words" else (0,)
        smoothings = _SMOOTHINGS if (level, name) == ("type", "words") else (None,)
        found = []
        for weights, head, smoothing in product(candidates, heads, smoothings):
            tried = replace(before or _UNTUNED, weights=weights, head=head, smoothing=smoothing)
            kept = before.limits if before and tried == before else None
            # By the default way of asking, which has no count.
            scores, limits = _best_limits(tried.to_cluster(features), trials, kept, smoothing)
            found.append((scores, replace(tried, limits=limits)))
        scores, best = max(found, key=lambda result: sum(result[0]))
        kept = before.counted if before and best == replace(before, limits=best.limits) else None
        with_count, limits = _best_with_count(
            best.to_cluster(features), counted, kept, best.smoothing
        )
        match, slope = _match(features.weighted(best.weights), counted)
        chosen.append(replace(best, counted=limits, match=match, slope=slope))
        kinds = defaultdict(list, {"all": scores, "with the count": with_count})
        for trial, score in zip(trials, scores, strict=True):
            kinds[trial.kind].append(score)
        means = {kind: round(float(np.mean(values)), 3) for kind, values in kinds.items()}
        log.info("%s by %s: %s; scores %s", level, name, chosen[-1], means)
    return LevelSettings(*chosen)


def _best_limits(
    vectors: Vectors,
    trials: list[Trial],
    earlier: SimilarityLimits | None,
    smoothing: float | None,
) -> tuple[list[float], SimilarityLimits]:
    trees = _dendrograms(vectors, trials, smoothing)

    def scores(limits: SimilarityLimits) -> list[float]:
        return [
            _score(t, select_clusters(tree, limits)) for t, tree in zip(trials, trees, strict=True)
        ]

    return _search(scores, product(_FLOORS.tolist(), _BELOW_FLOOR, _ABOVE_FLOOR), earlier)


def _best_with_count(
    vectors: Vectors, trials: list[Trial], earlier: SimilarityLimits | None, smoothing: float | None
) -> tuple[list[float], SimilarityLimits]:
    trees = _dendrograms(vectors, trials, smoothing)

    def scores(limits: SimilarityLimits) -> list[float]:
        return [
            _ari(labels, cluster_to_count(vectors[rows], tree, limits, int(labels.max()) + 1))
            for (_, rows, labels), tree in zip(trials, trees, strict=True)
        ]

    grid = product(_FLOORS[::2].tolist(), [0], _ABOVE_FLOOR_WITH_COUNT)
    return _search(scores, grid, earlier)


def _dendrograms(
    vectors: Vectors, trials: list[Trial], smoothing: float | None
) -> list[Dendrogram]:
    collections = (vectors[trial.rows] for trial in trials)
    return [
        build_dendrogram(smooth(v, smoothing) if smoothing else v, _LOWEST) for v in collections
    ]


def _search(
    scores: Callable[[SimilarityLimits], list[float]],
    grid: Iterable[tuple[float, float, float]],
    earlier: SimilarityLimits | None,
) -> tuple[list[float], SimilarityLimits]:
    tries = (
        SimilarityLimits(round(floor - below, 2), round(floor, 2), round(floor + above, 2))
        for floor, below, above in grid
    )
    best = max(((scores(limits), limits) for limits in tries), key=lambda result: sum(result[0]))
    if earlier is None:
        return best
    # Many limits score alike, and the best of them is often so by chance.
    gains = np.subtract(best[0], kept := scores(earlier))
    is_better = gains.mean() > _STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
    return best if is_better else (kept, earlier)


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
