"""Draws the picture of a page from its strips."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pss_fast.pages import Pixels
from pss_fast.shreds.bands import ROWS
from pss_fast.shreds.straighten import outline, paper_of
from pss_fast.shreds.strip import Strip
from pss_fast.shreds.warp import Curve

_MARGIN = 0.02  # of the strips' length, on each side
_BEND_SHARE = 0.8  # of the misfit that is bent away. With more, small misfits would bend the page.
_SHORTEST_BEND = 0.02  # of the strips' length
_SHIFT_ERROR = 3  # working rows by which a shift may be off
_RIM = 2  # pixels
_LEAST_CORRELATION = 0.15  # the least correlation of two edges that says where they meet
_GAP_SHADE = 225
_PAGE_INCHES = 11.69  # A4
_PLAUSIBLE_INCHES = 8, 14.2  # from A5 to legal


class PlacedStrip(NamedTuple):
    """A strip with its scale, and how it lies beside the strip before it."""

    strip: Strip
    scale: float = 1  # to the working scale
    is_turned: bool = False
    shift: float = 0  # working rows by which it lies lower than the strip before it
    follows_gap: bool = False


def draw_strips(row: list[PlacedStrip]) -> Image.Image:
    """Draws strips side by side, at the resolution of the finest.

    Missing paper is a grey band, so that no text seems whole.
    """
    finest = min(row, key=lambda placed: placed.scale)
    parts = list(_aligned(row, finest.scale))
    margin = round(_MARGIN * finest.strip.length)
    left, top = min(x.min() for x, _, _ in parts) - margin, min(y for _, y, _ in parts)
    width = max(x.max() + pixels.shape[1] for x, _, pixels in parts) + margin - left
    height = max(y + len(pixels) for _, y, pixels in parts) - top
    channels = max(pixels.shape[2] for _, _, pixels in parts) - 1
    page = np.full((height, width, channels), 255, np.uint8)
    for placed, (before, (x, _, _)) in zip(row[1:], pairwise(parts), strict=True):
        if placed.follows_gap:
            page[:, int(before[0].max()) + before[2].shape[1] - left : x.min() - left] = _GAP_SHADE
    for x, y, pixels in parts:
        shown = pixels[..., :-1] | (~paper_of(pixels) * np.uint8(255))[..., None]
        starts = np.flatnonzero(np.diff(x, prepend=np.inf))
        for first, last in pairwise([*starts, len(x)]):
            area = page[y - top + first : y - top + last, x[first] - left :][:, : shown.shape[1]]
            np.minimum(area, shown[first:last], out=area)  # Where edges overlap, no ink is covered.
    image = Image.fromarray(page if channels == 3 else page[..., 0])
    image.info["dpi"] = (_dpi(finest.strip),) * 2
    return image


def _aligned(
    row: list[PlacedStrip], scale: float
) -> Iterator[tuple[NDArray[np.int64], int, Pixels]]:
    """Yields each strip's left column in each row, its top row, and its pixels.

    A strip is bent to fit the one before it.
    """
    top, edge, rim = 0, np.zeros(1), np.zeros(1)
    for number, placed in enumerate(row):
        pixels = _resized(placed.strip.pixels(), placed.scale / scale)
        if placed.is_turned:
            pixels = pixels[::-1, ::-1]
        left, right = outline(paper_of(pixels))
        lower = round(placed.shift / scale + (len(edge) - len(pixels)) / 2)
        if is_joined := number and not placed.follows_gap:
            lower = _exact_shift(rim, _ink_at(pixels, left), lower, math.ceil(_SHIFT_ERROR / scale))
        x = np.interp(lower + np.arange(len(pixels)), np.arange(len(edge)), edge) - left
        if is_joined:
            x = ndimage.gaussian_filter1d(x, _SHORTEST_BEND * len(pixels), mode="nearest")
            x = x.mean() + _BEND_SHARE * (x - x.mean())
        else:
            gap = (right - left).mean() if placed.follows_gap else 0
            x = np.full(len(x), x.mean() + gap)
        top += lower
        yield x.round().astype(np.int64), top, pixels
        edge, rim = x + right, _ink_at(pixels, right - _RIM)


def _ink_at(pixels: Pixels, columns: Curve) -> Curve:
    """Returns each row's ink in a few columns from the given ones."""
    at = (columns.astype(int)[:, None] + np.arange(_RIM)).clip(0, pixels.shape[1] - 1)
    rim = pixels[np.arange(len(pixels))[:, None], at]
    return np.asarray(((255 - rim[..., :-1].mean(2)) * paper_of(rim)).sum(1))


def _exact_shift(before: Curve, after: Curve, guess: int, reach: int) -> int:
    """Refines a vertical shift by correlating the ink on both sides of the seam.

    The methods give it to a few pixels. Where strokes cross the seam, this gives it to one.
    """
    first, second = (np.gradient(ndimage.gaussian_filter1d(ink, 1)) for ink in (before, after))
    shifts, rows = guess + np.arange(-reach, reach + 1), np.arange(len(second))
    fits = [
        np.interp(rows + shift, np.arange(len(first)), first, 0, 0) @ second for shift in shifts
    ]
    is_clear = max(fits) > _LEAST_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second)
    return int(shifts[np.argmax(fits)]) if is_clear else guess


def loose_sheets(strips: list[Strip]) -> list[list[PlacedStrip]]:
    """Arranges loose strips, apart from each other, on as many sheets as they need."""
    rows: list[list[PlacedStrip]] = []
    room = 0.0
    for strip in strips:
        if room <= 0:
            rows.append([])
            room = ROWS
        rows[-1].append(PlacedStrip(strip, follows_gap=bool(rows[-1])))
        room -= 2 * strip.width * ROWS / max(strip.length, ROWS)
    return rows


def _resized(pixels: Pixels, factor: float) -> Pixels:
    if factor == 1:
        return pixels
    size = round(pixels.shape[1] * factor), round(len(pixels) * factor)
    planes = map(Image.fromarray, pixels.transpose(2, 0, 1))
    return np.dstack([np.asarray(plane.resize(size)) for plane in planes])


def _dpi(strip: Strip) -> float:
    """Returns the strip's stated resolution if that is plausible, and else the one for A4."""
    is_plausible = _PLAUSIBLE_INCHES[0] <= strip.length / strip.dpi <= _PLAUSIBLE_INCHES[1]
    return strip.dpi if is_plausible else round(strip.length / _PAGE_INCHES)
