"""The result of splitting one stream."""

import os
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pss_fast.manifest import (
    TAG_SETTINGS,
    DocumentEntry,
    Manifest,
    PageEntry,
    Role,
    Tag,
    new_manifest,
    now,
    set_fields,
    set_rotations,
    set_sources,
    set_tags,
)
from pss_fast.pages import Stream
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.splitting.cuts import Cuts
from pss_fast.splitting.marks import Mark


@dataclass(frozen=True, slots=True)
class Document:
    """One of the documents that a stream was split into."""

    pages: list[int]  # counted from 1
    confidence: float  # that of its least certain decision, at either end or inside
    barcode: str | None = None
    template: str | None = None  # its name in the template index, if it fits one
    template_confidence: float | None = None
    class_name: str | None = None
    class_confidence: float | None = None
    fields: dict[str, str | None] = field(default_factory=dict)
    # Why a field, "class" or "template" has no value.
    reasons: dict[str, str] = field(default_factory=dict)

    def entry(self) -> DocumentEntry:
        entry = DocumentEntry(
            pages=list(self.pages), confidence=round(self.confidence, 4), file=None
        )
        if self.barcode:
            entry["barcode"] = self.barcode
        if self.fields:
            set_fields(entry, self.fields, self.reasons)
        return entry

    def tag(self, key: str) -> Tag:
        """Returns its "template" or its "class", as a manifest takes it."""
        if key == "class":
            return self.class_name, self.class_confidence or 0, self.reasons.get(key)
        return self.template, self.template_confidence or 0, self.reasons.get(key)


@dataclass(frozen=True, slots=True)
class PageResult:
    """What was decided about one page."""

    page: int
    role: Role
    start_probability: float
    doubtful: bool  # whether the decision to cut before this page, or not to, deserves a look
    reasons: tuple[str, ...]
    barcode: str | None = None
    rotation: int | None = None  # with `upright`: the degrees, clockwise, by which it is turned

    def entry(self, image: str | None) -> PageEntry:
        entry = PageEntry(
            page=self.page,
            role=self.role,
            start_probability=round(self.start_probability, 4),
            doubtful=self.doubtful,
            reasons=list(self.reasons),
        )
        if image:
            entry["image"] = image
        if self.barcode:
            entry["barcode"] = self.barcode
        return entry


@dataclass(frozen=True)
class Segmentation:
    """A stream with its documents, which `write` saves as files."""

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
    weights: str = field(repr=False)  # a digest of the model's files
    split_at: str = field(default_factory=now, repr=False, compare=False)

    @property
    def page_count(self) -> int:
        return len(self.pages)

    @property
    def left_out(self) -> list[int]:
        """The pages that are in no document: separators, and blanks if the rules say so."""
        kept = {page for document in self.documents for page in document.pages}
        return [page.page for page in self.pages if page.page not in kept]

    def manifest(self) -> Manifest:
        """Returns the manifest as `write` stores it, but with nothing about files."""
        manifest = new_manifest(
            source=self.source,
            fingerprint=self.fingerprint,
            model=self.model,
            weights=self.weights,
            method=self.method,
            device=self.device,
            settings=self.settings,
            split_at=self.split_at,
            documents=[document.entry() for document in self.documents],
            order=self.order,
            pages=list(map(PageResult.entry, self.pages, self.stream.image_names())),
            warnings=self.stream.warnings,
        )
        if self.stream.members:
            set_sources(manifest, self.stream.members)
        for key, setting in TAG_SETTINGS.items():
            if index := self.settings.get(setting):
                set_tags(manifest, key, [document.tag(key) for document in self.documents], index)
        if self.settings.get("upright"):
            kept = (self.pages[number - 1] for d in self.documents for number in d.pages)
            set_rotations(manifest, {p.page: p.rotation for p in kept if p.role != "blank"})
        return manifest

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        format: Literal["pdf", "tiff"] = "pdf",
        names: str | None = None,
        bookmarked: bool = False,
        index: bool = False,
        searchable: bool = False,
        language: str = "eng",
        metadata: Mapping[str, str] | None = None,
        force: bool = False,
        name: str | None = None,
        protect: Collection[Path] = (),
        progress: Progress | None = None,
    ) -> Manifest:
        """Writes `<name>-001.pdf` and so on, then `<name>.json`, and returns that manifest.

        Either all the files appear or none does. `force` replaces an earlier split of the same
        name, but never this stream's own files, nor those in `protect`.
        """
        # Only now, since splitting without writing need not load the writers.
        from pss_fast.files.outputs import Inputs
        from pss_fast.splitting.output.destination import Destination
        from pss_fast.splitting.output.layout import Layout
        from pss_fast.splitting.output.publish import write_split

        stem = self.stream.stem if name is None else name
        layout = Layout(
            format=format,
            names=names,
            bookmarked=bookmarked,
            index=index,
            searchable=searchable,
            language=language,
            metadata=metadata,
        )
        fields = tuple(self.settings.get("fields", ()))
        destination = Destination(Path(folder), stem, layout, force, Inputs(protect), fields=fields)
        return write_split(self.stream, self.manifest(), destination, self.workers, progress)


def assemble(
    cuts: Cuts, marks: Mapping[int, Mark], order: Sequence[int], sure_threshold: float
) -> tuple[list[Document], list[PageResult]]:
    """Turns cuts, which are in the order of the paper, into results by the stream's pages."""
    certainties, barcodes = cuts.certainties(), {page: m.value for page, m in marks.items()}
    bounds, as_floats = [*np.flatnonzero(cuts.starts).tolist(), len(order)], certainties.tolist()
    documents = []
    for pages in cuts.documents():
        end = bisect_right(bounds, pages[-1])
        confidence = min(as_floats[bounds[end - 1] : bounds[end] + 1])
        barcode = next(filter(None, map(barcodes.get, pages)), None)
        documents.append(Document([order[page] + 1 for page in pages], confidence, barcode))
    doubts = (certainties < sure_threshold).tolist()
    results = (
        PageResult(
            order[i] + 1,
            score.role,
            score.start_probability,
            doubts[i],
            score.reasons_for(is_start=is_start),
            barcodes.get(i),
        )
        for i, (score, is_start) in enumerate(zip(cuts.scores, cuts.starts.tolist(), strict=True))
    )
    return documents, sorted(results, key=lambda result: result.page)
