"""Barcodes in a picture, through zxing-cpp."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image

from pss_fast.pages.page import Pixels

_MIN_SKEW_DEGREES = 1.0


def read_barcodes(picture: Pixels, kinds: str = "", *, try_hard: bool = True) -> list[str]:
    """Their texts, from the top down. `kinds` are zxing-cpp's names; the default is all."""
    import zxingcpp

    formats = zxingcpp.barcode_formats_from_str(kinds) if kinds else None
    for attempt in _attempts(picture) if try_hard else [picture]:
        if found := zxingcpp.read_barcodes(attempt, formats, try_invert=False):
            return [code.text for code in sorted(found, key=lambda code: code.position.top_left.y)]
    return []


def _attempts(picture: Pixels) -> Iterator[Pixels | Image.Image]:
    yield picture
    # A linear code is read along a row of pixels, which must cross all its bars. Averaging
    # along the bars also mends the steps and specks of a fax.
    image = Image.fromarray(picture)
    if abs(skew := _skew(picture)) >= _MIN_SKEW_DEGREES:
        image = image.rotate(skew, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
        yield image
    yield (upright := image.reduce((1, 6)))
    yield (sideways := image.reduce((6, 1)))
    # Bars of a few pixels are rounded to uneven widths, and at another scale in another way.
    yield upright.resize((upright.width * 5 // 3, upright.height), Image.Resampling.BICUBIC)
    yield sideways.resize((sideways.width, sideways.height * 5 // 3), Image.Resampling.BICUBIC)


def _skew(picture: Pixels) -> float:
    """The direction of the strongest edges, in degrees from the nearest axis."""
    grey = np.asarray(Image.fromarray(picture).reduce(2), np.float32)
    # Scharr's weights, with which a gradient's angle is true for fine bars too.
    across, down = grey[:, 2:] - grey[:, :-2], grey[2:] - grey[:-2]
    across = 3 * (across[2:] + across[:-2]) + 10 * across[1:-1]
    down = 3 * (down[:, 2:] + down[:, :-2]) + 10 * down[:, 1:-1]
    # Four times the angle, so that bars and lines of text, at right angles, agree.
    cos, sin = across * across - down * down, 2 * across * down
    return math.degrees(math.atan2(2 * (cos * sin).sum(), (cos * cos - sin * sin).sum())) / 4
