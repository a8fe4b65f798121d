"""Runs a network down a page of any height, a tile at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.pages import Pixels

Probabilities = NDArray[np.float32]  # classes, rows, columns

GRID = 32  # every network's coarsest step; tiles begin on it, so each sees the same cells

_DEPTH_STEP = 2  # rows for each level of the fourth channel


def with_depth(pixels: Pixels, top: int) -> Pixels:
    """Adds a channel with each row's distance from the top, which marks logos and menus."""
    depths = ((top + np.arange(len(pixels))) // _DEPTH_STEP).clip(0, 255).astype(np.uint8)
    deep = np.array(Image.fromarray(pixels).convert("RGBA"))  # several times quicker than NumPy
    deep[..., 3] = depths[:, None]
    return deep


def padded(pixels: Pixels) -> Pixels:
    """Repeats the last row and column until both sides are multiples of the grid."""
    return np.pad(pixels, [*((0, -side % GRID) for side in pixels.shape[:2]), (0, 0)], "edge")


def run_tiled(
    run: Callable[[Pixels], Probabilities], pixels: Pixels, reach: int, tile_pixels: int
) -> Probabilities:
    """Runs the network on each tile, and joins the results for the page padded to the grid.

    Tiles overlap by `reach`, as far as the network sees up or down, so their borders do not show.
    """
    height, width = pixels.shape[:2]
    rows = max(tile_pixels // width // GRID * GRID - 2 * reach, reach, GRID)
    if height <= rows + 2 * reach:
        rows = height + GRID
    parts = []
    for top in range(0, height, rows):
        first = max(top - reach, 0)
        tile = with_depth(padded(pixels[first : top + rows + reach]), first)
        probabilities = run(tile)
        step = len(tile) // probabilities.shape[1]
        parts.append(probabilities[:, (top - first) // step : (top + rows - first) // step].copy())
    return np.concatenate(parts, 1)
