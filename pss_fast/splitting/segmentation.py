"""The result of splitting one stream."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pss_fast.metrics import labels
from pss_fast.pages import Stream
from pss_fast.runtime.workers import Workers
from pss_fast.splitting import decoding
from pss_fast.splitting.encoding import Role
from pss_fast.splitting.scoring import PageScore


@dataclass(frozen=True, slots=True)
class Document:
    pages: list[int]  # counted from 1
    confidence: float  # that of its least certain decision, at either end or inside


@dataclass(frozen=True, slots=True)
class PageResult:
    page: int
    role: Role
    start_probability: float
    doubtful: bool  # whether the decision to cut before this page, or not to, deserves a look
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Segmentation:
    source: str
    model: str
    method: str
    device: str
    documents: list[Document]
    pages: list[PageResult] = field(repr=False)
    stream: Stream = field(repr=False, compare=False)
    workers: Workers = field(repr=False, compare=False)

    @property
    def page_count(self) -> int:
        return len(self.pages)

    def manifest(self) -> dict[str, Any]:
        """As `write` stores it, but with no file names."""
        pages = []
        for page, ref in zip(self.pages, self.stream.pages, strict=True):
            entry: dict[str, Any] = {
                "page": page.page,
                "role": page.role,
                "start_probability": round(page.start_probability, 4),
                "doubtful": page.doubtful,
                "reasons": list(page.reasons),
            }
            image = getattr(ref, "data", None)
            if isinstance(image, Path) and image != self.stream.path:
                entry["image"] = image.name
            pages.append(entry)
        return {
            "format": labels.FORMAT,
            "source": self.source,
            "page_count": self.page_count,
            "model": self.model,
            "method": self.method,
            "device": self.device,
            "documents": [
                {"pages": list(d.pages), "confidence": round(d.confidence, 4), "file": None}
                for d in self.documents
            ],
            "checksum": labels.checksum([list(document.pages) for document in self.documents]),
            "pages": pages,
            "warnings": list(self.stream.warnings),
        }

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        format: Literal["pdf", "tiff"] = "pdf",
        force: bool = False,
        name: str | None = None,
        protect: Collection[Path] = (),
        progress: Callable[[int, int], None] | None = None,
    ) -> dict[str, Any]:
        """Writes `<name>-001.pdf` and so on, then `<name>.json`, and returns that manifest.

        Either all the files appear or none does. `force` replaces an earlier split of the same
        name, but never this stream's own files, nor those in `protect`.
        """
        from pss_fast.export import Destination, write_documents

        stem = self.stream.stem if name is None else name
        destination = Destination(Path(folder), stem, format, force, protect)
        return write_documents(self.stream, self.manifest(), destination, self.workers, progress)


def assemble(
    scores: Sequence[PageScore], starts: decoding.Starts, sure_threshold: float
) -> tuple[list[Document], list[PageResult]]:
    certainty = decoding.certainty(np.array([score.start_probability for score in scores]), starts)
    # Nothing is known about an unreadable page: it may as well begin a document.
    unknown = [i for i, score in enumerate(scores) if i and score.role == "unreadable"]
    certainty[unknown] = 0.5
    bounds = [*np.flatnonzero(starts).tolist(), len(scores)]
    documents = [
        Document(list(range(start + 1, end + 1)), float(certainty[start : end + 1].min()))
        for start, end in pairwise(bounds)
    ]
    pages = [
        PageResult(
            number, score.role, score.start_probability, sure < sure_threshold, score.reasons
        )
        for number, (score, sure) in enumerate(zip(scores, certainty.tolist(), strict=True), 1)
    ]
    return documents, pages
