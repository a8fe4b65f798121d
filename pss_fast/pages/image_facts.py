"""Reads what an image page states about itself: size, resolution, orientation, colour profile."""

import math
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image
from PIL import TiffImagePlugin as Tiff

from pss_fast.pages import tiff
from pss_fast.pages.images import ImagePage

DEFAULT_DPI = 300.0  # for an image that states none
_INCHES_PER_UNIT = {2: 1.0, 3: 1 / 2.54}
_PLAUSIBLE_DPI = 10, 50_000


@dataclass(frozen=True)
class ImageFacts:
    width: int  # as stored, before the orientation is applied
    height: int
    dpi: tuple[float, float]
    orientation: int
    profile: bytes | None

    def upright(self) -> "ImageFacts":
        """Returns the facts as they are once the orientation has been applied to the pixels."""
        if self.orientation < 5:
            return replace(self, orientation=1)
        return ImageFacts(self.height, self.width, (self.dpi[1], self.dpi[0]), 1, self.profile)


def read_facts(page: ImagePage) -> ImageFacts:
    """Reads the facts from the page's header, without decoding its pixels."""
    if (tags := page.tiff_tags()) is not None:
        inches = _INCHES_PER_UNIT.get(tags.get(Tiff.RESOLUTION_UNIT, 2), 1.0)
        stated = [tags.get(tag, 0) for tag in (Tiff.X_RESOLUTION, Tiff.Y_RESOLUTION)]
        return ImageFacts(
            tags[Tiff.IMAGEWIDTH],
            tags[Tiff.IMAGELENGTH],
            _dpi(stated, inches),
            _orientation(tags.get(tiff.ORIENTATION)),
            tags.get(Tiff.ICCPROFILE),
        )
    with page.open(to_decode=False) as image:
        return ImageFacts(
            image.width,
            image.height,
            _dpi(image.info.get("dpi", (0, 0)) if _states_resolution(image) else (0, 0), 1.0),
            _orientation(image.getexif().get(tiff.ORIENTATION)),
            image.info.get("icc_profile"),
        )


def _states_resolution(image: Image.Image) -> bool:
    """Whether the resolution is the file's own.

    Pillow makes up 72 dpi for a JPEG whose EXIF data has none.
    """
    if image.format not in ("JPEG", "MPO") or image.info.get("jfif_unit") in (1, 2):
        return True
    return all(tag in image.getexif() for tag in (Tiff.X_RESOLUTION, Tiff.RESOLUTION_UNIT))


def _orientation(value: Any) -> int:
    return value if value in range(1, 9) else 1


def _dpi(stated: Any, inches: float) -> tuple[float, float]:
    x, y = (float(value) / inches for value in stated)
    if not all(math.isfinite(v) and _PLAUSIBLE_DPI[0] <= v <= _PLAUSIBLE_DPI[1] for v in (x, y)):
        return DEFAULT_DPI, DEFAULT_DPI
    # PNG and BMP count pixels per metre, so 300 dpi comes back as 299.9994.
    x, y = (round(value) if abs(value - round(value)) < 0.02 else value for value in (x, y))
    return x, y
