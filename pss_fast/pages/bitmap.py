"""Decodes a page to black and white at full detail, which is what the reader works on."""

import math
from typing import NamedTuple

from pss_fast._core import Runs
from pss_fast.errors import PageError
from pss_fast.pages.magnify import read_at_dpi, size_at_dpi, width_by_height
from pss_fast.pages.stream import PageRef
from pss_fast.pages.tones import whole_factor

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

    def thinned(self, least_dpi: float) -> "Bitmap":
        """Keeps only every second or third row, and so on, where that leaves this resolution."""
        runs, pixel_width = self
        least_rows = size_at_dpi(runs.width * pixel_width / runs.height, least_dpi).height
        step = min(whole_factor(runs.height / least_rows), int(pixel_width * _MOST_STRETCH))
        return Bitmap(runs.thinned(step), pixel_width / step) if step > 1 else self


def read_bitmap(ref: PageRef, least_dpi: float, *, from_masks: bool = False) -> Bitmap:
    """Decodes a page. Bitonal pages keep their resolution, and others shrink to `least_dpi`.

    With `from_masks`, a layered scan gives only its masks, where they hold most of its print.
    """
    ratio = width_by_height(ref)
    least_pixels = math.prod(size_at_dpi(ratio, least_dpi))
    try:
        with ref.as_scan() as scan:
            runs = scan.runs(least_pixels, from_masks=from_masks) if scan else None
        if runs is None:
            margin = 1 if scan and from_masks else _RENDER_MARGIN
            runs = Runs.of_grey(read_at_dpi(ref, least_dpi * margin))
    except ValueError as error:
        raise PageError(f"the page cannot be read as text: {error}") from error
    pixel_width = ratio * runs.height / runs.width
    return Bitmap(runs, min(max(pixel_width, 1 / _MOST_STRETCH), _MOST_STRETCH))
