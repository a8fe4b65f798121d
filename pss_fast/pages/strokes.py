"""Tells print and handwriting from what else marks an empty sheet, at a higher resolution."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pss_fast.pages.close_up import close_up
from pss_fast.pages.page import Pixels
from pss_fast.pages.stream import PageRef

Mask = NDArray[np.bool_]

_DPI = 100
_STROKE_WIDTH = 8  # pixels; a punch hole is three times as wide
# How much darker than its paper a stroke is: more than show-through, and than the grain.
_SHARE_OF_PAPER, _TIMES_THE_GRAIN, _LEAST_DEPTH = 1 / 8, 4, 10
_CELL, _LEAST_PIXELS = 12, 16  # in four cells: as much as one small letter has
# At the edge of a sheet lie shadows, staples and folded corners, so only a line of text counts.
_EDGE = 0.04
_LEAST_ROWS, _STROKES_PER_INCH = 4, 10


def has_strokes(ref: PageRef, is_black: bool = False) -> bool:
    """On a black sheet, light strokes count too, and the printer's white margins do not."""
    picture = close_up(ref, _DPI)
    if is_black:
        inner = inside(picture, 2 * _EDGE)
        paper = float(np.median(inner[::8, ::8]))
        return any(_has_letter(_ink(side, paper)) for side in (inner, ~inner))
    is_ink = _ink(picture, float(np.median(picture[::8, ::8])))
    edges = (side[: round(_EDGE * len(side))] for t in (is_ink, is_ink.T) for side in (t, t[::-1]))
    return _has_letter(inside(is_ink, _EDGE)) or any(map(_has_line, edges))


def _ink(picture: Pixels, paper: float) -> Mask:
    # A closing fills what is thin, and leaves holes and dark borders as they are.
    closed = _spread(_spread(picture, np.maximum, 1), np.minimum, -1)
    depth = closed - picture
    low, usual = np.percentile(depth[::8, ::8], (16, 50))
    least = max(_SHARE_OF_PAPER * paper, _TIMES_THE_GRAIN * (usual - low), _LEAST_DEPTH)
    is_ink = depth > int(usual + least)
    # The rim of a hole is thin too.
    darkest_near = _spread(_spread(closed, np.minimum, 1), np.minimum, -1)
    is_ink &= darkest_near >= int(0.6 * np.median(closed[::8, ::8]))
    # Dirt on the glass, and the edge of the sheet, run along the whole page.
    is_ink[:, is_ink.mean(0) > 0.6] = False
    is_ink[is_ink.mean(1) > 0.9] = False
    # A pixel of a stroke has neighbours, and a speck has none.
    around = np.pad(is_ink, 1).view(np.uint8)
    around = around[2:] + around[1:-1] + around[:-2]
    is_ink &= around[:, 2:] + around[:, 1:-1] + around[:, :-2] > 2
    return is_ink


def _has_letter(is_ink: Mask) -> bool:
    rows, columns = (side // _CELL for side in is_ink.shape)
    cells = is_ink[: rows * _CELL, : columns * _CELL].reshape(rows, _CELL, columns, _CELL)
    counts = cells.sum(1, np.int16).sum(2)
    counts = counts[1:] + counts[:-1]
    return bool((counts[:, 1:] + counts[:, :-1]).max() >= _LEAST_PIXELS)


def _has_line(is_ink: Mask) -> bool:
    strokes = (is_ink[:, 1:] & ~is_ink[:, :-1]).cumsum(1)
    is_busy = strokes[:, _DPI:] - strokes[:, :-_DPI] >= _STROKES_PER_INCH
    return bool(is_busy.sum(0).max() >= _LEAST_ROWS)


def inside(picture: NDArray[Any], margin: float) -> NDArray[Any]:
    """Without this share of it on each side."""
    top, left = (round(margin * side) for side in picture.shape)
    return picture[top:-top, left:-left]


def _spread(picture: Pixels, choose: np.ufunc, direction: int) -> Pixels:
    """The extreme of a square that begins at each pixel, in doubling steps."""
    spread = picture[::direction, ::direction].copy()
    for step in (2**power for power in range(_STROKE_WIDTH.bit_length() - 1)):
        spread[:-step] = choose(spread[:-step], spread[step:])
        spread[:, :-step] = choose(spread[:, :-step], spread[:, step:])
    return spread[::direction, ::direction]
