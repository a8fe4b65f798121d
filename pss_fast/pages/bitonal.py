"""Decodes black-and-white images to runs or packed bits, and never to a byte for each pixel."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from pss_fast import _core
from pss_fast.errors import PageError
from pss_fast.pages.limits import check_pixel_count
from pss_fast.pages.page import Pixels, Size
from pss_fast.pages.thumbnails import Placement

# Some scanners end their G4 data a few rows early, in the margin. That is not damage.
MIN_SOUND_ROWS = 0.98
K_OF_G4 = -1
# Any page of print has less. The runs of a large dithered picture would take too much memory.
_MOST_BYTES_AS_RUNS = 1 << 20


class Fax(NamedTuple):
    """An image in CCITT Group 3 or 4, as its compressed strips."""

    strips: list[bytes]
    width: int
    height: int
    strip_rows: int
    k: int = K_OF_G4  # as in PDF: 0 is Group 3, and 1 Group 3 with rows that refer to the last
    byte_aligned: bool = False

    def needs_library(self, sound_rows: int) -> bool:
        """Whether it is Group 3 with a faulty row, after which libtiff or PDFium may go on."""
        return self.k != K_OF_G4 and sound_rows < self.height

    def check(self, sound_rows: int, least_share: float = MIN_SOUND_ROWS) -> None:
        if sound_rows < least_share * self.height:
            raise PageError(
                f"the G4 data is damaged: {sound_rows} of {self.height} rows can be decoded"
            )


@dataclass(frozen=True, slots=True)
class BitonalRaster:
    """A black-and-white image. Its ink is black, or white if it is `inverted`."""

    ink: Fax | _core.Runs | Pixels  # the last: rows of bits, in which ink is set
    size: Size
    inverted: bool = False

    @classmethod
    def of_fax(cls, fax: Fax, *, inverted: bool, is_kept: bool) -> "BitonalRaster | None":
        """Returns None for Group 3 that is faulty or very large."""
        check_pixel_count(fax.width, fax.height)
        size, is_small = (
            Size(fax.width, fax.height),
            sum(map(len, fax.strips)) <= _MOST_BYTES_AS_RUNS,
        )
        if fax.k == K_OF_G4 and not (is_kept and is_small):
            return cls(fax, size, inverted)
        if not is_small:
            return None
        runs, sound_rows = _core.Runs.of_fax(fax)
        if fax.needs_library(sound_rows):
            return None
        fax.check(sound_rows)
        return cls(runs, size, inverted)

    @classmethod
    def of_bits(cls, rows: Pixels, width: int, *, black_is_set: bool) -> "BitonalRaster":
        return cls(rows if black_is_set else np.invert(rows), Size(width, len(rows)))

    @classmethod
    def of_image(cls, image: Image.Image) -> "BitonalRaster":
        rows = np.frombuffer(image.tobytes("raw", "1;I"), np.uint8).reshape(image.height, -1)
        return cls(rows, Size(*image.size))

    @property
    def held_bytes(self) -> int:
        if isinstance(self.ink, Fax):
            return sum(map(len, self.ink.strips))
        return 8 * len(self.ink) if isinstance(self.ink, _core.Runs) else self.ink.size

    def shrunk(self, size: Size, placement: Placement, colour: bool = False) -> Pixels:
        box, (width, height) = placement.whole_pixels(*self.size), placement.stored_size(size)
        if isinstance(self.ink, Fax):
            pixels, sound_rows = _core.shrink_fax(self.ink, box, width, height)
            self.ink.check(sound_rows)
        elif isinstance(self.ink, _core.Runs):
            pixels = self.ink.shrunk(box, width, height)
        else:
            pixels = _core.downscale_bits(self.ink, box, width, height)
        return placement.turn(np.invert(pixels) if self.inverted else pixels)

    def runs(self, least_pixels: float = 0) -> _core.Runs:
        """Returns the black runs, at the image's own resolution."""
        if isinstance(runs := self.ink, Fax):
            fax = runs
            runs, sound_rows = _core.Runs.of_fax(fax)
            fax.check(sound_rows)
        elif isinstance(runs, np.ndarray):
            runs = _core.Runs.of_bits(runs, self.size.width)
        return runs.inverted() if self.inverted else runs
