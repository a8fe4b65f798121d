"""Finds the parts of a page that could be a barcode, of any kind and size.

zxing-cpp takes as long for one try at a whole page as all else does for ten pages, so it is given
only these parts.
"""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from pss_fast import _core
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.pages.magnify import size_at_dpi
from pss_fast.pages.page import WHOLE, Pixels, Window
from pss_fast.pages.stream import PageRef

Cells = NDArray[np.bool_]

_CELLS_PER_INCH, _LEAST_DPI = 50, 150
# The lengths below are in cells, of half a millimetre on a letter page.
# A matrix code fills a square of 3.5 mm. The bars of a linear code fill a box of 12 by 2.5 mm.
_SQUARE, _LEAST_INK = 7, 0.2
_BARS_WIDE, _BARS_HIGH, _FINE = 25, 5, 3
_LEAST_EDGES, _TIMES_THE_OTHER_EDGES = 0.07, 4
_QUIET_ZONE, _MOST_PARTS = 16, 24


def find_code_parts(ref: PageRef) -> list[Window]:
    """Returns the parts from the top down, each with room for a quiet zone.

    If there are so many that they would save no time, the one part is the whole page.
    """
    runs, pixel_width = read_bitmap(ref, _LEAST_DPI)
    width, height = size_at_dpi(runs.width * pixel_width / runs.height, _CELLS_PER_INCH)
    whole = 0, 0, runs.width, runs.height
    across = _edges(runs.shrunk(whole, _FINE * width, height))
    down = _edges(runs.shrunk(whole, width, _FINE * height).T).T
    is_code = _is_dense(~runs.shrunk(whole, width, height))
    is_code |= _has_bars(across, down) | _has_bars(down.T, across.T).T
    is_near = _around(np.maximum, is_code, 2 * _QUIET_ZONE + 1, 2 * _QUIET_ZONE + 1)
    boxes = _core.find_components(is_near.astype(np.uint8, "C"))[:, :4] / ((width, height) * 2)
    if len(boxes) > _MOST_PARTS or (boxes[:, 2:] - boxes[:, :2]).prod(1).sum() >= 1:
        return [WHOLE]
    return [Window(*box) for box in sorted(boxes.tolist(), key=lambda box: box[1])]


def _is_dense(ink: Pixels) -> Cells:
    """Marks the squares with much ink in every row and column. Lines of text have gaps between."""
    rows = _around(np.minimum, _sums(ink, 1, _SQUARE), _SQUARE, 1)
    columns = _around(np.minimum, _sums(ink, _SQUARE, 1), 1, _SQUARE)
    return np.asarray(np.minimum(rows, columns) >= int(255 * _LEAST_INK * _SQUARE))


def _edges(fine: Pixels) -> Pixels:
    """Returns how much the ink changes along the rows in each cell, from `_FINE` pixels each."""
    after = np.roll(fine, 1, 1)
    changes = np.maximum(fine, after) - np.minimum(fine, after)
    return np.asarray(sum(changes[:, step::_FINE] // _FINE for step in range(_FINE)))


def _has_bars(across: Pixels, down: Pixels) -> Cells:
    """Marks the boxes with many edges, nearly all of them upright. Letters have both kinds."""
    upright, level = (_sums(edges, _BARS_HIGH, _BARS_WIDE) for edges in (across, down))
    least = int(255 * _LEAST_EDGES * _BARS_HIGH * _BARS_WIDE)
    return np.asarray((upright >= least) & (upright > _TIMES_THE_OTHER_EDGES * level))


def _sums(cells: Pixels, rows: int, columns: int) -> NDArray[np.uint16]:
    return _around(np.add, cells.astype(np.uint16), rows, columns)


def _around(combine: np.ufunc, cells: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Combines the values in a box around each cell. Those beyond the page are zero."""
    height, width = cells.shape
    padded = np.pad(cells, ((rows // 2,) * 2, (columns // 2,) * 2))
    tall = reduce(combine, (padded[top : top + height] for top in range(rows)))
    return reduce(combine, (tall[:, left : left + width] for left in range(columns)))
