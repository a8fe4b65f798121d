"""What the pixels say about a blank page or a black one, beside the encoder's opinion."""

import numpy as np
from PIL import Image, ImageFilter

from pss_fast.errors import DecoderError
from pss_fast.pages import PageRef, Pixels
from pss_fast.pages.strokes import has_strokes, inside
from pss_fast.runtime.workers import Workers

_MARGIN, _PRINTER_MARGIN, _PUNCHED_MARGIN = 0.04, 0.07, 0.1
_BLACK = 70
# In grey levels below the paper around them. At thumbnail size, print is about 100 below.
_SURELY_INK, _INK, _SHADE = 60, 25, 12
_MAX_INK_PIXELS = 2
_MAX_SHADED_SHARE = 0.03  # a page of faint print has more


def has_no_ink(thumbnail: Pixels) -> bool:
    """This covers what the encoder never saw: creases, and marks at the very edge."""
    inner = inside(thumbnail, _MARGIN)
    if inner.max() - inner.min() > _SURELY_INK:  # nearly every page leaves here
        return False
    depth = np.asarray(Image.fromarray(inner).filter(ImageFilter.MaxFilter(5))) - inner
    is_shaded = (depth > _SHADE).mean() > _MAX_SHADED_SHARE
    return bool(np.count_nonzero(depth > _INK) <= _MAX_INK_PIXELS and not is_shaded)


def is_spotless(thumbnail: Pixels) -> bool:
    return bool(np.ptp(thumbnail) <= _SHADE / 2)


def without_holes(thumbnail: Pixels) -> Pixels | None:
    """With plain paper for all that is dark in the margins. None if there is ink further in."""
    inner = inside(thumbnail, _PUNCHED_MARGIN)
    if np.ptp(inner) > _SURELY_INK:  # nearly every page leaves here
        return None
    paper = np.uint8(np.median(inner))
    is_dark = Image.fromarray(np.uint8(255) * (thumbnail < int(paper) - _SURELY_INK))
    return np.where(np.asarray(is_dark.filter(ImageFilter.BoxBlur(1))), paper, thumbnail)


def is_black_sheet(thumbnail: Pixels) -> bool:
    """Black up to a printer's margins, with nothing on it. A negative or a photo has something."""
    inner = inside(thumbnail, _PRINTER_MARGIN)
    if inner[::16, ::16].mean() > _BLACK:  # nearly every page leaves here
        return False
    shades = np.asarray(Image.fromarray(inner).reduce(8))  # without the grain
    specks = np.count_nonzero(inner > np.median(shades) + _SURELY_INK)
    return bool(np.ptp(shades) < _INK and specks <= _MAX_INK_PIXELS)


def shows_writing(workers: Workers, ref: PageRef, *, is_black: bool = False) -> bool:
    """In a thumbnail, a pale signature is no darker than what shows through from the front."""
    try:
        return workers.call(has_strokes, ref, is_black)
    except DecoderError:
        raise
    except Exception:  # Whatever went wrong, the page must not be left out.
        return True
