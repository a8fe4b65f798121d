"""Decides an image's resolution, and so the size of its page.

Cameras and phones write 72 or 96 dpi, or none, whatever they show. Taken at its word, a photo of a
letter would be a page over a metre long.
"""

import math
from typing import Any

from PIL import TiffImagePlugin as Tiff
from PIL import TiffTags

from pss_fast.pages.tiff import Tags

Dpi = tuple[float, float]

DEFAULT_DPI = 300.0  # for an image that states none
_INCH, _INCHES_PER_UNIT = 2, {2: 1.0, 3: 1 / 2.54}
_PLAUSIBLE_DPI = 10, 50_000
_NOMINAL_DPI = (72, 72), (96, 96)
# Sizes are in inches, the shorter side first.
_A4, _LARGEST_OFFICE_PAPER = (210 / 25.4, 297 / 25.4), (13, 19)
_LARGE_FORMATS = (
    *((short / 25.4, long / 25.4) for short, long in ((420, 594), (594, 841), (841, 1189))),  # ISO
    *((17, 22), (22, 34), (34, 44), (18, 24), (24, 36), (36, 48)),  # ANSI and ARCH
)
_SAME_SIZE = 0.002
_LONGEST_PHOTO = 2.4  # times its width; a phone's screen has up to 2.33


def plausible_dpi(stated: Any, inches: float = 1.0) -> Dpi | None:
    """Converts pixels per unit, of so many inches, to dpi. None if they cannot be meant."""
    x, y = (float(value) / inches for value in stated)
    if not all(math.isfinite(v) and _PLAUSIBLE_DPI[0] <= v <= _PLAUSIBLE_DPI[1] for v in (x, y)):
        return None
    # PNG and BMP count pixels per metre, so 300 dpi comes back as 299.9994.
    x, y = (round(value) if abs(value - round(value)) < 0.02 else value for value in (x, y))
    return x, y


def tiff_dpi(tags: Tags) -> Dpi | None:
    """Returns the resolution that a TIFF frame states, if any."""
    inches = _INCHES_PER_UNIT.get(tags.get(Tiff.RESOLUTION_UNIT, _INCH), 1.0)
    stated = [tags.get(tag, 0) for tag in (Tiff.X_RESOLUTION, Tiff.Y_RESOLUTION)]
    return plausible_dpi(stated, inches)


def photo_dpi(size: tuple[int, int], stated: Dpi | None, *, is_bitonal: bool) -> Dpi | None:
    """Returns the resolution that fits a photo on A4. None if the image is to keep its size."""
    # No camera gives black and white, so without a resolution that is a scanned drawing.
    if (stated and stated not in _NOMINAL_DPI) or (is_bitonal and not stated):
        return None
    pixels = min(size), max(size)
    inches = [side / (stated[0] if stated else DEFAULT_DPI) for side in pixels]
    if inches[0] <= _LARGEST_OFFICE_PAPER[0] or inches[1] <= _LARGEST_OFFICE_PAPER[1]:
        return None
    if any(math.dist(inches, paper) <= _SAME_SIZE * paper[1] for paper in _LARGE_FORMATS):
        return None
    dpi = pixels[0] / _A4[0]
    if pixels[1] <= _LONGEST_PHOTO * pixels[0]:  # A longer one would shrink to a sliver.
        dpi = max(dpi, pixels[1] / _A4[1])
    return round(dpi), round(dpi)


def correct_photo_tags(tags: Tags) -> None:
    """Gives a TIFF frame that is a photo the resolution that fits it on A4."""
    size = tags[Tiff.IMAGEWIDTH], tags[Tiff.IMAGELENGTH]
    is_bitonal = tags.get(Tiff.BITSPERSAMPLE, (1,)) == (1,)
    if dpi := photo_dpi(size, tiff_dpi(tags), is_bitonal=is_bitonal):
        for tag, value in zip((Tiff.X_RESOLUTION, Tiff.Y_RESOLUTION), dpi, strict=True):
            tags.tagtype[tag], tags[tag] = TiffTags.RATIONAL, Tiff.IFDRational(value)
        tags.tagtype[Tiff.RESOLUTION_UNIT], tags[Tiff.RESOLUTION_UNIT] = TiffTags.SHORT, _INCH
