"""Puts a page's lines in reading order: prose column by column, and all else row by row."""

from collections.abc import Sequence

import numpy as np

from pss_fast.reading.lines import PageLines

# A column of prose has so many lines of so many characters.
_PROSE_LINES, _PROSE_LENGTH = 5, 24


def rows_of(found: PageLines, numbers: Sequence[int]) -> list[list[int]]:
    """Groups lines that stand side by side. Returns places in `numbers`, each row from the left."""
    baselines, sizes, lefts = (
        a[list(numbers)].tolist() for a in (found.baseline, found.size, found.left)
    )
    rows: list[list[int]] = []
    for at in sorted(range(len(numbers)), key=baselines.__getitem__):
        if rows and baselines[at] - baselines[first := rows[-1][0]] < 0.6 * min(
            sizes[at], sizes[first]
        ):
            rows[-1].append(at)
        else:
            rows.append([at])
    return [sorted(row, key=lefts.__getitem__) for row in rows]


def reading_order(found: PageLines, numbers: Sequence[int], lengths: Sequence[int]) -> list[int]:
    """Returns the places in `numbers` in reading order. `lengths` are those of the lines' texts."""
    order, pending = list[int](), [np.arange(len(numbers))]
    lines, is_prose = np.array(numbers, int), np.array(lengths) >= _PROSE_LENGTH
    while pending:
        part = pending.pop()
        if (blocks := _split_at_gutter(found, lines[part], is_prose[part])) is not None:
            pending += (part[blocks == block] for block in (3, 2, 1, 0))
        else:
            order += (int(part[at]) for row in rows_of(found, lines[part].tolist()) for at in row)
    return order


def _split_at_gutter(
    found: PageLines, lines: np.ndarray, is_prose: np.ndarray
) -> np.ndarray | None:
    """Finds the gutter with the most prose on both sides, or None.

    Returns for each line whether it is above the gutter (0), left of it, right of it or below (3).
    """
    if is_prose.sum() < 2 * _PROSE_LINES:
        return None
    # Levelling moves a column's foot sideways.
    shifts = found.slope * found.baseline[lines]
    lefts, rights = found.left[lines] + shifts, found.right[lines] + shifts
    size, most, best = float(np.median(found.size[lines])), _PROSE_LINES - 1, None
    for gutter in np.unique((lefts[is_prose] / size).round()) * size - size:
        is_left, is_right = rights <= gutter, lefts >= gutter
        stretches = np.cumsum(~is_left & ~is_right)  # The lines are sorted from the top down.
        on_left, on_right = (
            np.bincount(stretches, side & is_prose) for side in (is_left, is_right)
        )
        if (counts := np.minimum(on_left, on_right)).max() > most:
            most, stretch = counts.max(), counts.argmax()
            sides = np.select([is_left, is_right], [1, 2], 0)
            best = np.select([stretches < stretch, stretches > stretch], [0, 3], sides)
    return best
