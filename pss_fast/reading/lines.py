"""Finds the lines of text in a bitmap, and paints them for the recogniser."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast import _core
from pss_fast.pages import Pixels
from pss_fast.pages.bitmap import Bitmap

ROWS = _core.LINE_ROWS
FRAME = 4  # the columns for which the recogniser gives one symbol
GAP = 16  # the empty columns between two lines of a strip
_COLUMNS_PER_STRIP = 4096  # The network's activations then stay in the processor's cache.
_HALF_A_WORD = 3  # in the line's size
_ASCENT, _DESCENT = 1.08, 0.28  # a box's reach above and below the baseline, in the line's size


class Strip(NamedTuple):
    """Lines side by side in one picture, level and at one size. Paper is 0."""

    pixels: Pixels
    starts: NDArray[np.int64]  # the column at which each line begins, and then one more would


class Stretch(NamedTuple):
    """A line, or the part of it between two x."""

    number: int
    left: float
    right: float


class PageLines:
    """The lines on a page, from the top down. A wide gap, as between columns, ends a line.

    The arrays have a number for each line. Their unit is the bitmap's row, and `baseline` is
    measured on the levelled page.
    """

    def __init__(self, bitmap: Bitmap) -> None:
        self._found = _core.TextLines(*bitmap)
        self.width, self.height = bitmap.runs.width * bitmap.pixel_width, bitmap.runs.height
        self.slope = self._found.slope
        fields: list[NDArray[np.floating]] = list(self._found.geometry().T)
        self.left, self.right, self.baseline, self._tilt, self.size, self.letters = fields
        self.columns = (self.right - self.left) * _core.LETTER_ROWS / self.size  # when painted

    def __len__(self) -> int:
        return len(self.left)

    def whole(self, numbers: Iterable[int]) -> list[Stretch]:
        lefts, rights = self.left.tolist(), self.right.tolist()
        return [Stretch(number, lefts[number], rights[number]) for number in numbers]

    def word_start_near(self, number: int, x: float) -> float:
        """Returns a place near `x` at which the line can be cut without breaking a word."""
        return self._found.word_start_near(number, x, _HALF_A_WORD * float(self.size[number]))

    def paint(self, stretches: Sequence[Stretch]) -> Strip:
        return Strip(*self._found.paint(stretches, GAP, FRAME))

    def strips(self, stretches: Sequence[Stretch]) -> list[Strip]:
        """Paints into strips of a size that suits the recogniser."""
        sizes = self.size.tolist()
        ends = accumulate((right - left) / sizes[number] for number, left, right in stretches)
        places = (end * _core.LETTER_ROWS // _COLUMNS_PER_STRIP for end in ends)
        runs = groupby(zip(places, stretches, strict=True), itemgetter(0))
        return [self.paint([stretch for _, stretch in run]) for _, run in runs]

    def forget_ink(self) -> None:
        """Frees the page's runs. The lines keep their measures, and can no longer be painted."""
        del self._found

    def baseline_at(
        self, numbers: NDArray[np.intp], x: NDArray[np.floating]
    ) -> NDArray[np.floating]:
        """Returns the y of these lines' baselines at x, on the page as it lies."""
        middle = (self.left[numbers] + self.right[numbers]) / 2
        levelled = self.baseline[numbers] + self._tilt[numbers] * (x - middle)
        return np.asarray(levelled + self.slope * x)

    def boxes(
        self, numbers: NDArray[np.intp], left: NDArray[np.floating], right: NDArray[np.floating]
    ) -> NDArray[np.floating]:
        """Returns the boxes around these stretches of lines, in shares of the page as it lies."""
        ends, size = [self.baseline_at(numbers, x) for x in (left, right)], self.size[numbers]
        top, bottom = np.minimum(*ends) - _ASCENT * size, np.maximum(*ends) + _DESCENT * size
        sides = left / self.width, top / self.height, right / self.width, bottom / self.height
        return np.stack(sides, 1).clip(0, 1)
