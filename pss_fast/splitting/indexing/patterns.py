"""Takes a value from a page by a regular expression. Its label may be a neighbour on the page."""

import re
from collections.abc import Sequence

from pss_fast.splitting.indexing.misreadings import with_dots_for_commas, with_words_of
from pss_fast.splitting.indexing.phrases import Found, PagePhrases, Phrase

_DIGIT, _NUMBER = re.compile(r"\d"), re.compile(r"\S*\d\S*")
# Where a field was left empty, the next label stands in the value's place.
_NEXT_LABEL = re.compile(r"[^\W\d_]+[.]?(?: [^\W\d_]+[.]?)? ?:(?!\S)")
_MISREAD_DIGIT, _DOUBT_IF_CUT = re.compile(r"\d[OoIl]|[OoIl]\d"), 0.2
# The reader skips a colon that stands alone between a label and its value.
_JOINTS = (" ", ": ", "")


def find_value(pattern: re.Pattern[str], page: PagePhrases) -> Found | None:
    """Returns the topmost value: the pattern's first group that takes part, or else its match."""
    if page.is_exact:
        return _find(pattern, page)
    corrected = with_words_of(pattern, page)
    found = _find(pattern, corrected) or _find(pattern, with_dots_for_commas(corrected))
    if found and (found.value or "") not in " ".join(page.text.split()):
        # The value itself was corrected, as "Romanelli" would be for the label "name".
        return _find(pattern, page) or found
    return found


def _find(pattern: re.Pattern[str], page: PagePhrases) -> Found | None:
    if r"\n" in pattern.pattern or pattern.flags & re.DOTALL:
        return _across_lines(pattern, page)
    return next(filter(None, (_value_at(pattern, page, phrase) for phrase in page)), None)


def value_span(match: re.Match[str]) -> tuple[int, int]:
    """Returns where the value lies: in the first group that has text, or else in the match."""
    groups = range(1, match.re.groups + 1)
    return match.span(next((group for group in groups if match[group]), 0))


def _value_at(pattern: re.Pattern[str], page: PagePhrases, phrase: Phrase) -> Found | None:
    """Returns the value of a match that begins in this phrase: in it, beside it or under it."""
    match, right = pattern.search(phrase.text), page.right_of(phrase)
    start, end = 0, len(phrase.text)  # of the label
    if match and (on_the_line := _found(match, phrase.chances)):
        value_start = value_span(match)[0]
        if not (head := phrase.text[match.start() : value_start].rstrip()):
            return on_the_line
        start, end = match.start(), match.start() + len(head)
        if _NEXT_LABEL.match(phrase.text, value_start):
            on_the_line = None
    else:
        on_the_line = _with_neighbour(pattern, phrase, right) if right else None
    if on_the_line and (_DIGIT.search(on_the_line.value or "") or phrase.text[end - 1] == ":"):
        return on_the_line
    below = page.below(phrase, start, end) if pattern.groups else None  # Else nothing is a label.
    under = _with_neighbour(pattern, phrase.part(0, end), below) if below else None
    # In a table's head, the next label matches a loose pattern as well as the number under it.
    return under if under and _NUMBER.fullmatch(under.value or "") else on_the_line or under


def _with_neighbour(pattern: re.Pattern[str], label: Phrase, other: Phrase) -> Found | None:
    for joint in _JOINTS if pattern.groups else _JOINTS[:1]:
        border = len(label.text) + len(joint)
        match = pattern.search(label.text + joint + other.text)
        if not match or match.start() >= len(label.text):
            continue
        if pattern.groups and _NEXT_LABEL.match(match.string, value_span(match)[0]):
            return None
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
