"""The two ways to give a scanned page text: the bundled reader, and OCR."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from pss_fast.pages import PageRef, Size, read_pages
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.reading.ocr import OCR_SIZE, OcrEngine
from pss_fast.reading.recogniser import Reading, Recogniser
from pss_fast.runtime.worker_process import heartbeat
from pss_fast.splitting.outer_lines import LEAST_DPI, OuterRows, recognise
from pss_fast.splitting.page_text import read_page_text
from pss_fast.splitting.record import PageRecord
from pss_fast.splitting.text_layers import says_more
from pss_fast.splitting.tokens import tokenise

# Reading beside surer decisions too changes no more cuts for the better than for the worse.
READ_BELOW = 0.985


@dataclass(frozen=True)
class ReaderSource:
    """Reads the head and the foot of a page whose text layer is missing or of no use."""

    recogniser: Recogniser
    # As in the first pass, so that a page reads the same whether or not it was kept from there.
    kept_dpi: float = LEAST_DPI
    pages_per_task: ClassVar[int] = 6

    def suits(self, page: PageRecord) -> bool:
        return page.lacks_text

    def with_text(self, pages: Sequence[tuple[PageRef, PageRecord]]) -> list[PageRecord]:
        found = [
            _outer_rows(ref if ref.kept else ref.keeping(self.kept_dpi), page.quarter_turns)
            for ref, page in pages
        ]
        readings = iter(recognise([rows for rows in found if rows], self.recogniser))
        return [
            # Its thumbnail has been decoded, so a page that fails is scored by its look.
            (rows and _with_lines(page, rows, next(readings)))
            or page._replace(text_source="failed")
            for (_, page), rows in zip(pages, found, strict=True)
        ]


def _outer_rows(ref: PageRef, quarter_turns: int) -> OuterRows | None:
    heartbeat()
    with suppress(Exception):  # Decoders raise all kinds of things on damaged data.
        return OuterRows(read_bitmap(ref, LEAST_DPI, from_masks=True).turned(quarter_turns))
    return None


def _with_lines(page: PageRecord, rows: OuterRows, readings: list[Reading]) -> PageRecord | None:
    try:
        read = rows.lines(readings)
    except (ArithmeticError, ValueError):  # on a page whose lines have no size
        return None
    if not says_more(read.lines, than=page.text.lines if page.text else ()):
        return page._replace(typography=read.typography)
    text = read_page_text(read.lines)
    return page._replace(
        text=text, tokens=tokenise(text), typography=read.typography, text_source="reader"
    )


@dataclass(frozen=True)
class OcrSource:
    """Reads the whole of a page that has no text layer."""

    engine: OcrEngine
    pages_per_task: ClassVar[int] = 1

    def suits(self, page: PageRecord) -> bool:
        return page.role == "content" and (page.text is None or page.text_source != "layer")

    def with_text(self, pages: Sequence[tuple[PageRef, PageRecord]]) -> list[PageRecord]:
        return [self._read(replace(ref, kept=None), page) for ref, page in pages]  # in full detail

    def _read(self, ref: PageRef, page: PageRecord) -> PageRecord:
        size = Size(*OCR_SIZE[::-1]) if page.quarter_turns % 2 else OCR_SIZE
        picture = np.rot90(read_pages([ref], size)[0].thumbnail, page.quarter_turns)
        text = read_page_text(self.engine.read(np.ascontiguousarray(picture))) or page.text
        return page._replace(text=text, tokens=tokenise(text), text_source="ocr")


TextSource = ReaderSource | OcrSource
