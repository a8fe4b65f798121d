"""Makes thumbnails of stored pixels, decoding as little as each codec allows."""

import math
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL import TiffImagePlugin as Tiff

from pss_fast import _core
from pss_fast.errors import PageError
from pss_fast.pages.limits import check_pixel_count
from pss_fast.pages.page import WHOLE, Pixels, Size, Window

# Some scanners end their G4 data a few rows early, in the margin. That is not damage.
MIN_SOUND_ROWS = 0.98
# A draft barely larger than the thumbnail would blur it. Letter and A4 at 300 dpi still get 1/8.
_DRAFT_MARGIN = 1.5
BAND_PIXELS = 4_000_000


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
        left, top, right, bottom = self.box(width, height)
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


class G4Image(NamedTuple):
    """A CCITT Group 4 image, as its compressed strips."""

    strips: list[bytes]
    width: int
    height: int
    strip_rows: int
    byte_aligned: bool = False

    def packed(self, min_sound: float) -> Pixels:
        """Decodes to rows of bits, in which black is set. Damaged rows are white."""
        check_pixel_count(self.width, self.height)
        parts, sound_rows, tops = [], 0, range(0, self.height, self.strip_rows)
        for data, top in zip(chain(self.strips, repeat(b"")), tops, strict=False):
            rows = min(self.strip_rows, self.height - top)
            packed, sound = _core.decode_g4(data, self.width, rows, self.byte_aligned)
            parts.append(packed)
            sound_rows += sound
        self._check(sound_rows, min_sound)
        return np.concatenate(parts)

    def thumbnail(self, size: Size, placement: Placement, *, inverted: bool) -> Pixels:
        check_pixel_count(self.width, self.height)
        box = placement.whole_pixels(self.width, self.height)
        pixels, sound_rows = _core.shrink_g4(*self, box, *placement.stored_size(size))
        self._check(sound_rows, MIN_SOUND_ROWS)
        return placement.turn(np.invert(pixels) if inverted else pixels)

    def runs(self) -> _core.Runs:
        check_pixel_count(self.width, self.height)
        runs, sound_rows = _core.Runs.of_g4(*self)
        self._check(sound_rows, MIN_SOUND_ROWS)
        return runs

    def _check(self, sound_rows: int, min_sound: float) -> None:
        if sound_rows < min_sound * self.height:
            raise PageError(
                f"the G4 data is damaged: {sound_rows} of {self.height} rows can be decoded"
            )


class StoredPicture(NamedTuple):
    """The one image that a scanned page consists of, not yet decoded."""

    image: G4Image | Image.Image
    placement: Placement
    inverted: bool = False


def shrink_jpeg(
    image: Image.Image, data: bytes, size: Size, placement: Placement, colour: bool = False
) -> Pixels:
    """Makes a thumbnail of a JPEG, decoding it at down to 1/8 of its size.

    `image` is `data`, opened but not loaded.
    """
    target, (left, top, right, bottom) = placement.stored_size(size), placement.crop
    width = int(_DRAFT_MARGIN * target.width / (right - left))
    height = int(_DRAFT_MARGIN * target.height / (bottom - top))
    # A reduced JPEG rounds its size up, so the picture ends a fraction before its last pixel.
    extent = image.width / 8, image.height / 8
    if (
        not colour
        and extent[0] >= width
        and extent[1] >= height
        and (means := _core.jpeg_block_means(data)) is not None
    ):
        return _resample(Image.fromarray(means), extent, size, placement)
    drafted = image.draft(None if colour else "L", (width, height))
    shown = to_opaque(image) if colour else to_grey(image)
    return _resample(shown, drafted[1][2:] if drafted else image.size, size, placement)


def shrink_image(
    image: Image.Image, size: Size, placement: Placement, colour: bool = False
) -> Pixels:
    """Makes a thumbnail of any image that Pillow can decode."""
    if image.mode == "1":
        packed = packed_ink(image)
        box = placement.whole_pixels(*image.size)
        return placement.turn(_core.downscale_bits(packed, box, *placement.stored_size(size)))
    return _resample(to_opaque(image) if colour else to_grey(image), image.size, size, placement)


def packed_ink(image: Image.Image) -> Pixels:
    """Returns a bitonal image as rows of bits, in which black is set."""
    return np.frombuffer(image.tobytes("raw", "1;I"), np.uint8).reshape(image.height, -1)


def _resample(
    image: Image.Image, extent: tuple[float, float], size: Size, placement: Placement
) -> Pixels:
    target, box = placement.stored_size(size), placement.box(*extent)
    return placement.turn(np.asarray(image.resize(target, Image.Resampling.HAMMING, box, 3.0)))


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
