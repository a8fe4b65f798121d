"""Defines regions and their classes, and draws masks from them."""

import colorsys
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw

BACKGROUND = "background"
CLASSES = (BACKGROUND, "logo", "paragraph", "menu", "image")
MAX_CLASSES = 256  # a mask has one byte a pixel

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right, bottom

# Okabe and Ito's colours, which the colour-blind tell apart too.
_COLOURS = ((0, 0, 0), (213, 94, 0), (0, 158, 115), (0, 114, 178), (240, 228, 66))
_GOLDEN_RATIO = 0.618


@dataclass(frozen=True)
class Region:
    """A labelled shape. Two points are opposite corners of a rectangle, and more a polygon."""

    label: str
    points: tuple[Point, ...]
    confidence: float | None = None

    @classmethod
    def of_box(cls, label: str, box: Iterable[float], confidence: float | None = None) -> "Region":
        left, top, right, bottom = (round(float(side), 2) for side in box)
        return cls(label, ((left, top), (right, bottom)), confidence)

    @property
    def box(self) -> Box:
        xs, ys = zip(*self.points, strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def corners(self) -> tuple[Point, ...]:
        if len(self.points) > 2:
            return self.points
        left, top, right, bottom = self.box
        return (left, top), (right, top), (right, bottom), (left, bottom)

    def scaled(self, factor: float) -> "Region":
        points = tuple((round(x * factor, 2), round(y * factor, 2)) for x, y in self.points)
        return Region(self.label, points, self.confidence)


def colour_of(number: int) -> tuple[int, ...]:
    if number < len(_COLOURS):
        return _COLOURS[number]
    return tuple(round(255 * c) for c in colorsys.hsv_to_rgb(number * _GOLDEN_RATIO % 1, 0.7, 0.9))


def palette_for(classes: Sequence[str]) -> list[int]:
    return [value for number in range(len(classes)) for value in colour_of(number)]


def draw_mask(
    regions: Iterable[Region], size: tuple[int, int], classes: Sequence[str]
) -> Image.Image:
    """Draws regions as a palette image of class numbers.

    Later shapes cover earlier ones. A rectangle takes the pixels whose centres it holds.
    """
    mask = Image.new("P", size)
    mask.putpalette(palette_for(classes))
    for region in regions:
        number = classes.index(region.label)
        if len(region.points) == 2:
            left, top, right, bottom = (math.ceil(side - 0.5) for side in region.box)
            mask.paste(number, (left, top, right, bottom))
        else:
            ImageDraw.Draw(mask).polygon(region.points, fill=number)
    return mask
