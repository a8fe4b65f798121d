"""Reads the first and the last lines of a page, and measures how the page is set."""

from collections.abc import Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.pages import TextLine
from pss_fast.pages.bitmap import Bitmap
from pss_fast.reading.lines import PageLines, Stretch
from pss_fast.reading.order import rows_of
from pss_fast.reading.pipeline import only_text
from pss_fast.reading.recogniser import Reading, Recogniser
from pss_fast.splitting.page_text import mend_page_number
from pss_fast.splitting.typography import LETTERS_OF_A_ROW, measure_typography

NAME = "rows-2"  # for caches of this text, which a change here outdates
LEAST_DPI = 150
# Reading 6 and 4 gives a tenth more errors, and 14 and 9 no fewer.
_FIRST_ROWS, _LAST_ROWS = 10, 6
_MOST_ROWS = 40  # with those that are too short to count
# How much is read at the start and at the end of a row, in the height of its letters, of which one
# is about two characters. The middle of a long row would double the time, and change few cuts.
_OUTERMOST, _OF_OUTERMOST, _OF_INNER = 3, (19.0, 11.0), (16.0, 0.0)
_LEAST_LEFT_OUT, _LEAST_PART, _LONGEST_PAGE_NUMBER = 5.0, 1.5, 10.0


class OuterLines(NamedTuple):
    lines: list[TextLine]
    typography: NDArray[np.float32]


class OuterRows:
    """The head and the foot of a page, found and painted for the recogniser."""

    def __init__(self, bitmap: Bitmap) -> None:
        self._found = found = PageLines(bitmap.thinned(LEAST_DPI))
        self._rows, letters = rows_of(found, range(len(found))), found.letters.tolist()
        head = _first_rows(self._rows, letters, _FIRST_ROWS)
        self._outer = head + _first_rows(self._rows[len(head) :][::-1], letters, _LAST_ROWS)[::-1]
        lines, inner = (
            found.whole(range(len(found))),
            range(_OUTERMOST, len(self._outer) - _OUTERMOST),
        )
        self.stretches = [
            stretch
            for place, row in enumerate(self._outer)
            for stretch in _ends_of_row(
                found, [lines[n] for n in row], *(_OF_INNER if place in inner else _OF_OUTERMOST)
            )
        ]
        self.strips = found.strips(self.stretches)
        found.forget_ink()

    def lines(self, readings: list[Reading]) -> OuterLines:
        """Takes the readings of `strips`. Lines side by side are joined, as in a text layer."""
        found, tried, texts = self._found, [s.number for s in self.stretches], dict[int, str]()
        for number, reading in zip(*only_text(tried, readings), strict=True):
            texts[number] = f"{texts.get(number, '')} {reading.symbols}"
        middle = found.slope * found.width / 2
        lines = [
            TextLine(
                float(found.baseline[read[0]] + middle) / found.height,
                mend_page_number(" ".join(word for n in read for word in texts[n].split())),
            )
            for row in self._outer
            if (read := [number for number in row if number in texts])
        ]
        return OuterLines(lines, measure_typography(found, self._rows, set(tried), texts))


def recognise(pages: Sequence[OuterRows], recogniser: Recogniser) -> list[list[Reading]]:
    """Returns each page's readings. All go in one call, which on a GPU is one batch."""
    readings = iter(recogniser.read([strip for page in pages for strip in page.strips]))
    return [list(islice(readings, len(page.stretches))) for page in pages]


def read_outer_lines(bitmap: Bitmap, recogniser: Recogniser) -> OuterLines:
    rows = OuterRows(bitmap)
    return rows.lines(recogniser.read(rows.strips))


def _first_rows(rows: list[list[int]], letters: list[float], count: int) -> list[list[int]]:
    for end, row in enumerate(rows[:_MOST_ROWS], 1):
        count -= max(letters[number] for number in row) >= LETTERS_OF_A_ROW
        if not count:
            return rows[:end]
    return rows[:_MOST_ROWS]


def _ends_of_row(found: PageLines, row: list[Stretch], start: float, end: float) -> list[Stretch]:
    """Leaves out what follows the first `start` of a long row, up to its last `end`."""
    sizes = [float(found.size[line.number]) for line in row]
    lengths = [(line.right - line.left) / size for line, size in zip(row, sizes, strict=True)]
    resumes = sum(lengths) - end
    if resumes - start < _LEAST_LEFT_OUT:
        return row
    kept = []
    for line, size, length, before in zip(
        row, sizes, lengths, accumulate(lengths, initial=0), strict=False
    ):
        # Where the part to leave out lies in this line. A word or two are not worth a cut.
        first, last = max(start - before, 0), min(resumes - before, length)
        may_be_page_number = end > 0 and length < _LONGEST_PAGE_NUMBER
        if may_be_page_number or last - first < min(_LEAST_LEFT_OUT, length) - 1e-3:
            kept.append(line)
            continue
        if first > _LEAST_PART:
            cut = found.word_start_near(line.number, line.left + first * size)
            kept.append(line._replace(right=max(cut - size / 10, line.left)))
        if length - last > _LEAST_PART:
            cut = found.word_start_near(line.number, line.left + last * size)
            kept.append(line._replace(left=min(cut - size / 10, line.right)))
    return kept
