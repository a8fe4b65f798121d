"""Fits rectangles, which a web page's elements are, to each cell's class probabilities."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pss_fast.regions.shapes import Box
from pss_fast.regions.tiles import Probabilities

Area = tuple[slice, slice]

_ROUNDS = 2
# What a rectangle leaves of its component is mostly a blurred edge, and seldom a second element.
_LEFTOVER_FACTOR, _LEAST_THICKNESS = 6, 2
_MOST_PARTS = 6  # levels of rectangles for one ragged component; what is left is dropped


class FittedBox(NamedTuple):
    number: int  # of its class
    box: Box  # in cells
    confidence: float


def find_boxes(probabilities: Probabilities, least_gain: float) -> list[FittedBox]:
    """Fits rectangles greedily, and returns them in the order of drawing, the large first.

    Each is the one that corrects the most cells. By the probabilities, it must put `least_gain`
    more cells right than wrong.
    """
    likeliest = probabilities.argmax(0).astype(np.uint8)
    drawn = np.zeros_like(likeliest)
    whole = slice(0, drawn.shape[0]), slice(0, drawn.shape[1])
    waiting: list[tuple[int, int, int, tuple[int, ...]]] = []

    def least(level: int) -> float:
        return least_gain * (_LEFTOVER_FACTOR if level else 1)

    def queue(number: int, area: Area, level: int) -> None:
        for rows, columns in _components(
            (likeliest[area] == number) & (drawn[area] != number), area
        ):
            if (size := (rows.stop - rows.start) * (columns.stop - columns.start)) >= least(level):
                sides = rows.start, rows.stop, columns.start, columns.stop
                heapq.heappush(waiting, (-size, number, level, sides))

    for number in np.unique(likeliest[likeliest > 0]).tolist():
        queue(number, whole, 0)
    found = []
    while waiting:
        _, number, level, (top, bottom, left, right) = heapq.heappop(waiting)
        component = slice(top, bottom), slice(left, right)
        area = slice(max(top - 1, 0), bottom + 1), slice(max(left - 1, 0), right + 1)
        present = np.take_along_axis(probabilities[:, *area], drawn[area][None], 0)[0]
        gains = probabilities[number, *area] - present
        # A small loss on what is drawn already keeps a second rectangle from lying on the first.
        gains[drawn[area] == number] = -0.05
        rows, columns = best = _best_rectangle(gains)
        is_sliver = level and gains[best].size < _LEAST_THICKNESS * max(gains[best].shape)
        if is_sliver or gains[best].sum() < least(level):
            continue
        y = _edges(gains[:, columns].mean(1), rows) + area[0].start
        x = _edges(gains[rows].mean(0), columns) + area[1].start
        own = probabilities[number, *area][best][likeliest[area][best] == number]
        found.append(
            FittedBox(number, (x[0], y[0], x[1], y[1]), float(own.sum() / max(own.size, 1)))
        )
        drawn[area][best] = number
        if level < _MOST_PARTS:
            queue(number, component, level + 1)
    return found


def _components(cells: NDArray[np.bool_], area: Area) -> Iterator[Area]:
    """Yields the bounding box of each connected component."""
    top, left = area[0].start, area[1].start
    for rows, columns in ndimage.find_objects(ndimage.label(cells)[0]):
        yield (
            slice(top + rows.start, top + rows.stop),
            slice(left + columns.start, left + columns.stop),
        )


def _best_rectangle(gains: Probabilities) -> Area:
    """Finds a rectangle of high total gain, by optimising its rows and its columns in turn."""
    rows, columns = slice(None), slice(None)
    for _ in range(_ROUNDS):
        rows = _best_run(gains[:, columns].sum(1))
        columns = _best_run(gains[rows].sum(0))
    return rows, columns


def _best_run(gains: Probabilities) -> slice:
    """Finds the run of the highest sum."""
    sums = np.concatenate([[0], gains.cumsum()])
    stop = int((sums[1:] - np.minimum.accumulate(sums[:-1])).argmax()) + 1
    return slice(int(sums[:stop].argmin()), stop)


def _edges(gains: Probabilities, run: slice) -> NDArray[np.float64]:
    """Returns a run's ends, moved to where the gain crosses zero, which is finer than a cell."""
    edges = np.array([run.start, run.stop], float)
    for end, inner, outer in ((0, run.start, run.start - 1), (1, run.stop - 1, run.stop)):
        if 0 <= outer < len(gains) and gains[inner] > 0 > gains[outer]:
            edges[end] += (outer - inner) * (gains[inner] / (gains[inner] - gains[outer]) - 0.5)
    return edges
