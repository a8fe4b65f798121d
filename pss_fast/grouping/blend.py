"""Look, layout and words as one vector for each document, and the groups of a collection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.grouping.choice import Labels, Limits, choose, group_sums, numbered
from pss_fast.grouping.count import exactly
from pss_fast.grouping.tree import link
from pss_fast.runtime.neighbours import Vectors, nearest

Level = Literal["template", "type"]
Rows = NDArray[np.intp]

# With a count, all documents need vectors of one kind. Words count if so many have them.
_LEAST_WITH_WORDS = 0.8
_HEADROOM = 0.2  # A count may raise the ceiling.


class Features(NamedTuple):
    """Unit vectors, a row for each document. The last four are zeros where it has no words."""

    look: Vectors
    kind: Vectors  # the type, by the look
    spelling: Vectors
    layout: Vectors
    genre: Vectors  # the type, by the words
    meaning: Vectors  # the subject

    @property
    def has_words(self) -> NDArray[np.bool_]:
        return np.asarray(self.spelling.any(axis=1))

    def of(self, rows: Rows) -> "Features":
        return Features(*(part[rows] for part in self))

    def blended(self, weights: Mapping[str, float]) -> Vectors:
        """The cosine of two such vectors is the weighted mean of their parts' cosines."""
        parts = [getattr(self, name) * np.float32(weight**0.5) for name, weight in weights.items()]
        joined: Vectors = np.concatenate(parts, axis=1)
        joined /= np.linalg.norm(joined, axis=1, keepdims=True).clip(1e-9)
        return joined


@dataclass(frozen=True)
class Blend:
    weights: Mapping[str, float]
    limits: Limits
    counted: Limits  # with a count, which decides most of what the limits otherwise must
    match: float  # from this cosine, a document fits a saved template

    def groups(self, units: Vectors, count: int | None = None) -> Labels:
        if not count:
            return choose(link(units, self.limits.ground, self.limits.ceiling), self.limits)
        tree = link(units, self.counted.ground, self.counted.ceiling + _HEADROOM)
        return exactly(units, tree, self.counted, count)

    def vectors(self, features: Features) -> Vectors:
        return features.blended(self.weights)


class Blends(NamedTuple):
    """Of one level."""

    words: Blend
    picture: Blend

    def common(self, features: Features) -> Blend:
        """The one in which all these documents can be compared."""
        has_words = features.has_words
        return self.words if has_words.sum() >= _LEAST_WITH_WORDS * len(has_words) else self.picture

    def groups(self, features: Features, count: int | None = None) -> Labels:
        has_words = features.has_words
        if count or has_words.all():
            blend = self.common(features)
            return blend.groups(blend.vectors(features), count)
        pictures = self.picture.vectors(features)
        by_picture = self.picture.groups(pictures)
        if len(rows := np.flatnonzero(has_words)) < 2:
            return by_picture
        by_words = np.full(len(pictures), -1)
        by_words[rows] = self.words.groups(self.words.vectors(features.of(rows)))
        return _with_wordless(by_words, by_picture, has_words, pictures)


def _with_wordless(
    by_words: Labels, by_picture: Labels, has_words: NDArray[np.bool_], pictures: Vectors
) -> Labels:
    """Having text must not split a template. A document without it goes by its look."""
    labels, count = by_words.copy(), int(by_words.max()) + 1
    centres = group_sums(pictures, by_words, count)
    order = by_picture.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(by_picture[order])) + 1):
        if by_picture[rows[0]] < 0 or not len(wordless := rows[~has_words[rows]]):
            continue
        if len(known := np.setdiff1d(by_words[rows], -1)):
            labels[wordless] = known[nearest(centres[known], pictures[wordless]).indexes[:, 0]]
        else:
            labels[rows] = count + by_picture[rows[0]]
    return numbered(labels)
