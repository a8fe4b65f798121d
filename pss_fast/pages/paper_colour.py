"""Tells dyed paper from white, grey and yellowed paper."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.pages.ink import inside
from pss_fast.pages.page import Pixels, Size
from pss_fast.pages.stream import PageRef

Tone = Literal["plain", "tinted", "coloured"]

_MARGIN, _PATCHES = 0.1, (6, 6)
# The least CIELAB chroma of dyed paper, by hue in degrees. Age, recycling and warm light all give
# tones between orange and yellow, so there it takes a stronger colour.
_HUES, _LEAST_CHROMA = (45, 70, 92, 103, 115, 130), (11, 40, 40, 27, 25, 11)
_NEARLY = 0.75  # of that chroma
_UNEVEN = 6  # in CIELAB, between a patch and the whole; a photo of a wall or the sky has more
_XYZ_BY_WHITE = np.array(
    [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]]
)
_GLANCE, _ROUNDING = Size(48, 64), 2


def paper_tone(picture: Pixels) -> Tone:
    """Judges an empty sheet. "tinted" is too pale or too uneven to be surely coloured paper."""
    if picture.ndim == 2:
        return "plain"
    patches = Image.fromarray(inside(picture, _MARGIN)).resize(_PATCHES, Image.Resampling.BOX)
    colours = _cielab(np.asarray(patches).reshape(-1, 3))
    _, a, b = paper = np.median(colours, 0)
    strength = np.hypot(a, b) / np.interp(np.degrees(np.arctan2(b, a)), _HUES, _LEAST_CHROMA)
    if strength >= 1 and np.linalg.norm(colours - paper, axis=1).max() <= _UNEVEN:
        return "coloured"
    return "tinted" if strength >= _NEARLY else "plain"


def has_colour(ref: PageRef) -> bool:
    """Whether the page was scanned in colour, which leaves a cast even on white paper."""
    picture = np.atleast_3d(ref.read(_GLANCE, colour=True).thumbnail)
    return bool(np.ptp(picture, axis=2).max() > _ROUNDING)


def _cielab(srgb: Pixels) -> NDArray[np.float64]:
    shares = srgb / 255
    linear = np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92)
    xyz = linear @ _XYZ_BY_WHITE.T
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], 1)
