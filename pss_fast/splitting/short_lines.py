"""Reads the few largest short lines of a page, whichever way up it lies."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from pss_fast._core import Runs
from pss_fast.pages import Page, PageRef, Pixels, Word
from pss_fast.pages.bitmap import Bitmap, read_bitmap
from pss_fast.pages.ink import inside
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.pdf import PdfPage
from pss_fast.reading.lines import PageLines
from pss_fast.reading.pipeline import only_text
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting.outer_lines import LEAST_DPI
from pss_fast.splitting.separator_sheet import Polygon

MOST_LETTERS = 60  # in a short line
LARGE_TYPE = 0.014  # of the page's longer side: the capitals of 16 points
BORDER = 0.06  # of the page, where the edge of the sheet and punch holes may show
_LINES_READ, _DPI_FOR_LARGE_TYPE = 8, 100
_ASCENT, _DESCENT, _SIDE = 1.35, 0.45, 0.3  # what belongs to a line, in its size
# The line finder takes what is taller than a tenth of the page for a picture.
_ROOM_FOR_GIANT_TYPE, _INK_OF_GIANT_TYPE = 3, 0.01
_PROSE_LINES, _PROSE_LETTERS = 2, 25
_SURE, _SURE_LETTERS = 0.97, 8
_LEAST_SKEW, _MOST_SKEW = 2, 16  # degrees


class ShortLine(NamedTuple):
    text: str
    size: float  # the height of its capitals, as a share of the page's longer side
    outlines: list[Polygon]
    is_surely_upright: bool = False


class _Copy(NamedTuple):
    """A page's ink, prepared for the line finder."""

    bitmap: Bitmap
    room: int = 1  # It is put in the corner of a page so many times as large.
    degrees: int = 0  # by which it was turned to be level, anticlockwise


def read_short_lines(
    ref: PageRef, page: Page, recogniser: Recogniser, *, is_bare: bool
) -> Iterator[list[ShortLine]]:
    """Yields the lines from the text layer, and then as they read in each direction.

    Only on a page that `is_bare` is small type read too.
    """
    if 0 < len(page.lines) <= _LINES_READ and isinstance(ref, PdfPage):
        yield _layer_lines(page, ref.source.renderer().read_words(ref.index).words)
    least_size, has_read = 0 if is_bare else LARGE_TYPE, False
    for copy in _copies(ref, page.thumbnail, is_bare):
        for turns in (0, 1):
            view = _View(copy, turns)
            # Lines lie where they do either way up, so without any there is no second look.
            if numbers := view.largest(least_size):
                yield (lines := view.read(numbers, recogniser))
                if not any(line.is_surely_upright for line in lines):
                    other = _View(copy, turns + 2)
                    yield (lines := other.read(other.largest(least_size), recogniser))
                has_read |= any(line.is_surely_upright for line in lines)
            if view.has_prose():  # So the page's print runs in this direction.
                return
        if has_read and not is_bare:
            return


def _copies(ref: PageRef, thumbnail: Pixels, is_bare: bool) -> Iterator[_Copy]:
    """Yields the page as it is, and then in the forms that giant or skewed type needs."""
    bitmap = read_bitmap(ref, LEAST_DPI).thinned(LEAST_DPI if is_bare else _DPI_FOR_LARGE_TYPE)
    yield _Copy(bitmap)
    paper = int(np.percentile(thumbnail[::8, ::8], 75))
    if (thumbnail < paper / 2).mean() > _INK_OF_GIANT_TYPE:
        yield _Copy(bitmap, room=_ROOM_FOR_GIANT_TYPE)
    if is_bare:  # The line finder needs more than a word to measure the skew.
        grey = read_at_dpi(ref, LEAST_DPI)
        if abs(degrees := _skew(inside(grey, BORDER)[::2, ::2] < paper / 2)) >= _LEAST_SKEW:
            level = Image.fromarray(grey).rotate(
                degrees, Image.Resampling.BILINEAR, fillcolor=paper
            )
            runs = Runs.of_grey(np.asarray(level))
            yield _Copy(Bitmap(runs, level.width / runs.width), degrees=degrees)


def _skew(is_ink: np.ndarray) -> int:
    """Returns the degrees of the turn that gathers the ink in the fewest rows or columns."""
    y, x = np.nonzero(is_ink)

    def gathering(degrees: int) -> float:
        slope, reach = math.tan(math.radians(degrees)), max(is_ink.shape)
        rows, columns = y - slope * x + reach, x + slope * y + reach
        return max(float((np.bincount(at.astype(int)) ** 2).sum()) for at in (rows, columns))

    return max(sorted(range(-_MOST_SKEW, _MOST_SKEW + 1), key=abs), key=gathering)


def _layer_lines(page: Page, words: Sequence[Word]) -> list[ShortLine]:
    lines = []
    for line in page.lines:
        boxes = np.array([word[1:] for word in words if word.text in line.text.split()])
        if len(boxes) and len(line.text) <= MOST_LETTERS:
            size = (boxes[:, 2:] - boxes[:, :2]).min(1).max() / (_ASCENT + _DESCENT)
            corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
            lines.append(ShortLine(line.text, float(size), list(corners)))
    return lines


class _View:
    """The lines that are found in a copy after some quarter turns."""

    def __init__(self, copy: _Copy, turns: int) -> None:
        bitmap, room, self._degrees = copy
        runs, pixel_width = bitmap.turned(turns)
        if room > 1:
            runs = Runs.of_patches([(runs, 0, 0)], room * runs.width, room * runs.height)
        self._lines, self._turns = PageLines(Bitmap(runs, pixel_width)), turns
        self._page = self._lines.width / room, self._lines.height / room
        self._sizes = self._lines.size / max(self._page)

    def has_prose(self) -> bool:
        return bool(np.count_nonzero(self._lines.letters >= _PROSE_LETTERS) >= _PROSE_LINES)

    def largest(self, least_size: float) -> list[int]:
        """Returns the numbers of the largest short lines, from the top down."""
        suits = np.flatnonzero((self._sizes >= least_size) & (self._lines.letters <= MOST_LETTERS))
        return sorted(suits[np.argsort(-self._sizes[suits])[:_LINES_READ]].tolist())

    def read(self, numbers: list[int], recogniser: Recogniser) -> list[ShortLine]:
        """Reads these lines, and returns those that hold text."""
        readings = recogniser.read(self._lines.strips(self._lines.whole(numbers)))
        lines = []
        for number, reading in zip(*only_text(numbers, readings), strict=True):
            text = " ".join(reading.symbols.split())
            # Digits, and a few letters alone, also read upside down.
            is_sure = reading.confidence >= _SURE and sum(map(str.isalpha, text)) >= _SURE_LETTERS
            lines.append(ShortLine(text, self._sizes[number], [self._outline(number)], is_sure))
        return lines

    def _outline(self, number: int) -> Polygon:
        """Returns the corners of a line, on the page as it lay before it was turned."""
        lines, size = self._lines, self._lines.size[number]
        left, right = lines.left[number] - _SIDE * size, lines.right[number] + _SIDE * size
        x = np.array([left, right, right, left])
        y = lines.baseline_at(np.full(4, number), x) + size * np.repeat([-_ASCENT, _DESCENT], 2)
        middle = complex(*self._page) / 2
        skewed = middle + (x + 1j * y - middle) * np.exp(1j * math.radians(self._degrees))
        x, y = skewed.real / self._page[0], skewed.imag / self._page[1]
        for _ in range(self._turns):
            x, y = 1 - y, x
        return np.stack([x, y], 1)
