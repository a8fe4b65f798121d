"""Takes a value from a page by a regular expression. Its label may be a neighbour on the page."""

import re
from collections.abc import Iterator, Sequence

from pss_fast.splitting.indexing.misreadings import with_dots_for_commas, with_words_of
from pss_fast.splitting.indexing.phrases import Found, PagePhrases, Phrase

_DIGIT = re.compile(r"\d")
_MISREAD_DIGIT, _DOUBT_IF_CUT = re.compile(r"\d[OoIl]|[OoIl]\d"), 0.2
# The reader skips a colon that stands alone between a label and its value.
_JOINTS = (" ", ": ", "")


def find_value(pattern: re.Pattern[str], page: PagePhrases) -> Found | None:
    """Returns the topmost value: the pattern's first group that takes part, or else its match."""
    if page.is_exact:
        return _find(pattern, page)
    page = with_words_of(pattern, page)
    return _find(pattern, page) or _find(pattern, with_dots_for_commas(page))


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
    match, right = pattern.search(phrase.text), page.right_of(phrase)
    start, end = 0, len(phrase.text)  # of the label
    if match and (found := _found(match, phrase.chances)):
        yield found
        head = phrase.text[match.start() : value_span(match)[0]].rstrip()
        if not head:
            return
        start, end = match.start(), match.start() + len(head)
    elif right and (found := _with_neighbour(pattern, phrase, right)):
        yield found
    below = page.below(phrase, start, end) if pattern.groups else None  # Else nothing is a label.
    if below and (found := _with_neighbour(pattern, phrase.part(0, end), below)):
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
    value = " ".join(match.string[start:end].split())
    if not any(map(str.isalnum, value)):  # A loose pattern takes the label's own colon.
        return None
    # A value that was cut short shows in the character beside it.
    text, chance = match.string, min(chances[max(start - 1, 0) : end + 1])
    is_cut = any(
        map(
            _MISREAD_DIGIT.fullmatch, (text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1])
        )
    )
    return Found(value, chance * _DOUBT_IF_CUT if is_cut else chance)
