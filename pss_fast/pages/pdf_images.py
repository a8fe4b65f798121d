"""Decodes and checks the image streams of a PDF, without rendering the page."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
from pikepdf import Array, Dictionary, Name, Object, Stream
from PIL import Image, UnidentifiedImageError

from pss_fast.errors import PageError, cause
from pss_fast.pages import thumbnails
from pss_fast.pages.limits import check_pixel_count
from pss_fast.pages.page import Pixels, Size
from pss_fast.pages.thumbnails import UPRIGHT, G4Image, Placement

_CODECS = {"/DCTDecode": "jpeg", "/FlateDecode": "flate", "/JBIG2Decode": "jbig2"}
_COMPONENTS = {"/DeviceGray": 1, "/CalGray": 1, "/DeviceRGB": 3, "/CalRGB": 3}


@dataclass(frozen=True, slots=True)
class StoredImage:
    """A copy of an image's data, so that it can be decoded while another thread reads the file."""

    codec: str  # "g4", "jpeg", "flate", "jbig2" or "other"
    data: bytes
    width: int
    height: int
    bits: int  # for each pixel, or fewer where the colour space is an unusual one
    is_plain: bool  # opaque, in grey or RGB: its samples are what a viewer shows
    inverted: bool
    byte_aligned: bool

    @classmethod
    def of(cls, image: Stream) -> "StoredImage":
        width, height = int(image.get("/Width", 0)), int(image.get("/Height", 0))
        check_pixel_count(width, height)
        parameters = _single(image.get("/DecodeParms"))
        if not isinstance(parameters, Dictionary):
            parameters = Dictionary()
        codec = _codec(_single(image.get("/Filter")), parameters, width)
        components = _components(image.get("/ColorSpace"))
        decode = [float(value) for value in image.get("/Decode", Array()).as_list()]
        inverted = bool(decode) and decode == [1, 0] * components
        is_plain = (
            components in ((1, 3) if codec == "jpeg" else (1,))
            and (not decode or inverted or decode == [0, 1] * components)
            and not any(image.get(key) is not None for key in ("/Mask", "/SMask"))
            and not image.get("/ImageMask", False)
            and "/ColorTransform" not in parameters
        )
        return cls(
            codec,
            b"" if codec == "other" else image.read_raw_bytes(),
            width,
            height,
            int(image.get("/BitsPerComponent", 1)) * max(components, 1),
            is_plain,
            inverted != bool(parameters.get("/BlackIs1", False)),
            bool(parameters.get("/EncodedByteAlign", False)),
        )

    @property
    def has_fast_decoder(self) -> bool:
        """Whether `thumbnail` knows the codec."""
        return self.codec in ("g4", "jpeg")

    def thumbnail(self, size: Size, placement: Placement, colour: bool = False) -> Pixels | None:
        """Decodes the image to a thumbnail.

        None for a codec, or a JPEG header, that only PDFium can read.
        """
        image = self.open()
        if image is None:
            return None
        if isinstance(image, G4Image):
            return image.thumbnail(size, placement, inverted=self.inverted)
        with decoding_jpeg():
            pixels = thumbnails.shrink_jpeg(image, self.data, size, placement, colour)
        return np.invert(pixels) if self.inverted else pixels

    def open(self) -> G4Image | Image.Image | None:
        """Returns the image, not yet decoded, or None if only PDFium can read it."""
        if self.codec == "g4":
            return G4Image([self.data], self.width, self.height, self.height, self.byte_aligned)
        if self.codec != "jpeg":
            return None
        try:
            image = Image.open(io.BytesIO(self.data), formats=["JPEG"])
        except (UnidentifiedImageError, Image.DecompressionBombError, OSError):
            return None
        return image if image.size == (self.width, self.height) else None

    def check(self) -> None:
        """Raises `PageError` if the data is damaged. PDFium draws what it can and says nothing."""
        if self.codec == "flate":
            self._check_flate()
        elif self.codec == "jbig2":
            _check_jbig2_segments(self.data)
        else:
            self.thumbnail(Size(8, 8), UPRIGHT)  # decoding G4 or JPEG is the check

    def _check_flate(self) -> None:
        inflater, data = zlib.decompressobj(), self.data
        missing = int(thumbnails.MIN_SOUND_ROWS * self.width * self.height * self.bits / 8)
        with suppress(zlib.error):
            while missing > 0 and (part := inflater.decompress(data, min(missing, 1 << 20))):
                missing, data = missing - len(part), inflater.unconsumed_tail
        if missing > 0:
            raise PageError("the compressed image data is damaged")


@contextmanager
def decoding_jpeg() -> Iterator[None]:
    """Turns Pillow's error in the block into a `PageError`."""
    try:
        yield
    except OSError as error:
        raise PageError(f"the JPEG data is damaged: {cause(error)}") from error


def _check_jbig2_segments(data: bytes) -> None:
    """Follows the segment headers of ITU-T T.88, which must lead to the end of the data."""
    position = 0
    while position + 11 <= len(data):  # the shortest header
        number, flags, referred = struct.unpack_from(">IBI", data, position)
        is_long = referred >> 29 == 7
        count = referred & (2**29 - 1) if is_long else referred >> 29
        position += 5 + (4 + (count + 8) // 8 if is_long else 1)
        position += count * (1 if number <= 256 else 2 if number <= 65536 else 4)
        position += 4 if flags & 0x40 else 1
        length = data[position : position + 4]
        if length == b"\xff" * 4:  # a region whose length was not known when it was written
            return
        position += 4 + int.from_bytes(length)
    if not 0 < position <= len(data):
        raise PageError("the JBIG2 data is damaged")


def _single(value: Object | None) -> Object | None:
    return value[0] if isinstance(value, Array) and len(value) == 1 else value


def _codec(filter_name: Object | None, parameters: Object, width: int) -> str:
    if filter_name == Name.CCITTFaxDecode:
        is_g4 = int(parameters.get("/K", 0)) < 0 and not parameters.get("/EndOfLine", False)
        return "g4" if is_g4 and parameters.get("/Columns", 1728) == width else "other"
    return _CODECS.get(str(filter_name), "other") if isinstance(filter_name, Name) else "other"


def _components(space: Object | None) -> int:
    """Returns 1 for grey, 3 for RGB, and another number for every other colour space."""
    if isinstance(space, Array) and len(space) == 2 and space[0] == Name.ICCBased:
        return int(space[1].get("/N", 0))
    family = space[0] if isinstance(space, Array) and len(space) else space
    return _COMPONENTS.get(str(family), 0) if isinstance(family, Name) else 0
