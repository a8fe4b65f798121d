"""Adds days up to weeks, months or years."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import NamedTuple

from pss_fast.service.report.counts import Counts, added_up


class Period(NamedTuple):
    """A kind of period. Those of a kind are numbered without gaps."""

    name: str
    number_of: Callable[[date], int]
    label_of: Callable[[int], str]

    def totals(self, counts: Iterable[tuple[date, Counts]]) -> dict[int, Counts]:
        """Returns the total of each period that has any counts, by its number and in order."""
        members: dict[int, list[Counts]] = {}
        for day, count in counts:
            members.setdefault(self.number_of(day), []).append(count)
        return {number: added_up(members[number]) for number in sorted(members)}


DAY = Period("day", date.toordinal, lambda number: str(date.fromordinal(number)))
# Day 1 was a Monday.
WEEK = Period("week", lambda day: (day.toordinal() - 1) // 7, lambda n: DAY.label_of(7 * n + 1))
MONTH = Period(
    "month", lambda day: 12 * day.year + day.month - 1, lambda n: f"{n // 12}-{n % 12 + 1:02}"
)
YEAR = Period("year", lambda day: day.year, str)
