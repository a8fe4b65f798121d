"""Labels real strips by finding each on a scan of its page from before the shredding."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, signal

from pss_fast.pages import Pixels
from pss_fast.shreds.bands import ROWS
from pss_fast.shreds.straighten import outline, paper_of

_SHRINK = 3
_SEGMENT = 192  # rows that are found as one
_SKEWS = np.radians(np.arange(-3, 3.1, 0.5))
_REACH = 16
_MARGIN = 192
_MIN_INK = 40  # pixels, for a segment to be looked for
_MIN_LIKENESS = 0.6

Plane = NDArray[np.float32]


class Place(NamedTuple):
    x: float  # of the strip's middle, on the page
    y: NDArray[np.float64]  # of each of its rows
    likeness: float


def find_places(page: Pixels, views: list[Pixels]) -> list[Place | None]:
    """`page` is ink at the working scale. A strip with too little ink has no place."""
    padded = np.pad(ndimage.gaussian_filter(page / np.float32(255), 1), _MARGIN)
    small = _shrunk(padded)
    sheared = [_sheared(small, skew) for skew in _SKEWS]
    inks = [ndimage.gaussian_filter(view[..., 0] / np.float32(255), 1) for view in views]
    # The strips of a page share their skew, and those with most ink tell it best.
    richest = sorted(inks, key=np.sum)[-len(inks) // 3 :][:3]
    best = np.argmax([sum(_locate(s, _shrunk(ink))[0] for ink in richest) for s in sheared])
    places = []
    for view, ink in zip(views, inks, strict=True):
        _, top, left = _locate(sheared[best], _shrunk(ink))
        rows = np.arange(ROWS)
        x = _SHRINK * left + np.tan(_SKEWS[best]) * (_SHRINK * top + rows - len(padded) / 2)
        places.append(_refined(padded, view, ink, x, _SHRINK * top))
    return places


def _shrunk(ink: Plane) -> Plane:
    return np.asarray(Image.fromarray(ink).reduce(_SHRINK))


def _sheared(page: Plane, skew: float) -> Plane:
    slope = np.tan(skew)
    matrix = 1, slope, -slope * len(page) / 2, 0, 1, 0
    image = Image.fromarray(page)
    moved = image.transform(image.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    return np.asarray(moved)


def _locate(area: Plane, part: Plane) -> tuple[float, int, int]:
    """The highest normalised correlation, with its row and column."""
    part = part - part.mean()
    products = signal.fftconvolve(area, part[::-1, ::-1], "valid")
    sums, squares = (_window_sums(area.astype(float) ** power, part.shape) for power in (1, 2))
    spread = (squares - sums**2 / part.size).clip(0) + 1
    likeness = products / np.sqrt(spread * (np.square(part).sum() + 1))
    top, left = np.unravel_index(likeness.argmax(), likeness.shape)
    return float(likeness[top, left]), int(top), int(left)


def _window_sums(area: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.float64]:
    total = np.pad(area.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    total = total[shape[0] :] - total[: -shape[0]]
    return np.asarray(total[:, shape[1] :] - total[:, : -shape[1]])


def _refined(
    page: Plane, view: Pixels, ink: Plane, x: NDArray[np.float64], top: int
) -> Place | None:
    left_edge, right_edge = outline(paper_of(view))
    found, tried = [], 0
    for start in range(0, ROWS - _SEGMENT + 1, _SEGMENT // 2):
        rows = slice(start, start + _SEGMENT)
        first, last = int(left_edge[rows].mean()) + 2, int(right_edge[rows].mean()) - 2
        part = ink[rows, first:last]
        if part[part > 0.3].sum() < _MIN_INK:
            continue
        tried += 1
        row, column = top + start - _REACH, int(x[rows].mean()) + first - _REACH
        area = page[max(row, 0) :, max(column, 0) :]
        area = area[: _SEGMENT + 2 * _REACH, : part.shape[1] + 2 * _REACH]
        if min(row, column) < 0 or area.shape[0] < _SEGMENT or area.shape[1] < part.shape[1]:
            continue
        likeness, down, across = _locate(area, part)
        if likeness > _MIN_LIKENESS:
            centre = start + np.average(np.arange(_SEGMENT), weights=part.sum(1))
            aside = column + across + part.shape[1] / 2 - x[int(centre)]
            found.append((centre, aside, row + down - start, likeness))
    if len(found) < max(tried / 2, 1):
        return None
    centres, beside, below, likenesses = np.array(sorted(found)).T
    every = np.arange(ROWS)
    below = np.interp(every, centres, ndimage.median_filter(below, 3, mode="nearest"))
    return Place(float(x.mean() + np.median(beside)), every + below, float(likenesses.mean()))
