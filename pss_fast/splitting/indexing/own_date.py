"""Chooses, among the dates on a page, the one that the document itself was issued on."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from pss_fast.splitting.indexing.dates import PrintedDate, find_dates, plain
from pss_fast.splitting.indexing.options import DateOrder
from pss_fast.splitting.indexing.phrases import Found, PagePhrases, Phrase

# The points that a date gets for where it stands.
_OWN_LABEL, _PLAIN_LABEL, _JOINED, _ALONE, _IN_A_ROW = 6, 4, 3, 2, 0.5
_WITH_TIME, _AT_THE_TOP, _REPEATED = 2, 2, 0.5  # on top of those
_LEAST_POINTS, _LEAST_POINTS_LATER, _LEAST_LEAD = 2, 4, 1
_LABEL_LENGTH, _MOST_BESIDE, _MOST_ON_A_RECEIPT, _MOST_IN_A_TITLE = 32, 24, 44, 70  # characters
_HEADING_SIZE = 1.25  # times the usual size of the print
_FARTHEST_AHEAD = timedelta(days=366)

_MISREAD_DATUM = re.compile(r"datu(?:n|rn|nn|in)\b")  # An m has little room in a receipt's type.
_PLACE = re.compile(r"[^\W\da-z][\D]{1,30},\s*")  # or the day of the week
_IN_A_SENTENCE, _SENTENCE_GOES_ON = re.compile(r"\b[a-z]{2,}\s*$"), re.compile(r"[,.] [a-z]")
_SPLIT_DAY = re.compile(r"(?:^| )[123] \d\D")  # as a stamp's wide digits are read
_TIME = re.compile(r"(?<![\d:])[012]?\d ?[:h] ?[0-5]\d(?!\d)")
_RANGE_AFTER, _RANGE_BEFORE = (
    re.compile(r"\s*(?:-|–|to|bis|au|al|t/m|tot|do)\s*\d\d?[./ -]"),  # noqa: RUF001
    re.compile(r"\d[./ -]\d\d(?:\d\d)?\.?\s*(?:-|–|to|bis|au|al|t/m|tot|do)\s*$"),  # noqa: RUF001
)
_US_STATES = (
    "A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]"
    "|UT|V[AT]|W[AIVY]"
)
_US_ADDRESS = re.compile(rf"[A-Za-z][,.]? ?\b(?:{_US_STATES})[.,]? ?\d{{5}}\b")
# Canada has the same telephone numbers and both orders, so the state is needed too.
_US_TOWN, _US_PHONE = (
    re.compile(rf"[A-Za-z], ?(?:{_US_STATES})\b"),
    re.compile(r"(?<!\d)\d{3}(?:\) ?|-)\d{3}-\d{4}(?!\d)"),
)


class _Labels(NamedTuple):
    own: re.Pattern[str]
    plain: re.Pattern[str]
    joining: re.Pattern[str]
    other: re.Pattern[str]
    day_first: re.Pattern[str]


class _Candidate(NamedTuple):
    printed: PrintedDate
    text: str
    points: float
    chance: float


def find_own_date(page: PagePhrases, order: DateOrder | None, *, is_first: bool) -> Found | None:
    """Returns the document's date as 2027-01-31, or why it is unsure. None if the page has none.

    On a later page, only a date with a label counts.
    """
    candidates = [_candidate(page, p, found) for p in page for found in find_dates(p.text)]
    by_date = defaultdict(list)
    for candidate in candidates:
        printed = candidate.printed
        value = printed.read(order or _order_shown(printed.mark, candidates, page))
        value = None if printed.may_be_year_first and not order else value
        earliest = value or min(filter(None, (printed.day_first, printed.month_first)))
        if candidate.points >= 0 and earliest <= date.today() + _FARTHEST_AHEAD:
            by_date[value or candidate.text].append(candidate)
    _merge_open_dates(by_date)
    points = {
        value: max(c.points for c in alike) + _REPEATED * min(len(alike) - 1, 2)
        for value, alike in by_date.items()
    }
    ranked = sorted(points, key=points.__getitem__, reverse=True)
    if not ranked or points[best := ranked[0]] < (
        _LEAST_POINTS if is_first else _LEAST_POINTS_LATER
    ):
        return None
    if len(ranked) > 1 and points[best] - points[ranked[1]] < _LEAST_LEAD:
        return Found(None, reason=f"its date may be {best} or {ranked[1]}")
    if isinstance(best, str):
        return Found(None, reason=f"{best} can be read in more than one order; give a date order")
    # Each printing of the date is a check on the others.
    doubt = 1.0
    for candidate in by_date[best]:
        doubt *= 1 - candidate.chance
    return Found(best.isoformat(), 1 - doubt)


def _merge_open_dates(by_date: dict[date | str, list[_Candidate]]) -> None:
    """Gives a date that reads both ways the reading that the page also prints in another form."""
    for text in [key for key in by_date if isinstance(key, str)]:
        printed = by_date[text][0].printed
        known = [d for d in (printed.day_first, printed.month_first) if d and d in by_date]
        if len(known) == 1:
            by_date[known[0]] += by_date.pop(text)


def _order_shown(
    mark: str, candidates: Sequence[_Candidate], page: PagePhrases
) -> DateOrder | None:
    """Returns the order of day and month that the page itself shows, for dates with this mark."""
    if not mark:
        return None
    alike = [c.printed for c in candidates if c.printed.mark == mark]
    is_day_first = any(printed.month_first is None for printed in alike)
    is_month_first = any(printed.day_first is None for printed in alike)
    if is_day_first == is_month_first:
        if mark == ".":  # Nobody puts the month first between dots.
            return "dmy"
        text = page.text
        is_day_first = bool(_labels().day_first.search(plain(text))) or "£" in text
        is_us = _US_ADDRESS.search(text) or (_US_TOWN.search(text) and _US_PHONE.search(text))
        is_month_first = bool(is_us) and "€" not in text
    return None if is_day_first == is_month_first else "dmy" if is_day_first else "mdy"


def _candidate(page: PagePhrases, phrase: Phrase, printed: PrintedDate) -> _Candidate:
    start, end = printed.start, printed.end
    text = phrase.text[start:end]
    # A digit beside it may have been lost, or read as a letter.
    edges = [*phrase.chances[max(start - 1, 0) : start], *phrase.chances[end : end + 1]]
    if _SPLIT_DAY.search(phrase.text[max(start - 3, 0) : start + 2]):
        edges.append(0.01)
    chances = [
        c for letter, c in zip(text, phrase.chances[start:end], strict=True) if letter.isalnum()
    ]
    return _Candidate(
        printed,
        text,
        _points(page, phrase, start, end),
        min(*chances, *(edge**0.25 for edge in edges)),
    )


def _points(page: PagePhrases, phrase: Phrase, start: int, end: int) -> float:
    """Scores a date by the words around it. Below zero, it is the date of something else."""
    before, after = phrase.text[:start], phrase.text[end:]
    if _RANGE_AFTER.match(after) or _RANGE_BEFORE.search(before):
        return -1
    # What stands before an earlier date of the phrase is that one's label.
    label = before[max((found.end for found in find_dates(before)), default=0) :]
    points = _points_of_labels(page, phrase, label, start, end)
    if points is not None and points < 0:
        return points
    left, right = page.left_of(phrase), page.right_of(phrase)
    around = [before, after, left.text[-12:] if left else "", right.text[:12] if right else ""]
    has_time = any(map(_TIME.search, around))
    is_heading = phrase.size > _HEADING_SIZE * page.usual_size
    is_long = len(phrase.text) > _MOST_IN_A_TITLE and not is_heading
    if points is None:
        points = _points_without_label(before, after, has_time)
    elif points == _JOINED and is_heading:  # as in "Invoice 123 dated 31.01.2027"
        points = _OWN_LABEL
    elif is_long and points != _OWN_LABEL and ":" not in label[-3:]:
        points = 0  # In prose, it is the date of something that is mentioned.
    if not points:
        return 0
    return points + (_WITH_TIME if has_time else 0) + _AT_THE_TOP * (1 - phrase.baseline) ** 2


def _points_without_label(before: str, after: str, has_time: bool) -> float:
    if any(find_dates(before)) or any(find_dates(after)):  # a period, or a list
        return 0
    if _PLACE.fullmatch(before) and len(after) < 4:
        return _JOINED
    is_in_sentence = _IN_A_SENTENCE.search(before) or _SENTENCE_GOES_ON.match(after)
    if len(before) + len(after) <= _MOST_BESIDE and (has_time or not is_in_sentence):
        return _ALONE
    return _IN_A_ROW if has_time and len(before) + len(after) <= _MOST_ON_A_RECEIPT else 0


def _points_of_labels(
    page: PagePhrases, phrase: Phrase, label: str, start: int, end: int
) -> float | None:
    """Scores the date's label: the text before it or else beside it, over it, or wrapped to it."""
    points, left = _label_points(label), page.left_of(phrase)
    if len(label) > _MOST_BESIDE or points not in (None, _JOINED):
        return points
    # A neighbour that ends in a digit has a value of its own.
    beside = _label_points(left.text) if left and not left.text[-1].isdigit() else None
    if points == _JOINED:
        return beside if beside and beside < 0 else points
    above, wrapped = page.above(phrase, start, end), None if start else page.before(phrase)
    if not beside and wrapped and _label_points(wrapped.text) == _JOINED:
        return _JOINED
    over, below = _label_points(above.text if above else ""), page.below(phrase, start, end)
    if not beside and over == _PLAIN_LABEL and below and any(find_dates(below.text)):
        return 0  # a table's column
    return beside or over


def _label_points(text: str) -> float | None:
    labels, whole = _labels(), plain(text).rstrip(" :.-#")
    label = _MISREAD_DATUM.sub("datum", whole[-_LABEL_LENGTH:])
    if labels.own.search(label):
        return _OWN_LABEL
    if labels.other.search(label):
        return -1
    if labels.plain.search(label):
        return _PLAIN_LABEL
    return _JOINED if labels.joining.search(label) else None


@cache
def _labels() -> _Labels:
    stored = tomllib.loads((files(__package__) / "date_labels.toml").read_text("utf-8"))
    either = {name: "(?:" + "|".join(words) + ")" for name, words in stored.items()}
    return _Labels(
        re.compile(either["own"] + r"(?:\W[^\d]{0,14})?$"),
        re.compile(rf"\b{either['plain']}(?:\W[^\d]{{0,10}})?$"),
        re.compile(rf"\b{either['joining']}$"),
        re.compile(either["other"]),
        re.compile(rf"\b{either['day_first']}\b"),
    )
