"""Decodes the pages that are image files, TIFF frames or arrays."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, TiffTags, UnidentifiedImageError
from PIL import TiffImagePlugin as Tiff

from pss_fast.errors import InputError, PageError, PssFastError, cause
from pss_fast.pages import jpeg, libtiff, thumbnails, tiff
from pss_fast.pages.files import FileData, open_file
from pss_fast.pages.formats import HEAD_BYTES, IMAGE_FORMATS, format_of
from pss_fast.pages.image_files import FilePart
from pss_fast.pages.limits import check_decodable
from pss_fast.pages.page import WHOLE, Page, Size, Window
from pss_fast.pages.thumbnails import (
    ORIENTATIONS,
    UPRIGHT,
    G4Image,
    Placement,
    StoredPicture,
    sixteen_bit_grey,
)
from pss_fast.pages.tiff_frames import Frame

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
                raise PageError(f"the {image.format} has several frames; save them as a TIFF")
            if to_decode and image.format in _WORKING_BYTES:
                check_decodable(
                    *image.size, 4 + _WORKING_BYTES[image.format] * len(image.getbands())
                )
            yield image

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
        with self.stored_picture() as (image, placement, inverted):
            placement = placement.narrowed(window)
            if isinstance(image, G4Image):
                return Page(image.thumbnail(size, placement, inverted=inverted))
            if image.format not in ("JPEG", "MPO"):
                return Page(thumbnails.shrink_image(image, size, placement, colour))
            with self.open_file() as file:
                return Page(thumbnails.shrink_jpeg(image, file.read(), size, placement, colour))

    @contextmanager
    def stored_picture(self) -> Iterator[StoredPicture]:
        """Yields the page's image. A failure to decode it in the block becomes a `PageError`."""
        tags = self.tiff_tags()
        if tags is None or not tiff.is_plain_g4(tags):
            with self.open() as image:
                yield StoredPicture(image, _pending_orientation(image))
            return
        with self.open_file() as file:
            strips = tiff.read_fax_strips(file, tags)
        g4 = G4Image(strips, tags[Tiff.IMAGEWIDTH], tags[Tiff.IMAGELENGTH], tiff.strip_rows(tags))
        placement = ORIENTATIONS.get(tags.get(tiff.ORIENTATION, 1), UPRIGHT)
        yield StoredPicture(g4, placement, tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) == 1)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        """Turns a decoder's exception in the block into a `PageError` that names the cause."""
        try:
            yield
        except UnidentifiedImageError as error:
            with self.open_file() as file:
                raise PageError(_why_unidentified(file.read(HEAD_BYTES))) from error
        except Image.DecompressionBombError as error:
            limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
            raise PageError(f"the image is over the limit of {limit:,} pixels") from error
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


def _why_unidentified(head: bytes) -> str:
    if (kind := format_of(head)) in ("HEIC", "JPEG XL"):
        return f"the file is {kind}, a format that is not supported; save it as JPEG or TIFF"
    if kind in IMAGE_FORMATS:
        return f"the file is a damaged {kind}, or one of an unsupported kind"
    return NO_IMAGE if head else "the file is empty"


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
        raise InputError(f"page {number} has several frames; pass its file, or a copy of each")
    if image.mode.startswith("I;16"):
        return sixteen_bit_grey(image)
    image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("1", "L", "I", "F"):
        image = image.convert("RGB")
    return np.asarray(image)
