"""What scanners do to paper. Pages come in at the stored size and leave as thumbnails."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from pss_fast.pages import Pixels
from pss_fast.training.corpus import STORED, THUMBNAIL

_NOISE = np.random.default_rng(0).standard_normal((512, 512), np.float32)


@dataclass(frozen=True)
class Scanner:
    """The settings that the pages of one stream share."""

    bitonal: bool
    paper: float  # a colour scan differs from a grey one only in this, once it is a thumbnail
    ink_gain: float
    zoom: float
    backing: int
    max_skew: float

    @classmethod
    def draw(cls, random: Random) -> "Scanner":
        bitonal = random.random() < 0.55
        return cls(
            bitonal=bitonal,
            paper=255 if bitonal or random.random() < 0.4 else random.uniform(200, 252),
            ink_gain=math.exp(random.gauss(0, 0.2)),
            zoom=random.uniform(0.92, 1.05),
            backing=random.choice((0, 30, 130)) if random.random() < 0.15 else 255,
            max_skew=random.choice((0, 0.8, 1.5, 1.5, 3.5)),
        )

    def scan(self, picture: Pixels, random: Random) -> Pixels:
        image = self._feed(Image.fromarray(picture), random)
        _add_marks(image, random)
        image = image.reduce(STORED.width // THUMBNAIL.width)
        if random.random() < 0.2:
            image = image.filter(ImageFilter.BoxBlur(random.uniform(0.05, 0.3)))
        return self._expose(np.asarray(image), random)

    def _feed(self, image: Image.Image, random: Random) -> Image.Image:
        angle = math.radians(random.uniform(-1, 1) * self.max_skew)
        zoom_x, zoom_y = (self.zoom * random.uniform(0.985, 1.015) for _ in range(2))
        a, b = math.cos(angle) / zoom_x, math.sin(angle) / zoom_x
        d, e = -math.sin(angle) / zoom_y, math.cos(angle) / zoom_y
        x, y = image.width / 2, image.height / 2
        c = x - a * x - b * y + random.gauss(0, 4)
        f = y - d * x - e * y + random.gauss(0, 4)
        matrix = (a, b, c, d, e, f)
        return image.transform(image.size, Image.Transform.AFFINE, matrix, fillcolor=self.backing)

    def _expose(self, pixels: Pixels, random: Random) -> Pixels:
        gain = self.ink_gain * math.exp(random.gauss(0, 0.08))
        tones = (np.arange(256, dtype=np.float32) / 255) ** gain
        # Now and then one sheet is on tinted paper.
        tinted = not self.bitonal and random.random() < 0.06
        paper = random.uniform(175, 240) if tinted else self.paper
        values = (tones * paper)[pixels]
        if paper < 255:
            height, width = pixels.shape
            top, left = random.randrange(256), random.randrange(256)
            grain = _NOISE[top : top + height, left : left + width]
            values += random.uniform(0, 3) * grain + random.uniform(0, 2.5) * grain[0]
            values += np.linspace(0, random.gauss(0, 5), height, dtype=np.float32)[:, None]
        return values.clip(0, 255).astype(np.uint8)


def _add_marks(image: Image.Image, random: Random) -> None:
    pen, (width, height) = ImageDraw.Draw(image), image.size
    if random.random() < 0.15:  # punch holes
        x = random.choice((18, width - 18))
        for share in random.choice(((0.365, 0.635), (0.11, 0.5, 0.89))):
            pen.circle((x, share * height), 5.5, random.choice((0, 0, 150)))
    if random.random() < 0.08:  # dirt on the glass
        x = random.randrange(width)
        pen.line((x, 0, x, height), random.randint(60, 220))
    if random.random() < 0.1:  # the shadow of an edge
        x = random.choice((0, width))
        pen.line((x, 0, x + random.uniform(-5, 5), height), 20, random.randint(3, 14))
    if random.random() < 0.05:  # folds
        for share in (0.33, 0.67):
            pen.line((0, share * height, width, share * height + random.gauss(0, 2)), 205)
    if random.random() < 0.3:  # specks
        for _ in range(int(random.expovariate(1 / 60))):
            pen.point((random.randrange(width), random.randrange(height)), random.randint(60, 220))


def blank_back(front: Pixels, scanner: Scanner, random: Random) -> Pixels:
    """The empty back of a sheet, through which its front may show."""
    opacity = 0 if scanner.bitonal or random.random() < 0.4 else random.uniform(0.02, 0.13)
    ghost = Image.fromarray(front[:, ::-1]).filter(ImageFilter.BoxBlur(1))
    return np.asarray(ghost.point([round(255 - opacity * (255 - v)) for v in range(256)]))


def few_words(page: Pixels, random: Random) -> Pixels | None:
    """A page that keeps only a scrap of its print, and so is not blank. None if the scrap is."""
    height, width = random.randint(7, 30), random.randint(40, 300)
    top, left = random.randint(60, 400), random.randint(40, STORED.width - width - 20)
    scrap = page[top : top + height, left : left + width]
    if np.count_nonzero(scrap < 170) < 45 or np.median(scrap) < 200:
        return None
    sheet = np.full_like(page, 255)
    top = random.randint(20, STORED.height - height - 20)
    sheet[top : top + height, left : left + width] = scrap
    return sheet


def under_letterhead(page: Pixels, letterhead: Pixels) -> Pixels:
    """The page on stationery that carries its letterhead on every sheet."""
    rows = np.linspace(20, STORED.height - 1, STORED.height - len(letterhead)).astype(int)
    return np.concatenate([letterhead, page[rows]])
