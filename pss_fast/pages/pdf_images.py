"""Decodes and checks the image streams of a PDF, without rendering the page."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from pikepdf import Array, Dictionary, Name, Object, Stream, String
from PIL import Image, UnidentifiedImageError

from pss_fast.errors import PageError, cause
from pss_fast.pages import png, strips
from pss_fast.pages.bitonal import K_OF_G4, MIN_SOUND_ROWS, BitonalRaster, Fax
from pss_fast.pages.limits import check_pixel_count
from pss_fast.pages.page import Pixels, Size
from pss_fast.pages.pdf_streams import TooLarge, as_list, decoded
from pss_fast.pages.scan import Raster
from pss_fast.pages.thumbnails import UPRIGHT
from pss_fast.pages.tones import JpegRaster, PillowRaster

_FAX, _JPEG, _JBIG2, _JPX = "/CCITTFaxDecode", "/DCTDecode", "/JBIG2Decode", "/JPXDecode"
_FLATE = "/FlateDecode"
_LOSSLESS = {
    "": strips.UNCOMPRESSED,
    _FLATE: strips.DEFLATE,
    "/LZWDecode": strips.LZW,
    "/RunLengthDecode": strips.PACKBITS,
}
_COMPONENTS = {"/DeviceGray": 1, "/CalGray": 1, "/DeviceRGB": 3, "/CalRGB": 3}
_LEAST_PNG_PREDICTOR = 10
_MOST_INFLATION = 50  # of a deflated JPEG; only that of an empty page shrinks more
# A colour page at 600 dpi has fewer. PDFium decodes a larger image row by row.
_MOST_SAMPLES, _MOST_WRAPPED_BYTES = 110_000_000, 64 << 20
_BLACK_AND_WHITE = {b"\0\0\0\xff\xff\xff": False, b"\xff\xff\xff\0\0\0": True}  # if it inverts


@dataclass(frozen=True, slots=True)
class StoredImage:
    """A copy of an image's data, so that it can be decoded while another thread reads the file."""

    codec: str | None  # the name of its last filter; None if only PDFium can undo them
    data: bytes
    size: Size
    bits: int  # of each sample
    components: int  # 1 or 3; another number where the colour space is an unusual one
    is_plain: bool  # its samples are what a viewer shows, apart from a mask
    inverted: bool
    settings: dict[str, Any]  # the codec's parameters
    palette: bytes | None = None  # in RGB
    is_deflated: bool = False  # once more, as many copiers store a JPEG

    @classmethod
    def of(cls, image: Stream) -> "StoredImage":
        entries: dict[str, Any] = dict(image.items())
        size = Size(int(entries.get("/Width", 0)), int(entries.get("/Height", 0)))
        check_pixel_count(*size)
        filters = [str(name) for name in as_list(entries.get("/Filter")) if name is not None]
        *earlier, own = as_list(entries.get("/DecodeParms")) or [None]
        settings = _settings(own)
        is_deflated = filters == [_FLATE, _JPEG] and not any(map(_settings, earlier))
        codec = _JPEG if is_deflated else "".join(filters)
        is_known = _has_decoder(codec, settings, size) and (is_deflated or not earlier)

        space = Name.DeviceGray if is_stencil(image) else entries.get("/ColorSpace")
        bits, palette = int(entries.get("/BitsPerComponent", 1)), _palette(space)
        components = 1 if palette else _components(space)
        decode = [float(value) for value in entries.get("/Decode", Array()).as_list()]
        inverted = bool(decode) and decode == [1, 0] * components
        is_plain = not decode or inverted or decode == [0, 1] * components
        if bits == 1 and palette in _BLACK_AND_WHITE:
            inverted, palette = inverted != _BLACK_AND_WHITE[palette], None
        elif palette:
            is_plain = codec in _LOSSLESS and decode in ([], [0, 2**bits - 1])
        if codec in (_FAX, _JBIG2):
            is_plain &= components == 1
        elif codec in _LOSSLESS:
            is_plain &= (components, bits) in ((1, 1), (1, 2), (1, 4), (1, 8), (3, 8))
            is_plain &= _has_usual_predictor(settings, size, components, bits)
        else:
            is_plain &= components in (1, 3) and not entries.get("/SMaskInData")
        return cls(
            codec if is_known else None,
            image.read_raw_bytes() if is_known else b"",
            size,
            bits,
            components,
            is_plain and is_known and min(size) > 0,
            inverted != bool(codec == _FAX and settings.get("/BlackIs1")),
            settings,
            palette,
            is_deflated,
        )

    @property
    def is_bitonal(self) -> bool:
        is_packed = self.codec in _LOSSLESS and self.bits == self.components == 1
        return self.codec in (_FAX, _JBIG2) or (is_packed and not self.palette)

    @property
    def most_bytes(self) -> int:
        """A bound on the memory that the image takes, as it is stored and decoded."""
        inflated = self._most_inflated if self.is_deflated else 0
        stored = len(self.data) + inflated + len(self.settings.get("/JBIG2Globals") or b"")
        pixels = self.size.width * self.size.height
        return 3 * stored + (pixels // 4 if self.is_bitonal else 4 * pixels)

    def open(self, kept_pixels: float | None) -> Raster | None:
        """Returns the image for decoding, or None if its data is such that PDFium must draw it."""
        if self.codec == _FAX:
            k = int(np.sign(self.settings.get("/K", 0)))
            # The padding before an end-of-line code is part of that code.
            aligned = self.settings.get("/EncodedByteAlign") and not self.settings.get("/EndOfLine")
            fax = Fax([self.data], *self.size, self.size.height, k, bool(aligned))
            return BitonalRaster.of_fax(fax, inverted=self.inverted, is_kept=bool(kept_pixels))
        if self.codec == _JPEG:
            return self._open_jpeg(kept_pixels)
        if self.size.width * self.size.height * self.components > _MOST_SAMPLES:
            return None
        if self.codec in (_JBIG2, _JPX):
            return self._open_in_pdfium(kept_pixels)
        if (rows := self._rows()) is None:
            return None
        if self.is_bitonal:
            return BitonalRaster.of_bits(rows, self.size.width, black_is_set=self.inverted)
        return PillowRaster(
            lambda: nullcontext(self._image_of(self._rows())),
            self.size,
            kept_pixels,
            self.inverted,
            decoded=self._image_of(rows),
            stored_bytes=len(self.data),
        )

    def check(self) -> None:
        """Raises `PageError` if the data is damaged. PDFium draws what it can and says nothing."""
        if self.codec == _FLATE:
            self._check_flate()
        elif self.codec == _JBIG2:
            _check_jbig2_segments(self.data)
        elif self.codec in (_FAX, _JPEG) and (raster := self.open(None)):
            with decoding_jpeg():
                raster.shrunk(Size(8, 8), UPRIGHT)  # decoding G4 or JPEG is the check

    @property
    def _most_inflated(self) -> int:
        return min(_MOST_INFLATION * len(self.data), _MOST_WRAPPED_BYTES)

    def _open_jpeg(self, kept_pixels: float | None) -> JpegRaster | None:
        data = self.data
        try:
            if self.is_deflated:
                data = zlib.decompressobj().decompress(data, self._most_inflated)
            size = Image.open(io.BytesIO(data), formats=["JPEG"]).size
        except (UnidentifiedImageError, Image.DecompressionBombError, OSError, zlib.error):
            return None
        is_whole = size == self.size and not (self.is_deflated and len(data) == self._most_inflated)
        return JpegRaster(data, self.size, kept_pixels, self.inverted) if is_whole else None

    def _open_in_pdfium(self, kept_pixels: float | None) -> Raster | None:
        from pss_fast.pages.pdfium_images import JpxRaster, decode_jbig2

        if self.codec == _JPX:
            return JpxRaster.of(self.data, self.size, self.components, kept_pixels, self.inverted)
        _check_jbig2_segments(self.data)
        rows = decode_jbig2(self.data, self.settings.get("/JBIG2Globals", b""), self.size)
        if rows is None:
            return None
        return BitonalRaster.of_bits(rows, self.size.width, black_is_set=self.inverted)

    def _rows(self) -> Pixels | None:
        """Decompresses a lossless image. None if it is damaged."""
        assert self.codec is not None
        width, height = self.size
        row_bytes = -(-width * self.components * self.bits // 8)
        if self.settings.get("/Predictor", 1) == 1:
            return strips.decompress([self.data], _LOSSLESS[self.codec], row_bytes, height, height)
        return png.decompress_rows(self.data, row_bytes, height, self.components)

    def _image_of(self, rows: Any) -> Image.Image:
        mode = "P" if self.palette else "RGB" if self.components == 3 else "L"
        packing = mode if self.bits == 8 else f"{mode};{self.bits}"
        image = Image.frombuffer(mode, self.size, rows, "raw", packing, 0, 1)
        if self.palette:
            image.putpalette(self.palette)
        return image

    def _check_flate(self) -> None:
        inflater, data = zlib.decompressobj(), self.data
        bits = self.bits * max(self.components, 1)
        missing = int(MIN_SOUND_ROWS * self.size.width * self.size.height * bits / 8)
        with suppress(zlib.error):
            while missing > 0 and (part := inflater.decompress(data, min(missing, 1 << 20))):
                missing, data = missing - len(part), inflater.unconsumed_tail
        if missing > 0:
            raise PageError("the compressed image data is damaged")


def is_stencil(image: Object) -> bool:
    """Whether the image is a mask, through which the current colour is painted."""
    return bool(image.get("/ImageMask", False))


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


def _settings(parameters: Object | None) -> dict[str, Any]:
    """Copies a filter's numbers and flags, and the shared symbols of JBIG2."""
    settings: dict[str, Any] = {}
    value: Any
    for key, value in parameters.items() if isinstance(parameters, Dictionary) else ():
        if isinstance(value, int):
            settings[key] = value
        elif key == "/JBIG2Globals" and isinstance(value, Stream):
            settings[key] = None
            with suppress(TooLarge):
                settings[key] = decoded(value, _MOST_WRAPPED_BYTES)
    return settings


def _has_decoder(codec: str, settings: dict[str, Any], size: Size) -> bool:
    if codec == _FAX:
        is_odd_g4 = settings.get("/K", 0) <= K_OF_G4 and settings.get("/EndOfLine")
        return settings.get("/Columns", 1728) == size.width and not is_odd_g4
    if codec in _LOSSLESS:
        is_simple = codec == _FLATE or settings.get("/Predictor", 1) == 1
        return bool(is_simple and settings.get("/EarlyChange", 1) == 1)
    if codec == _JPEG:
        return bool(settings.get("/ColorTransform", 1))
    return codec in (_JBIG2, _JPX) and None not in settings.values()


def _has_usual_predictor(settings: dict[str, Any], size: Size, components: int, bits: int) -> bool:
    """Whether the rows have no predictor, or PNG's with the image's own layout."""
    keys = ("/Predictor", 1), ("/Columns", 1), ("/Colors", 1), ("/BitsPerComponent", 8)
    predictor, *layout = (settings.get(*key) for key in keys)
    is_png = predictor >= _LEAST_PNG_PREDICTOR and layout == [size.width, components, bits]
    return bool(predictor == 1 or is_png)


def _palette(space: Object | None) -> bytes | None:
    """Returns the colours of an indexed space over grey or RGB."""
    if not (isinstance(space, Array) and len(space) == 4 and space[0] == Name.Indexed):
        return None
    _, base, last, table = space.as_list()
    components = _components(base)
    if components in (1, 3) and isinstance(last, int) and isinstance(table, Stream | String):
        with suppress(TooLarge):
            values = decoded(table, 1 << 16) if isinstance(table, Stream) else bytes(table)
            if 0 <= last < 256 and len(values) >= (size := components * (last + 1)):
                return np.frombuffer(values, np.uint8, size).repeat(3 // components).tobytes()
    return None


def _components(space: Object | None) -> int:
    """Returns 1 for grey, 3 for RGB, and another number for every other colour space."""
    if isinstance(space, Array) and len(space) == 2 and space[0] == Name.ICCBased:
        return int(space[1].get("/N", 0))
    family = space[0] if isinstance(space, Array) and len(space) else space
    return _COMPONENTS.get(str(family), 0) if isinstance(family, Name) else 0
