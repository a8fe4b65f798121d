"""Tells blank and black pages by their pixels, as a check on the encoder."""

from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from pss_fast.pages import PageRef, Pixels
from pss_fast.pages.ink import DPI, find_ink, inside
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.paper_colour import Tone, paper_tone
from pss_fast.splitting.model import PageEncoder

Finding = Literal["empty", "show-through", "black", "content"]

_MARGIN, _PRINTER_MARGIN, _PUNCHED_MARGIN = 0.04, 0.07, 0.1
_BLACK, _WHITE = 70, 252
# In grey levels below the paper around them. At thumbnail size, print is about 100 below.
_SURELY_INK, _INK, _SHADE = 60, 25, 12
_MAX_INK_PIXELS = 2
_MAX_SHADED_SHARE = 0.03  # a page of faint print has more


class EmptyPage(NamedTuple):
    """What a closer look finds on a page whose thumbnail is empty."""

    finding: Finding
    tone: Tone = "plain"  # of its paper, if that was asked for


def has_no_ink(thumbnail: Pixels) -> bool:
    """Says whether the thumbnail is without ink. It allows creases, and marks at the very edge."""
    inner = inside(thumbnail, _MARGIN)
    if inner.max() - inner.min() > _SURELY_INK:  # nearly every page leaves here
        return False
    depth = np.asarray(Image.fromarray(inner).filter(ImageFilter.MaxFilter(5))) - inner
    is_shaded = (depth > _SHADE).mean() > _MAX_SHADED_SHARE
    return bool(np.count_nonzero(depth > _INK) <= _MAX_INK_PIXELS and not is_shaded)


def is_spotless(thumbnail: Pixels) -> bool:
    """Whether the thumbnail is white all over.

    Only white will do: on any other paper, coloured ink can be just as bright.
    """
    return bool(thumbnail.min() >= _WHITE)


def is_bare_inside(thumbnail: Pixels) -> bool:
    """Whether the thumbnail has no clear ink, apart from its margins."""
    return bool(np.ptp(inside(thumbnail, _PUNCHED_MARGIN)) <= _SURELY_INK)


def _without_holes(thumbnail: Pixels) -> Pixels | None:
    """Paints over all that is dark in the margins. Returns None if there is ink further in."""
    if not is_bare_inside(thumbnail):  # nearly every page leaves here
        return None
    paper = np.uint8(np.median(inside(thumbnail, _PUNCHED_MARGIN)))
    is_dark = Image.fromarray(
        np.where(thumbnail < int(paper) - _SURELY_INK, 255, 0).astype(np.uint8)
    )
    return np.where(np.asarray(is_dark.filter(ImageFilter.BoxBlur(1))), paper, thumbnail)


def looks_black(thumbnail: Pixels) -> bool:
    """Says whether the page is evenly black up to a printer's margins, unlike a negative."""
    inner = inside(thumbnail, _PRINTER_MARGIN)
    if inner[::16, ::16].mean() > _BLACK:  # nearly every page leaves here
        return False
    shades = np.asarray(Image.fromarray(inner).reduce(8))  # without the grain
    specks = np.count_nonzero(inner > np.median(shades) + _SURELY_INK)
    return bool(np.ptp(shades) < _INK and specks <= _MAX_INK_PIXELS)


def looks_empty(thumbnail: Pixels, encoder: PageEncoder) -> bool:
    """Says whether the thumbnail has no ink, once punched holes are taken out of it."""
    if (cleared := _without_holes(thumbnail)) is None or np.array_equal(cleared, thumbnail):
        return has_no_ink(thumbnail)
    return has_no_ink(cleared) or encoder.encode([cleared])[0].looks_blank


def examine_empty_page(ref: PageRef, *, with_tone: bool = False) -> EmptyPage:
    """Decodes a page whose thumbnail is empty again, larger and in colour, and says what it holds.

    In a thumbnail, a pale signature is no darker than what shows through from the front.
    """
    try:
        ink = find_ink(picture := read_at_dpi(ref, DPI, colour=True))
    except Exception:  # Whatever went wrong, the page must not be left out.
        return EmptyPage("content")
    # Nothing shows through black paper, so there faint marks are print or a picture.
    if len(ink.boxes) or (ink.shows_through and ink.paper <= _BLACK):
        return EmptyPage("content")
    if ink.paper <= _BLACK:
        return EmptyPage("black")
    tone = paper_tone(picture) if with_tone else "plain"
    return EmptyPage("show-through" if ink.shows_through else "empty", tone)
