"""Decodes a page at its full size, with its colours and its transparency."""

from typing import NamedTuple

import numpy as np
from PIL import ImageOps

from pss_fast.pages.image_facts import read_facts
from pss_fast.pages.limits import check_decodable
from pss_fast.pages.page import Pixels, Size
from pss_fast.pages.pdf import PdfPage
from pss_fast.pages.resolution import DEFAULT_DPI
from pss_fast.pages.stream import PageRef
from pss_fast.pages.thumbnails import to_grey

_PDF_PIXELS = 3508  # along the longer side: 300 dpi for A4
_MAX_STRETCH = 1000
_BYTES_PER_PIXEL = 15  # with its copies


class Picture(NamedTuple):
    pixels: Pixels  # rows, columns and channels: grey or RGB, and alpha if there is any
    dpi: float


def read_picture(ref: PageRef) -> Picture:
    """Decodes the page as a viewer shows it, with square pixels."""
    if isinstance(ref, PdfPage):
        ref.read(Size(8, 8))  # which names the cause if the page is damaged
        ref.check_cost()
        ratio = min(max(ref.width_by_height(), 1 / _MAX_STRETCH), _MAX_STRETCH)
        size = Size(*(round(_PDF_PIXELS * min(side, 1)) for side in (ratio, 1 / ratio)))
        pixels, _ = ref.source.renderer().render(ref.index, size, colour=True)
        return Picture(pixels, DEFAULT_DPI)
    facts = read_facts(ref, as_stated=True).upright()
    dpi = max(facts.dpi)
    width, height = (
        round(facts.width * dpi / facts.dpi[0]),
        round(facts.height * dpi / facts.dpi[1]),
    )
    check_decodable(width, height, _BYTES_PER_PIXEL)
    with ref.open() as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F", "LAB")):
            image = to_grey(image)
        if image.has_transparency_data:
            mode = "LA" if image.mode == "LA" else "RGBA"
        else:
            mode = "L" if image.mode in ("1", "L") else "RGB"
        # Both would copy a large scan even if there is nothing to do.
        image = image if image.mode == mode else image.convert(mode)
        image = image if image.size == (width, height) else image.resize((width, height))
        return Picture(np.atleast_3d(np.asarray(image)), dpi)
