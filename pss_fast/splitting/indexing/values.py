"""Takes one field's value from one page, and reads the page again where the value is unsure."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from pss_fast.splitting.indexing.options import DateOrder, Field
from pss_fast.splitting.indexing.own_date import find_own_date
from pss_fast.splitting.indexing.page import IndexedPage
from pss_fast.splitting.indexing.patterns import find_value, value_span
from pss_fast.splitting.indexing.phrases import Found, PagePhrases

# Each reading adds its chance to its value. These are the leads over the next value that end the
# reading at once, that end it later, and that will do when all the readings are in.
_SURE_AT_ONCE, _SURE_LATER, _LEAST_LEAD = 0.9, 1.5, 0.8
_WEIGHT_OF_A_DOUBT = 0.5

_Finder = Callable[[PagePhrases], Found | None]


def take_value(
    field: Field, page: IndexedPage, order: DateOrder | None, *, is_first: bool
) -> Found | None:
    """Returns the value, or why it is unsure. None if the page has none."""
    if field.kind == "barcode":
        return _barcode(field, page)
    find: _Finder = (
        partial(find_value, field.pattern)
        if field.pattern
        else partial(find_own_date, order=order, is_first=is_first)
    )
    return _agreed(find, page.readings(), tries_all=is_first)


def _agreed(find: _Finder, readings: Iterator[PagePhrases], *, tries_all: bool) -> Found | None:
    """Returns what the readings agree on. Without `tries_all`, a first without a value ends it."""
    support, doubt = defaultdict[str | None, float](float), None
    for number, reading in enumerate(readings):
        if (found := find(reading)) is None:
            if not (number or tries_all):
                return None
            continue
        if reading.is_exact:
            return found
        support[found.value] += found.chance if found.value else _WEIGHT_OF_A_DOUBT
        doubt = doubt or found.reason
        value, lead = _leader(support)
        if value and lead >= (_SURE_LATER if number else _SURE_AT_ONCE):
            return Found(value)
    if not support:
        return None
    value, lead = _leader(support)
    if value and lead >= _LEAST_LEAD:
        return Found(value)
    guesses = " or ".join(filter(None, _ranked(support)[:2]))
    return Found(None, reason=doubt or f"it cannot be read surely, and may be {guesses}")


def _ranked(support: Mapping[str | None, float]) -> list[str | None]:
    return sorted(support, key=support.__getitem__, reverse=True)


def _leader(support: Mapping[str | None, float]) -> tuple[str | None, float]:
    """Returns the value with the most support, and its lead over the next."""
    value, *others = _ranked(support)
    return value, support[value] - (support[others[0]] if others else 0)


def _barcode(field: Field, page: IndexedPage) -> Found | None:
    for code in page.barcodes:
        if field.pattern is None:
            return Found(code.readings[0])
        if match := next(filter(None, map(field.pattern.fullmatch, code.readings)), None):
            return Found(match.string[slice(*value_span(match))])
    return None
