"""Reads once for each source PDF what all of its documents need from it as a whole."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pss_fast.files.failures import failing_clearly
from pss_fast.files.pdf_copy import bookmarks, catalog, encryption
from pss_fast.files.pdf_copy.bookmarks import Bookmark
from pss_fast.files.pdf_copy.encryption import Protection
from pss_fast.pages import PageRef, Stream
from pss_fast.pages.pdf import PdfPage, PdfSource
from pss_fast.pages.pdf_file import ObjectId
from pss_fast.runtime.worker_process import heartbeat
from pss_fast.runtime.workers import MEMORY_PER_FILE_BYTE, Workers

_MOST_FILES_PER_TASK = 64


class PdfFacts(NamedTuple):
    bookmarks: dict[ObjectId, list[Bookmark]]  # by page
    losses: list[str]  # warnings of what no document can keep
    losses_if_whole: list[str]  # the same, if one file gets all its pages
    protection: Protection | None


class SourceFacts:
    """The facts of a stream's PDFs, each read by a worker when it is first needed."""

    def __init__(self, stream: Stream, workers: Workers) -> None:
        self._stream, self._workers = stream, workers
        self._more_bytes = MEMORY_PER_FILE_BYTE * stream.largest_file
        self._known: dict[PdfSource, PdfFacts] = {}
        self._lock = threading.Lock()

    def of(self, pages: Iterable[PageRef]) -> dict[PdfSource, PdfFacts]:
        """Returns the facts of the PDFs that these pages are in, in the order of the pages."""
        sources = dict.fromkeys(page.source for page in pages if isinstance(page, PdfPage))
        with self._lock:
            unknown = [source for source in sources if source not in self._known]
            for start in range(0, len(unknown), _MOST_FILES_PER_TASK):
                task = unknown[start : start + _MOST_FILES_PER_TASK]
                facts = self._workers.call(_read, task, effort=5, more_bytes=self._more_bytes)
                self._known.update(zip(task, facts, strict=True))
            return {source: self._known[source] for source in sources}

    def losses(self, files: Iterable[Sequence[int]]) -> list[str]:
        """Returns warnings of what is lost in output files that have these page numbers."""
        refs, whole = self._stream.pages, set[PdfSource]()
        for numbers in files:
            pages = (refs[number - 1] for number in numbers)
            counts = Counter(page.source for page in pages if isinstance(page, PdfPage))
            whole.update(s for s, count in counts.items() if count == s.file.page_count)
        return [
            warning
            for source, facts in self.of(refs).items()
            for warning in (facts.losses_if_whole if source in whole else facts.losses)
        ]


def _read(sources: Sequence[PdfSource]) -> list[PdfFacts]:
    return list(map(_read_one, sources))


def _read_one(source: PdfSource) -> PdfFacts:
    heartbeat()
    file, protection = source.file, None
    with failing_clearly(), file.use() as pdf:
        marks = bookmarks.bookmarks_by_page(pdf)
        losses = catalog.losses(pdf)
        if pdf.is_encrypted:
            protection = Protection(encryption.encrypted_blank(file), file.password, pdf.allow)
        facts = PdfFacts(marks, catalog.losses_in_parts(pdf) + losses, losses, protection)
    if marks:  # Following them has parsed objects all over the file, which qpdf would keep.
        file.close()
    return facts
