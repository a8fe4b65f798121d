"""A document's first printed page, straightened: all that grouping knows of a document."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pss_fast.errors import PageError, PssFastError, cause
from pss_fast.grouping.straighten import DPI, Frame, find_frame, flatten
from pss_fast.pages import PageRef, Pixels, Size, Word
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.page import TextLayer
from pss_fast.pages.pdf import PdfPage

VIEW = Size(192, 256)
# Fewer are a scanner app's stamp or an archive's number, and not the page's own text.
LEAST_WORDS = 12
_CLOSE_DPI = 110
_MOST_BLANKS_IN_FRONT = 50


@dataclass(frozen=True, slots=True)
class Sheet:
    index: int  # of the page in its document
    quarter_turns: int  # that `np.rot90` needs to set it upright
    frame: Frame
    view: Pixels
    words: tuple[Word, ...]  # on the upright, level page; none if there are too few
    text_turns: int | None  # what `quarter_turns` should be, if a text layer says so


def read_sheet(pages: Sequence[PageRef], quarter_turns: int = 0) -> Sheet | None:
    """None for a blank document."""
    for index, page in enumerate(pages):
        if index == _MOST_BLANKS_IN_FRONT:
            raise PageError(f"its first {index} pages are blank, and no more are searched")
        flat = flatten(upright_page(page, DPI, quarter_turns))
        if frame := find_frame(flat):
            layer = _text_layer(page)
            words = frame.level_words([word.turned(quarter_turns) for word in layer.words])
            view = frame.view(flat, VIEW)
            return Sheet(index, quarter_turns, frame, view, words, layer.quarter_turns)
    return None


def picture_for_ocr(pages: Sequence[PageRef], sheet: Sheet) -> Pixels:
    page = upright_page(pages[sheet.index], _CLOSE_DPI, sheet.quarter_turns)
    return sheet.frame.level_picture(flatten(page))


def level_page(pages: Sequence[PageRef], sheet: Sheet) -> Pixels:
    page = upright_page(pages[sheet.index], _CLOSE_DPI, sheet.quarter_turns)
    return sheet.frame.level_picture(page)


def upright_page(page: PageRef, dpi: float, quarter_turns: int) -> Pixels:
    try:
        return np.ascontiguousarray(np.rot90(read_at_dpi(page, dpi), quarter_turns))
    except PssFastError:
        raise
    except Exception as error:  # Decoders raise all kinds of things on damaged data.
        raise PageError(f"the page cannot be decoded: {cause(error)}") from error


def _text_layer(page: PageRef) -> TextLayer:
    if isinstance(page, PdfPage):
        with suppress(PageError):  # the picture is enough
            page.check_cost()
            layer = page.source.renderer().read_words(page.index)
            if len(layer.words) >= LEAST_WORDS:
                return layer
    return TextLayer()
