"""A page that consists only of images, which can then be decoded without a PDF renderer.

Most scans are one image. A layered (MRC) scan has a coarse background, and the print in sharp
black-and-white masks over it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pss_fast._core import Runs
from pss_fast.pages.bitonal import BitonalRaster
from pss_fast.pages.page import WHOLE, Pixels, Size, Window
from pss_fast.pages.thumbnails import UPRIGHT, Placement
from pss_fast.pages.tiff import Tags
from pss_fast.pages.tones import ToneRaster

Raster = BitonalRaster | ToneRaster
Colour = tuple[float, float, float]  # red, green and blue, from 0 to 255

SQUARE_INCHES = 8.5 * 11  # of every sheet, since files often misstate their size
_BRIGHTNESS = np.array([0.299, 0.587, 0.114], np.float32)
_SAME_RESOLUTION, _MOST_SIDE = 0.02, 100_000
_MOST_KEPT_BYTES = 16 << 20
_LEAST_RUNS_OF_TEXT = 2000  # about a line of it
_OVERVIEW, _GRAIN, _MOST_LEFT_BEHIND = Size(64, 128), 8, 0.25


class Layer(NamedTuple):
    raster: Raster
    placement: Placement = UPRIGHT
    area: Window = WHOLE  # of the page, which the placed raster fills
    # If there is one, the raster is a mask, through whose black pixels this is painted.
    paint: Colour | Raster | None = None


class Scan(NamedTuple):
    layers: list[Layer]  # from the bottom up

    def picture(self, size: Size, window: Window = WHOLE, colour: bool = False) -> Pixels:
        """Returns a window of the page, stretched to this size."""
        first, *others = self.layers
        if not others and first.area == WHOLE and first.paint is None:
            return first.raster.shrunk(size, first.placement.narrowed(window), colour)
        page = np.full((size.height, size.width, 3 if colour else 1), 255, np.uint8)
        for layer in self.layers:
            _draw(layer, page, window)
        return page if colour else page[:, :, 0]

    def runs(self, least_pixels: float, *, from_masks: bool) -> Runs | None:
        """Returns the page's ink, or None if it can be had only from its `picture`.

        With `from_masks`, a layered page gives its masks, unless much print is in its background.
        """
        if len(self.layers) == 1 and not isinstance(self.layers[0].paint, Raster):
            return _united(self.layers, least_pixels)
        masks = [layer for layer in self.layers if layer.paint is not None]
        if not (masks and from_masks) or (runs := _united(masks, least_pixels)) is None:
            return None
        of_masks = runs.shrunk((0, 0, runs.width, runs.height), *_OVERVIEW)
        if of_masks.mean() < 128:  # Some scanners paint the paper, over a dark background.
            runs = runs.inverted()
        behind = [layer for layer in self.layers if layer.paint is None]
        left_behind = _detail(Scan(behind).picture(_OVERVIEW)) if behind else 0
        has_the_print = left_behind < _MOST_LEFT_BEHIND * _detail(of_masks)
        return runs if has_the_print and len(runs) >= _LEAST_RUNS_OF_TEXT else None


@dataclass(slots=True)
class Kept:
    """What a page keeps from one read for the next, so that it is parsed and decoded once."""

    dpi: float  # the most that later reads will ask for; 0 if only a few pages will have any
    scan: Scan | None = None
    width_by_height: float | None = None
    tags: Tags | None = None  # of a TIFF frame

    def keep(self, scan: Scan | None) -> None:
        """Keeps the page's images, unless they are so large that a batch of such would be too."""
        parts = (
            (part for layer in scan.layers for part in (layer.raster, layer.paint)) if scan else ()
        )
        held = sum(part.held_bytes for part in parts if isinstance(part, Raster))
        self.scan = scan if held <= _MOST_KEPT_BYTES else None


def kept_pixels(kept: Kept | None, area: Window = WHOLE) -> float | None:
    """Returns how many pixels to keep of an image that fills this area of the page."""
    return None if kept is None else kept.dpi**2 * SQUARE_INCHES * math.prod(_sides(area))


def _detail(picture: Pixels) -> int:
    """Measures how much print a small picture has, by the sharp changes down its columns."""
    changes = np.abs(np.diff(picture.astype(np.int16), axis=0))
    return int(changes[changes > _GRAIN].sum())


def _sides(area: Window) -> tuple[float, float]:
    return area.right - area.left, area.bottom - area.top


def _inside(part: Window, whole: Window) -> Window:
    """Returns where `part` lies, in shares of `whole`."""
    width, height = _sides(whole)
    left, right = ((x - whole.left) / width for x in (part.left, part.right))
    top, bottom = ((y - whole.top) / height for y in (part.top, part.bottom))
    return Window(left, top, right, bottom)


def _draw(layer: Layer, page: Pixels, window: Window) -> None:
    """Draws the layer on a picture that shows this window of the page."""
    shown = Window(*map(max, layer.area[:2], window[:2]), *map(min, layer.area[2:], window[2:]))
    if min(_sides(shown)) <= 0:
        return
    height, width, channels = page.shape
    place = _inside(shown, window)
    columns, rows = (
        _pixels(place.left, place.right, width),
        _pixels(place.top, place.bottom, height),
    )
    part = page[rows, columns]
    size, placement = Size(*part.shape[1::-1]), layer.placement.narrowed(_inside(shown, layer.area))
    pixels = np.atleast_3d(layer.raster.shrunk(size, placement, channels == 3))
    if layer.paint is None:
        part[:] = pixels
        return
    if isinstance(layer.paint, tuple):
        paint = np.array(layer.paint if channels == 3 else _BRIGHTNESS @ layer.paint, np.float32)
    else:
        paint = np.atleast_3d(layer.paint.shrunk(size, placement, channels == 3)).astype(np.float32)
    # A mask that is smaller than a pixel covers only a share of it.
    share = min(math.prod(_sides(place)) * width * height / math.prod(size), 1)
    part[:] = part + (paint - part) * (~pixels * np.float32(share / 255)) + 0.5


def _pixels(start: float, end: float, count: int) -> slice:
    first = min(round(start * count), count - 1)
    return slice(first, max(round(end * count), first + 1))


def _united(layers: list[Layer], least_pixels: float) -> Runs | None:
    """Puts the layers' runs on one page. None if they differ in their resolution."""
    parts = [_placed_runs(layer, least_pixels) for layer in layers]
    if len(layers) == 1 and layers[0].area == WHOLE:
        return parts[0]
    sizes = np.array([(runs.width, runs.height) for runs in parts])
    sides = np.array([_sides(layer.area) for layer in layers])
    page_size = (sizes / sides)[sizes.prod(1).argmax()]
    is_uneven = np.abs(sizes - sides * page_size) > _SAME_RESOLUTION * sizes + 1
    if is_uneven.any() or page_size.max() > _MOST_SIDE:
        return None
    width, height = page_size.round().astype(int).tolist()
    patches = [
        (runs, round(layer.area.left * width), round(layer.area.top * height))
        for runs, layer in zip(parts, layers, strict=True)
    ]
    return Runs.of_patches(patches, width, height)


def _placed_runs(layer: Layer, least_pixels: float) -> Runs:
    placement = layer.placement
    runs = layer.raster.runs(least_pixels * math.prod(_sides(layer.area)))
    if placement.crop != WHOLE:
        runs = runs.cropped(placement.whole_pixels(runs.width, runs.height))
    if placement.flip_x or placement.flip_y:
        runs = runs.flipped(placement.flip_x, placement.flip_y)
    return runs.transposed() if placement.transpose else runs
