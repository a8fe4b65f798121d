"""Reads the first and the last lines of a page, and measures how the page is set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.pages import TextLine
from pss_fast.pages.bitmap import Bitmap
from pss_fast.reading.lines import PageLines
from pss_fast.reading.order import rows_of
from pss_fast.reading.pipeline import read_text
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting.page_text import mend_page_number
from pss_fast.splitting.typography import LETTERS_OF_A_ROW, measure_typography

LEAST_DPI = 150
# Reading 6 and 4 gives a tenth more errors, and 14 and 9 no fewer.
_FIRST_ROWS, _LAST_ROWS = 10, 6
_MOST_ROWS = 40  # with those that are too short to count


class OuterLines(NamedTuple):
    lines: list[TextLine]
    typography: NDArray[np.float32]


def read_outer_lines(bitmap: Bitmap, recogniser: Recogniser) -> OuterLines:
    """Reads the head and the foot. Lines side by side are joined, as in a PDF's text layer."""
    found = PageLines(bitmap)
    rows, letters = rows_of(found, range(len(found))), found.letters.tolist()
    head = _first_rows(rows, letters, _FIRST_ROWS)
    outer = head + _first_rows(rows[len(head) :][::-1], letters, _LAST_ROWS)[::-1]
    tried = [number for row in outer for number in row]
    numbers, readings = read_text(found, tried, recogniser)
    texts = {number: reading.symbols for number, reading in zip(numbers, readings, strict=True)}
    middle = found.slope * found.width / 2
    lines = [
        TextLine(
            float(found.baseline[read[0]] + middle) / found.height,
            mend_page_number(" ".join(word for number in read for word in texts[number].split())),
        )
        for row in outer
        if (read := [number for number in row if number in texts])
    ]
    return OuterLines(lines, measure_typography(found, rows, tried, texts))


def _first_rows(rows: list[list[int]], letters: list[float], count: int) -> list[list[int]]:
    for end, row in enumerate(rows[:_MOST_ROWS], 1):
        count -= max(letters[number] for number in row) >= LETTERS_OF_A_ROW
        if not count:
            return rows[:end]
    return rows[:_MOST_ROWS]
