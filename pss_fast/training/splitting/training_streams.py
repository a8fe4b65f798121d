"""Draws the streams that the sequence model is trained on: their pages, and which have text."""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

from pss_fast.training.splitting.repeats import repeated_documents
from pss_fast.training.splitting.scorer_pages import (
    Document,
    ScorerPages,
    Subset,
    TextKind,
    TrainingPage,
    TrainingStream,
)

_SIZE_EXPONENT = 0.6  # A source counts for more with its size, but far less than in proportion.
# On new paper alone, the model learns to overrule the pictures even where they are right.
_KNOWN_PAPER_SHARE = 0.45
# How a stream's documents are chosen: made-up repeats; those of one sender that look most alike;
# several sources, as in a day's mail; in the order of their names; at random.
_ORDERS = {"repeats": 0.15, "alike": 0.21, "mixed": 0.13, "named": 0.2, "random": 0.31}
# Which pages have text: none; all; those beside a doubt; those with a layer; a mix of two kinds.
_TEXTS = {"none": 0.15, "read": 0.3, "doubts": 0.35, "layer": 0.15, "mixed": 0.05}


class StreamDrawer:
    """Draws streams from these subsets. All of a stream is of one fold, and known or not."""

    def __init__(self, pages: ScorerPages, subsets: Sequence[Subset], random: Random) -> None:
        self._pages, self._random = pages, random
        self._groups: dict[tuple[bool, int], list[Subset]] = {}
        for subset in subsets:
            self._groups.setdefault((subset.is_known, subset.fold), []).append(subset)
        self._weights = {
            key: [s.source.weight * s.page_count**_SIZE_EXPONENT for s in group]
            for key, group in self._groups.items()
        }
        totals = {True: 0.0, False: 0.0}
        for (is_known, _), weights in self._weights.items():
            totals[is_known] += sum(weights)
        shares = {True: _KNOWN_PAPER_SHARE, False: 1 - _KNOWN_PAPER_SHARE}
        self._group_weights = [
            sum(weights) * shares[is_known] / totals[is_known]
            for (is_known, _), weights in self._weights.items()
        ]

    def draw(self, length: int) -> tuple[TrainingStream, bool]:
        """Returns a stream, and whether the encoder knows its pages."""
        (key,) = self._random.choices(list(self._groups), self._group_weights)
        is_known, fold = key
        order, pages = self._choose(_ORDERS), list[TrainingPage]()
        while len(pages) < length:
            (subset,) = self._random.choices(self._groups[key], self._weights[key])
            pages += [page for document in self._documents(subset, order) for page in document]
        del pages[length:]
        return TrainingStream(pages, self._text_kinds(pages, fold), fold), is_known

    def _choose(self, shares: dict[str, float]) -> str:
        return self._random.choices(list(shares), list(shares.values()))[0]

    def _some(self, documents: Sequence[Document], count: int) -> list[Document]:
        return self._random.sample(documents, min(count, len(documents)))

    def _documents(self, subset: Subset, order: str) -> list[Document]:
        random, documents = self._random, subset.documents
        if order == "repeats":
            few = repeated_documents(subset, random)
            run = few * random.randint(1, 3) if len(few) > 2 else few
            return run + self._some(documents, random.randint(0 if run else 1, 2))
        if order == "alike":
            return self._most_alike(documents)
        if order == "mixed":
            return self._some(documents, random.choice((1, 1, 2, 4)))
        if order == "named":
            start = random.randrange(len(documents))
            return documents[start:] + documents[:start]
        return self._some(documents, len(documents))

    def _most_alike(self, documents: list[Document]) -> list[Document]:
        """Returns documents whose first pages resemble one of them, often mostly of one page."""
        random, singles = self._random, [document for document in documents if len(document) == 1]
        if len(singles) > 3 and random.random() < 0.4:
            longer = [document for document in documents if len(document) > 1]
            documents = singles + self._some(longer, len(singles) // 4)
        vectors = np.array([document[0].vector for document in documents])
        nearest = np.argsort(-vectors @ vectors[random.randrange(len(vectors))])
        chosen = [documents[index] for index in nearest[: random.randint(4, 25)]]
        return self._some(chosen, len(chosen)) if random.random() < 0.5 else chosen

    def _text_kinds(self, pages: list[TrainingPage], fold: int) -> list[TextKind]:
        random, texts = self._random, self._choose(_TEXTS)
        if texts == "none":
            return [TextKind.NONE] * len(pages)
        if texts == "layer":
            return [TextKind.LAYER] * len(pages)
        if texts == "mixed":
            return random.choices((TextKind.READ, TextKind.LAYER), k=len(pages))
        if texts == "read":
            return random.choices((TextKind.READ, TextKind.NONE), (99, 1), k=len(pages))
        # The picture scorer, with some noise, stands in for the first pass of a split.
        with torch.no_grad():
            vectors = torch.from_numpy(np.array([[page.vector for page in pages]]))
            logits = self._pages.picture_scorers[fold](vectors).start[0].tolist()
        margins = np.abs([logit + random.gauss(0, 1) for logit in logits])
        return read_beside(margins < np.quantile(margins, random.uniform(0.25, 0.85)))


def read_beside(is_doubtful: NDArray[np.bool_]) -> list[TextKind]:
    """Gives the reader's text to the pages on either side of the doubtful decisions."""
    is_read = is_doubtful | np.append(is_doubtful[1:], False)
    return [TextKind.READ if flag else TextKind.NONE for flag in is_read.tolist()]
