"""Pages that are image files, TIFF frames or arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from PIL import TiffImagePlugin as Tiff

from pss_fast.errors import PageError, PssFastError, cause
from pss_fast.pages import thumbnails, tiff
from pss_fast.pages.files import FileData, file_size, open_file
from pss_fast.pages.page import WHOLE, Page, Pixels, Size, Window
from pss_fast.pages.thumbnails import ORIENTATIONS, UPRIGHT, Placement

# Pillow would hand some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000", "PPM", "GIF", "AVIF")


@dataclass(frozen=True, slots=True)
class ImagePage:
    data: FileData | NDArray[Any]
    tiff_offset: int | None = None  # where the frame's tags begin, if the file is a TIFF
    array_dpi: tuple[float, float] = (0, 0)  # files state their own

    @property
    def file_name(self) -> str | None:
        return self.data.name if isinstance(self.data, Path) else None

    @contextmanager
    def open(self) -> Iterator[Image.Image]:
        """The page in Pillow, not yet decoded. A decoder's failure becomes a `PageError`."""
        if isinstance(self.data, np.ndarray):
            image = Image.fromarray(self.data)
            image.info["dpi"] = self.array_dpi
            yield image
            return
        offset = self.tiff_offset
        opened = open_file(self.data) if offset is None else tiff.frame_file(self.data, offset)
        with opened as file:
            try:
                image = Image.open(file, formats=FORMATS)
                # A camera's extra frames (MPO) are previews. Any others would be lost pages.
                if image.format not in ("TIFF", "MPO") and getattr(image, "is_animated", False):
                    raise PageError(f"the {image.format} has several frames; save them as a TIFF")
                yield image
            except UnidentifiedImageError as error:
                problem = (
                    "is not in a supported image format" if file_size(self.data) else "is empty"
                )
                raise PageError(f"the file {problem}") from error
            except Image.DecompressionBombError as error:
                limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
                raise PageError(f"the image is over the limit of {limit:,} pixels") from error
            except PssFastError:
                raise
            except Exception as error:  # Each decoder has exceptions of its own.
                raise PageError(f"the {self._codec()} cannot be decoded: {cause(error)}") from error

    def tiff_tags(self) -> tiff.Tags | None:
        if self.tiff_offset is None or isinstance(self.data, np.ndarray):
            return None
        with open_file(self.data) as file:
            return tiff.read_tags(file, self.tiff_offset)

    def open_file(self) -> IO[bytes]:
        assert not isinstance(self.data, np.ndarray)
        return open_file(self.data)

    def read(self, size: Size, window: Window = WHOLE, *, colour: bool = False) -> Page:
        tags = self.tiff_tags()
        if tags is not None and tiff.is_plain_g4(tags):
            return Page(self._read_g4(tags, size, window))
        with self.open() as image:
            placement = _pending_turn(image).narrowed(window)
            if image.format not in ("JPEG", "MPO"):
                return Page(thumbnails.shrink_image(image, size, placement, colour))
            with self.open_file() as file:
                return Page(thumbnails.shrink_jpeg(image, file.read(), size, placement, colour))

    def _read_g4(self, tags: tiff.Tags, size: Size, window: Window) -> Pixels:
        with self.open_file() as file:
            strips = tiff.read_fax_strips(file, tags)
        width, height = tags[Tiff.IMAGEWIDTH], tags[Tiff.IMAGELENGTH]
        image = thumbnails.G4Image(strips, width, height, tiff.strip_rows(tags))
        placement = ORIENTATIONS.get(tags.get(tiff.ORIENTATION, 1), UPRIGHT).narrowed(window)
        inverted = tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) == 1
        return image.thumbnail(size, placement, inverted=inverted)

    def _codec(self) -> str:
        tags = self.tiff_tags()
        if tags is None:
            return "image"
        compression = tags.get(Tiff.COMPRESSION, 1)
        if compression == tiff.OLD_JPEG:
            return "old-style JPEG in this TIFF"
        return f"TIFF page (compression {Tiff.COMPRESSION_INFO.get(compression, compression)})"


def _pending_turn(image: Image.Image) -> Placement:
    """The turn that the decoded pixels still need. Pillow applies it only to TIFF."""
    if image.format == "TIFF":
        return UPRIGHT
    return ORIENTATIONS.get(image.getexif().get(tiff.ORIENTATION, 1), UPRIGHT)
