"""A page at its full size, with its colours and its transparency."""

from typing import NamedTuple

import numpy as np
from PIL import ImageOps

from pss_fast.pages.image_facts import DEFAULT_DPI, read_facts
from pss_fast.pages.limits import check_decodable
from pss_fast.pages.page import Pixels, Size
from pss_fast.pages.pdf import PdfPage
from pss_fast.pages.stream import PageRef
from pss_fast.pages.thumbnails import to_grey

_PDF_PIXELS = 3508  # along the longer side: 300 dpi for A4
_MAX_STRETCH = 1000


class Picture(NamedTuple):
    pixels: Pixels  # rows, columns and channels: grey or RGB, and alpha if there is any
    dpi: float


def read_picture(ref: PageRef) -> Picture:
    """As a viewer shows it, with square pixels."""
    if isinstance(ref, PdfPage):
        ref.read(Size(8, 8))  # which names the cause if the page is damaged
        ref.check_cost()
        ratio = min(max(ref.width_by_height(), 1 / _MAX_STRETCH), _MAX_STRETCH)
        size = Size(*(round(_PDF_PIXELS * min(side, 1)) for side in (ratio, 1 / ratio)))
        return Picture(ref.source.renderer().render_colours(ref.index, size), DEFAULT_DPI)
    facts = read_facts(ref).upright()
    dpi = max(facts.dpi)
    width, height = (
        round(facts.width * dpi / facts.dpi[0]),
        round(facts.height * dpi / facts.dpi[1]),
    )
    check_decodable(width, height, 12)
    with ref.open() as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith(("I", "F", "LAB")):
            image = to_grey(image)
        elif image.has_transparency_data:
            image = image.convert("LA" if image.mode == "LA" else "RGBA")
        else:
            image = image.convert("L" if image.mode in ("1", "L") else "RGB")
        return Picture(np.atleast_3d(np.asarray(image.resize((width, height)))), dpi)
