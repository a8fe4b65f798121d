"""Turns a page's terms into vectors, with the weights and embeddings that training has learnt."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import ModelError, cause
from pss_fast.grouping.terms import Bag
from pss_fast.runtime.neighbours import Vectors

SKETCH_SIZE = 512
RARITY_BUCKETS, GENRE_BUCKETS = 1 << 19, 1 << 16


@dataclass(frozen=True)
class Lexicon:
    """Term weights and embeddings, named as in the lexicon's file.

    They are fixed, and not the collection's own, so that a document always gets the same vector.
    """

    rarity: NDArray[np.uint8]  # the inverse document frequency of each bucket of terms
    genres: NDArray[np.int8]  # a type embedding for each bucket
    words: NDArray[np.uint32]  # hashes, in rising order
    meanings: NDArray[np.int8]  # a word embedding for each of them
    usual_meaning: Vectors  # the mean of the training pages', which tells no two apart

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as arrays:
                return cls(**arrays)
        except Exception as error:  # NumPy lets through what zipfile and its parser raise.
            raise ModelError(f"{path} cannot be read: {cause(error)}") from error

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **vars(self))

    def sketch(self, bag: Bag) -> Vectors:
        """Returns the count sketch of the weighted terms, which keeps cosines right on average."""
        signs = np.where(bag.hashes >> 31, -1.0, 1.0)
        weights = signs * bag.weights * self.rarity[bag.hashes % RARITY_BUCKETS]
        places = (bag.hashes >> 19) % SKETCH_SIZE
        return _unit(np.bincount(places, weights, SKETCH_SIZE))

    def genre(self, hashes: NDArray[np.uint32]) -> Vectors:
        """Returns the mean type embedding of the terms."""
        return _unit(self.genres[hashes % GENRE_BUCKETS].sum(axis=0, dtype=np.float64))

    def meaning(self, hashes: NDArray[np.uint32]) -> Vectors:
        """Returns the mean embedding of the known words, less that of the training pages."""
        places = self.words.searchsorted(hashes).clip(max=len(self.words) - 1)
        total = self.meanings[places[self.words[places] == hashes]].sum(axis=0, dtype=np.float64)
        if not total.any():
            return _unit(total)
        return _unit(_unit(total) - self.usual_meaning)


def _unit(vector: NDArray[Any]) -> Vectors:
    return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)
