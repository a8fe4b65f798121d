"""Augments an example. The shapes' points are moved first, and then the mask is drawn."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from pss_fast.pages import Pixels
from pss_fast.regions.shapes import Region, draw_mask
from pss_fast.regions.tiles import with_depth
from pss_fast.training.regions.examples import Example

# Logos and menus are at the top, and few pixels of a page.
_AT_TOP = 0.55


@dataclass(frozen=True)
class Variation:
    scale: float = 1  # up or down by at most this factor
    degrees: float = 0
    brightness: float = 0  # the most, as a share
    flip: float = 0  # this and the rest are probabilities
    blur: float = 0
    recolour: float = 0
    compress: float = 0


def varied(
    example: Example,
    size: tuple[int, int],
    classes: Sequence[str],
    variation: Variation,
    random: np.random.Generator,
) -> tuple[Pixels, Pixels]:
    """Returns an augmented window of this size on the page, with its depth, and its mask."""
    page, window = np.array(example.pixels.shape[1::-1]), np.array(size)
    scale = variation.scale ** random.triangular(-1, 0, 1)
    turn = math.radians(random.uniform(-1, 1) * variation.degrees)
    mirror = -1 if random.random() < variation.flip else 1
    spare = page - window / scale
    # A wide page has its content in the middle or, if it is fluid, its logo at the very side.
    play = abs(spare[0]) / 2
    slide = random.uniform(-1.5, 1.5) * (
        play if spare[0] > 0 and random.random() < 0.5 else min(play, page[0] / 15)
    )
    left = spare[0] / 2 + np.clip(slide, -play, play)
    top = 0 if random.random() < _AT_TOP else random.uniform(0, max(spare[1], 0))
    cos, sin = math.cos(turn), math.sin(turn)
    matrix = scale * np.array([[cos, -sin], [sin, cos]]) * [mirror, 1]
    shift = window / 2 - matrix @ ([left, top] + window / scale / 2)

    def moved(region: Region) -> Region:
        points = np.array(region.corners if turn else region.points) @ matrix.T + shift
        return Region(region.label, tuple(map(tuple, points.tolist())))

    mask = draw_mask(map(moved, example.regions), size, classes)
    image = _colours_varied(_warped(example.pixels, matrix, shift, size), variation, random)
    return with_depth(np.asarray(image), round(top * scale)), np.asarray(mask)


def _warped(
    pixels: Pixels, matrix: np.ndarray, shift: np.ndarray, size: tuple[int, int]
) -> Image.Image:
    back = np.linalg.inv(matrix)
    corners = (np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size - shift) @ back.T
    low, high = np.floor(corners.min(0)).astype(int), np.ceil(corners.max(0)).astype(int)
    start, end = low.clip(0), np.minimum(high, pixels.shape[1::-1])
    # Beyond its edges a page goes on as it ends, as when it is padded to the grid.
    margins = [(start[axis] - low[axis], high[axis] - end[axis]) for axis in (1, 0)]
    part = np.pad(pixels[start[1] : end[1], start[0] : end[0]], [*margins, (0, 0)], "edge")
    image, origin = Image.fromarray(part), corners[0] - low
    if matrix[0, 1] == 0 < matrix[0, 0]:  # which is quicker, and keeps small print sharp
        return image.resize(size, Image.Resampling.LANCZOS, (*origin, *(corners[3] - low)))
    terms = np.column_stack([back, origin]).ravel().tolist()
    return image.transform(size, Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR)


def _colours_varied(
    image: Image.Image, variation: Variation, random: np.random.Generator
) -> Image.Image:
    if random.random() < variation.recolour:
        bands = image.split()
        image = Image.merge("RGB", [bands[number] for number in random.permutation(3)])
    if variation.brightness:
        gain = 1 + variation.brightness * random.triangular(-1, 0, 1)
        image = image.point(lambda value: min(round(value * gain), 255))
    if random.random() < variation.blur:
        image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 0.8)))
    if random.random() < variation.compress:
        image.save(file := io.BytesIO(), "JPEG", quality=int(random.integers(55, 95)))
        image = Image.open(file)
    return image
