"""Reads what an image page states about itself: size, resolution, orientation, colour profile."""

from dataclasses import dataclass, replace
from typing import Any

from PIL import Image
from PIL import TiffImagePlugin as Tiff

from pss_fast.pages import tiff
from pss_fast.pages.images import ImagePage
from pss_fast.pages.resolution import DEFAULT_DPI, photo_dpi, plausible_dpi, tiff_dpi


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


def read_facts(page: ImagePage, *, as_stated: bool = False) -> ImageFacts:
    """Reads the facts from the page's header, without decoding its pixels.

    A photo gets the resolution that fits it on paper, unless it is wanted `as_stated`.
    """
    if (tags := page.stored_tags() if as_stated else page.tiff_tags()) is not None:
        return ImageFacts(
            tags[Tiff.IMAGEWIDTH],
            tags[Tiff.IMAGELENGTH],
            tiff_dpi(tags) or (DEFAULT_DPI, DEFAULT_DPI),
            _orientation(tags.get(tiff.ORIENTATION)),
            tags.get(Tiff.ICCPROFILE),
        )
    with page.open(to_decode=False) as image:
        dpi = plausible_dpi(image.info.get("dpi", (0, 0))) if _states_resolution(image) else None
        if not as_stated:
            dpi = photo_dpi(image.size, dpi, is_bitonal=image.mode == "1") or dpi
        return ImageFacts(
            image.width,
            image.height,
            dpi or (DEFAULT_DPI, DEFAULT_DPI),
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
