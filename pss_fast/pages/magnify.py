"""Decodes a page, or a part of it, at a higher resolution than its thumbnail's."""

import math

from pss_fast.pages.image_facts import read_facts
from pss_fast.pages.page import WHOLE, Pixels, Size, Window
from pss_fast.pages.pdf import PdfPage
from pss_fast.pages.scan import SQUARE_INCHES
from pss_fast.pages.stream import PageRef

_MAX_STRETCH = 20


def read_at_dpi(
    ref: PageRef, dpi: float, window: Window = WHOLE, *, colour: bool = False
) -> Pixels:
    """Decodes a window of the page at this resolution, in its true proportions."""
    return ref.read(size_at_dpi(width_by_height(ref), dpi, window), window, colour=colour).thumbnail


def width_by_height(ref: PageRef) -> float:
    """Returns the page's proportions as a viewer shows it, also where its pixels are not square."""
    if ref.kept and ref.kept.width_by_height:
        return ref.kept.width_by_height
    if isinstance(ref, PdfPage):
        return ref.width_by_height()
    shown = read_facts(ref).upright()
    return shown.width / shown.dpi[0] / (shown.height / shown.dpi[1])


def size_at_dpi(ratio: float, dpi: float, window: Window = WHOLE) -> Size:
    """Returns the pixels in a window of a page with these proportions.

    Every sheet is taken to have the area of a letter page, since files often misstate their size.
    """
    ratio = min(max(ratio, 1 / _MAX_STRETCH), _MAX_STRETCH)
    height = dpi * math.sqrt(SQUARE_INCHES / ratio)
    across, down = window.right - window.left, window.bottom - window.top
    return Size(round(height * ratio * across), round(height * down))
