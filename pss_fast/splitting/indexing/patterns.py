"""Takes a value from a page by a regular expression. Its label may be a neighbour on the page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pss_fast.splitting.indexing.phrases import Found, PagePhrases, Phrase

_DIGIT = re.compile(r"\d")
_MISREAD_DIGIT, _DOUBT_IF_CUT = re.compile(r"\d[OoIl]|[OoIl]\d"), 0.2
# In bold print, the dot of an abbreviation such as "No." is often read as a comma.
_COMMA_FOR_DOT = re.compile(r"(?<=[^\W\d_]),")
# The reader skips a colon that stands alone between a label and its value.
_JOINTS = (" ", ": ", "")


def find_value(pattern: re.Pattern[str], page: PagePhrases) -> Found | None:
    """Returns the topmost value: the pattern's first group that takes part, or else its match."""
    found = _find(pattern, page)
    if found is None and not page.is_exact and _COMMA_FOR_DOT.search(page.text):
        mended = [replace(p, text=_COMMA_FOR_DOT.sub(".", p.text)) for p in page]
        return _find(pattern, PagePhrases(mended))
    return found


def _find(pattern: re.Pattern[str], page: PagePhrases) -> Found | None:
    if r"\n" in pattern.pattern or pattern.flags & re.DOTALL:
        return _across_lines(pattern, page)
    for phrase in page:
        values = list(_values_at(pattern, page, phrase))
        # In a table's head, the next label matches a loose pattern as well as the value under it.
        for found in values:
            if _DIGIT.search(found.value or ""):
                return found
        if values:
            return next((f for f in values if not (f.value or "").endswith(":")), values[0])
    return None


def value_span(match: re.Match[str]) -> tuple[int, int]:
    """Returns where the value lies: in the first group that has text, or else in the match."""
    groups = range(1, match.re.groups + 1)
    return match.span(next((group for group in groups if match[group]), 0))


def _values_at(pattern: re.Pattern[str], page: PagePhrases, phrase: Phrase) -> Iterator[Found]:
    """Yields the values of matches that begin in this phrase: in it, beside it and under it."""
    label, label_start = phrase, 0
    if (match := pattern.search(phrase.text)) and (found := _found(match, phrase.chances)):
        yield found
        start = value_span(match)[0]
        if not (head := phrase.text[match.start() : start].rstrip()):
            return
        label, label_start = phrase.part(0, match.start() + len(head)), match.start()
    elif (right := page.right_of(phrase)) and (found := _with_neighbour(pattern, phrase, right)):
        yield found
    if not pattern.groups:  # Then no part of the match is a label.
        return
    below = page.below(phrase, label_start, len(label.text))
    if below and (found := _with_neighbour(pattern, label, below)):
        yield found


def _with_neighbour(pattern: re.Pattern[str], label: Phrase, other: Phrase) -> Found | None:
    for joint in _JOINTS if pattern.groups else _JOINTS[:1]:
        border = len(label.text) + len(joint)
        match = pattern.search(label.text + joint + other.text)
        if not match or match.start() >= len(label.text):
            continue
        if value_span(match)[0] >= border or not pattern.groups:
            return _found(match, [*label.chances, *[1.0] * len(joint), *other.chances])
    return None


def _across_lines(pattern: re.Pattern[str], page: PagePhrases) -> Found | None:
    chances = [chance for phrase in page for chance in (*phrase.chances, 1.0)]
    return (match := pattern.search(page.text)) and _found(match, chances)


def _found(match: re.Match[str], chances: Sequence[float]) -> Found | None:
    start, end = value_span(match)
    if not (value := " ".join(match.string[start:end].split())):
        return None
    # A value that was cut short shows in the character beside it.
    text, chance = match.string, min(chances[max(start - 1, 0) : end + 1])
    is_cut = any(
        map(
            _MISREAD_DIGIT.fullmatch, (text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1])
        )
    )
    return Found(value, chance * _DOUBT_IF_CUT if is_cut else chance)
