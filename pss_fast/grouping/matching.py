"""Matches documents with the templates or classes of an index, and says how sure each match is.

Each of a document's nearest templates gets log odds against "none fits", as a weighted sum of
evidence. The model's card holds the weights, which are fitted on held-out publishers.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import ModelError, OptionError
from pss_fast.grouping.clustering.labels import Labels
from pss_fast.grouping.features import Features, Rows
from pss_fast.grouping.index import Centroid, Template, TemplateIndex
from pss_fast.grouping.settings import ModelSettings, View
from pss_fast.runtime.neighbours import Vectors, nearest, unit_vectors
from pss_fast.runtime.network import Device

Values = NDArray[np.float64]
Evidence = dict[str, NDArray[np.floating] | float]

_CANDIDATES = 12  # the nearest centroids
# A wrong name is worse than none, so a name must be twice as likely as any other.
_LEAST_LEAD = math.log(2)


class Tag(NamedTuple):
    """A document's template or class."""

    name: str | None
    confidence: float  # from 0 to 1: that the name is right or, without one, that none fits
    reason: str | None = None  # why there is no name


class Matches(NamedTuple):
    """The template that each document fits best."""

    positions: Labels  # in the index; -1 if it fits none, or two names alike
    similarity: Values
    novelty: Values  # above 0 if it fits none; at least -1
    typical: Values  # the similarity of that template's own members; NaN if unknown
    tags: list[Tag]


class Comparison(NamedTuple):
    """Some documents beside one template."""

    position: int  # of the template in the index
    view: View
    rows: Rows
    similarity: Values  # to its centroid
    vectors: Vectors  # the documents' own


def match(
    index: TemplateIndex, features: Features, settings: ModelSettings, device: Device = "cpu"
) -> Matches:
    """Finds each document's template or class."""
    shape = len(features.look), 2 * _CANDIDATES
    positions, odds = np.full(shape, -1), np.full(shape, -np.inf)
    similarity, novelty, typical = np.zeros(shape), np.ones(shape), np.full(shape, np.nan)
    filled = np.zeros(shape[0], int)
    for found in compare(index, features, settings, device):
        template, cells = index.templates[found.position], (found.rows, filled[found.rows])
        judge = _judge_class if template.layouts else _judge_template
        odds[cells], novelty[cells] = judge(template, found, features, index, settings)
        positions[cells], similarity[cells] = found.position, found.similarity
        typical[cells] = _centroid(template, found.view).similarity  # None becomes NaN
        filled[found.rows] += 1

    rows = np.arange(shape[0])
    best = rows, odds.argmax(axis=1)
    rival_odds = np.where(_are_rivals(index, positions, positions[best]), odds, -np.inf)
    rival = rows, rival_odds.argmax(axis=1)
    choices = positions[best], odds[best], positions[rival], rival_odds[rival]
    tags = [_tag(index, *choice) for choice in zip(*(c.tolist() for c in choices), strict=True)]
    chosen = np.where([tag.name is not None for tag in tags], positions[best], -1)
    return Matches(chosen, similarity[best], novelty[best], typical[best], tags)


def compare(
    index: TemplateIndex, features: Features, settings: ModelSettings, device: Device = "cpu"
) -> Iterator[Comparison]:
    """Finds each document's nearest templates. Words count only if both sides have some."""
    has_words, everything = features.has_words, range(len(index.templates))
    with_words = [at for at in everything if index.templates[at].words]
    wordless = [at for at in everything if not index.templates[at].words]
    searches: list[tuple[View, Rows, list[int]]] = [
        ("words", np.flatnonzero(has_words), with_words),
        ("picture", np.flatnonzero(has_words), wordless),
        ("picture", np.flatnonzero(~has_words), list(everything)),
    ]
    for view, rows, candidates in searches:
        if not (len(rows) and candidates):
            continue
        vectors = features.subset(rows).weighted(settings.of(index.level, view).weights)
        centroids = [_centroid(index.templates[at], view).vector for at in candidates]
        _check_fit(vectors, *centroids)
        found = nearest(centroids, vectors, min(_CANDIDATES, len(centroids)), device=device)
        order = found.indexes.argsort(axis=None, kind="stable")
        for cells in np.split(order, np.flatnonzero(np.diff(found.indexes.flat[order])) + 1):
            own, similarity = cells // found.indexes.shape[1], 1.0 - found.distances.flat[cells]
            position = candidates[found.indexes.flat[cells[0]]]
            yield Comparison(position, view, rows[own], similarity.astype(float), vectors[own])


def class_evidence(
    template: Template, found: Comparison, features: Features, settings: ModelSettings
) -> Evidence:
    """Returns the evidence for a class: from all its examples, and the nearest one's layout."""
    layouts, typical = template.layouts[found.view], _centroid(template, found.view).similarity
    vectors = features.subset(found.rows).weighted(settings.of("template", found.view).weights)
    _check_fit(vectors, layouts[0])
    _check_fit(found.vectors, regression := template.regression[found.view])
    among = layouts @ layouts.T - 2 * np.eye(len(layouts))
    return {
        "bias": 1,
        "likeness": found.similarity,
        "typical_likeness": typical or 0,
        "nearest_example": (vectors @ layouts.T).max(axis=1),
        "typical_nearest_example": among.max(axis=1).mean() if len(layouts) > 1 else 0,
        "regression": found.vectors @ regression,
        "one_by_examples": 1 / len(layouts),
        "single_example": len(layouts) == 1,
    }


def sender_evidence(head: Centroid, heads: Vectors) -> Evidence:
    """Returns the evidence for a template's sender. A template of many senders needs less."""
    _check_fit(heads, head.vector)
    likeness = unit_vectors(heads) @ head.vector
    return {"bias": 1, "likeness": likeness, "typical_likeness": head.similarity or 0}


def _judge_class(
    template: Template,
    found: Comparison,
    features: Features,
    _: TemplateIndex,
    settings: ModelSettings,
) -> tuple[Values, Values]:
    """Returns the log odds of a class, and a novelty of the opposite sign."""
    if not settings.classes:
        raise ModelError("the model's card has no weights for classes; tune it again")
    odds = _weigh(class_evidence(template, found, features, settings), settings.classes[found.view])
    return odds, -np.tanh(odds / 2)


def _judge_template(
    template: Template,
    found: Comparison,
    features: Features,
    index: TemplateIndex,
    settings: ModelSettings,
) -> tuple[Values, Values]:
    """Returns the log odds of a template, and the novelty. Layout and sender must both fit."""
    own = settings.of(index.level, found.view)
    odds = by_layout = own.slope * (found.similarity - own.match)
    if found.view == "words" and template.head and settings.sender:
        evidence = sender_evidence(template.head, features.head[found.rows])
        odds = np.minimum(odds, _weigh(evidence, settings.sender))
    return odds, -np.where(odds < 0, odds, by_layout) / (own.slope * (1 - own.match))


def _weigh(evidence: Evidence, weights: Mapping[str, float]) -> Values:
    return np.asarray(sum(weights.get(name, 0) * value for name, value in evidence.items()), float)


def _are_rivals(index: TemplateIndex, positions: Labels, best: Labels) -> NDArray[np.bool_]:
    """Marks the candidates that have another name than the best.

    A group without a name is nobody's rival, since it is often a part of another one.
    """
    numbers: dict[str | None, int] = {None: 0}
    names = np.array([*(numbers.setdefault(t.name, len(numbers)) for t in index.templates), 0])
    others, own = names[positions], names[best][:, None]
    return np.asarray((others > 0) & (own > 0) & (others != own))


def _tag(index: TemplateIndex, best: int, odds: float, rival: int, rival_odds: float) -> Tag:
    none, first, second = (math.exp(value - max(odds, 0)) for value in (0, odds, rival_odds))
    total = none + first + second
    if odds < 0:
        reason = f"like no {'class' if index.holds_classes else 'template'}"
    elif odds - rival_odds < _LEAST_LEAD:
        reason = f"as like {index.templates[best].tag} as {index.templates[rival].tag}"
    else:
        return Tag(index.templates[best].tag, round(first / total, 3))
    return Tag(None, round(none / total, 3), reason)


def _centroid(template: Template, view: View) -> Centroid:
    return (template.words if view == "words" else None) or template.picture


def _check_fit(vectors: Vectors, *stored: Vectors) -> None:
    if any(vector.shape != vectors.shape[1:] for vector in stored):
        raise OptionError("the index does not fit its model; change only its names")
