"""The paper's way from a document to its vector: one encoder, and one kind of pooling."""

import os
from collections.abc import Sequence
from typing import get_args

from pss_fast.errors import OptionError
from pss_fast.grouping.describing import Description
from pss_fast.grouping.paper.algorithms import centred_units
from pss_fast.grouping.paper.catalogue import ENCODERS, LAYOUT, Pooling
from pss_fast.grouping.paper.encoders import PaperEncoder
from pss_fast.grouping.paper.pooling import Pooled, combine, pool
from pss_fast.grouping.reading import Document, Reader
from pss_fast.runtime.neighbours import Vectors


class PaperMethod:
    eps: float | None = None  # at the knee

    def __init__(
        self,
        name: str,
        pooling: Pooling | None,
        weights: str | os.PathLike[str] | None,
        device: str,
    ) -> None:
        if name not in ENCODERS:
            raise OptionError(
                f"encoder must be one of {', '.join([*ENCODERS, LAYOUT])}, not {name!r}"
            )
        self._entry = ENCODERS[name]
        self._pooling = pooling or self._entry.pooling
        if self._pooling not in get_args(Pooling):
            raise OptionError(f"pooling must be one of {', '.join(get_args(Pooling))}")
        if self._pooling not in self._entry.poolings:
            raise OptionError(f"{name} has no tokens for the pooling {pooling}")
        self._encoder = PaperEncoder(name, weights, device)
        self.name, self.device = f"{name}, {self._pooling}", self._encoder.device
        self.reads_words = bool(self._entry.most_tokens)

    def describe(self, reader: Reader, document: Document) -> Description:
        if (sheet := reader.sheet(document)) is None:
            return Description()
        if self.reads_words:
            sheet = reader.with_words(document, sheet)
        if not (sheet.words or self._entry.colours):
            return Description(
                error=f"no words were found, and {self._encoder.name} reads nothing else"
            )
        states = self._encoder.states(reader.picture(document, sheet), sheet.words)
        return Description.of(sheet, pool(states, self._pooling))

    def vectors(self, documents: Sequence[Pooled]) -> Vectors:
        return centred_units(combine(documents, self._pooling))
