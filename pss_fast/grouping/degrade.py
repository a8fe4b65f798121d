"""Damages a page like the paper's transformed invoices: noise, shadows, folds, ink and skew."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from pss_fast.errors import InputError
from pss_fast.pages import Pixels

Plane = NDArray[np.float32]


def degrade(page: Pixels, seed: int) -> Pixels:
    """Returns a grey page with all five kinds of damage. The same seed gives the same pixels."""
    if not (
        isinstance(page, np.ndarray) and page.ndim == 2 and page.size and page.dtype == np.uint8
    ):
        raise InputError("expected a grey page, as a uint8 array of rows and columns")
    random = np.random.default_rng(seed)
    light = np.asarray(page, np.float32) * _ink_marks(page.shape, random)
    for _ in range(random.integers(1, 4)):
        light = _fold(light, random)
    angle = random.uniform(1, 5) * random.choice((-1, 1))
    skewed = Image.fromarray(light.astype(np.float32)).rotate(
        angle, Image.Resampling.BICUBIC, expand=True, fillcolor=random.uniform(200, 255)
    )
    light = np.asarray(skewed)
    for _ in range(random.integers(1, 3)):
        edge = _distances(light.shape, random.uniform(0, 2 * np.pi), random)
        blur, depth = random.uniform(0.01, 0.25), random.uniform(0.15, 0.4)
        light = light * (1 - depth * (1 + np.tanh(edge / blur)) / 2)
    light = light + random.normal(0, random.uniform(6, 18), light.shape)
    specks = random.random(light.shape) < random.uniform(0.001, 0.008)
    light[specks] = 255 * random.integers(0, 2, np.count_nonzero(specks))
    return np.asarray(light.clip(0, 255), np.uint8)


def _distances(shape: tuple[int, ...], angle: float, random: Generator) -> Plane:
    """Returns each pixel's signed distance from a random line, in lengths of the mean side."""
    y, x = (np.arange(side, dtype=np.float32) - side * random.uniform(0.2, 0.8) for side in shape)
    across = y[:, None] * np.cos(angle) + x * np.sin(angle)
    return np.asarray(across / np.sqrt(np.prod(shape)), np.float32)


def _fold(light: Plane, random: Generator) -> Plane:
    """Adds a dark crease, shades one side of it, and shifts that side a little towards it."""
    angle = random.choice((0, 0, np.pi / 2)) + random.normal(0, 0.12)
    away = _distances(light.shape, angle, random)
    pull = np.rint(random.uniform(0, 4) * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    light = np.where(away > 0, np.roll(light, tuple(-pull), (0, 1)), light)
    crease = random.uniform(0.25, 0.6) * np.exp(-np.square(away / random.uniform(0.001, 0.003)))
    shade = random.uniform(0.05, 0.25) * np.exp(-np.abs(away) / 0.06)
    shade = np.where(away > 0, shade, 0)
    return np.asarray(light * (1 - crease) * (1 - shade), np.float32)


def _ink_marks(shape: tuple[int, ...], random: Generator) -> Plane:
    """Returns the share of the light that blots and pen strokes let through."""
    size, unit = np.array(shape[::-1]), np.sqrt(np.prod(shape))
    draw = ImageDraw.Draw(marks := Image.new("L", (shape[1], shape[0]), 255))
    for _ in range(random.integers(2, 7)):
        middle, radius = random.random(2) * size, unit * random.uniform(0.005, 0.03)
        shade = int(random.integers(10, 110))
        for drop in middle + random.normal(0, radius * 0.6, (6, 2)):
            draw.circle(drop.tolist(), radius * random.uniform(0.2, 0.8), shade)
    for _ in range(random.integers(1, 4)):
        headings = random.uniform(0, 7) + random.normal(0, 0.45, random.integers(20, 70)).cumsum()
        steps = np.stack([np.cos(headings), np.sin(headings)], 1) * unit * 0.008
        path = random.random(2) * size + steps.cumsum(0)
        pen = max(round(unit * random.uniform(0.001, 0.004)), 1)
        draw.line(path.ravel().tolist(), int(random.integers(10, 110)), pen, "curve")
    return np.asarray(marks.filter(ImageFilter.GaussianBlur(0.8)), np.float32) / np.float32(255)
