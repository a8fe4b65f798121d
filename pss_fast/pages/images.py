"""Decodes the pages that are image files, TIFF frames or arrays."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, TiffTags, UnidentifiedImageError
from PIL import TiffImagePlugin as Tiff

from pss_fast.errors import InputError, PageError, PssFastError, cause
from pss_fast.pages import jpeg, libtiff, png, tiff
from pss_fast.pages.bitonal import BitonalRaster
from pss_fast.pages.files import FileData, open_file
from pss_fast.pages.formats import HEAD_BYTES, IMAGE_FORMATS, format_of
from pss_fast.pages.image_files import FilePart
from pss_fast.pages.limits import check_decodable, check_pixel_count
from pss_fast.pages.page import WHOLE, Page, Size, Window
from pss_fast.pages.resolution import correct_photo_tags
from pss_fast.pages.scan import Kept, Layer, Raster, Scan, kept_pixels
from pss_fast.pages.strips import decompress
from pss_fast.pages.thumbnails import ORIENTATIONS, UPRIGHT, Placement, sixteen_bit_grey
from pss_fast.pages.tiff_frames import Frame
from pss_fast.pages.tones import Jpeg2000Raster, JpegRaster, PillowRaster

NO_IMAGE = "the file is not in a supported image format"
# The memory that these decoders take for each sample, beside the decoded image.
_WORKING_BYTES = {"JPEG2000": 5, "WEBP": 4, "AVIF": 3}


@dataclass(frozen=True, slots=True)
class ImagePage:
    """A reference to one such page. It is decoded only when it is read."""

    data: FileData | NDArray[Any]
    frame: Frame | None = None  # if the file is a TIFF
    part: FilePart = field(default_factory=FilePart)  # if it is another image file
    array_dpi: tuple[float, float] = (0, 0)  # files state their own
    kept: Kept | None = field(default=None, compare=False, repr=False)

    @property
    def file_name(self) -> str | None:
        return self.data.name if isinstance(self.data, Path) else None

    @contextmanager
    def open(self, *, to_decode: bool = True) -> Iterator[Image.Image]:
        """Opens the page in Pillow, as a rule without decoding it. A failure becomes a `PageError`.

        With `to_decode`, a page that is too large to decode is refused.
        """
        if isinstance(self.data, np.ndarray):
            image = Image.fromarray(self.data)
            image.info["dpi"] = self.array_dpi
            yield image
            return
        if (values := self.unusual_samples()) is not None:
            if values.shape[2] == 3 and values.itemsize == 2:  # which Pillow cannot hold
                values = (values >> 8).astype(np.uint8)
            yield Image.fromarray(values if values.shape[2] == 3 else values[:, :, 0])
            return
        opened = tiff.frame_file(self.data, self.frame.offset) if self.frame else self.open_file()
        with opened as file, self._decoding():
            image = Image.open(file, formats=IMAGE_FORMATS)
            # The other frames of these two formats are pages of their own, or previews.
            if image.format not in ("TIFF", "MPO") and getattr(image, "is_animated", False):
                raise PageError(
                    f"the {image.format} has several frames; save them as a TIFF",
                    code="unsupported",
                )
            if image.format == "PNG":
                self._skip_search_for_exif(image)
            if to_decode and image.format in _WORKING_BYTES:
                check_decodable(
                    *image.size, 4 + _WORKING_BYTES[image.format] * len(image.getbands())
                )
            yield image

    def _skip_search_for_exif(self, image: Image.Image) -> None:
        """Keeps Pillow from decoding a PNG just to see whether EXIF data follows its pixels."""
        with self.open_file() as file:
            if not png.may_state_orientation(file.read()):
                image.info["exif"] = b""

    def unusual_samples(self) -> NDArray[Any] | None:
        """Decodes a TIFF frame that only libtiff reads right. None for any other page."""
        if (tags := self.tiff_tags()) is None:
            return None
        assert self.frame and not isinstance(self.data, np.ndarray)
        with self._decoding():
            if self.frame.lengths is None and libtiff.pillow_reads(tags):
                return None
            return libtiff.decode_frame(self.data, self.frame.offset, tags)

    def tiff_tags(self) -> tiff.Tags | None:
        """Reads the tags of a TIFF frame, with a photo's resolution corrected.

        None for any other page.
        """
        if self.kept and self.kept.tags:
            return self.kept.tags
        if (tags := self.stored_tags()) is None:
            return None
        # A frame whose tags make no sense is reported by its decoder.
        with suppress(KeyError, TypeError, ValueError):
            correct_photo_tags(tags)
        if self.kept:
            self.kept.tags = tags
        return tags

    def stored_tags(self) -> tiff.Tags | None:
        """Reads the tags of a TIFF frame. None for any other page."""
        if self.frame is None:
            return None
        with self.open_file() as file:
            tags = tiff.read_tags(file, self.frame.offset)
        if self.frame.lengths and Tiff.STRIPOFFSETS in tags:
            tags.tagtype[Tiff.STRIPBYTECOUNTS] = TiffTags.LONG8
            tags[Tiff.STRIPBYTECOUNTS] = self.frame.lengths
        return tags

    def open_file(self) -> IO[bytes]:
        """Opens the page's own part of its file, or the whole of a TIFF."""
        assert not isinstance(self.data, np.ndarray)
        file = open_file(self.data, self.part.span)
        if not self.part.has_late_height:
            return file
        with file:
            return io.BytesIO(jpeg.with_height_in_front(file.read()))

    def read(self, size: Size, window: Window = WHOLE, *, colour: bool = False) -> Page:
        """Decodes the page, or a window of it, to a thumbnail of this size."""
        with self.as_scan() as scan:
            return Page(scan.picture(size, window, colour))

    def keeping(self, dpi: float) -> "ImagePage":
        """Returns the same page, which now keeps what it decodes for reads at up to `dpi`."""
        return ImagePage(self.data, self.frame, self.part, self.array_dpi, Kept(dpi))

    @contextmanager
    def as_scan(self) -> Iterator[Scan]:
        """Yields the page's image. A failure to decode it in the block becomes a `PageError`."""
        with self._decoding():
            scan = (self.kept and self.kept.scan) or Scan([self._bitonal_layer() or self._layer()])
            yield scan
        if self.kept:
            self.kept.keep(scan)

    def _bitonal_layer(self) -> Layer | None:
        """Decodes a black-and-white array or TIFF frame, if it needs no unpacking by Pillow."""
        if isinstance(self.data, np.ndarray) and self.data.dtype == bool:
            bits = np.packbits(self.data, axis=1)
            return Layer(BitonalRaster.of_bits(bits, self.data.shape[1], black_is_set=False))
        if (tags := self.tiff_tags()) is None or not tiff.is_plain_bitonal(tags):
            return None
        with self.open_file() as file:
            strips = tiff.read_strips(file, tags)
        black_is_zero = tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) == 1
        if (compression := tiff.compression_of(tags)) in tiff.FAX:
            fax, is_kept = tiff.fax_of(strips, tags), bool(kept_pixels(self.kept))
            raster = BitonalRaster.of_fax(fax, inverted=black_is_zero, is_kept=is_kept)
        else:
            width, height = tags[Tiff.IMAGEWIDTH], tags[Tiff.IMAGELENGTH]
            check_pixel_count(width, height)
            rows = decompress(strips, compression, -(-width // 8), height, tiff.strip_rows(tags))
            if rows is None:
                return None
            raster = BitonalRaster.of_bits(rows, width, black_is_set=not black_is_zero)
        placement = ORIENTATIONS.get(tags.get(tiff.ORIENTATION, 1), UPRIGHT)
        return Layer(raster, placement) if raster else None

    def _layer(self) -> Layer:
        raster: Raster
        # Without `kept`, which would hold the raster that holds it.
        reopen, pixels = replace(self, kept=None).open, kept_pixels(self.kept)
        with self.open() as image:
            placement = _pending_orientation(image)
            if image.mode == "1":
                raster = self._packed_png(image) or BitonalRaster.of_image(image)
            elif image.format in ("JPEG", "MPO"):
                with self.open_file() as file:
                    raster = JpegRaster(file.read(), Size(*image.size), pixels)
            elif image.format == "JPEG2000":
                raster = Jpeg2000Raster(reopen, Size(*image.size), pixels)
            else:
                image.load()
                raster = PillowRaster(reopen, Size(*image.size), pixels, decoded=image)
        return Layer(raster, placement)

    def _packed_png(self, image: Image.Image) -> BitonalRaster | None:
        if image.format != "PNG" or image.info.get("interlace"):
            return None
        with self.open_file() as file:
            data = png.chunks_of(file.read()).get(b"IDAT", b"")
        rows = png.decompress_rows(data, -(-image.width // 8), image.height)
        return (
            None if rows is None else BitonalRaster.of_bits(rows, image.width, black_is_set=False)
        )

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        """Turns a decoder's exception in the block into a `PageError` that names the cause."""
        try:
            yield
        except UnidentifiedImageError as error:
            with self.open_file() as file:
                raise _unidentified(file.read(HEAD_BYTES)) from error
        except Image.DecompressionBombError as error:
            limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
            raise PageError(
                f"the image is over the limit of {limit:,} pixels", code="limit"
            ) from error
        except PssFastError:
            raise
        except Exception as error:  # Each decoder has exceptions of its own.
            raise PageError(f"the {self._codec()} cannot be decoded: {cause(error)}") from error

    def _codec(self) -> str:
        tags = self.tiff_tags()
        if tags is None:
            return "image"
        compression = tags.get(Tiff.COMPRESSION, 1)
        if compression == tiff.OLD_JPEG:
            return "old-style JPEG in this TIFF"
        return f"TIFF page (compression {Tiff.COMPRESSION_INFO.get(compression, compression)})"


def _unidentified(head: bytes) -> PageError:
    if (kind := format_of(head)) in ("HEIC", "JPEG XL"):
        message = f"the file is {kind}, a format that is not supported; save it as JPEG or TIFF"
        return PageError(message, code="unsupported")
    if kind in IMAGE_FORMATS:
        return PageError(f"the file is a damaged {kind}, or one of an unsupported kind")
    if not head:
        return PageError("the file is empty", code="empty")
    return PageError(NO_IMAGE, code="unsupported")


def _pending_orientation(image: Image.Image) -> Placement:
    """Returns the orientation that is left to apply to the pixels.

    Pillow applies it only to TIFF.
    """
    if image.format == "TIFF":
        return UPRIGHT
    return ORIENTATIONS.get(image.getexif().get(tiff.ORIENTATION, 1), UPRIGHT)


def is_one_page(array: NDArray[Any]) -> bool:
    """Whether the array is one page, and not a stack of pages."""
    return array.ndim < 3 or (array.ndim == 3 and array.shape[2] <= 4)


def array_page(item: Any, number: int, *, copy: bool) -> ImagePage:
    """Makes a page of an array or a Pillow image. `number` is for the error messages."""
    dpi = (0.0, 0.0)
    if isinstance(item, Image.Image):
        dpi, item = item.info.get("dpi", dpi), _upright_pixels(item, number)
    array = np.array(item, copy=copy or None)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    is_grey = array.ndim == 2 and array.dtype in (np.bool_, np.uint8, np.uint16)
    is_colour = array.ndim == 3 and array.dtype == np.uint8 and array.shape[2] in (3, 4)
    if not (is_grey or is_colour) or array.size == 0:
        raise InputError(
            f"page {number} is {array.dtype} of shape {array.shape}; a page is (height, width) "
            "of bool, uint8 or uint16, or (height, width, 3 or 4) of uint8"
        )
    return ImagePage(array, array_dpi=dpi)


def _upright_pixels(image: Image.Image, number: int) -> NDArray[Any]:
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise InputError(
            f"page {number} has several frames; pass its file, or a copy of each",
            code="unsupported",
        )
    if image.mode.startswith("I;16"):
        return sixteen_bit_grey(image)
    image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("1", "L", "I", "F"):
        image = image.convert("RGB")
    return np.asarray(image)
