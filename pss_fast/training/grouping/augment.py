"""Augments pages so that they differ as real copies do: other entries, another scan, damage.

Views are handled as ink: 0 is paper and 1 is black. Shadows and most of the skew are missing,
because straightening removes them before the encoder sees a page.
"""

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn import functional

from pss_fast.grouping.first_page import THUMBNAIL_SIZE
from pss_fast.pages import Pixels
from pss_fast.training.grouping.corpus import MARGIN, STORED

_TOP_MARGIN = 32  # pixels of a stored view above the print


def refill(view: Pixels, donor: Pixels, random: Generator) -> Pixels:
    """Simulates a second copy of a page that has none: its body grows, shrinks or changes."""
    view, height = view.copy(), len(view)
    cut, change = int(height * random.uniform(0.3, 0.8)), int(height * random.uniform(0.02, 0.25))
    choice = random.random()
    if choice < 0.35:
        view[cut : height - change] = view[cut + change :]
        view[max(height - change, cut) :] = 255
    elif choice < 0.7:
        view[cut:] = view[cut - change : height - change].copy()
    elif choice < 0.85:
        view[cut : cut + change] = donor[cut : cut + change]
    for _ in range(random.integers(0, 4)):
        left, top = (int(side * random.uniform(0.05, 0.8)) for side in STORED)
        patch = np.s_[top : top + random.integers(5, 25), left : left + random.integers(20, 90)]
        view[patch] = donor[patch] if random.random() < 0.5 else 255
    return view


def marked(view: Pixels, random: Generator) -> Pixels:
    """Adds blots, pen strokes, creases and a scanner's black edges."""
    draw = ImageDraw.Draw(marks := Image.new("L", STORED, 255))
    size = np.array(STORED)
    for _ in range(random.integers(0, 7)):
        corner, radius = random.random(2) * size, random.uniform(1.5, 9)
        shade = int(random.integers(0, 140))
        for place in corner + random.normal(0, radius / 2, (3, 2)):
            draw.ellipse([*place, *(place + radius * random.uniform(0.7, 2, 2))], shade)
    for _ in range(random.integers(0, 4)):
        steps = random.normal(0, 1.3, (random.integers(8, 40), 2)).cumsum(0).clip(-4, 4)
        path = random.random(2) * size + steps.cumsum(0)
        draw.line(path.ravel().tolist(), int(random.integers(30, 190)))
    for _ in range(random.integers(0, 4)):
        ends = np.stack([(0, 1), random.random() + random.normal(0, 0.06, 2)], 1)
        ends = ends[:, :: random.choice((1, 1, -1))] * size
        draw.line(ends.ravel().tolist(), int(random.integers(130, 235)), int(random.integers(1, 4)))
    if random.random() < 0.2:
        edge = random.choice((0, STORED.width)) + random.uniform(-22, 22)
        draw.line(
            [edge, 0, edge + random.normal(0, 5), STORED.height], 20, int(random.integers(1, 14))
        )
    return np.asarray(np.minimum(view, np.asarray(marks)))


def turned(view: Pixels, quarter_turns: int) -> Pixels:
    """Rotates and crops a view so that `np.rot90` needs so many turns to set it upright."""
    image = Image.fromarray(np.ascontiguousarray(np.rot90(view, -quarter_turns)))
    fitted = np.asarray(image.resize((STORED.width, image.height * STORED.width // image.width)))
    top = int((fitted < 200).sum(axis=1).cumsum().searchsorted(20))
    padded = np.pad(fitted[top:], ((_TOP_MARGIN, STORED.height), (0, 0)), constant_values=255)
    return padded[: STORED.height]


def rescan(views: Tensor, generator: torch.Generator) -> Tensor:
    """Makes encoder inputs from 0 to 255 of stored views, with random geometry, tone and noise."""
    count = len(views)

    def uniform(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(count, generator=generator)

    def normal(spread: float) -> Tensor:
        return spread * torch.randn(count, generator=generator)

    def each(values: Tensor) -> Tensor:
        return values[:, None, None, None]

    aspect, zoom, angle = (
        THUMBNAIL_SIZE.height / THUMBNAIL_SIZE.width,
        normal(0.06).exp() / MARGIN,
        normal(0.008),
    )
    cos, sin = angle.cos() * zoom, angle.sin() * zoom
    down = normal(0.035) + zoom - 1 / MARGIN  # about the top of the print, where a frame begins
    rows = [cos, -sin * aspect, normal(0.035), sin / aspect, cos * normal(0.025).exp(), down]
    shape = [count, 1, THUMBNAIL_SIZE.height, THUMBNAIL_SIZE.width]
    grid = functional.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), shape, align_corners=False)
    ink = functional.grid_sample(1 - views[:, None] / 255, grid, align_corners=False)

    blurred = functional.avg_pool2d(ink, 3, 1, 1)
    ink = (ink + each(uniform(-0.5, 0.5)) * (blurred - ink)).clamp_(0, 1)
    ink = (ink * each(normal(0.22).exp())).clamp_(0, 1) ** each(normal(0.15).exp())
    # Grain, which is coarser where a shadow was lifted.
    grain = uniform(0, 1) ** 2 * (uniform(0, 1) < 0.6)
    patches = torch.rand((count, 1, 3, 3), generator=generator)
    spread = each(grain) * functional.interpolate(patches, shape[2:], mode="bilinear")
    ink += spread * (0.12 + 0.07 * torch.randn(shape, generator=generator))
    return (255 * (1 - ink[:, 0])).clamp_(0, 255).round_()
