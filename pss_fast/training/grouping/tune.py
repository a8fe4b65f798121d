"""Chooses the feature weights and the similarity limits on the held-out publishers."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from random import Random
from typing import NamedTuple, TypeVar

import numpy as np

from pss_fast.grouping.clustering.dendrogram import (
    SimilarityLimits,
    build_dendrogram,
    select_clusters,
)
from pss_fast.grouping.clustering.fixed_count import cluster_to_count
from pss_fast.grouping.clustering.labels import cluster_sums
from pss_fast.grouping.clustering.method import ClusterSettings, LevelSettings
from pss_fast.grouping.features import Features, Level, Rows
from pss_fast.runtime.neighbours import Vectors, unit_vectors
from pss_fast.training.grouping.held_out import SYNTHETIC, HeldOut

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
_LOWEST = -0.1
# To be taken for another template is worse than to be flagged, which someone will look at.
_FALSE_ALARMS_PER_MISS = 3
_TRADE = "receipt", "invoice", "order", "form", "statement"

Item = TypeVar("Item")

log = logging.getLogger(__name__)


class Trial(NamedTuple):
    kind: str
    rows: Rows
    labels: Rows


def tune(level: Level, pages: Sequence[HeldOut], features: Features) -> LevelSettings:
    """Returns the best settings for this level, by a grid search.

    The features are those of the pages, followed by those of their degraded copies.
    """
    trials = list((_template_trials if level == "template" else _type_trials)(pages))
    counted = [trial for trial in trials if np.bincount(trial.labels).min() > 1]
    chosen = []
    for name, candidates in zip(LevelSettings._fields, _WEIGHTS[level], strict=True):
        # By the default way of asking, which has no count.
        found = [(*_best_limits(features.weighted(w), trials), w) for w in candidates]
        scores, limits, weights = max(found, key=lambda result: sum(result[0]))
        vectors = features.weighted(weights)
        with_count, counted_limits = _best_with_count(vectors, counted)
        chosen.append(ClusterSettings(weights, limits, counted_limits, _match(vectors, counted)))
        kinds = defaultdict(list, {"all": scores, "with the count": with_count})
        for trial, score in zip(trials, scores, strict=True):
            kinds[trial.kind].append(score)
        means = {kind: round(float(np.mean(values)), 3) for kind, values in kinds.items()}
        log.info("%s by %s: %s; scores %s", level, name, chosen[-1], means)
    return LevelSettings(*chosen)


def _best_limits(vectors: Vectors, trials: list[Trial]) -> tuple[list[float], SimilarityLimits]:
    trees = [build_dendrogram(vectors[trial.rows], _LOWEST) for trial in trials]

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

    return _search(scores, product(_FLOORS[::3].tolist(), [0], _ABOVE_FLOOR_WITH_COUNT))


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


def _match(vectors: Vectors, trials: list[Trial]) -> float:
    """Returns the match threshold at which false alarms and misses are in the chosen ratio."""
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
    return round(float(steps[np.abs(difference).argmin(), 0]), 2)


def _template_trials(pages: Sequence[HeldOut]) -> Iterator[Trial]:
    random, listed = Random(0), list(enumerate(pages))
    real = [(row, page) for row, page in listed if page.publisher != SYNTHETIC]
    synthetic = [(row, page) for row, page in listed if page.publisher == SYNTHETIC]
    degraded = list(enumerate((page for page in pages if page.degraded), len(pages)))
    # A name, the pages to draw from, and how many templates and one-offs.
    draws = 4 * [
        ("mixed", real, 30, 0),
        ("trade", [(row, page) for row, page in real if page.type in _TRADE], 30, 0),
        ("degraded", degraded, 30, 0),
        ("with one-offs", real, 15, 30),
        ("few", real, 3, 2),
    ]
    for kind in sorted({page.type for _, page in synthetic}):
        pool = [(row, page) for row, page in synthetic if page.type == kind]
        draws.append(("synthetic, of one type", pool, 8, 6))
    for name, pool, templates, one_offs in draws:
        copies = defaultdict(list)
        for row, page in pool:
            copies[page.template].append(row)
        families = [rows for template, rows in copies.items() if template and len(rows) >= 5]
        if len(drawn := _some(families, templates + one_offs, random)) > one_offs + 1:
            sizes = [1] * one_offs + [10] * templates
            yield _trial(name, [_some(*pair, random) for pair in zip(drawn, sizes, strict=False)])


def _type_trials(pages: Sequence[HeldOut]) -> Iterator[Trial]:
    random = Random(0)
    types: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, page in enumerate(pages):
        if page.publisher != SYNTHETIC:
            types[page.type][page.publisher].append(row)
    trade = [rows for kind in _TRADE for rows in types.get(kind, {}).values() if len(rows) >= 5]
    others = [max(rows.values(), key=len) for kind, rows in types.items() if kind not in _TRADE]
    for count in 2 * (3, 5, 6, 7, 7, 7, 8, 8, 10, 12):
        # A type is one publisher's, or it is varied: no template has more than two copies.
        alike, varied = [], []
        for publishers in _some(list(types.values()), count, random):
            lists = list(publishers.values())
            alike.append(
                _some(random.choices(lists, [min(len(r), 22) ** 2 for r in lists])[0], 22, random)
            )
            copies = defaultdict(list)
            for row in (row for rows in lists for row in rows):
                copies[pages[row].template or row].append(row)
            varied.append(
                _some([r for rows in copies.values() for r in _some(rows, 2, random)], 18, random)
            )
        yield _trial("one publisher each", alike)
        yield _trial("varied", varied)
        yield _trial("mostly one type", varied[:1] + [rows[:4] for rows in varied[1:4]])
        # Trade documents are the hardest to tell apart. In the paper, a type is a source.
        sources = _some(trade, 4, random) + _some(others, count - 3, random)
        yield _trial("by source", [_some(rows, 22, random) for rows in sources])
        yield _trial("few", [rows[:size] for rows, size in zip(alike, (3, 2, 1), strict=False)])
        if min(count, len(types)) > 7:
            yield _trial("with one-offs", [rows[:1] for rows in alike[:3]] + alike[3:])


def _some(items: Sequence[Item], count: int, random: Random) -> list[Item]:
    return random.sample(items, min(count, len(items)))


def _trial(kind: str, groups: list[list[int]]) -> Trial:
    labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    return Trial(kind, np.concatenate(groups), labels)
