"""Decodes grey and colour images, at no more than the size that is needed."""

import io
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from pss_fast import _core
from pss_fast.errors import PageError
from pss_fast.pages import jpeg
from pss_fast.pages.page import WHOLE, Pixels, Size, Window
from pss_fast.pages.thumbnails import Placement, resample, to_grey, to_opaque

# A draft barely larger than the thumbnail would blur it. Letter and A4 at 300 dpi still get 1/8.
_DRAFT_MARGIN = 1.5
_BLOCK = 8  # pixels along a JPEG's block, and the most by which any decoder here reduces


class Reduced(NamedTuple):
    """An image whose sides are those of the stored one, divided by `factor` and rounded up."""

    image: Image.Image
    factor: int


class ToneRaster(ABC):
    """A grey or colour image. A subclass decodes one codec.

    With `kept_pixels`, the first decoding leaves a grey copy of at least so many pixels, which
    later calls use; 0 leaves none. A split always gives a number, and needs only the print. None is
    for other callers, who get the paper's grain too.
    """

    def __init__(
        self, size: Size, kept_pixels: float | None, inverted: bool, stored_bytes: int
    ) -> None:
        self.size, self._kept_pixels, self._inverted = size, kept_pixels, inverted
        self.held_bytes = stored_bytes
        self._kept: Reduced | None = None

    def shrunk(self, size: Size, placement: Placement, colour: bool = False) -> Pixels:
        target, (left, top, right, bottom) = placement.stored_size(size), placement.crop
        width = int(_DRAFT_MARGIN * target.width / (right - left))
        height = int(_DRAFT_MARGIN * target.height / (bottom - top))
        most = max(min(self.size.width // width, self.size.height // height), 1)
        image, factor = (
            self._decode(most, colour=True) if colour else self._grey(most, placement.crop)
        )
        extent = self.size.width / factor, self.size.height / factor
        pixels = resample(image, extent, size, placement)
        return np.invert(pixels) if self._inverted else pixels

    def runs(self, least_pixels: float) -> _core.Runs:
        """Thresholds the image, reduced by a whole factor to no fewer than so many pixels."""
        most = self._factor_for(least_pixels)
        grey = np.asarray(_reduced_further(self._grey(most), most).image)
        return _core.Runs.of_grey(np.invert(grey) if self._inverted else grey)

    @abstractmethod
    def _decode(self, most: int, *, colour: bool) -> Reduced:
        """Decodes the image, reduced by as much up to `most` as its decoder can."""

    def _quickly(self, most: int, needed: Window) -> Reduced | None:
        """Decodes in grey from only a part of the data, where the codec allows that.

        Outside the `needed` part, the image may lack its detail.
        """
        return None

    def _grey(self, most: int, needed: Window = WHOLE) -> Reduced:
        if quick := self._quickly(most, needed):
            return quick
        if not self._kept_pixels or most < (kept_factor := self._factor_for(self._kept_pixels)):
            return self._decode(most, colour=False)
        if self._kept is None:
            self._kept = _reduced_further(self._decode(kept_factor, colour=False), kept_factor)
            self.held_bytes += math.prod(self._kept.image.size)
        return self._kept

    def _factor_for(self, least_pixels: float) -> int:
        return whole_factor(math.sqrt(math.prod(self.size) / max(least_pixels, 1)))


class JpegRaster(ToneRaster):
    def __init__(
        self, data: bytes, size: Size, kept_pixels: float | None, inverted: bool = False
    ) -> None:
        # With the blocks' own copy of the data, and their places.
        super().__init__(size, kept_pixels, inverted, 2 * len(data) + math.prod(size) // 5)
        self._data = data

    @cached_property
    def _blocks(self) -> _core.JpegBlocks | None:
        return _core.JpegBlocks.find(self._data)

    def _quickly(self, most: int, needed: Window) -> Reduced | None:
        factor = power_of_two(most)
        if factor < _BLOCK and self._kept_pixels is None:
            return None
        if self._blocks:
            pixels = self._blocks.decode(factor, only_print=True, band=(needed.top, needed.bottom))
            return Reduced(Image.fromarray(pixels), factor)
        if self._kept and self._kept.factor == factor:
            return self._kept
        if not (coarse := jpeg.without_detail(self._data, only_means=factor == _BLOCK)):
            return None
        draft = _draft(coarse, factor, colour=False)
        # libjpeg decodes no part alone, and a search for barcodes asks for many.
        if needed != WHOLE and self._kept_pixels and factor == self._factor_for(self._kept_pixels):
            self._kept = draft
        return draft

    def _decode(self, most: int, *, colour: bool) -> Reduced:
        return _draft(self._data, power_of_two(most), colour=colour)


class PillowRaster(ToneRaster):
    """Any other image that Pillow holds. `decoded` is used once, and `reopen` after that."""

    def __init__(
        self,
        reopen: Callable[[], AbstractContextManager[Image.Image]],
        size: Size,
        kept_pixels: float | None,
        inverted: bool = False,
        decoded: Image.Image | None = None,
        stored_bytes: int = 0,  # that `reopen` holds
    ) -> None:
        super().__init__(size, kept_pixels, inverted, stored_bytes)
        self._reopen, self._decoded = reopen, decoded

    def _decode(self, most: int, *, colour: bool) -> Reduced:
        image, self._decoded = self._decoded, None  # A large scan must not stay in memory.
        if image is None:
            with self._reopen() as image:
                image.load()
        return Reduced(_converted(image, colour), 1)


class Jpeg2000Raster(PillowRaster):
    def _decode(self, most: int, *, colour: bool) -> Reduced:
        factor = power_of_two(most)
        # Pillow rounds the reduced size to the nearest, and fails where OpenJPEG's is larger.
        while any(0 < side % factor < factor / 2 for side in self.size):
            factor //= 2
        if factor > 1:
            # The file may have fewer resolutions.
            with suppress(PageError), self._reopen() as image:
                image.reduce = factor.bit_length() - 1  # type: ignore[method-assign, assignment]
                image.load()
                return Reduced(_converted(image, colour).copy(), factor)
        return super()._decode(most, colour=colour)


def whole_factor(times_too_fine: float) -> int:
    """Rounds down. A page at just twice the resolution may have a few pixels too few."""
    return max(int(1.03 * times_too_fine), 1)


def power_of_two(most: int) -> int:
    """Returns the largest factor up to `most` by which JPEG and JPEG 2000 can be reduced."""
    return min(1 << (most.bit_length() - 1), _BLOCK)


def _draft(data: bytes, factor: int, *, colour: bool) -> Reduced:
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    width, height = image.size
    drafted = image.draft(
        None if colour else "L", (max(width // factor, 1), max(height // factor, 1))
    )
    image.load()
    return Reduced(_converted(image, colour), round(width / drafted[1][2]) if drafted else 1)


def _converted(image: Image.Image, colour: bool) -> Image.Image:
    return to_opaque(image) if colour else to_grey(image)


def _reduced_further(reduced: Reduced, most: int) -> Reduced:
    more = most // reduced.factor
    if more <= 1:
        return reduced
    # Called on the class, since a JPEG 2000 image has a number under that name.
    return Reduced(Image.Image.reduce(reduced.image, more), reduced.factor * more)
