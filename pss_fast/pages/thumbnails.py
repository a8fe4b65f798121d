"""Places, converts and resamples decoded pixels."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL import TiffImagePlugin as Tiff

from pss_fast import _core
from pss_fast.pages.page import WHOLE, Pixels, Size, Window

BAND_PIXELS = 4_000_000
_LEAST_STEP_OF_FILTER = 3


class Placement(NamedTuple):
    """How stored pixels become the page that a viewer shows: crop, flip, then transpose."""

    flip_x: bool = False
    flip_y: bool = False
    transpose: bool = False
    crop: Window = WHOLE

    def narrowed(self, window: Window) -> "Placement":
        """Returns the placement that shows only this window of the page."""
        if window == WHOLE:
            return self
        left, top, right, bottom = window
        if self.transpose:
            left, top, right, bottom = top, left, bottom, right
        if self.flip_x:
            left, right = 1 - right, 1 - left
        if self.flip_y:
            top, bottom = 1 - bottom, 1 - top
        across = np.interp((left, right), (0, 1), (self.crop.left, self.crop.right)).tolist()
        down = np.interp((top, bottom), (0, 1), (self.crop.top, self.crop.bottom)).tolist()
        return self._replace(crop=Window(across[0], down[0], across[1], down[1]))

    def stored_size(self, shown: Size) -> Size:
        return Size(shown.height, shown.width) if self.transpose else shown

    def box(self, width: float, height: float) -> tuple[float, float, float, float]:
        left, top, right, bottom = self.crop
        return left * width, top * height, right * width, bottom * height

    def whole_pixels(self, width: int, height: int) -> tuple[int, int, int, int]:
        # A rounding error must not add a pixel, since resampling would then blur thin bars.
        left, top, right, bottom = (round(edge, 6) for edge in self.box(width, height))
        return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)

    def turn(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Flips and transposes pixels that are already cropped."""
        pixels = pixels[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]
        return np.ascontiguousarray(pixels.swapaxes(0, 1) if self.transpose else pixels)


UPRIGHT = Placement()
# By the value of the EXIF and TIFF Orientation tag.
ORIENTATIONS = {
    2: Placement(flip_x=True),
    3: Placement(flip_x=True, flip_y=True),
    4: Placement(flip_y=True),
    5: Placement(transpose=True),
    6: Placement(flip_y=True, transpose=True),
    7: Placement(flip_x=True, flip_y=True, transpose=True),
    8: Placement(flip_x=True, transpose=True),
}


def resample(
    image: Image.Image, extent: tuple[float, float], size: Size, placement: Placement
) -> Pixels:
    """Stretches the placed image to this size. `extent` is where the picture ends in it."""
    target, box = placement.stored_size(size), np.reshape(placement.box(*extent), (2, 2))
    step = (box[1] - box[0]) / target
    # Only what the filter reaches is copied out of Pillow, and a large image is averaged first.
    reach, factors = np.maximum(step, 1), np.maximum(step // _LEAST_STEP_OF_FILTER, 1).astype(int)
    part = np.clip([np.floor(box[0] - reach), np.ceil(box[1] + reach)], 0, image.size).astype(int)
    # Called on the class, since a JPEG 2000 image has a number under that name.
    near = Image.Image.reduce(image, tuple(factors.tolist()), tuple(part.ravel().tolist()))
    left, top, right, bottom = np.clip((box - part[0]) / factors, 0, near.size).ravel().tolist()
    return placement.turn(
        _core.resample_tones(np.asarray(near), (left, top, right, bottom), *target)
    )


def sixteen_bit_grey(image: Image.Image) -> NDArray[np.uint16]:
    """Returns wide samples scaled from 0 for black to 65535.

    Pillow leaves those of a TIFF as they are stored.
    """
    values = np.asarray(image).astype(np.uint16)
    tags = getattr(image, "tag_v2", {})
    values <<= 16 - tags.get(Tiff.BITSPERSAMPLE, (16,))[0]
    return np.invert(values) if tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) == 0 else values


def bands(image: Image.Image) -> Iterator[tuple[int, int, int, int]]:
    """Yields boxes that divide the image into horizontal bands.

    Working on one at a time spares a second copy of a large image.
    """
    rows = max(BAND_PIXELS // image.width, 1)
    for top in range(0, image.height, rows):
        yield 0, top, image.width, min(top + rows, image.height)


def _on_white(image: Image.Image, mode: str) -> Image.Image:
    paper = Image.new(mode, image.size, "white")
    for box in bands(image):
        band = image.crop(box).convert("RGBA")
        paper.paste(band.convert(mode), box, band)
    return paper


def to_opaque(image: Image.Image) -> Image.Image:
    """Converts to RGB on white paper, or to grey if the image has no colours."""
    if image.mode == "LAB" or Image.getmodebase(image.mode) == "L":
        return to_grey(image)
    if image.has_transparency_data:
        return _on_white(image, "RGB")
    return image if image.mode == "RGB" else image.convert("RGB")


def to_grey(image: Image.Image) -> Image.Image:
    """Converts to 8-bit grey.

    Pillow's `convert("L")` would turn 16-bit scans white and transparent areas black.
    """
    if image.mode.startswith(("I", "F")):
        values = sixteen_bit_grey(image) if image.mode.startswith("I;16") else np.asarray(image)
        # The samples may use fewer bits than they are stored in, as those of 12-bit sensors do.
        peak = max(float(values.max()), 1.0)
        white = 1.0 if image.mode == "F" and peak == 1 else max(2 ** int(peak).bit_length(), 256)
        grey = np.empty(values.shape, np.uint8)
        np.multiply(values.clip(0), np.float32(255.9 / white), grey, casting="unsafe")
        return Image.fromarray(grey)
    if image.mode == "LAB":
        return image.getchannel("L")
    if image.has_transparency_data:
        return _on_white(image, "L")
    return image if image.mode == "L" else image.convert("L")
