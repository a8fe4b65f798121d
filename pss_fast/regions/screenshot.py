"""Decodes a screenshot, and shrinks it to the sizes that the networks take."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from pss_fast.errors import InputError, OptionError, PageError
from pss_fast.pages import Pixels
from pss_fast.pages.image_facts import read_facts
from pss_fast.pages.images import ImagePage
from pss_fast.pages.pdf_bounds import find_header
from pss_fast.pages.stream import Buffer, Item, open_stream
from pss_fast.pages.thumbnails import BAND_PIXELS, bands, to_grey

MAX_PIXELS = 175_000_000  # 3840 x 45,000
MAX_WIDTH, MAX_HEIGHT = 16_384, 200_000
DENSITIES = 0.1, 8.0  # the least and the most pixels for each CSS pixel

_LANCZOS_REACH = 3
_WHITE, _DARK = (255, 255, 255), (18, 18, 18)  # a browser's canvas in each colour scheme
_LIGHT = 190
_STROKE_VIEW, _THICKEST = 640, 9  # in a view about so wide, no letter is thicker


def is_density(value: Any) -> bool:
    return isinstance(value, int | float) and DENSITIES[0] <= value <= DENSITIES[1]


def check_density(density: float) -> None:
    if not is_density(density):
        raise OptionError(f"density must be from {DENSITIES[0]} to {DENSITIES[1]:g}, not {density}")


def fits(width: float, height: float) -> bool:
    return width * height <= MAX_PIXELS and width <= MAX_WIDTH and height <= MAX_HEIGHT


def check_size(width: float, height: float, what: str = "the image") -> None:
    if not fits(width, height):
        raise PageError(
            f"{what} has {width:.0f} x {height:.0f} pixels; the limits are {MAX_WIDTH:,} across, "
            f"{MAX_HEIGHT:,} down and {MAX_PIXELS:,} in all"
        )


def screenshot_size(item: Item) -> tuple[int, int]:
    facts = read_facts(_page(item)).upright()
    return facts.width, facts.height


def read_screenshot(item: Item) -> Image.Image:
    """Decodes a screenshot, upright and opaque, in RGB or RGBA. The caller may draw on it."""
    with _page(item).open() as image:
        check_size(*image.size)
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F", "LAB")):
            image = to_grey(image)
        if image.mode != (mode := "RGBA" if image.has_transparency_data else "RGB"):
            image = image.convert(mode)
    if mode == "RGBA" and image.getextrema()[-1] != (255, 255):
        _flatten(image)
    return image


def shrink(image: Image.Image, scale: float, rows: int | None = None) -> Pixels:
    """Resizes an image to RGB pixels, a band at a time. With `rows`, only so much of its top."""
    width, height = (max(round(side * scale), 1) for side in image.size)
    step, height = image.height / height, min(height, rows or height)
    pixels, reach = np.empty((height, width, 3), np.uint8), _LANCZOS_REACH * max(step, 1) + 1
    band_rows = max(int(BAND_PIXELS / image.width / step), 1)
    for top in range(0, height, band_rows):
        bottom = min(top + band_rows, height)
        first, last = max(int(top * step - reach), 0), min(int(bottom * step + reach), image.height)
        band = image.crop((0, first, image.width, last)).convert("RGB")
        box = 0, top * step - first, image.width, min(bottom * step, last) - first
        band = band.resize((width, bottom - top), Image.Resampling.LANCZOS, box)
        pixels[top:bottom] = np.asarray(band)
    return pixels


def _page(item: Item) -> ImagePage:
    with suppress(OSError, ValueError):  # which opening it reports
        # Before it is parsed, which nothing here would limit.
        if (
            isinstance(item, str | os.PathLike | Buffer)
            and find_header(bytes(item) if isinstance(item, Buffer) else Path(item)) is not None
        ):
            raise InputError("the file is a PDF, and regions are found in screenshots")
    stream = open_stream(item, probe=False)
    page = stream.pages[0]
    assert isinstance(page, ImagePage)
    if len(stream.pages) > 1:
        raise InputError(f"there are {len(stream.pages):,} pictures in it, and a screenshot is one")
    return page


def _flatten(image: Image.Image) -> None:
    """Puts a white canvas behind the image, or a dark one if the text on it is light."""
    top = np.asarray(image.crop(next(bands(image))).reduce(max(image.width // _STROKE_VIEW, 1)))
    alpha = top[..., 3]
    plates = ndimage.maximum_filter(ndimage.minimum_filter(alpha > 64, _THICKEST), _THICKEST + 4)
    strokes = top[(alpha > 64) & ~plates, :3]
    canvas = _DARK if strokes.size and np.median(strokes) > _LIGHT else _WHITE
    for box in bands(image):
        band = image.crop(box)
        image.paste(Image.alpha_composite(Image.new("RGBA", band.size, canvas), band), box)
