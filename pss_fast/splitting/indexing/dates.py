"""Finds the dates in a text, in numbers or with the month's name in one of 28 languages."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from typing import NamedTuple

from pss_fast.splitting.indexing.options import DateOrder

# Croatian is missing because its month names are other months' in Czech and Polish.
_LANGUAGES = "en de fr es it pt nl pl cs sk sv da nb fi et lv lt hu ro tr ru uk bg el sl ca id ms"
_MONTHS = "january february march april may june july august september october november december"
_FIRST_YEAR = 1900

_YEAR, _WORD = r"(?:19|20)\d\d", r"[^\W\d_]{3,12}"
# Not a part of a longer number, such as that of an account or a version. A time may touch it.
_BEFORE = r"(?:(?<!\d)(?<!\d[./-])|(?<=\d:\d\d)(?=\d\d[./]))"
_AFTER = r"(?:(?!\d|[./-]\d)|(?=[/-]?\d\d?:\d\d))"
# The reader has no dictionary, and in some print a zero looks like the letter.
_LETTER_FOR_ZERO = re.compile(r"(?<![^\W\d_])O(?=\d|[./-]\d)|(?<=\d)O(?![^\W\d_])")
_ZERO_FOR_LETTER = re.compile(r"0(?=[ckCK][tT])|(?<=N)0(?=V)")
_ORDINAL = r"(?:st|nd|rd|th|er|°)?"
_FORMS = [
    rf"(?P<year>{_YEAR}) ?(?P<mark>[./-]) ?(?P<month>\d\d?) ?(?P=mark) ?(?P<day>\d\d?)",
    # The reader confuses dots and commas.
    rf"(?P<first>\d\d?) ?(?P<mark>[.,]) ?(?P<second>\d\d?) ?[.,] ?(?P<year>{_YEAR})",
    r"(?P<first>\d\d)(?P<mark>[.,]) ?(?P<second>\d\d)[.,] ?(?P<year>\d\d)(?!,\d)",
    r"(?P<first>\d\d?)(?P<mark>\.)(?P<second>\d\d?)\.(?P<year>\d\d)",
    rf"(?P<first>\d\d?) ?(?P<mark>[/-]) ?(?P<second>\d\d?) ?(?P=mark) ?(?P<year>{_YEAR}|\d\d)",
    rf"(?P<day>\d\d?){_ORDINAL}[ ./-]{{0,2}}(?:de |of )?(?P<name>{_WORD})[ .,/-]{{0,3}}"
    rf"(?:del? |['°] ?)?(?P<year>{_YEAR}|\d\d(?![:,]\d))",
    rf"(?<![^\W\d_])(?P<name>{_WORD})[ ./-]{{0,2}}(?P<day>\d\d?){_ORDINAL}"
    rf"(?:[ .,/-]{{1,3}}(?={_YEAR})|['°,] ?|\. |[/-])(?P<year>{_YEAR}|\d\d(?![:,]\d))",
    rf"(?P<year>{_YEAR})\.?[ /-](?P<name>{_WORD})\.?[ /-](?P<day>\d\d?)",
]


class PrintedDate(NamedTuple):
    """A date in a text. Its two readings are the same unless the order of its numbers is open."""

    start: int
    end: int
    day_first: date | None  # None if that gives no date
    month_first: date | None
    mark: str  # between its numbers, where the day may come first or second; else empty
    may_be_year_first: bool = False  # as 26-03-12 is in Sweden

    def read(self, order: DateOrder | None) -> date | None:
        """Returns the date. None if it can be read both ways, and no order is given."""
        if self.day_first is None or self.month_first is None or self.day_first == self.month_first:
            return self.day_first or self.month_first
        return {"dmy": self.day_first, "mdy": self.month_first, None: None}[order]


def find_dates(text: str) -> Iterator[PrintedDate]:
    """Yields the dates that have a day, a month and a year."""
    if sum(map(str.isdigit, text)) < 3:
        return
    text = _ZERO_FOR_LETTER.sub("O", _LETTER_FOR_ZERO.sub("0", text))
    taken: list[range] = []
    matches = [match for form in _forms() for match in form.finditer(text)]
    # Of two that overlap, the one with a full year is the date.
    for match in sorted(matches, key=lambda match: -len(match["year"])):
        is_free = not any(match.start() < t.stop and t.start < match.end() for t in taken)
        if is_free and (found := _parse(match)):
            taken.append(range(*match.span()))
            yield found


def _parse(match: re.Match[str]) -> PrintedDate | None:
    parts = match.groupdict()
    year, mark = _full_year(parts["year"]), ""
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        readings, mark = (_date(year, second, first), _date(year, first, second)), parts["mark"]
    else:
        month = month_named(parts["name"]) if "name" in parts else int(parts["month"])
        readings = (_date(year, month, int(parts["day"])),) * 2
    if not any(readings):
        return None
    may_be_year_first = False
    if mark == "-" and len(parts["first"]) == len(parts["year"]) == 2:
        other = _date(_full_year(parts["first"]), int(parts["second"]), int(parts["year"]))
        may_be_year_first = other is not None and year < other.year and other <= date.today()
    return PrintedDate(*match.span(), *readings, mark.replace(",", "."), may_be_year_first)


def _full_year(digits: str) -> int:
    """Takes two digits for the latest such year that is not after the next."""
    if len(digits) == 4:
        return int(digits)
    latest = date.today().year + 1
    return latest - (latest - int(digits)) % 100


def _date(year: int, month: int, day: int) -> date | None:
    with suppress(ValueError):
        return date(year, month, day) if year >= _FIRST_YEAR else None
    return None


def month_named(word: str) -> int:
    """Returns the number of the month that has this name or abbreviation, or 0."""
    return _month_numbers().get(plain(word), 0)


def plain(text: str) -> str:
    """Returns the text in small letters and without accents, which a scan often loses."""
    letters = unicodedata.normalize("NFD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@cache
def _forms() -> list[re.Pattern[str]]:
    return [re.compile(_BEFORE + form + _AFTER, re.IGNORECASE) for form in _FORMS]


@cache
def _month_numbers() -> dict[str, int]:
    """Returns the months by their names. A name that two languages give to different ones is 0."""
    # Only dateparser's names: its search takes longer than reading a page, and finds dates in sums.
    from dateparser.languages.loader import default_loader

    numbers: dict[str, int] = {}
    for locale in default_loader.get_locales(languages=_LANGUAGES.split()):
        for number, month in enumerate(_MONTHS.split(), 1):
            for name in map(plain, locale.info[month]):
                numbers[name] = number if numbers.get(name, number) == number else 0
    return numbers
