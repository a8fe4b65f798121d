"""Strips in order -> the picture of their page."""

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

_MARGIN = 0.02  # of the strips' length, on each side
_GIVE = 0.8  # With more, small misfits would add up to a bent page.
_STIFFNESS = 0.02  # of the strips' length: the shortest bend
_GAP_SHADE = 225
_PAGE_INCHES = 11.69  # A4
_PLAUSIBLE_INCHES = 5, 18


class Laid(NamedTuple):
    strip: Strip
    scale: float = 1  # to the working scale
    is_turned: bool = False
    shift: float = 0  # working rows by which it lies lower than the strip before it
    follows_gap: bool = False


def draw_strips(row: list[Laid]) -> Image.Image:
    """At the resolution of the finest. Missing paper is a grey band, so no text seems whole."""
    finest = min(row, key=lambda laid: laid.scale)
    parts = list(_placed(row, finest.scale))
    margin = round(_MARGIN * finest.strip.length)
    left, top = min(x.min() for x, _, _ in parts) - margin, min(y for _, y, _ in parts)
    width = max(x.max() + pixels.shape[1] for x, _, pixels in parts) + margin - left
    height = max(y + len(pixels) for _, y, pixels in parts) - top
    channels = max(pixels.shape[2] for _, _, pixels in parts) - 1
    page = np.full((height, width, channels), 255, np.uint8)
    for laid, (before, (x, _, _)) in zip(row[1:], pairwise(parts), strict=True):
        if laid.follows_gap:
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


def _placed(row: list[Laid], scale: float) -> Iterator[tuple[NDArray[np.int64], int, Pixels]]:
    """Each strip with the column of each of its rows, and its top. It bends to fit the last."""
    middle, rows, edge = 0.0, np.zeros(1), np.zeros(1)
    for number, laid in enumerate(row):
        pixels = _resized(laid.strip.pixels(), laid.scale / scale)
        pixels = pixels[::-1, ::-1] if laid.is_turned else pixels
        left, right = outline(paper_of(pixels))
        middle += laid.shift / scale
        top = round(middle - len(pixels) / 2)
        own = top + np.arange(len(pixels), dtype=float)
        x = np.interp(own, rows, edge) - left
        if laid.follows_gap or not number:
            x = np.full(len(x), x.mean() + laid.follows_gap * (right - left).mean())
        else:
            x = ndimage.gaussian_filter1d(x, _STIFFNESS * len(pixels), mode="nearest")
            x = x.mean() + _GIVE * (x - x.mean())
        yield x.round().astype(np.int64), top, pixels
        rows, edge = own, x + right


def in_rows(strips: list[Strip]) -> list[list[Laid]]:
    """Loose strips, apart from each other, on as many sheets as they need."""
    rows: list[list[Laid]] = []
    room = 0.0
    for strip in strips:
        if room <= 0:
            rows.append([])
            room = ROWS
        rows[-1].append(Laid(strip, follows_gap=bool(rows[-1])))
        room -= 2 * strip.width * ROWS / max(strip.length, ROWS)
    return rows


def _resized(pixels: Pixels, factor: float) -> Pixels:
    if factor == 1:
        return pixels
    size = round(pixels.shape[1] * factor), round(len(pixels) * factor)
    planes = map(Image.fromarray, pixels.transpose(2, 0, 1))
    return np.dstack([np.asarray(plane.resize(size)) for plane in planes])


def _dpi(strip: Strip) -> float:
    is_plausible = _PLAUSIBLE_INCHES[0] <= strip.length / strip.dpi <= _PLAUSIBLE_INCHES[1]
    return strip.dpi if is_plausible else round(strip.length / _PAGE_INCHES)
