"""Draws counts over time as SVG. Colours and fonts come from `page.css`."""

import itertools
import math
from collections.abc import Iterator, Mapping
from datetime import date

from pss_fast.service.report.counts import Counts
from pss_fast.service.report.periods import DAY, MONTH, WEEK, YEAR
from pss_fast.service.report.table import percent

_WIDTH, _HEIGHT = 540, 200
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 506, 10, 172  # the edges of the plot
_MOST_PERIODS, _MOST_LABELS, _WIDEST_BAR = 70, 5, 36
_MOST_STEPS = 5  # between the lines of a scale


class Charts:
    """Draws charts over one axis, of the shortest periods that leave each bar wide enough."""

    def __init__(self, days: Mapping[date, Counts]) -> None:
        for self._period in DAY, WEEK, MONTH, YEAR:
            self._first, last = map(self._period.number_of, (min(days), max(days)))
            self._length = last - self._first + 1
            if self._length <= _MOST_PERIODS:
                break
        self._totals = self._period.totals(days.items())
        self._slot = (_RIGHT - _LEFT) / self._length

    def bars(self, title: str, **series: str) -> str:
        """Returns a chart of stacked counts. Each keyword is a count, with its caption."""
        highest = max(sum(getattr(c, key) for key in series) for c in self._totals.values())
        step = _round_step(highest)
        top = step * max(math.ceil(highest / step), 1)
        width = min(max(0.8 * self._slot, 1), _WIDEST_BAR)
        marks = []
        for number, counts in self._totals.items():
            below = 0
            for colour, (key, caption) in enumerate(series.items()):
                value = getattr(counts, key)
                upper, lower = _y((below + value) / top), _y(below / top)
                marks.append(
                    f'<rect class="c{colour}" x="{self._x(number) - width / 2:.1f}" '
                    f'y="{upper:.1f}" width="{width:.1f}" height="{lower - upper:.1f}">'
                    f"{self._tip(number, caption, f'{value:,}')}</rect>"
                )
                below += value
        scale = {value / top: f"{value:,}" for value in range(0, top + 1, step)}
        return self._figure(title, series, scale, marks)

    def shares(self, title: str, **series: str) -> str:
        """Returns a chart of lines from 0 to 100%. Each keyword is a share, with its caption."""
        marks = []
        for colour, (key, caption) in enumerate(series.items()):
            values = ((number, getattr(counts, key)) for number, counts in self._totals.items())
            known = {number: share for number, share in values if share is not None}
            path = "".join(  # A period without scans leaves a gap.
                f"{'L' if number - 1 in known else 'M'}{self._x(number):.1f} {_y(share):.1f}"
                for number, share in known.items()
            )
            marks.append(f'<path class="c{colour}" d="{path}"/>')
            marks += (
                f'<circle class="c{colour}" cx="{self._x(number):.1f}" cy="{_y(share):.1f}" '
                f'r="{min(max(self._slot / 4, 2), 5):.1f}">'
                f"{self._tip(number, caption, percent(share))}</circle>"
                for number, share in known.items()
            )
        return self._figure(title, series, {n / 4: f"{n / 4:.0%}" for n in range(5)}, marks)

    def _figure(
        self, title: str, series: Mapping[str, str], scale: Mapping[float, str], marks: list[str]
    ) -> str:
        title += f", by {self._period.name}"
        keys = (
            f'<span><i class="c{n}"></i>{text}</span>' for n, text in enumerate(series.values())
        )
        return (
            f"<figure><figcaption><b>{title}</b>{''.join(keys) if len(series) > 1 else ''}"
            f'</figcaption><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">'
            f"{''.join([*self._axes(scale), *marks])}</svg></figure>\n"
        )

    def _axes(self, scale: Mapping[float, str]) -> Iterator[str]:
        for share, text in scale.items():
            y = round(_y(share), 1)
            yield f'<line x1="{_LEFT}" x2="{_RIGHT}" y1="{y}" y2="{y}"/>'
            yield f'<text x="{_LEFT - 6}" y="{y}" dy="4" text-anchor="end">{text}</text>'
        step = math.ceil(self._length / _MOST_LABELS)
        for number in range(self._first + self._length - 1, self._first - 1, -step):
            x, label = round(self._x(number), 1), self._period.label_of(number)
            yield f'<line x1="{x}" x2="{x}" y1="{_BOTTOM}" y2="{_BOTTOM + 5}"/>'
            yield f'<text x="{x}" y="{_BOTTOM + 19}" text-anchor="middle">{label}</text>'

    def _tip(self, number: int, caption: str, value: str) -> str:
        return f"<title>{self._period.label_of(number)}, {caption}: {value}</title>"

    def _x(self, number: int) -> float:
        return _LEFT + (number - self._first + 0.5) * self._slot


def _y(share: float) -> float:
    return _BOTTOM - share * (_BOTTOM - _TOP)


def _round_step(highest: int) -> int:
    """Returns the smallest of 1, 2, 5, 10, 20 and so on that reaches `highest` in a few steps."""
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    return int(next(step for step in steps if step * _MOST_STEPS >= highest))
