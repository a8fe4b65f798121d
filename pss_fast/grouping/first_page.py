"""Reads a document's first printed page and straightens it. Grouping sees no other page."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from pss_fast.errors import PageError, PssFastError, cause
from pss_fast.grouping.straighten import DPI, ContentBox, find_content_box, remove_shadows
from pss_fast.pages import PageRef, Pixels, Size, Word
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.page import TextLayer
from pss_fast.pages.pdf import PdfPage

THUMBNAIL_SIZE = Size(192, 256)
# Fewer are a scanner app's stamp or an archive's number, and not the page's own text.
LEAST_WORDS = 12
READING_DPI, _OCR_DPI = 150, 110
_MOST_BLANKS_IN_FRONT = 50


@dataclass(frozen=True, slots=True)
class FirstPage:
    """A document's first printed page, straightened."""

    index: int  # of the page in its document
    quarter_turns: int  # that `np.rot90` needs to set it upright
    content_box: ContentBox
    thumbnail: Pixels  # of the content box, for the encoder
    words: tuple[Word, ...]  # on the upright, deskewed page; none if there are too few
    text_turns: int | None  # what `quarter_turns` should be, if a text layer says so
    legibility: float = 1  # the share of the words that are surely read

    def with_words(self, words: Sequence[Word], legibility: float = 1) -> "FirstPage":
        """Returns the page with these words, which were found on it before it was deskewed."""
        if len(words) < LEAST_WORDS:
            return self
        return replace(self, words=self.content_box.deskew_words(words), legibility=legibility)


def find_first_page(pages: Sequence[PageRef]) -> tuple[PageRef, FirstPage] | None:
    """Reads the first page that is not blank. Returns None if all are.

    The reference that it returns keeps what it has decoded, for the reader.
    """
    for index, ref in enumerate(pages):
        if index == _MOST_BLANKS_IN_FRONT:
            raise PageError(f"its first {index} pages are blank, and no more are searched")
        if page := read_page(kept := ref.keeping(READING_DPI), index=index):
            return kept, page
    return None


def read_page(ref: PageRef, quarter_turns: int = 0, index: int = 0) -> FirstPage | None:
    """Reads and straightens a page, turned as given. Returns None if it is blank."""
    pixels = remove_shadows(decode_page(ref, DPI, quarter_turns))
    if (box := find_content_box(pixels)) is None:
        return None
    layer, thumbnail = _text_layer(ref), box.crop(pixels, THUMBNAIL_SIZE)
    page = FirstPage(index, quarter_turns, box, thumbnail, (), layer.quarter_turns)
    return page.with_words([word.turned(quarter_turns) for word in layer.words])


def picture_for_ocr(ref: PageRef, page: FirstPage) -> Pixels:
    """Decodes the page again, larger, without its shadows and its skew."""
    pixels = decode_page(ref, _OCR_DPI, page.quarter_turns)
    return page.content_box.deskew_picture(remove_shadows(pixels))


def deskewed_picture(ref: PageRef, page: FirstPage) -> Pixels:
    """Decodes the page again, larger, without its skew but otherwise as it was scanned."""
    pixels = decode_page(ref, _OCR_DPI, page.quarter_turns)
    return page.content_box.deskew_picture(pixels)


def decode_page(ref: PageRef, dpi: float, quarter_turns: int) -> Pixels:
    """Decodes a page at this resolution, and turns it anticlockwise."""
    with decoding():
        return np.ascontiguousarray(np.rot90(read_at_dpi(ref, dpi), quarter_turns))


@contextmanager
def decoding() -> Iterator[None]:
    """Turns whatever a decoder raises in the block into a `PageError`."""
    try:
        yield
    except PssFastError:
        raise
    except Exception as error:  # Decoders raise all kinds of things on damaged data.
        raise PageError(f"the page cannot be decoded: {cause(error)}") from error


def _text_layer(ref: PageRef) -> TextLayer:
    if isinstance(ref, PdfPage):
        with suppress(PageError):  # the picture is enough
            ref.check_cost()
            layer = ref.source.renderer().read_words(ref.index)
            if len(layer.words) >= LEAST_WORDS:
                return layer
    return TextLayer()
