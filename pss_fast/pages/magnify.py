"""Decodes a page, or a part of it, at a higher resolution than its thumbnail's."""

import math

from pss_fast.pages.image_facts import read_facts
from pss_fast.pages.page import WHOLE, Pixels, Size, Window
from pss_fast.pages.pdf import PdfPage
from pss_fast.pages.stream import PageRef

_SQUARE_INCHES = 8.5 * 11
_MAX_STRETCH = 20


def read_at_dpi(
    ref: PageRef, dpi: float, window: Window = WHOLE, *, colour: bool = False
) -> Pixels:
    """Decodes a window of the page at this resolution, in its true proportions.

    Every sheet is taken to have the area of a letter page, since files often misstate their size.
    """
    if isinstance(ref, PdfPage):
        ratio = ref.width_by_height()
    else:
        shown = read_facts(ref).upright()
        ratio = shown.width / shown.dpi[0] / (shown.height / shown.dpi[1])
    ratio = min(max(ratio, 1 / _MAX_STRETCH), _MAX_STRETCH)
    height = dpi * math.sqrt(_SQUARE_INCHES / ratio)
    across, down = window.right - window.left, window.bottom - window.top
    size = Size(round(height * ratio * across), round(height * down))
    return ref.read(size, window, colour=colour).thumbnail
