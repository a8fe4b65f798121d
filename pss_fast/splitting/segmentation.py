"""The result of splitting one stream."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pss_fast.metrics import labels
from pss_fast.pages import Stream
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.splitting.cuts import Cuts
from pss_fast.splitting.encoding import Role
from pss_fast.splitting.marks import Mark


@dataclass(frozen=True, slots=True)
class Document:
    pages: list[int]  # counted from 1
    confidence: float  # that of its least certain decision, at either end or inside
    barcode: str | None = None
    template: str | None = None  # its name in the template index, if it fits one


@dataclass(frozen=True, slots=True)
class PageResult:
    page: int
    role: Role
    start_probability: float
    doubtful: bool  # whether the decision to cut before this page, or not to, deserves a look
    reasons: tuple[str, ...]
    barcode: str | None = None


@dataclass(frozen=True)
class Segmentation:
    source: str
    model: str
    method: str
    device: str
    documents: list[Document]
    pages: list[PageResult] = field(repr=False)
    settings: dict[str, Any]  # the rules and options that are not at their defaults
    order: list[int] | None = field(repr=False)  # of the paper, if that is not the stream's
    fingerprint: str | None = field(repr=False)
    stream: Stream = field(repr=False, compare=False)
    workers: Workers = field(repr=False, compare=False)

    @property
    def page_count(self) -> int:
        return len(self.pages)

    @property
    def left_out(self) -> list[int]:
        """The pages that are in no document: separators, and blanks if the rules say so."""
        kept = {page for document in self.documents for page in document.pages}
        return [page.page for page in self.pages if page.page not in kept]

    def manifest(self) -> dict[str, Any]:
        """As `write` stores it, but with nothing about files."""
        pages = []
        for page, image in zip(self.pages, self.stream.image_names(), strict=True):
            entry: dict[str, Any] = {
                "page": page.page,
                "role": page.role,
                "start_probability": round(page.start_probability, 4),
                "doubtful": page.doubtful,
                "reasons": list(page.reasons),
            }
            pages.append(entry | _if_any(image=image, barcode=page.barcode))
        for number in self.left_out:
            pages[number - 1]["left_out"] = True
        documents = [
            {"pages": list(d.pages), "confidence": round(d.confidence, 4), "file": None}
            | _if_any(barcode=d.barcode)
            for d in self.documents
        ]
        if "templates" in self.settings:
            # The page keeps the tag too, so that a correction can tell whether it still holds.
            roles = [page.role for page in self.pages]
            for document, stored in zip(self.documents, documents, strict=True):
                front = pages[labels.front_page(document.pages, roles) - 1]
                stored["template"] = front["template"] = document.template
        return {
            "format": labels.FORMAT,
            "source": self.source,
            "fingerprint": self.fingerprint,
            "page_count": self.page_count,
            "model": self.model,
            "method": self.method,
            "device": self.device,
            "settings": dict(self.settings),
            "documents": documents,
            "checksum": labels.checksum([list(document.pages) for document in self.documents]),
            **_if_any(order=self.order),
            "pages": pages,
            "warnings": list(self.stream.warnings),
        }

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        format: Literal["pdf", "tiff"] = "pdf",
        names: str | None = None,
        bookmarked: bool = False,
        index: bool = False,
        force: bool = False,
        name: str | None = None,
        protect: Collection[Path] = (),
        progress: Progress | None = None,
    ) -> dict[str, Any]:
        """Writes `<name>-001.pdf` and so on, then `<name>.json`, and returns that manifest.

        Either all the files appear or none does. `force` replaces an earlier split of the same
        name, but never this stream's own files, nor those in `protect`.
        """
        from pss_fast.export import Destination, Inputs, Layout, write_documents

        stem = self.stream.stem if name is None else name
        layout = Layout(format=format, names=names, bookmarked=bookmarked, index=index)
        destination = Destination(Path(folder), stem, layout, force, Inputs(protect))
        return write_documents(self.stream, self.manifest(), destination, self.workers, progress)


def assemble(
    cuts: Cuts, marks: Mapping[int, Mark], order: Sequence[int], sure_threshold: float
) -> tuple[list[Document], list[PageResult]]:
    """From the order of the paper back to the stream's page numbers."""
    certainties, barcodes = cuts.certainties(), {page: m.value for page, m in marks.items()}
    bounds = np.append(np.flatnonzero(cuts.starts), len(order))
    documents = []
    for pages in cuts.documents():
        end = np.searchsorted(bounds, pages[-1], "right")
        confidence = float(certainties[bounds[end - 1] : bounds[end] + 1].min())
        barcode = next(filter(None, map(barcodes.get, pages)), None)
        documents.append(Document([order[page] + 1 for page in pages], confidence, barcode))
    doubts = (certainties < sure_threshold).tolist()
    results = (
        PageResult(order[i] + 1, s.role, s.start_probability, doubts[i], s.reasons, barcodes.get(i))
        for i, s in enumerate(cuts.scores)
    )
    return documents, sorted(results, key=lambda result: result.page)


def _if_any(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}
