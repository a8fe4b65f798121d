"""Finds a separator's printed word on a page, and decides whether the page has anything else."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from pss_fast._core import Runs
from pss_fast.pages import Page, PageRef, Pixels, Word
from pss_fast.pages.bitmap import Bitmap, read_bitmap
from pss_fast.pages.pdf import PdfPage
from pss_fast.reading.lines import PageLines
from pss_fast.reading.pipeline import only_text
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting.code_finder import MUCH_PRINT, printed_share
from pss_fast.splitting.outer_lines import LEAST_DPI
from pss_fast.splitting.separator_sheet import Polygon, has_ink_beside

_MOST_LINES, _MOST_LETTERS = 3, 60  # of a separator's text
_LINES_READ = 8  # the largest on the page, so that a word may be repeated
_BARE = 0.04  # A page with a smaller share of print is read whatever the size of its type.
_LARGE_TYPE = 0.014  # of the page's longer side: the capitals of 16 points
_ASCENT, _DESCENT, _SIDE = 1.35, 0.45, 0.3  # what belongs to a line, in its size
# The line finder takes what is taller than a tenth of the page for a picture.
_ROOM_FOR_GIANT_TYPE, _INK_OF_GIANT_TYPE = 3, 0.01
_NEARLY = 0.75  # the likeness of a misreading to the word
_DECORATION = re.compile(r"^\W+|\W+$")
# The reader cannot tell these apart in a word of capitals without serifs.
_AS_CAPITALS = str.maketrans("01l", "OII")


class FoundWord(NamedTuple):
    """A separator's text on a page."""

    text: str  # as it was read
    is_alone: bool = False  # the pattern matches it, and the page has nothing else
    is_heading: bool = False  # the pattern matches it, and it is the page's largest print


class _Line(NamedTuple):
    text: str
    size: float  # the height of its capitals, as a share of the page's longer side
    outlines: list[Polygon]


def find_word(ref: PageRef, page: Page, pattern: str, recogniser: Recogniser) -> FoundWord | None:
    """Looks for the pattern in the text layer, and in the print whichever way up it lies."""
    share = printed_share(page.thumbnail)
    if share >= MUCH_PRINT:  # most pages leave here
        return None
    regex, best = re.compile(pattern, re.IGNORECASE), None
    for lines in _readings(ref, page, recogniser, least_size=0 if share < _BARE else _LARGE_TYPE):
        if matched := _matching_lines(regex, lines):
            text = " ".join(dict.fromkeys(line.text for line in matched))
            size = max(line.size for line in matched)
            is_heading = size >= max(_LARGE_TYPE, *(line.size for line in lines))
            is_alone = not _layer_says_more(page, matched) and not has_ink_beside(
                ref, [outline for line in matched for outline in line.outlines]
            )
            if is_alone:
                return FoundWord(text, is_alone, is_heading)
            if is_heading or share < _BARE:
                best = FoundWord(text, is_alone, is_heading or bool(best and best.is_heading))
        elif best is None and 0 < len(lines) <= _MOST_LINES:
            best = _near_miss(regex, " ".join(line.text for line in lines))
    return best


def _readings(
    ref: PageRef, page: Page, recogniser: Recogniser, least_size: float
) -> Iterator[list[_Line]]:
    """Yields the page's lines from its text layer, and then as they read in each direction."""
    if 0 < len(page.lines) <= _LINES_READ and isinstance(ref, PdfPage):
        yield _layer_lines(page, ref.source.renderer().read_words(ref.index).words)
    bitmap, has_read = read_bitmap(ref, LEAST_DPI), False
    for lines in _each_way_up(bitmap, 1, recogniser, least_size):
        has_read |= any(len(line.text) > 1 for line in lines)
        yield lines
    if not has_read and _may_have_giant_type(page.thumbnail):
        yield from _each_way_up(bitmap, _ROOM_FOR_GIANT_TYPE, recogniser, _LARGE_TYPE)


def _may_have_giant_type(thumbnail: Pixels) -> bool:
    return bool(
        (thumbnail < np.percentile(thumbnail[::8, ::8], 75) / 2).mean() > _INK_OF_GIANT_TYPE
    )


def _each_way_up(
    bitmap: Bitmap, room: int, recogniser: Recogniser, least_size: float
) -> Iterator[list[_Line]]:
    for turns in (0, 1):
        # Lines lie where they do either way up, so a page without any is spared the second look.
        if (lines := _read_lines(bitmap, turns, room, recogniser, least_size)) is not None:
            yield lines
            yield _read_lines(bitmap, turns + 2, room, recogniser, least_size) or []


def _layer_lines(page: Page, words: Sequence[Word]) -> list[_Line]:
    lines = []
    for line in page.lines:
        boxes = np.array([word[1:] for word in words if word.text in line.text.split()])
        if len(boxes) and len(line.text) <= _MOST_LETTERS:
            size = (boxes[:, 2:] - boxes[:, :2]).min(1).max() / (_ASCENT + _DESCENT)
            corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
            lines.append(_Line(line.text, float(size), list(corners)))
    return lines


def _read_lines(
    bitmap: Bitmap, turns: int, room: int, recogniser: Recogniser, least_size: float
) -> list[_Line] | None:
    """Reads the largest short lines after so many quarter turns. None if there are none.

    The page is put in the corner of one that is `room` times as large.
    """
    runs, pixel_width = bitmap.turned(turns)
    if room > 1:
        runs = Runs.of_patches([(runs, 0, 0)], room * runs.width, room * runs.height)
    found = PageLines(Bitmap(runs, pixel_width))
    sizes = room * found.size / max(found.width, found.height)
    suits = np.flatnonzero((sizes >= least_size) & (found.letters <= _MOST_LETTERS))
    if not len(suits):
        return None
    largest = sorted(suits[np.argsort(-sizes[suits])[:_LINES_READ]].tolist())
    numbers, readings = only_text(largest, recogniser.read(found.strips(found.whole(largest))))
    return [
        _Line(
            " ".join(reading.symbols.split()), sizes[number], [_outline(found, number, turns, room)]
        )
        for number, reading in zip(numbers, readings, strict=True)
    ]


def _outline(found: PageLines, number: int, turns: int, room: int) -> Polygon:
    """Returns the corners of a line, on the page as it lay before the turns."""
    size = found.size[number]
    left, right = found.left[number] - _SIDE * size, found.right[number] + _SIDE * size
    x = np.array([left, right, right, left])
    y = found.baseline_at(np.full(4, number), x) + size * np.repeat([-_ASCENT, _DESCENT], 2)
    x, y = room * x / found.width, room * y / found.height
    for _ in range(turns):
        x, y = 1 - y, x
    return np.stack([x, y], 1)


def _matching_lines(regex: re.Pattern[str], lines: list[_Line]) -> list[_Line]:
    """Returns the lines that the pattern matches whole, singly or together with the next ones."""
    matched: set[int] = set()
    for first in range(len(lines)):
        for end in range(first + 1, min(first + _MOST_LINES, len(lines)) + 1):
            text = " ".join(line.text for line in lines[first:end])
            if len(text) <= _MOST_LETTERS and any(map(regex.fullmatch, _spellings(text))):
                matched.update(range(first, end))
    return [lines[number] for number in sorted(matched)]


def _spellings(text: str) -> Iterator[str]:
    """Yields the text, and what else may be printed where the reader gives it."""
    for bare in (text, _DECORATION.sub("", text)):
        for letters in (bare, bare.translate(_AS_CAPITALS)):
            yield from (letters, letters.replace(" ", ""))


def _near_miss(regex: re.Pattern[str], text: str) -> FoundWord | None:
    """Returns a page's whole text if it holds the pattern among few words, or is a misreading."""
    found = regex.search(text)
    is_most_of_it = found and 3 * len(found[0]) >= len(text)
    likeness = SequenceMatcher(
        None, regex.pattern.lower(), _DECORATION.sub("", text).lower()
    ).ratio()
    return FoundWord(text) if is_most_of_it or likeness >= _NEARLY else None


def _layer_says_more(page: Page, matched: list[_Line]) -> bool:
    """Whether the text layer has more than the word, beyond what OCR makes of specks."""
    in_layer = sum(len(line.text) for line in page.lines)
    return in_layer > 2 * sum(len(line.text) for line in matched)
