"""Passes a clean picture through a random scanner or fax, and moves its words' boxes along."""

import math
from collections.abc import Sequence
from functools import cache
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from pss_fast._core import Runs
from pss_fast.pages import Word
from pss_fast.pages.bitmap import Bitmap

_TEXTURE = 4096


@cache
def _textures() -> NDArray[np.int8]:
    """Returns fine grain, coarse grain and uneven inking, each with a deviation of 24."""
    noise, textures = np.random.default_rng(0), []
    for size in (1, 3, 24):
        cells = noise.normal(0, 24, (_TEXTURE // size,) * 2).astype(np.float32)
        texture = Image.fromarray(cells).resize((_TEXTURE,) * 2, Image.Resampling.BILINEAR)
        textures.append(np.asarray(texture).clip(-127, 127).astype(np.int8))
    return np.stack(textures)


def rescan(
    picture: Image.Image, words: Sequence[Word], scale: float, random: Random
) -> tuple[Bitmap, list[Word]]:
    """Scans a picture at `scale` times its resolution. The type may come out wider or narrower."""
    is_fax = random.random() < 0.06
    across = scale * random.choice([1, 1, random.uniform(0.78, 1.2)])
    down = scale * (random.uniform(0.55, 0.7) if is_fax else 1)
    degrees = random.gauss(0, random.choice([0.3, 0.8, 1.5]))
    turned = picture.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
    size = min(round(turned.width * across), _TEXTURE), min(round(turned.height * down), _TEXTURE)
    resampling = random.choice(
        [Image.Resampling.BOX, Image.Resampling.BILINEAR, Image.Resampling.HAMMING]
    )
    scanned = turned.resize(size, resampling if scale < 1 else Image.Resampling.BILINEAR)
    if random.random() < 0.5:
        scanned = scanned.filter(ImageFilter.BoxBlur(random.uniform(0.2, 1.0) * scale))
    grey = _with_noise(np.asarray(scanned), scale, random)
    if not is_fax and random.random() < 0.25:
        runs = Runs.of_grey(grey.clip(0, 255).astype(np.uint8))
    else:
        sample = np.asarray(scanned)[::5, ::5]
        ink = float(np.percentile(sample[sample < 200], 15)) if sample.min() < 200 else 0
        threshold = round(ink + (255 - ink) * random.triangular(0.3, 0.85, 0.6))
        runs = Runs.of_bits(np.packbits(grey < threshold, 1), size[0])
    bitmap = Bitmap(runs, size[0] / runs.width * down / scale)
    return bitmap, [
        _moved(word, picture.size, turned.size, math.radians(degrees)) for word in words
    ]


def _with_noise(pixels: NDArray[np.uint8], scale: float, random: Random) -> NDArray[np.int16]:
    height, width = pixels.shape
    grey, strength = pixels.astype(np.int16), random.choice([0.3, 0.6, 1.0]) * min(scale + 0.3, 1)
    for texture in _textures():
        if random.random() < 0.6:
            y, x = random.randint(0, _TEXTURE - height), random.randint(0, _TEXTURE - width)
            # Paper has far less grain than ink has.
            gain = ((290 - pixels.astype(np.int16)) * round(random.uniform(0, 40) * strength)) >> 6
            grey += (texture[y : y + height, x : x + width] * gain) >> 7
    for _ in range(random.choice([0, 0, 30, 300])):
        y, x = random.randrange(height), random.randrange(width)
        grey[
            y : y + math.ceil(random.uniform(0.5, 3) * scale),
            x : x + math.ceil(random.uniform(0.5, 3) * scale),
        ] = 0
    return grey


def _moved(word: Word, before: tuple[int, int], after: tuple[int, int], angle: float) -> Word:
    x = ((word.left + word.right) / 2 - 0.5) * before[0]
    y = ((word.top + word.bottom) / 2 - 0.5) * before[1]
    centre = 0.5 + (x * math.cos(angle) + y * math.sin(angle)) / after[0]
    middle = 0.5 + (y * math.cos(angle) - x * math.sin(angle)) / after[1]
    half_width = (word.right - word.left) * before[0] / after[0] / 2
    half_height = (word.bottom - word.top) * before[1] / after[1] / 2
    return Word(
        word.text,
        centre - half_width,
        middle - half_height,
        centre + half_width,
        middle + half_height,
    )
