"""Reads the words of a first page that has no text layer, with the reader or the OCR engine."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from pss_fast._core import Runs
from pss_fast.errors import PageError
from pss_fast.grouping.first_page import (
    LEAST_WORDS,
    READING_DPI,
    FirstPage,
    decoding,
    picture_for_ocr,
)
from pss_fast.grouping.terms import MOST_CHARACTERS
from pss_fast.pages import PageRef, Word
from pss_fast.pages.bitmap import Bitmap, read_bitmap
from pss_fast.pages.magnify import read_at_dpi, size_at_dpi, width_by_height
from pss_fast.reading.lines import PageLines
from pss_fast.reading.ocr import WordReader
from pss_fast.reading.orientation import find_orientation
from pss_fast.reading.pipeline import only_text
from pss_fast.reading.recogniser import Reading, Recogniser

_ENLARGE_BELOW_DPI = 120
# A page is upright if this share of its letters is surely read. Upside down, about a third is.
_SURE, _CLEARLY_UPRIGHT, _FEW_LETTERS, _LEAST_LETTERS = 0.9, 0.6, 3, 20
_LEGIBLE, _LEAST_LEGIBILITY = 0.8, 0.1  # the chance of each letter of a word; a share of words
_HALF_A_LETTER = 6  # columns of a painted line
_WORD = re.compile(r"\S+")


class Readers(NamedTuple):
    """What reads the pages that have no text layer. With both, the OCR engine gives the words."""

    recogniser: Recogniser | None = None
    ocr: WordReader | None = None

    @classmethod
    def load(cls, device: str, *, read: bool, ocr: bool | WordReader | None) -> Self:
        engine = ocr if isinstance(ocr, WordReader) else WordReader() if ocr else None
        return cls(Recogniser(device=device) if read else None, engine)


class Words(NamedTuple):
    """What the reader found on a page."""

    words: Sequence[Word] = ()  # on the page after it is turned
    legibility: float = 1
    quarter_turns: int = 0
    is_upright: bool = False  # after that, for certain


def read_any_way_up(ref: PageRef, recogniser: Recogniser) -> Words:
    """Reads the top of a page as it lies or, if that gives no sure text, as it reads best."""
    if (bitmap := _bitmap(ref)) is None:
        return Words()
    if (found := _read_top(bitmap, recogniser)).is_upright:
        return found
    if not (turns := find_orientation(bitmap, recogniser).quarter_turns):
        return found
    return _read_top(bitmap.turned(turns), recogniser)._replace(
        quarter_turns=turns, is_upright=True
    )


def add_words(ref: PageRef, page: FirstPage, readers: Readers) -> FirstPage:
    """Returns the page with the words that are read on it as it is turned, if it has none."""
    if page.words:
        return page
    if readers.ocr:
        words = readers.ocr.read(picture_for_ocr(ref, page))
        return replace(page, words=words) if len(words) >= LEAST_WORDS else page
    if readers.recogniser and (bitmap := _bitmap(ref)):
        found = _read_top(bitmap.turned(page.quarter_turns), readers.recogniser)
        return page.with_words(found.words, found.legibility)
    return page


def _bitmap(ref: PageRef) -> Bitmap | None:
    """Decodes a page for the reader. If that fails, the page is judged by its picture."""
    try:
        with decoding():
            bitmap, ratio = read_bitmap(ref, READING_DPI, from_masks=True), width_by_height(ref)
            dpi = READING_DPI * bitmap.runs.height / size_at_dpi(ratio, READING_DPI).height
            if dpi >= _ENLARGE_BELOW_DPI:
                return bitmap.thinned(READING_DPI)
            # Small type survives the threshold better if it is enlarged first.
            grey = Image.fromarray(read_at_dpi(ref, max(dpi, _ENLARGE_BELOW_DPI / 2)))
            large = grey.resize((2 * grey.width, 2 * grey.height), Image.Resampling.BICUBIC)
            runs = Runs.of_grey(np.asarray(large))
            return Bitmap(runs, large.width / runs.width)
    except PageError:
        return None


def _read_top(bitmap: Bitmap, recogniser: Recogniser) -> Words:
    """Reads the lines from the top down, as far as the terms go."""
    found = PageLines(bitmap)
    count = int(found.letters.cumsum().searchsorted(MOST_CHARACTERS)) + 1
    top = range(min(count, len(found)))
    readings = recogniser.read(found.strips(found.whole(top)))
    numbers, texts = only_text(top, readings)
    words, is_upright = (
        _place_words(found, numbers, texts),
        _share_sure(readings) >= _CLEARLY_UPRIGHT,
    )
    return Words(words, _legibility(texts), is_upright=is_upright)


def _legibility(readings: Sequence[Reading]) -> float:
    is_sure = [
        bool(chances[word.start() : word.end()].min() > _LEGIBLE)
        for symbols, chances, _ in readings
        for word in _WORD.finditer(symbols)
    ]
    return max(sum(is_sure) / max(len(is_sure), 1), _LEAST_LEGIBILITY)


def _share_sure(readings: Sequence[Reading]) -> float:
    """Returns the share of the letters that are surely read.

    Digits, and a few letters alone, also read on a page that is turned, and are never sure.
    """
    is_sure = [
        chance > _SURE and len(symbols) > _FEW_LETTERS
        for symbols, chances, _ in readings
        for symbol, chance in zip(symbols, chances.tolist(), strict=True)
        if symbol.isalpha()
    ]
    return sum(is_sure) / max(len(is_sure), _LEAST_LETTERS)


def _place_words(found: PageLines, numbers: list[int], readings: list[Reading]) -> list[Word]:
    texts, owners, columns = [], [], []
    for number, reading in zip(numbers, readings, strict=True):
        places = reading.columns.tolist()
        for word in _WORD.finditer(reading.symbols):
            texts.append(word[0])
            owners.append(number)
            first, last = places[word.start()], places[word.end() - 1]
            columns.append((first - _HALF_A_LETTER, last + _HALF_A_LETTER))
    rows = np.array(owners, np.intp)
    shares = (np.reshape(columns, (-1, 2)) / found.columns[rows, None]).clip(0, 1)
    left, right = (found.left[rows, None] + shares * (found.right - found.left)[rows, None]).T
    boxes = found.boxes(rows, left, right).tolist()
    return [Word(text, *box) for text, box in zip(texts, boxes, strict=True)]
