"""Cuts a page into strips, and damages them as a shredder and a scanner do."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
from scipy import ndimage

from pss_fast.errors import OptionError
from pss_fast.pages import Pixels
from pss_fast.shreds.straighten import paper_of, trimmed
from pss_fast.shreds.warp import Curve, warp_rows

MM_PER_INCH = 25.4
_MOST_DAMAGE = 10


@dataclass(frozen=True)
class Damage:
    """The most damage of each kind, or nearly. `skew` is in degrees, and the others in mm."""

    bow: float = 1.7  # of a strip, sideways
    skew: float = 1.0  # of a page, as it goes in
    offset: float = 1.0  # of a strip, up or down
    ragged: float = 0.3  # by which a cut strays; both its strips have the same bumps
    lost: float = 0.2  # paper that each edge loses

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            if not 0 <= getattr(self, name) <= _MOST_DAMAGE:
                raise OptionError(f"{name} must be from 0 to {_MOST_DAMAGE}")


NO_DAMAGE = Damage(0, 0, 0, 0, 0)


def shred_page(
    page: Pixels, dpi: float, width_mm: float, damage: Damage, random: np.random.Generator
) -> list[Pixels]:
    """Cuts a grey page into damaged strips with alpha, from the left."""
    per_mm = dpi / MM_PER_INCH
    fed = skewed(page, random.uniform(-1, 1) * damage.skew)
    strips = cut(fed, per_mm, width_mm, damage, random)
    return [_scanned(strip, per_mm, damage, random) for strip in strips]


def skewed(page: Pixels, degrees: float) -> Pixels:
    """Rotates a page within its frame, so that the cuts still run from end to end."""
    height, width = page.shape
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    down, across = np.arange(height) - height / 2, -width / 2
    x = width / 2 + across * cosine - down * sine
    y = height / 2 + across * sine + down * cosine
    ink = warp_rows(255 - page[..., None], x, y, np.array(cosine), np.array(sine), width)
    return 255 - ink[..., 0]


def cut(
    page: Pixels, per_mm: float, width_mm: float, damage: Damage, random: np.random.Generator
) -> Iterator[Pixels]:
    """Yields straight strips of the page's full height, with ragged edges."""
    height, width = page.shape
    pitch = width_mm * per_mm
    places = np.arange(random.uniform(0.5, 1.5) * pitch, width - pitch / 2, pitch).round()
    cuts = [x + damage.ragged * per_mm * _cut_noise(height, per_mm, random) for x in places]
    edges = [np.zeros(height), *cuts, np.full(height, float(width))]
    for left, right in pairwise(edges):
        left = left + damage.lost * per_mm * _edge_loss(height, per_mm, random)
        right = right - damage.lost * per_mm * _edge_loss(height, per_mm, random)
        first, last = max(int(left.min()), 0), min(math.ceil(right.max()), width)
        columns = np.arange(first, last)
        paper = (columns + 1 - left[:, None]).clip(0, 1) * (right[:, None] - columns).clip(0, 1)
        if (paper > 0.5).any():
            yield np.dstack([page[:, first:last], (paper * 255).astype(np.uint8)])


def _noise(length: int, smoothing: float, random: np.random.Generator) -> Curve:
    """Returns smooth noise with a standard deviation of 1."""
    reach = int(4 * smoothing) + 1
    smooth = ndimage.gaussian_filter1d(random.normal(size=length + 2 * reach), smoothing)
    return np.asarray(smooth[reach:-reach] * math.sqrt(2 * math.sqrt(math.pi) * smoothing))


def _cut_noise(length: int, per_mm: float, random: np.random.Generator) -> Curve:
    """Returns how far a cut strays in each row."""
    slow, quick = _noise(length, 2.5 * per_mm, random), _noise(length, 0.4 * per_mm, random)
    return (0.45 * slow + 0.1 * quick) * random.uniform(0.3, 1)


def _edge_loss(length: int, per_mm: float, random: np.random.Generator) -> Curve:
    """Returns how much paper an edge loses in each row."""
    slow, quick = _noise(length, 1.5 * per_mm, random), _noise(length, 0.15 * per_mm, random)
    return (random.uniform(0.1, 0.6) + 0.2 * slow + 0.2 * quick).clip(0)


def _scanned(strip: Pixels, per_mm: float, damage: Damage, random: np.random.Generator) -> Pixels:
    """Bows a strip and moves it along the scanner's glass, whose ends cut it off."""
    height, width = strip.shape[:2]
    along = np.linspace(-1, 1, height)
    curves = np.stack([along, 2 * along**2 - 1, 4 * along**3 - 3 * along])
    aside = damage.bow * per_mm * (random.uniform(-1, 1, 3) * (0.5, 0.5, 0.2)) @ curves
    slope, room = np.gradient(aside), math.ceil(np.abs(aside).max())
    offset = random.uniform(-1, 1) * damage.offset * per_mm
    rows = np.arange(height) + offset
    # Past its ends the strip goes on as blank paper, or its outline would tell the offset.
    beyond = math.ceil(abs(offset) + np.abs(slope).max() * (width + 2 * room))
    longer = np.pad(strip, ((beyond, beyond), (0, 0), (0, 0)), "edge")
    longer[:beyond, :, 0] = longer[height + beyond :, :, 0] = 255
    longer[..., 0] = 255 - longer[..., 0]
    x = -room - aside
    y = rows + beyond + slope * (x - width / 2)
    bowed = warp_rows(longer, x, y, np.ones(height), slope, width + 2 * room)
    paper = paper_of(bowed)
    return trimmed(np.dstack([255 - bowed[..., 0] * paper, paper * np.uint8(255)]))
