"""The document that a feed returns. It is tagged and written as a stream of its own pages."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pss_fast.errors import OptionError
from pss_fast.pages import Stream
from pss_fast.pages.spooled import SpooledPage, stream_of
from pss_fast.pages.stream import close_files
from pss_fast.splitting.segmentation import Document, PageResult, Segmentation
from pss_fast.splitting.settling import SettledDocument

# Makes the result for a stream that has been cut, with its tags, fields and rotations.
Describe = Callable[[Stream, list[Document], list[PageResult]], Segmentation]


@dataclass(frozen=True, slots=True)
class FeedDocument(SettledDocument):
    """A settled document, with the tags and fields of a `Document`."""

    template: str | None = None
    template_confidence: float | None = None
    class_name: str | None = None
    class_confidence: float | None = None
    fields: dict[str, str | None] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    # Its pages alone, numbered from 1, and what keeps their files. Only if the feed keeps pages.
    _alone: Segmentation | None = field(default=None, repr=False, compare=False)
    _spooled: Sequence[SpooledPage] = field(default=(), repr=False, compare=False)

    @classmethod
    def without_pages(cls, settled: SettledDocument) -> "FeedDocument":
        return cls(settled.pages, settled.confidence, settled.barcode, settled.results)

    @classmethod
    def with_pages(
        cls, settled: SettledDocument, spooled: Sequence[SpooledPage], describe: Describe
    ) -> "FeedDocument":
        stream, numbers = stream_of(spooled, settled.pages), list(range(1, len(spooled) + 1))
        document = Document(numbers, settled.confidence, settled.barcode)
        try:
            alone = describe(stream, [document], _renumbered(settled.results, numbers))
        finally:
            close_files(stream.pages)
        (found,) = alone.documents
        return cls(
            settled.pages,
            settled.confidence,
            settled.barcode,
            _renumbered(alone.pages, settled.pages),
            found.template,
            found.template_confidence,
            found.class_name,
            found.class_confidence,
            found.fields,
            found.reasons,
            alone,
            spooled,
        )

    def write(
        self,
        path: str | os.PathLike[str],
        *,
        searchable: bool = False,
        language: str = "eng",
        metadata: Mapping[str, str] | None = None,
        force: bool = False,
    ) -> list[str]:
        """Writes the document as a PDF or a TIFF, by the path's ending, whole or not at all.

        Returns warnings of what the file could not keep. `force` replaces an existing file.
        """
        # Only now, since splitting without writing need not load the writers.
        from pss_fast.splitting.output.single_file import write_single_file

        if (alone := self._alone) is None:
            raise OptionError("this feed keeps no pages to write; make it with keep_pages=True")
        manifest = alone.manifest()
        try:
            write_single_file(
                alone.stream,
                manifest,
                alone.workers,
                Path(path),
                searchable=searchable,
                language=language,
                metadata=metadata,
                force=force,
            )
        finally:
            close_files(alone.stream.pages)
        return manifest["warnings"] + [
            f"page {entry['page']} of the file is a placeholder: {entry['reasons'][-1]}"
            for entry in manifest["pages"]
            if entry.get("placeholder")
        ]


def _renumbered(results: Sequence[PageResult], numbers: Sequence[int]) -> list[PageResult]:
    return [replace(result, page=n) for result, n in zip(results, numbers, strict=True)]
