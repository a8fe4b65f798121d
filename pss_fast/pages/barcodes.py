"""Reads the barcodes in a picture, with zxing-cpp."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.pages.page import Pixels

Points = NDArray[np.float64]  # a row of x and y for each

_MIN_SKEW_DEGREES = 1.0
_DARKER_LABEL = 40  # grey levels below the paper around it


class Barcode(NamedTuple):
    # First the text as it is printed under the bars, then what else the same bars can stand for.
    readings: tuple[str, ...]
    # Clockwise from its top left. Those of a linear code span only the rows that were read.
    corners: Points
    is_linear: bool


def read_barcodes(
    picture: Pixels,
    kinds: str = "",
    *,
    try_hard: bool = True,
    is_wanted: Callable[[Barcode], object] = lambda _: True,
) -> list[Barcode]:
    """Returns the barcodes, from the top down, of the first try that reads a wanted one.

    `kinds` are zxing-cpp's names for the symbologies; the default is all.
    """
    image = Image.fromarray(picture)
    for attempt, to_picture in _attempts(image) if try_hard else [(image, np.eye(2))]:
        codes = []
        for code in _read(attempt, kinds):
            from_centre = _corners(code) - np.divide(attempt.size, 2)
            corners = from_centre @ to_picture + np.divide(image.size, 2)
            codes.append(Barcode(_readings(code, attempt), corners, _is_linear(code)))
        if any(map(is_wanted, codes)):
            return sorted(codes, key=lambda code: code.corners[0, 1])
    return []


def _read(image: Image.Image, kinds: str) -> list[Any]:
    import zxingcpp

    formats = zxingcpp.barcode_formats_from_str(kinds) if kinds else None
    return list(zxingcpp.read_barcodes(image, formats, try_invert=False))


def _is_linear(code: Any) -> bool:
    import zxingcpp

    return code.format in zxingcpp.barcode_formats_list(zxingcpp.BarcodeFormat.AllLinear)


def _corners(code: Any) -> Points:
    at = code.position
    return np.array(
        [(p.x, p.y) for p in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)], float
    )


def _readings(code: Any, image: Image.Image) -> tuple[str, ...]:
    """Returns the texts that a code can stand for, the printed one first.

    zxing-cpp takes plain Code 39 for a variant where it can, and pads UPC to 13 digits.
    """
    text, kind = code.text.strip(), code.format.name
    if kind in ("Code39Ext", "Code32") and (plain := _read(image, "Code39Std")):
        same = min(plain, key=lambda other: np.abs(_corners(other) - _corners(code)).sum())
        return same.text.strip(), text
    if kind == "UPCE":
        return code.extra["UPCE"], text
    if kind in ("EAN13", "UPCA") and len(text) == 13 and text.startswith("0"):
        return text[1:], text
    return (text,)


def _attempts(image: Image.Image) -> Iterator[tuple[Image.Image, Points]]:
    """Yields versions of the picture to try, each with the matrix that maps its points back."""
    yield image, (back := np.eye(2))
    # Beside white paper, the whole of a coloured label is taken for ink.
    label, paper = _paper_in_middle(image), np.percentile(np.asarray(image.reduce(8)), 90)
    if label < paper - _DARKER_LABEL:
        yield image.point([min(255 * level // max(label, 1), 255) for level in range(256)]), back
    # A linear code is read along a row of pixels, which must cross all its bars. Averaging
    # along the bars also smooths the steps and specks of a fax.
    if abs(degrees := skew(np.asarray(image))) >= _MIN_SKEW_DEGREES:
        image = image.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
        yield image, (back := turned_axes(degrees))

    def scaled(version: Image.Image) -> tuple[Image.Image, Points]:
        return version, np.diag(np.divide(image.size, version.size)) @ back

    yield scaled(upright := image.reduce((1, 6)))
    yield scaled(sideways := image.reduce((6, 1)))
    # Bars of a few pixels are rounded to uneven widths, and at another scale in another way.
    bicubic = Image.Resampling.BICUBIC
    yield scaled(upright.resize((upright.width * 5 // 3, upright.height), bicubic))
    yield scaled(sideways.resize((sideways.width, sideways.height * 5 // 3), bicubic))


def _paper_in_middle(image: Image.Image) -> int:
    x, y, reach = image.width // 2, image.height // 2, min(image.size) // 8 + 1
    middle = image.crop((x - reach, y - reach, x + reach, y + reach))
    return int(np.percentile(np.asarray(middle), 80))


def turned_axes(degrees: float) -> Points:
    """Returns the directions of the rows and the columns of print that has this `skew`."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([(cos, sin), (-sin, cos)])


def skew(picture: Pixels) -> float:
    """Measures the direction of the strongest edges, in degrees from the nearest axis."""
    grey = np.asarray(Image.fromarray(picture).reduce(2), np.float32)
    # Scharr's weights, with which a gradient's angle is true for fine bars too.
    across, down = grey[:, 2:] - grey[:, :-2], grey[2:] - grey[:-2]
    across = 3 * (across[2:] + across[:-2]) + 10 * across[1:-1]
    down = 3 * (down[:, 2:] + down[:, :-2]) + 10 * down[:, 1:-1]
    # Four times the angle, so that bars and lines of text, at right angles, agree.
    cos, sin = across * across - down * down, 2 * across * down
    return math.degrees(math.atan2(2 * (cos * sin).sum(), (cos * cos - sin * sin).sum())) / 4
