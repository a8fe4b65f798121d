"""Decodes a page to black and white at full detail, which is what the reader works on."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from pss_fast._core import Runs
from pss_fast.errors import PageError
from pss_fast.pages.magnify import read_at_dpi, size_at_dpi, width_by_height
from pss_fast.pages.page import WHOLE
from pss_fast.pages.stream import PageRef
from pss_fast.pages.thumbnails import G4Image, Placement, packed_ink, to_grey

_MOST_STRETCH = 16  # of a pixel, either way; a fax has 2
# A page that must be rendered gets this many times the least resolution.
_RENDER_MARGIN = 4 / 3


class Bitmap(NamedTuple):
    """A page's ink, as a viewer shows the page."""

    runs: Runs
    pixel_width: float  # the width of a column, in rows

    def turned(self, quarter_turns: int) -> "Bitmap":
        """Returns the bitmap as `np.rot90` would turn it."""
        runs, pixel_width = self
        if quarter_turns % 4 == 0:
            return self
        if quarter_turns % 4 == 2:
            return Bitmap(runs.flipped(True, True), pixel_width)
        is_left = quarter_turns % 4 == 1
        return Bitmap(runs.transposed().flipped(not is_left, is_left), 1 / pixel_width)


def read_bitmap(ref: PageRef, least_dpi: float) -> Bitmap:
    """Decodes a page. Bitonal pages keep their resolution, and others shrink to `least_dpi`."""
    ratio = width_by_height(ref)
    least_pixels = math.prod(size_at_dpi(ratio, least_dpi))
    try:
        with ref.stored_picture() as stored:
            if stored is not None:
                runs = _runs_of(stored.image, least_pixels, stored.inverted)
                runs = _placed(runs, stored.placement)
        if stored is None:
            runs = Runs.of_grey(read_at_dpi(ref, least_dpi * _RENDER_MARGIN))
    except ValueError as error:
        raise PageError(f"the page cannot be read as text: {error}") from error
    pixel_width = ratio * runs.height / runs.width
    return Bitmap(runs, min(max(pixel_width, 1 / _MOST_STRETCH), _MOST_STRETCH))


def _runs_of(image: G4Image | Image.Image, least_pixels: int, inverted: bool) -> Runs:
    if isinstance(image, G4Image):
        return image.runs().inverted() if inverted else image.runs()
    if image.mode == "1":
        return Runs.of_bits(packed_ink(image), image.width)
    # A page at just twice the resolution may have a few pixels too few.
    factor = max(int(1.03 * math.sqrt(image.width * image.height / least_pixels)), 1)
    width = image.width
    image.draft("L", (max(width // factor, 1), max(image.height // factor, 1)))
    grey = np.asarray(to_grey(image).reduce(max(factor // round(width / image.width), 1)))
    return Runs.of_grey(np.invert(grey) if inverted else grey)


def _placed(runs: Runs, placement: Placement) -> Runs:
    if placement.crop != WHOLE:
        runs = runs.cropped(placement.whole_pixels(runs.width, runs.height))
    if placement.flip_x or placement.flip_y:
        runs = runs.flipped(placement.flip_x, placement.flip_y)
    return runs.transposed() if placement.transpose else runs
