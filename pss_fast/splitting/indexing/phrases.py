"""Arranges the text of an upright page as phrases, and finds each one's neighbours.

A phrase is text on one line without a wide gap, such as a label, a table's cell or a line of prose.
"""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pss_fast.pages import Word
from pss_fast.reading.lines import PageLines
from pss_fast.reading.pipeline import only_text
from pss_fast.reading.recogniser import Recogniser

# These are in the size of the print, which is the height of a capital.
_WIDEST_GAP, _SAME_ROW, _FARTHEST_BELOW, _COLUMN_SLACK = 1.9, 0.6, 4.5, 1.0
_SIZE_OF_A_BOX = 0.62  # A text layer's box reaches from the accents to the descenders.
# The reader has no dictionary, and takes some digits for small or Cyrillic letters.
_MISREAD_DIGITS = re.compile(r"(?<![^\W\d_])[oоОзЗ]+(?=\d)|(?<=\d)[oоОзЗ]+(?![^\W\d_])")  # noqa: RUF001
_AS_DIGITS = str.maketrans("oоОзЗ", "00033")  # noqa: RUF001
_WORD = re.compile(r"\S+")


@dataclass(frozen=True, slots=True, eq=False)
class Phrase:
    """A run of text. Lengths are in page heights, with the skew taken out."""

    text: str
    xs: Sequence[float]  # the middle of each character
    chances: Sequence[float]  # that each character is read right
    baseline: float
    size: float

    @property
    def left(self) -> float:
        return self.xs[0] - self.size / 2

    @property
    def right(self) -> float:
        return self.xs[-1] + self.size / 2

    def part(self, start: int, end: int | None = None) -> "Phrase":
        span = slice(start, end)
        return Phrase(self.text[span], self.xs[span], self.chances[span], self.baseline, self.size)


class Found(NamedTuple):
    """A field's value, or why it has none."""

    value: str | None
    chance: float = 0.0  # of its least certain character
    reason: str | None = None


class PagePhrases:
    """The phrases of a page, in rows from the top down, and each row from the left."""

    def __init__(self, phrases: Sequence[Phrase], *, is_exact: bool = False) -> None:
        self.is_exact = is_exact  # as a text layer is
        self.rows: list[list[Phrase]] = []
        for phrase in sorted(phrases, key=lambda phrase: phrase.baseline):
            if self.rows and _share_a_row(self.rows[-1][0], phrase):
                self.rows[-1].append(phrase)
            else:
                self.rows.append([phrase])
        for row in self.rows:
            row.sort(key=lambda phrase: phrase.left)
        self._places = {p: (y, x) for y, row in enumerate(self.rows) for x, p in enumerate(row)}

    @classmethod
    def of_lines(cls, found: PageLines, recogniser: Recogniser) -> "PagePhrases":
        """Reads every line that the line finder has found."""
        every = range(len(found))
        numbers, readings = only_text(every, recogniser.read(found.strips(found.whole(every))))
        # Levelling moves a column's foot sideways.
        lefts = found.left + found.slope * found.baseline
        steps, height = (found.right - found.left) / found.columns, found.height
        phrases = []
        for number, (text, chances, columns) in zip(numbers, readings, strict=True):
            xs = (lefts[number] + columns * steps[number]) / height
            place = float(found.baseline[number] / height), float(found.size[number] / height)
            text = _MISREAD_DIGITS.sub(lambda run: run[0].translate(_AS_DIGITS), text)
            phrase = Phrase(text, xs.tolist(), chances.tolist(), *place)
            phrases.append(phrase.part(len(text) - len(text.lstrip()), len(text.rstrip())))
        return cls(phrases)

    @classmethod
    def of_words(cls, words: Sequence[Word], width_by_height: float) -> "PagePhrases":
        """Joins the words of a text layer, whose boxes are on the upright page."""
        singles = []
        for text, left, top, right, bottom in words:
            shares = (np.arange(len(text)) + 0.5) / len(text)
            xs = ((left + (right - left) * shares) * width_by_height).tolist()
            size = (bottom - top) * _SIZE_OF_A_BOX
            singles.append(Phrase(text, xs, [1.0] * len(text), (top + bottom + size) / 2, size))
        return cls([p for row in cls(singles).rows for p in _joined(row)], is_exact=True)

    def __iter__(self) -> Iterator[Phrase]:
        return iter(self._places)

    @cached_property
    def text(self) -> str:
        return "\n".join(" ".join(phrase.text for phrase in row) for row in self.rows)

    @cached_property
    def usual_size(self) -> float:
        return statistics.median(phrase.size for phrase in self)

    def right_of(self, phrase: Phrase) -> Phrase | None:
        y, x = self._places[phrase]
        return self.rows[y][x + 1] if x + 1 < len(self.rows[y]) else None

    def left_of(self, phrase: Phrase) -> Phrase | None:
        y, x = self._places[phrase]
        return self.rows[y][x - 1] if x else None

    def before(self, phrase: Phrase) -> Phrase | None:
        """Returns the end of the row above, if a line may have wrapped from there to the phrase."""
        y, x = self._places[phrase]
        if x or not y or abs(self.rows[y - 1][0].left - phrase.left) > _COLUMN_SLACK * phrase.size:
            return None
        return self.rows[y - 1][-1]

    def below(self, phrase: Phrase, start: int = 0, end: int | None = None) -> Phrase | None:
        """Returns the text under these characters of a phrase, from the first word that is."""
        rows = self.rows[self._places[phrase][0] + 1 :]
        other, words = _in_column(phrase.part(start, end), rows)
        return other and other.part(words[0].start())

    def above(self, phrase: Phrase, start: int = 0, end: int | None = None) -> Phrase | None:
        """Returns the words over these characters of a phrase, with the word before them."""
        rows = self.rows[: self._places[phrase][0]][::-1]
        other, words = _in_column(phrase.part(start, end), rows)
        if other is None:
            return None
        before = other.text.rfind(" ", 0, max(words[0].start() - 1, 0))
        return other.part(before + 1, words[-1].end())


def _share_a_row(first: Phrase, other: Phrase) -> bool:
    return other.baseline - first.baseline < _SAME_ROW * max(first.size, other.size)


def _in_column(
    part: Phrase, rows: Sequence[Sequence[Phrase]]
) -> tuple[Phrase | None, list[re.Match[str]]]:
    """Returns the first phrase of these rows in line with `part`, and its words that are."""
    for row in rows:
        if abs(row[0].baseline - part.baseline) > _FARTHEST_BELOW * max(part.size, row[0].size):
            break
        for slack in 0, _COLUMN_SLACK * part.size:
            left, right = part.left - slack, part.right + slack
            for other in row:
                if other.left < right and other.right > left:
                    words = [
                        word
                        for word in _WORD.finditer(other.text)
                        if other.xs[word.start()] < right and other.xs[word.end() - 1] > left
                    ]
                    if words:
                        return other, words
    return None, []


def _joined(words: Sequence[Phrase]) -> Iterator[Phrase]:
    """Joins the words of one row, as far as no wide gap parts them."""
    runs = [[words[0]]]
    for before, word in pairwise(words):
        if word.left - before.right > _WIDEST_GAP * max(before.size, word.size):
            runs.append([])
        runs[-1].append(word)
    for run in runs:
        xs = [x for word in run for x in (word.left, *word.xs)][1:]
        text = " ".join(word.text for word in run)
        yield Phrase(text, xs, [1.0] * len(text), run[0].baseline, run[0].size)
