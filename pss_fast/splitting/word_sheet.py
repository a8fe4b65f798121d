"""Finds a separator's printed word on a page, and decides whether the page has anything else."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from pss_fast.pages import Page, PageRef
from pss_fast.pages.ink import inside
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting.code_finder import MUCH_PRINT, printed_share
from pss_fast.splitting.separator_sheet import has_ink_beside
from pss_fast.splitting.short_lines import (
    BORDER,
    LARGE_TYPE,
    MOST_LETTERS,
    ShortLine,
    read_short_lines,
)

_MOST_LINES = 3  # of a separator's text
_BARE = 0.04  # the share of print on a page that has only a few words
_NEARLY = 0.75  # the likeness of a misreading to the word
_DECORATION = re.compile(r"^\W+|\W+$")
# The reader cannot tell these apart in a word of capitals without serifs.
_AS_CAPITALS = str.maketrans("01l", "OII")


class FoundWord(NamedTuple):
    """A separator's text on a page."""

    text: str  # as it was read
    is_alone: bool = False  # the pattern matches it, and the page has nothing else
    is_heading: bool = False  # the pattern matches it, and it is the page's largest print


def find_word(ref: PageRef, page: Page, pattern: str, recogniser: Recogniser) -> FoundWord | None:
    """Looks for the pattern in the text layer, and in the print whichever way up it lies."""
    if printed_share(page.thumbnail) >= MUCH_PRINT:  # most pages leave here
        return None
    is_bare = printed_share(inside(page.thumbnail, BORDER)) < _BARE
    regex, best = re.compile(pattern, re.IGNORECASE), None
    for lines in read_short_lines(ref, page, recogniser, is_bare=is_bare):
        if matched := _matching_lines(regex, lines):
            text = " ".join(dict.fromkeys(line.text for line in matched))
            size = max(line.size for line in matched)
            is_heading = size >= max(LARGE_TYPE, *(line.size for line in lines))
            is_alone = not _layer_says_more(page, matched) and not has_ink_beside(
                ref, [outline for line in matched for outline in line.outlines]
            )
            if is_alone:
                return FoundWord(text, is_alone, is_heading)
            if is_heading or is_bare:
                best = FoundWord(text, is_alone, is_heading or bool(best and best.is_heading))
        elif best is None and 0 < len(lines) <= _MOST_LINES:
            best = _near_miss(regex, " ".join(line.text for line in lines))
    return best


def _matching_lines(regex: re.Pattern[str], lines: list[ShortLine]) -> list[ShortLine]:
    """Returns the lines that the pattern matches whole, singly or together with the next ones."""
    matched: set[int] = set()
    for first in range(len(lines)):
        for end in range(first + 1, min(first + _MOST_LINES, len(lines)) + 1):
            text = " ".join(line.text for line in lines[first:end])
            if len(text) <= MOST_LETTERS and any(map(regex.fullmatch, _spellings(text))):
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


def _layer_says_more(page: Page, matched: list[ShortLine]) -> bool:
    """Whether the text layer has more than the word, beyond what OCR makes of specks."""
    in_layer = sum(len(line.text) for line in page.lines)
    return in_layer > 2 * sum(len(line.text) for line in matched)
