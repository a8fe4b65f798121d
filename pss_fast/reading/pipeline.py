"""Takes a page from its bitmap to its lines of text."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from pss_fast.pages import Word
from pss_fast.pages.bitmap import Bitmap
from pss_fast.reading.alphabet import restore_scripts
from pss_fast.reading.lines import PageLines
from pss_fast.reading.order import reading_order
from pss_fast.reading.orientation import find_orientation
from pss_fast.reading.recogniser import Reading, Recogniser

# A line that is less sure than this is a picture, handwriting or another script.
_LEAST_CONFIDENCE = 0.7
_WORD = re.compile(r"\S+")


class Line(NamedTuple):
    """A line of text. A wide gap, as between two columns or cells, ends it."""

    text: str
    box: tuple[float, float, float, float]  # left, top, right and bottom, in shares of the page
    confidence: float  # the mean chance of its characters
    words: tuple[Word, ...]


def read_whole_page(bitmap: Bitmap, recogniser: Recogniser) -> tuple[list[Line], int]:
    """Returns the lines in reading order, and the quarter turns that set the page upright."""
    found, turns, _ = find_orientation(bitmap, recogniser)
    every = range(len(found))
    numbers, readings = only_text(every, recogniser.read(found.strips(found.whole(every))))
    lines = _with_boxes(found, numbers, readings, -turns)
    lengths = [len(line.text) for line in lines]
    return [lines[at] for at in reading_order(found, numbers, lengths)], turns


def only_text(numbers: Sequence[int], readings: list[Reading]) -> tuple[list[int], list[Reading]]:
    """Returns those of a page's lines that hold text, each in its own script."""
    is_text = list(map(_is_text, readings))
    readings = list(compress(readings, is_text))
    texts = restore_scripts([reading.symbols for reading in readings])
    restored = [Reading(text, *r[1:]) for text, r in zip(texts, readings, strict=True)]
    return list(compress(numbers, is_text)), restored


def _is_text(reading: Reading) -> bool:
    return any(map(str.isalnum, reading.symbols)) and reading.confidence >= _LEAST_CONFIDENCE


def _with_boxes(
    found: PageLines, numbers: list[int], readings: list[Reading], quarter_turns: int
) -> list[Line]:
    """Gives lines and their words boxes, on the page after so many quarter turns."""
    owners, edges, texts = [], [], []
    for number, reading in zip(numbers, readings, strict=True):
        columns, end = reading.columns.tolist(), float(found.columns[number])
        for word in _WORD.finditer(reading.symbols):
            first, last = columns[word.start()], columns[word.end() - 1]
            owners.append(number)
            edges.append((max(first - 6, 0) / end, min((last + 6) / end, 1)))
            texts.append(word[0])
    rows, shares = np.array(owners, np.intp), np.reshape(edges, (-1, 2))
    sides = found.left[rows, None] + shares * (found.right - found.left)[rows, None]
    boxes = found.boxes(rows, sides[:, 0], sides[:, 1]).tolist()
    words = (Word(text, *box).turned(quarter_turns) for text, box in zip(texts, boxes, strict=True))
    rows = np.array(numbers, np.intp)
    lines = []
    for reading, box in zip(
        readings, found.boxes(rows, found.left[rows], found.right[rows]).tolist(), strict=True
    ):
        parts = reading.symbols.split()
        whole = Word(" ".join(parts), *box).turned(quarter_turns)
        lines.append(
            Line(whole.text, whole[1:], reading.confidence, tuple(next(words) for _ in parts))
        )
    return lines
