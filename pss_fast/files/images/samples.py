"""Decodes an image to its exact samples, for formats that cannot hold it as it is stored."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from pss_fast import _core
from pss_fast.errors import OptionError
from pss_fast.pages.images import ImagePage
from pss_fast.pages.thumbnails import bands, sixteen_bit_grey

_COLOURS = {"1": 1, "L": 1, "LA": 1, "RGB": 3, "RGBA": 3, "CMYK": 4}


@dataclass(frozen=True)
class Samples:
    values: NDArray[Any]  # (height, width, channel) of bool, uint8 or uint16; zero is black
    colours: int  # 1 grey, 3 RGB, 4 CMYK; one channel more is alpha


def decode_samples(page: ImagePage) -> Samples:
    """Decodes the page without losing a bit of its samples."""
    if (unusual := page.unusual_samples()) is not None:
        return Samples(unusual, unusual.shape[2])
    with page.open() as image:
        if image.mode == "F" or (image.mode == "I" and image.format == "TIFF"):
            raise OptionError("PDF cannot hold signed or 32-bit samples", hint="format-tiff")
        low_byte_mode = _low_byte_mode(image)
        if image.mode.startswith("I"):
            return Samples(sixteen_bit_grey(image)[:, :, None], 1)
        if image.mode not in _COLOURS or "transparency" in image.info:
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
            low_byte_mode = None
        values, colours = _as_array(image), _COLOURS[image.mode]
    if low_byte_mode:
        with page.open() as image:
            assert isinstance(image, ImageFile.ImageFile)
            image.tile = [
                tile._replace(args=_with_mode(tile.args, low_byte_mode)) for tile in image.tile
            ]
            values = values.astype(np.uint16) << 8 | np.asarray(image)
    return Samples(values, colours)


def encode_g4(white: NDArray[np.bool_]) -> bytes:
    """Encodes a bitonal image as one strip of CCITT G4, in which black runs are black pixels."""
    return _core.bits_to_g4(~np.packbits(white, axis=1), white.shape[1])


def _as_array(image: Image.Image) -> NDArray[Any]:
    """Copies the image to an array in bands. `np.asarray` would hold three copies at once."""
    values = np.empty(
        (image.height, image.width, len(image.mode)), bool if image.mode == "1" else np.uint8
    )
    for box in bands(image):
        values[box[1] : box[3]] = np.atleast_3d(np.asarray(image.crop(box)))
    return values


def _low_byte_mode(image: Image.Image) -> str | None:
    """Returns the raw mode that makes Pillow decode the low bytes of 16-bit colour, or None.

    Pillow keeps only the high byte. Told the wrong byte order, it keeps the low one.
    """
    tiles = getattr(image, "tile", None)
    mode = tiles and (tiles[0].args if isinstance(tiles[0].args, str) else tiles[0].args[0])
    if not isinstance(mode, str) or not mode.startswith(
        ("RGB;16", "RGBA;16", "RGBX;16", "CMYK;16")
    ):
        return None
    order = sys.byteorder[0].upper() if mode[-1] == "N" else mode[-1]
    return mode[:-1] + ("B" if order == "L" else "L")


def _with_mode(arguments: Any, mode: str) -> Any:
    return mode if isinstance(arguments, str) else (mode, *arguments[1:])
