"""A blank test on the pixels, for what the encoder never saw: creases and marks in the margin."""

import numpy as np
from PIL import Image, ImageFilter

from pss_fast.pages import Pixels

_MARGIN, _PRINTER_MARGIN = 0.04, 0.07
_BLACK = 70
# In grey levels below the paper around them. At thumbnail size, print is about 100 below.
_SURELY_INK, _INK, _SHADE = 60, 25, 12
_MAX_INK_PIXELS = 2
_MAX_SHADED_SHARE = 0.03  # a page of faint print has more


def has_no_ink(thumbnail: Pixels) -> bool:
    top, left = (round(_MARGIN * side) for side in thumbnail.shape)
    inner = thumbnail[top:-top, left:-left]
    if inner.max() - inner.min() > _SURELY_INK:  # nearly every page leaves here
        return False
    depth = np.asarray(Image.fromarray(inner).filter(ImageFilter.MaxFilter(5))) - inner
    is_shaded = (depth > _SHADE).mean() > _MAX_SHADED_SHARE
    return bool(np.count_nonzero(depth > _INK) <= _MAX_INK_PIXELS and not is_shaded)


def is_black_sheet(thumbnail: Pixels) -> bool:
    """Black up to a printer's margins, with nothing on it. A negative or a photo has something."""
    top, left = (round(_PRINTER_MARGIN * side) for side in thumbnail.shape)
    inner = thumbnail[top:-top, left:-left]
    if inner[::16, ::16].mean() > _BLACK:  # nearly every page leaves here
        return False
    shades = np.asarray(Image.fromarray(inner).reduce(8))  # without the grain
    specks = np.count_nonzero(inner > np.median(shades) + _SURELY_INK)
    return bool(np.ptp(shades) < _INK and specks <= _MAX_INK_PIXELS)
