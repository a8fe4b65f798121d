"""Tells which way up a page is, by which way its longest lines read."""

from typing import NamedTuple

import numpy as np

from pss_fast.pages.bitmap import Bitmap
from pss_fast.reading.lines import PageLines
from pss_fast.reading.recogniser import Recogniser

_SAMPLE_LINES, _LEAST_LETTERS, _ENOUGH_LETTERS, _SURE = 8, 20, 80, 0.9
# Shares of the sample's letters that are surely read. Print on its head stays under the first.
_CLEARLY_UPRIGHT, _LEAST_LEAD, _TIMES_THE_NEXT = 0.6, 0.1, 1.6


class Orientation(NamedTuple):
    lines: PageLines  # of the page after its turns
    quarter_turns: int  # that `np.rot90` needs to set it upright; 0 if that is not sure
    is_sure: bool


def find_orientation(bitmap: Bitmap, recogniser: Recogniser) -> Orientation:
    """Finds the lines of the page as it reads best or, if no way is clearly best, as it lies."""
    tried = []
    for turns in (0, 2, 1, 3):
        found = PageLines(bitmap.turned(turns))
        sure, letters = _sample(found, recogniser)
        if sure >= _CLEARLY_UPRIGHT * max(letters, _ENOUGH_LETTERS):
            return Orientation(found, turns, is_sure=True)
        tried.append((sure / max(letters, _LEAST_LETTERS), turns, found))
    (share, turns, found), (next_share, *_), *_ = sorted(tried, key=lambda one: -one[0])
    if share >= max(next_share + _LEAST_LEAD, next_share * _TIMES_THE_NEXT):
        return Orientation(found, turns, is_sure=True)
    return Orientation(tried[0][2], 0, is_sure=False)


def _sample(found: PageLines, recogniser: Recogniser) -> tuple[int, float]:
    """Returns how many letters of the longest lines are surely read, and how many there are."""
    longest = np.argsort(-found.letters, kind="stable")[:_SAMPLE_LINES].tolist()
    readings = recogniser.read(found.strips(found.whole(longest)))
    # Digits, and a few letters alone, also read upside down.
    sure = sum(
        chance > _SURE and symbol.isalpha()
        for symbols, chances, _ in readings
        for symbol, chance in zip(symbols, chances.tolist(), strict=True)
        if len(symbols) > 3
    )
    # Letters that touch are one mark, so there can be more symbols than marks.
    symbols = sum(len(reading.symbols.replace(" ", "")) for reading in readings)
    return sure, max(float(found.letters[longest].sum()), symbols)
