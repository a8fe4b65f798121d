"""Resamples a picture along one straight line for each row."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from pss_fast.pages import Pixels

Function = TypeVar("Function", bound=Callable[..., Any])
Curve = NDArray[np.float64]  # one number for each row


def warp_rows(
    picture: Pixels, x: Curve, y: Curve, step_x: Curve, step_y: Curve, width: int
) -> Pixels:
    """Samples each row of the result along a line, with bilinear interpolation.

    Row r begins at (x[r], y[r]), and advances by its step. Beyond the picture all is 0.
    """
    lines = np.stack(np.broadcast_arrays(x, y, step_x, step_y), 1).astype(np.float32)
    return _warp(np.require(picture, requirements=["C", "W"]), lines, width)


def load_kernel() -> None:
    """Compiles the kernel or loads it from Numba's cache, so that forked workers need not."""
    zero = np.zeros(1)
    warp_rows(np.zeros((1, 1, 1), np.uint8), zero, zero, zero, zero, 1)


def _jit(function: Function) -> Function:
    """Has Numba compile the function on first use."""
    try:
        return cast(Function, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # A read-only container has no folder for the cache.
        return cast(Function, numba.njit(nogil=True)(function))


@_jit
def _warp(picture: Pixels, lines: NDArray[np.float32], width: int) -> Pixels:
    rows, columns, channels = picture.shape
    warped = np.zeros((len(lines), width, channels), np.uint8)
    for row in range(len(lines)):
        for column in range(width):
            x = lines[row, 0] + column * lines[row, 2]
            y = lines[row, 1] + column * lines[row, 3]
            if not (-0.5 <= x <= columns - 0.5 and -0.5 <= y <= rows - 0.5):
                continue
            x, y = max(x, 0), max(y, 0)
            left, top = int(x), int(y)
            right, bottom = min(left + 1, columns - 1), min(top + 1, rows - 1)
            across, down = x - left, y - top
            for c in range(channels):
                upper = picture[top, left, c] * (1 - across) + picture[top, right, c] * across
                lower = picture[bottom, left, c] * (1 - across) + picture[bottom, right, c] * across
                warped[row, column, c] = upper * (1 - down) + lower * down + 0.5
    return warped
