"""Embeds a document as the paper does: with one pretrained encoder, and one kind of pooling."""

import os
from collections.abc import Sequence
from typing import get_args

from pss_fast.errors import OptionError
from pss_fast.grouping.first_page import deskewed_picture, find_first_page
from pss_fast.grouping.paper.algorithms import centre_and_normalise
from pss_fast.grouping.paper.catalogue import ENCODERS, LAYOUT, Pooling
from pss_fast.grouping.paper.encoders import PaperEncoder
from pss_fast.grouping.paper.pooling import Pooled, combine, pool
from pss_fast.grouping.pipeline import Document, DocumentRecord, open_pages
from pss_fast.grouping.words import Readers, add_words
from pss_fast.runtime.neighbours import Vectors
from pss_fast.runtime.worker_process import Shared


class PaperMethod(Shared):
    """One of the paper's encoders with its pooling, for `Grouper`."""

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
        self._spec = ENCODERS[name]
        self._pooling = pooling or self._spec.pooling
        if self._pooling not in get_args(Pooling):
            raise OptionError(f"pooling must be one of {', '.join(get_args(Pooling))}")
        if self._pooling not in self._spec.poolings:
            raise OptionError(f"{name} has no tokens for the pooling {pooling}")
        self._encoder = PaperEncoder(name, weights, device)
        self.name, self.device = f"{name}, {self._pooling}", self._encoder.device
        self.reads_words = bool(self._spec.most_tokens)

    def embed_document(
        self, document: Document, readers: Readers, password: str | None
    ) -> DocumentRecord:
        """Takes a document from its file to its record. It runs in a worker, or on a thread."""
        with open_pages(document, password) as pages:
            if (found := find_first_page(pages)) is None:
                return DocumentRecord()
            ref, page = found
            if self.reads_words:
                page = add_words(ref, page, readers)
            if not (page.words or self._spec.colours):
                return DocumentRecord(
                    error=f"no words were found, and {self._encoder.name} reads nothing else"
                )
            picture = deskewed_picture(ref, page)
        states = self._encoder.states(picture, page.words)
        return DocumentRecord.of(page, pool(states, self._pooling))

    def vectors(self, documents: Sequence[Pooled]) -> Vectors:
        """Returns a unit vector for each document's features."""
        return centre_and_normalise(combine(documents, self._pooling))
