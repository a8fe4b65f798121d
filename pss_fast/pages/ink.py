"""Finds the print and handwriting on a nearly empty sheet, among its dirt, holes and shadows.

Pictures are at `DPI`, and lengths are in their pixels.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from pss_fast import _core
from pss_fast.pages.page import Pixels

Mask = NDArray[np.bool_]
Boxes = NDArray[np.int64]  # a row for each: left, top, right, bottom

DPI = 100
_STROKE_WIDTH = 8  # a punch hole is three times as wide
# Contrast, as a share of the paper's brightness. Ink under the first is faint, like creases and
# show-through. It counts if it is sharp, and either forms words or stands alone over the second.
_CLEAR, _FAINT, _SOLID = 1 / 8, 1 / 14, 1 / 7
_TIMES_THE_GRAIN, _LEAST_CLEAR, _LEAST_FAINT = 4, 10, 5
_FEW_STROKES = 12
_CELL, _CROSSINGS = 12, 85  # in four by four cells: as many strokes as a few words have
_SHARP = 0.68
# The digit 1 in 6 points is longer and has more pixels. A speck is not, and has not.
_LEAST_LENGTH, _LEAST_PIXELS = 5, 4.5
# Shares of the page. The sheet's edge throws thin shadows in the first, and long ones in the
# second. Holes and dark borders lie in the third.
_EDGE, _SKEWED_EDGE, _MARGIN = 0.015, 0.06, 0.1
_LONG_SHADOW, _HOLE = 100, (12, 40)


class Ink(NamedTuple):
    boxes: Boxes  # around its letters, strokes and solid shapes
    shows_through: bool  # there are faint, blurred marks too, as from the sheet's other side
    paper: int  # its brightness, in the brightest channel


def find_ink(picture: Pixels) -> Ink:
    """Searches every colour channel of a whole page, for dark ink and for light ink."""
    channels = list(np.ascontiguousarray(np.atleast_3d(picture).transpose(2, 0, 1)))
    if all(np.array_equal(channel, channels[0]) for channel in channels[1:]):
        del channels[1:]
    paper = max(map(_paper, channels))
    found = [_dark_ink(channel, paper) for channel in _both_polarities(channels, paper)]
    boxes = np.concatenate([ink.boxes for ink in found])
    return Ink(boxes, any(ink.shows_through for ink in found), paper)


def inside(picture: NDArray[Any], margin: float) -> NDArray[Any]:
    """Crops `margin`, a share of the picture's size, from each side."""
    top, left = (round(margin * side) for side in picture.shape[:2])
    return picture[top:-top, left:-left]


def _paper(channel: Pixels) -> int:
    """Estimates the paper's brightness."""
    return int(np.median(channel[::16, ::16]))


def _both_polarities(channels: list[Pixels], brightness: int) -> Iterator[Pixels]:
    """Yields each channel and, if it may hold light ink, its inverse."""
    for channel in channels:
        yield channel
        paper, contrast = _paper(channel), max(_CLEAR * brightness, _LEAST_CLEAR)
        edges = np.concatenate([channel[[2, -3]], channel[:, [2, -3]]], axis=None)
        if channel.max() > paper + contrast:
            yield ~channel
        elif np.count_nonzero(edges < (dark := int(paper - 2 * contrast))) > _HOLE[1]:
            yield ~np.minimum(channel, dark)  # A band or a tab with light ink passes for a border.


def _dark_ink(channel: Pixels, brightness: int) -> Ink:
    """Finds the marks in one channel that are darker than the paper."""
    # A closing fills what is thin, and leaves solid shapes as they are.
    closed = _spread(_spread(channel, np.maximum, 1), np.minimum, -1)
    depth = closed - channel
    low, usual = np.percentile(depth[::8, ::8], (16, 50))
    grain = _TIMES_THE_GRAIN * (usual - low)
    paper, contrast = _paper(closed), int(max(_SOLID * brightness, _LEAST_CLEAR))
    shapes = np.empty((0, 4), np.int64)
    if (is_solid := closed < max(paper - contrast, 0)).any():
        shapes = _shapes(is_solid)
        depth[_grown(is_solid)] = 0  # The rim of a hole is thin too.
    if (is_lighter := closed > min(paper + contrast, 255)).any():
        depth[_grown(is_lighter, 4) & _grown(~is_lighter, 4)] = 0  # as is a dark sheet's own
    depth = np.maximum(depth, int(usual)) - np.uint8(usual)

    strokes, is_blurred = _strokes(depth, max(_CLEAR * brightness, grain, _LEAST_CLEAR)), False
    if not (len(strokes) or len(shapes)):
        strokes = _faint_writing(depth, max(grain, _LEAST_FAINT), _FAINT * brightness)
        is_blurred = len(strokes) > 0 and _sharpness(channel, strokes) < _SHARP
    return Ink(shapes if is_blurred else np.concatenate([shapes, strokes]), is_blurred, brightness)


def _faint_writing(depth: Pixels, least: float, distinct: float) -> Boxes:
    """Finds faint strokes that stand alone or form words, unlike creases."""
    strokes = _strokes(depth, max(least, distinct))
    if len(strokes) and (len(strokes) <= _FEW_STROKES or _has_words(depth > int(distinct))):
        return strokes
    strokes = _strokes(depth, least)
    return strokes if len(strokes) and _has_words(depth > int(least)) else strokes[:0]


def _has_words(is_ink: Mask) -> bool:
    """Whether the ink forms words anywhere.

    Rows and columns both cross many strokes of a word, but only one of them crosses a crease.
    """
    rows, columns = ((side - 1) // _CELL * _CELL for side in is_ink.shape)
    crossings = []
    for before in (is_ink[:rows, 1 : columns + 1], is_ink[1 : rows + 1, :columns]):
        enters = (is_ink[:rows, :columns] > before).reshape(rows // _CELL, _CELL, -1)
        counts = enters.view(np.uint8).sum(1, np.uint8).reshape(rows // _CELL, -1, _CELL)
        cells = sliding_window_view(counts.sum(2, np.int16), 4, 0).sum(2)
        crossings.append(sliding_window_view(cells, 4, 1).sum(2))
    return bool(np.minimum(*crossings).max() >= _CROSSINGS)


def _shapes(is_solid: Mask) -> Boxes:
    """Finds the solid shapes that are neither punch holes nor dark borders."""
    boxes = _core.find_components(is_solid.view(np.uint8))[:, :4]
    if inside(is_solid, _MARGIN).any():
        return boxes
    sides = np.sort(boxes[:, 2:] - boxes[:, :2])
    is_hole = (sides[:, 0] >= _HOLE[0]) & (sides[:, 1] <= np.minimum(_HOLE[1], 1.5 * sides[:, 0]))
    shapes: Boxes = boxes[~is_hole & ~_touches_border(boxes, is_solid.shape)]
    return shapes


def _strokes(depth: Pixels, least: float) -> Boxes:
    """Finds the connected marks that are deeper than `least`, and could be writing."""
    is_ink = depth > int(least)
    if np.count_nonzero(is_ink) >= min(depth.shape) // 2:
        # Dirt on the glass, and the edge of the sheet, run along the whole page.
        is_ink[:, is_ink.sum(0, np.int16) > 0.6 * len(is_ink)] = False
        is_ink[is_ink.sum(1, np.int16) > 0.9 * is_ink.shape[1]] = False
    found = _core.find_components(depth * is_ink)
    sides, pixels = found[:, 2:4] - found[:, :2], found[:, 4] / found[:, 5]
    boxes = found[(sides.max(1) >= _LEAST_LENGTH) & (pixels >= _LEAST_PIXELS), :4]
    boxes = boxes[~_is_edge_shadow(boxes, depth.shape)]
    strokes: Boxes = boxes[~_is_registration_mark(boxes, depth.shape)]
    return strokes


def _touches_border(boxes: Boxes, shape: tuple[int, ...]) -> Mask:
    return np.asarray(((boxes[:, :2] <= 1) | (boxes[:, 2:] >= np.array(shape[::-1]) - 1)).any(1))


def _is_near_edge(boxes: Boxes, shape: tuple[int, ...], share: float) -> Mask:
    """Tells for each box whether it lies wholly within `share` of an edge.

    The first column is for the left and right edges, and the second for the top and bottom.
    """
    size = np.array(shape[::-1])
    return np.asarray((boxes[:, 2:] <= share * size) | (boxes[:, :2] >= (1 - share) * size))


def _is_edge_shadow(boxes: Boxes, shape: tuple[int, ...]) -> Mask:
    sides = boxes[:, 2:] - boxes[:, :2]
    is_thin = _is_near_edge(boxes, shape, _EDGE) & (sides < _LEAST_LENGTH)
    is_long = _is_near_edge(boxes, shape, _SKEWED_EDGE) & (sides[:, ::-1] > _LONG_SHADOW)
    is_long &= sides < _LEAST_LENGTH + sides[:, ::-1] / 20  # as a skewed line is, and no word
    is_fold = _is_near_edge(boxes, shape, _MARGIN) & _touches_border(boxes, shape)[:, None]
    return np.asarray((is_thin | is_long | is_fold).any(1))


def _is_registration_mark(boxes: Boxes, shape: tuple[int, ...]) -> Mask:
    """Tells for each box whether it is one of the marks that some paper has in each corner.

    A mark in only one or two corners may be a page number.
    """
    in_corner = np.asarray(_is_near_edge(boxes, shape, _SKEWED_EDGE).all(1))
    corners = np.unique(boxes[in_corner, :2] > np.array(shape[::-1]) / 2, axis=0)
    return in_corner & (len(corners) >= 3)


def _sharpness(channel: Pixels, boxes: Boxes) -> float:
    """Measures how sharp the marks' edges are: 1 for the same shapes, printed and scanned sharply.

    Paper blurs what shows through it.
    """
    is_near = np.zeros(channel.shape, bool)
    for left, top, right, bottom in boxes.tolist():
        is_near[max(top - 3, 0) : bottom + 2, max(left - 3, 0) : right + 2] = True
    smooth = np.asarray(Image.fromarray(channel).filter(ImageFilter.SMOOTH))
    shapes = (smooth < np.percentile(smooth[is_near], (3, 90)).mean()).view(np.uint8)
    return _abruptness(channel, is_near) / _abruptness(shapes * is_near, is_near)


def _abruptness(picture: Pixels, is_near: Mask) -> float:
    """Returns the squared change over one pixel as a share of that over three, less the grain."""
    is_near, width = is_near[:-3, :-3], picture.shape[1]
    is_sample = np.zeros_like(is_near)
    inside(is_sample, _MARGIN)[::3, ::3] = True
    grey = picture.reshape(-1)

    def mean_squares(mask: Mask) -> list[float]:
        at = np.flatnonzero(mask)
        at += at // (width - 3) * 3  # The mask's rows are shorter.
        here = grey[at].astype(np.int32)
        squares = ((grey[at + n] - here) ** 2 + (grey[at + n * width] - here) ** 2 for n in (1, 3))
        return [float(values.mean()) if len(at) else 0 for values in squares]

    changes = np.subtract(mean_squares(is_near), mean_squares(is_sample & ~is_near))
    return float(changes[0] / changes[1]) if min(changes) > 0 else 1.0


def _grown(mask: Mask, reach: int = _STROKE_WIDTH) -> Mask:
    """Dilates the mask."""
    return _spread(_spread(mask, np.maximum, 1, reach), np.maximum, -1, reach)


def _spread(
    picture: NDArray[Any], choose: np.ufunc, direction: int, side: int = _STROKE_WIDTH
) -> NDArray[Any]:
    """Filters with the minimum or maximum of a square that begins at each pixel.

    `side` is a power of two.
    """
    spread = picture.copy()
    for step in (2**power for power in range(side.bit_length() - 1)):
        here, there = (slice(None, -step), slice(step, None))[::direction]
        spread[here] = choose(spread[here], spread[there])
        spread[:, here] = choose(spread[:, here], spread[:, there])
    return spread
