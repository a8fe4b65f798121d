"""Tells print and handwriting from what else marks a blank page, at a higher resolution."""

import numpy as np

from pss_fast.pages.close_up import close_up
from pss_fast.pages.page import Pixels, Window
from pss_fast.pages.stream import PageRef

_DPI, _INSIDE = 100, Window(0.04, 0.035, 0.96, 0.965)
_STROKE_WIDTH = 8  # pixels; a punch hole is three times as wide
_DEPTH = 68  # in grey levels; pencil is darker, and show-through and lone specks are paler
_CELL, _LEAST_PIXELS = 12, 16  # in four cells: as much as one small letter has


def has_strokes(ref: PageRef) -> bool:
    picture = close_up(ref, _DPI, _INSIDE)
    # A closing fills what is thin, and leaves holes and dark borders as they are.
    paper = _spread(_spread(picture, np.maximum, 1), np.minimum, -1)
    is_ink = paper.astype(np.int16) - picture > _DEPTH
    # Dirt on the glass, and the edge of the sheet, run along the whole page.
    is_ink[:, is_ink.mean(0) > 0.6] = False
    is_ink[is_ink.mean(1) > 0.9] = False
    rows, columns = (side // _CELL for side in is_ink.shape)
    cells = is_ink[: rows * _CELL, : columns * _CELL].reshape(rows, _CELL, columns, _CELL)
    counts = cells.sum(1, np.int16).sum(2)
    counts = counts[1:] + counts[:-1]
    return bool((counts[:, 1:] + counts[:, :-1]).max() >= _LEAST_PIXELS)


def _spread(picture: Pixels, choose: np.ufunc, direction: int) -> Pixels:
    """The extreme of a square that begins at each pixel, in doubling steps."""
    spread = picture[::direction, ::direction].copy()
    for step in (2**power for power in range(_STROKE_WIDTH.bit_length() - 1)):
        spread[:-step] = choose(spread[:-step], spread[step:])
        spread[:, :-step] = choose(spread[:, :-step], spread[:, step:])
    return spread[::direction, ::direction]
