"""Holds the features of many documents, and weights them into one vector for each document."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.runtime.neighbours import Vectors

Level = Literal["template", "type"]  # what the documents of a group have in common
Rows = NDArray[np.intp]


class Features(NamedTuple):
    """Vectors, with a row for each document, by the names that a model's card weights them by.

    The first two come from the picture, and have unit length. The others come from the words.
    Their squared length is the page's legibility, or zero if it has no words.
    """

    look: Vectors  # the appearance embedding, which tells templates apart
    kind: Vectors  # the type embedding
    spelling: Vectors  # a count sketch of character 4-grams
    layout: Vectors  # a count sketch of words with their positions
    genre: Vectors  # the type embedding of the text
    meaning: Vectors  # the mean word embedding, which gives the topic
    head: Vectors  # a count sketch of the topmost words, which name the sender

    @property
    def has_words(self) -> NDArray[np.bool_]:
        return np.asarray(self.spelling.any(axis=1))

    def subset(self, rows: Rows) -> "Features":
        """Returns the features of only these documents."""
        return Features(*(feature[rows] for feature in self))

    def weighted(self, weights: Mapping[str, float]) -> Vectors:
        """Joins the named features into one unit vector for each document.

        The cosine of two such vectors is the weighted mean of their features' cosines.
        """
        parts = [getattr(self, name) * np.float32(weight**0.5) for name, weight in weights.items()]
        joined: Vectors = np.concatenate(parts, axis=1)
        joined /= np.linalg.norm(joined, axis=1, keepdims=True).clip(1e-9)
        return joined


def stack_features(documents: Sequence[tuple[Vectors, ...]]) -> Features:
    """Stacks the vectors of single documents into one array for each feature."""
    if not documents:
        return Features(*[np.zeros((0, 1), np.float32)] * len(Features._fields))
    return Features(*map(np.stack, zip(*documents, strict=True)))
