"""Undoes what a scanner or a camera did to a page: shadows, skew, and the margins around it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.pages import Pixels, Size, Word

DPI = 80  # the pixel counts below are for a letter page at this resolution
MAX_SKEW = 12  # degrees
_CELL = 8  # pixels: a line of small type
_STRIPS = 24
_LEAST_CONTRAST = 28  # grey levels across a stroke's edge
# Stray marks must not move the box: a share of the print may lie beside it, and some cells above.
_STRAY_ACROSS, _STRAY_ABOVE = 0.015, 3
_LEAST_INK = 0.002  # of a page without small type, such as a drawing or a title
_MARGIN = 0.05  # of the print's width
_LEAST_WIDTH = 0.25  # of the page's shorter side
# Shares of the page's width. Narrower print is a slip, such as a receipt, on the scanner's glass.
_SLIP_TO_PAGE = 0.38, 0.52
_PAGE_MARGIN = 0.1

Coordinates = NDArray[np.float64]


class ContentBox(NamedTuple):
    """The place of the print, in pixels of the page after it is deskewed about its middle."""

    page: Size
    skew: float  # radians, clockwise
    left: float
    top: float
    width: float

    def crop(self, page: Pixels, size: Size) -> Pixels:
        """Cuts out the deskewed print from its top, scaled to the width of `size`."""
        steps = math.ceil(self.width / size.width / 1.8)  # samples for each pixel, each way
        scale = self.width / (size.width * steps)
        cos, sin = math.cos(self.skew) * scale, math.sin(self.skew) * scale
        x, y = _deskew_points(np.array(self.left), np.array(self.top), self.page, -self.skew)
        image = Image.fromarray(page).transform(
            (size.width * steps, size.height * steps),
            Image.Transform.AFFINE,
            (cos, -sin, x.item(), sin, cos, y.item()),
            Image.Resampling.BILINEAR,
            fillcolor=255,
        )
        return np.asarray(image.reduce(steps))

    def deskew_picture(self, page: Pixels) -> Pixels:
        """Rotates the whole page, at any resolution, so that its lines are horizontal."""
        degrees, image = math.degrees(self.skew), Image.fromarray(page)
        return np.asarray(image.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=255))

    def deskew_words(self, words: Sequence[Word]) -> tuple[Word, ...]:
        """Moves the words to their places on the deskewed page. Their boxes keep their sizes."""
        boxes = np.array([word[1:] for word in words]).reshape(-1, 2, 2)
        middles = boxes.mean(axis=1) * self.page
        moved = np.stack(_deskew_points(middles[:, 0], middles[:, 1], self.page, self.skew), axis=1)
        boxes += ((moved - middles) / self.page)[:, None]
        rows = boxes.reshape(-1, 4).tolist()
        return tuple(Word(word.text, *box) for word, box in zip(words, rows, strict=True))

    def relative_words(self, words: Sequence[Word]) -> list[Word]:
        """Measures the boxes of deskewed words from this box's corner, in units of its width."""
        boxes = np.array([word[1:] for word in words]).reshape(-1, 2, 2) * self.page
        rows = ((boxes - (self.left, self.top)) / self.width).reshape(-1, 4).tolist()
        return [Word(word.text, *box) for word, box in zip(words, rows, strict=True)]


def remove_shadows(page: Pixels) -> Pixels:
    """Makes the paper white, whatever its tint and the light on it. Logos and bands stay."""
    image = Image.fromarray(page)
    cell = max(round(math.sqrt(page.size / (8.5 * 11)) / 20), 1)  # half a tenth of an inch
    brightest = _filter_square(np.asarray(image.reduce(cell)), 1, np.maximum)[::2, ::2]
    closed = _filter_square(_filter_square(brightest, 2, np.maximum), 2, np.minimum)
    # What is much darker than the rest of the paper is a picture, not a shadow.
    paper = np.maximum(closed, max(0.4 * float(np.percentile(closed, 90)), 24)).astype(np.uint8)
    light = np.asarray(Image.fromarray(paper).resize(image.size, Image.Resampling.BILINEAR))
    even = page * (np.float32(262) / light)  # a little over white, which clears the grain
    return np.asarray(np.minimum(even, 255, out=even), np.uint8)


def find_content_box(pixels: Pixels) -> ContentBox | None:
    """Finds the skew and the print of a page without shadows. Returns None for a blank page."""
    page, strokes = Size(*pixels.shape[::-1]), _find_strokes(pixels)
    y, x = ((axis + 0.5) * _CELL for axis in np.nonzero(_find_print_cells(strokes)))
    if not len(x):
        # Holes and the scanner's edges lie outside.
        inner = pixels[page.height // 10 : -page.height // 10, page.width // 10 : -page.width // 10]
        is_picture = np.count_nonzero(inner < 160) > inner.size * _LEAST_INK
        return ContentBox(page, 0, 0, 0, page.width) if is_picture else None
    skew = _find_skew(strokes)
    across, down = _deskew_points(x, y, page, skew)
    left, right = np.quantile(across, (_STRAY_ACROSS, 1 - _STRAY_ACROSS)).tolist()
    # Print that fills most of a page gets the page's box, or a short line would move the box.
    pull = float(np.interp((right - left) / page.width, _SLIP_TO_PAGE, (0, 1)))
    left -= pull * max(left - _PAGE_MARGIN * page.width, 0)
    right += pull * max((1 - _PAGE_MARGIN) * page.width - right, 0)
    width = max((right - left) * (1 + 2 * _MARGIN) + _CELL, _LEAST_WIDTH * min(page))
    top = float(np.sort(down)[: _STRAY_ABOVE + 1][-1]) - 1.3 * _MARGIN * width
    return ContentBox(page, skew, (left + right - width) / 2, top, width)


def _filter_square(pixels: Pixels, reach: int, pick: np.ufunc) -> Pixels:
    """Returns the greatest or the least value in a square around each pixel."""
    for _ in "xy":
        padded = np.pad(pixels, ((reach, reach), (0, 0)), "edge")
        pixels = pick.reduce([padded[at : at + len(pixels)] for at in range(2 * reach + 1)]).T
    return np.ascontiguousarray(pixels)


def _deskew_points(
    x: Coordinates, y: Coordinates, page: Size, skew: float
) -> tuple[Coordinates, Coordinates]:
    cos, sin = math.cos(skew), math.sin(skew)
    x, y = x - page.width / 2, y - page.height / 2
    return x * cos + y * sin + page.width / 2, y * cos - x * sin + page.height / 2


def _find_strokes(pixels: Pixels) -> NDArray[np.bool_]:
    """Marks the vertical edges. Type is full of them; folds, rules and shadows have few."""
    two_rows = pixels[1:].astype(np.int16) + pixels[:-1]  # specks are one row high
    steps = np.abs(two_rows[:, 2:] - two_rows[:, :-2])
    sample = steps[::5, ::5]
    # Above the grain, which is what most of a page shows, and lower for faded print.
    grain, strong = np.percentile(sample, (60, 99)).tolist() if sample.size else (0, 0)
    return steps > min(max(2 * _LEAST_CONTRAST, 3.2 * grain, 0.3 * strong), 200)


def _find_print_cells(strokes: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Marks the cells in a run of three with strokes: words, and not specks, holes or rules."""
    rows, columns = (side // _CELL for side in strokes.shape)
    cells = strokes[: rows * _CELL, : columns * _CELL].view(np.uint8)
    counts = cells.reshape(rows, _CELL, columns * _CELL).sum(1, np.uint8)
    counts = counts.reshape(rows, columns, _CELL).sum(2, np.uint8)
    specks = float(np.percentile(counts, 35)) if counts.size else 0
    busy = np.pad(counts > min(5 + 2 * specks, 16), ((0, 0), (1, 1)))
    return np.asarray(busy[:, :-2] & busy[:, 1:-1] & busy[:, 2:])


def _find_skew(strokes: NDArray[np.bool_]) -> float:
    """Returns the angle at which the lines of type stand out most sharply."""
    height, width = strokes.shape
    strip = max(width // _STRIPS, 1)
    count = width // strip
    profiles = strokes[:, : count * strip].reshape(height, count, strip).sum(2, np.int16).T
    middles = (np.arange(count) + 0.5) * strip - width / 2
    reach = math.ceil(width * math.tan(math.radians(MAX_SKEW + 1)) / 2) + 1
    padded = np.pad(profiles, ((0, 0), (2 * reach, 2 * reach)))
    shifted = np.lib.stride_tricks.sliding_window_view(padded, height + 2 * reach, axis=1)

    def sharpest(degrees: NDArray[np.float64]) -> float:
        degrees = degrees[np.argsort(np.abs(degrees), kind="stable")]  # no skew wins a tie
        shifts = np.rint(np.tan(np.radians(degrees))[:, None] * middles).astype(int) + reach
        lines = shifted[np.arange(count), shifts].sum(1, np.float32)
        return float(degrees[np.square(lines[:, 2:] - lines[:, :-2]).sum(1).argmax()])

    rough = sharpest(np.linspace(-MAX_SKEW, MAX_SKEW, 4 * MAX_SKEW + 1))
    return math.radians(sharpest(rough + np.linspace(-0.4, 0.4, 9)))
