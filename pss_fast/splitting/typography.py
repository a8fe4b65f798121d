"""Measures how a page is set: its type size, line spacing and margins, and its outer rows.

A thumbnail is too coarse for these, and they mean the same in every language. Stored models depend
on every detail here. A change needs a new name in their card.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.reading.lines import PageLines

NAME = "typography-1"
LETTERS_OF_A_ROW = 4  # A line with fewer may be a page number or a blot.
_OUTER_ROWS, _ROW_MEASURES = 6, 7


class PageMeasures(NamedTuple):
    """The measures of a whole page, each shifted and scaled to about -1 to 1 for usual paper."""

    is_measured: float
    type_size: float
    line_spacing: float
    left_margin: float
    body_width: float
    row_count: float
    letter_count: float
    letter_width: float
    largest_heading: float
    full_line_share: float
    unread_share: float  # signatures, stamps and logos
    lines_in_a_row: float
    widest_gap: float
    widest_gap_at: float


PAGE_MEASURES = len(PageMeasures._fields)
SIZE = PAGE_MEASURES + 2 * _OUTER_ROWS * _ROW_MEASURES
NO_TYPOGRAPHY = np.zeros(SIZE, np.float32)


def measure_typography(
    found: PageLines, all_rows: Sequence[list[int]], tried: Collection[int], read: Collection[int]
) -> NDArray[np.float32]:
    """Returns the `PageMeasures`, then those of the first rows, then those of the last rows.

    `tried` are the lines that the recogniser was given, and `read` those in which it found text.
    """
    letters = found.letters
    is_long = (letters >= LETTERS_OF_A_ROW).tolist()
    rows = [row for row in all_rows if any(is_long[line] or line in read for line in row)]
    if not rows:
        return NO_TYPOGRAPHY

    def usual(values: NDArray[np.floating], share: float = 0.5) -> float:
        """Returns the value below which lies this share of the page's letters."""
        order = np.argsort(values)
        counts = letters[order].cumsum()
        return float(values[order[counts.searchsorted(share * counts[-1])]])

    # Levelling moves the page's foot sideways.
    lefts, rights = (side + found.slope * found.baseline for side in (found.left, found.right))
    size, left, right = usual(found.size), usual(lefts, 0.15), usual(rights, 0.85)
    width, lengths = max(right - left, found.width / 8), rights - lefts
    heights = found.baseline[[row[0] for row in rows]] + found.slope * found.width / 2
    gaps = np.diff(heights) if len(rows) > 1 else np.zeros(1)
    spacing = max(float(np.sort(gaps)[round(0.35 * (len(gaps) - 1))]), size)
    headings = found.size[(found.baseline < 0.45 * found.height) & is_long]
    unread = [line not in read for line in tried if is_long[line]]
    page = PageMeasures(
        is_measured=1,
        type_size=3 * math.log(110 * size / found.height),
        line_spacing=3 * math.log(spacing / size / 1.8),
        left_margin=8 * (left / found.width - 0.12),
        body_width=5 * (width / found.width - 0.75),
        row_count=math.log1p(len(rows)) - 3,
        letter_count=(math.log1p(letters.sum()) - 7) / 1.5,
        letter_width=4 * math.log(usual(lengths / letters) / size / 0.7),
        largest_heading=2 * math.log(headings.max() / size) if len(headings) else 0,
        full_line_share=2 * letters[lengths > 0.8 * width].sum() / letters.sum() - 1,
        unread_share=2 * sum(unread) / max(len(unread), 1),
        lines_in_a_row=len(found) / len(all_rows) - 1.3,
        widest_gap=3 * gaps.max() / found.height,
        widest_gap_at=2 * heights[gaps.argmax()] / found.height - 1,
    )

    outer = np.zeros((2, _OUTER_ROWS, _ROW_MEASURES), np.float32)
    inward = [*gaps.tolist()[: len(rows) - 1], 10 * spacing]
    sides = (
        zip(rows, heights.tolist(), inward, strict=True),
        zip(
            rows[::-1],
            (found.height - heights[::-1]).tolist(),
            [*inward[-2::-1], inward[-1]],
            strict=True,
        ),
    )
    for measures, side in zip(outer, sides, strict=True):
        for place, (row, from_edge, gap) in zip(range(_OUTER_ROWS), side, strict=False):
            measures[place] = (
                4 * from_edge / found.height - 0.6,
                2.5 * (lefts[row[0]] - left) / width,
                2.5 * (right - rights[row[-1]]) / width,
                2 * math.log(max(found.size[line] for line in row) / size),
                math.log(max(gap / spacing, 0.3)),
                min(len(row) - 1, 3) / 2,
                not any(line in read for line in row),
            )
    return np.concatenate([page, outer.ravel()], dtype=np.float32).clip(-3, 3)
