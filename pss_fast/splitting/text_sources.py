"""The two ways to give a scanned page text: the bundled reader, and OCR."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pss_fast.errors import ModelError
from pss_fast.pages import PageRef, Size, read_pages
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.reading.ocr import OCR_SIZE, OcrEngine
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting.outer_lines import LEAST_DPI, read_outer_lines
from pss_fast.splitting.page_text import read_page_text
from pss_fast.splitting.pipeline import PageRecord
from pss_fast.splitting.text_layers import says_more
from pss_fast.splitting.tokens import tokenise

# Reading beside surer decisions too changes no more cuts for the better than for the worse.
READ_BELOW = 0.985


@dataclass(frozen=True)
class ReaderSource:
    """Reads the head and the foot of a page whose text layer is missing or of no use."""

    recogniser: Recogniser
    pages_per_task: ClassVar[int] = 6

    def suits(self, page: PageRecord) -> bool:
        return page.lacks_text

    def with_text(self, ref: PageRef, page: PageRecord) -> PageRecord:
        try:
            bitmap = read_bitmap(ref, LEAST_DPI).turned(page.quarter_turns)
            lines, typography = read_outer_lines(bitmap, self.recogniser)
        except ModelError:
            raise
        except Exception:  # Its thumbnail has been decoded, so the page is scored by its look.
            return page._replace(text_source="failed")
        page = page._replace(typography=typography)
        if not says_more(lines, than=page.text.lines if page.text else ()):
            return page
        text = read_page_text(lines)
        return page._replace(text=text, tokens=tokenise(text), text_source="reader")


@dataclass(frozen=True)
class OcrSource:
    """Reads the whole of a page that has no text layer."""

    engine: OcrEngine
    pages_per_task: ClassVar[int] = 1

    def suits(self, page: PageRecord) -> bool:
        return page.role == "content" and (page.text is None or page.text_source != "layer")

    def with_text(self, ref: PageRef, page: PageRecord) -> PageRecord:
        size = Size(*OCR_SIZE[::-1]) if page.quarter_turns % 2 else OCR_SIZE
        picture = np.rot90(read_pages([ref], size)[0].thumbnail, page.quarter_turns)
        text = read_page_text(self.engine.read(np.ascontiguousarray(picture))) or page.text
        return page._replace(text=text, tokens=tokenise(text), text_source="ocr")


TextSource = ReaderSource | OcrSource
