"""Reads documents for grouping: in child processes, and with OCR where there is no text layer."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pss_fast.errors import DecoderError, WorkerCrash
from pss_fast.grouping.sheet import LEAST_WORDS, Sheet, level_page, picture_for_ocr, read_sheet
from pss_fast.pages import PageRef, Pixels, open_stream
from pss_fast.pages.stream import Item
from pss_fast.reading.ocr import WordReader
from pss_fast.runtime.workers import Workers

Result = TypeVar("Result")


@dataclass(frozen=True)
class DocumentPages:
    """Some pages of a stream that is open."""

    pages: Sequence[PageRef]


Document = Item | DocumentPages


@dataclass(frozen=True)
class Reader:
    workers: Workers
    ocr: WordReader | None = None
    password: str | None = field(default=None, repr=False)

    def sheet(self, document: Document, quarter_turns: int = 0) -> Sheet | None:
        return self.call(read_sheet, document, quarter_turns)

    def with_words(self, document: Document, sheet: Sheet) -> Sheet:
        if sheet.words or self.ocr is None:
            return sheet
        words = self.ocr.read(self.call(picture_for_ocr, document, sheet))
        return replace(sheet, words=words) if len(words) >= LEAST_WORDS else sheet

    def picture(self, document: Document, sheet: Sheet) -> Pixels:
        """Level, and otherwise as it was scanned."""
        return self.call(level_page, document, sheet)

    def call(self, function: Callable[..., Result], document: Document, *arguments: Any) -> Result:
        """The function gets the document's pages first."""
        try:
            result: Result = self.workers.call(
                _with_pages, function, document, self.password, arguments
            )
        except WorkerCrash as error:
            raise DecoderError("the decoder crashed on this file") from error
        return result


def _with_pages(
    function: Callable[..., Result],
    document: Document,
    password: str | None,
    arguments: tuple[Any, ...],
) -> Result:
    if isinstance(document, DocumentPages):
        return function(document.pages, *arguments)
    with closing(open_stream(document, password, probe=False)) as stream:
        return function(stream.pages, *arguments)
