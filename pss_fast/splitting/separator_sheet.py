"""Decides whether a page with a separator's code is beyond doubt a separator sheet.

It is if it has nothing but the code and its caption, or a code that no label could hold and at most
a heading, or a frame of patch bars. Any other page might be a document with a label on it, or a
form with patch bars. Lengths are in the pixels of `ink.DPI`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pss_fast import _core
from pss_fast.pages import PageRef, Pixels
from pss_fast.pages.barcodes import Barcode, Points, skew, turned_axes
from pss_fast.pages.ink import DPI, Boxes, find_ink
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.patch_bars import Patch, find_patches
from pss_fast.splitting.code_finder import printed_share
from pss_fast.splitting.rules import Rules

Polygon = Points  # its corners, in shares of the page

_MM = DPI / 25.4
_SLACK = 1.5 * _MM  # around a code, for ink that has spread and corners that are a little off
# A caption is one line with about as many letters as the code's text, centred under or over it.
_CAPTION_REACH, _CAPTION_HEIGHT, _OFF_CENTRE = 10 * _MM, 7 * _MM, 0.1
# Larger than a label: the side of a square code, and the longer side of any.
_LARGE_SQUARE, _LARGE = 55 * _MM, 125 * _MM
_HEADING_LINES, _HEADING_AREA, _WORD_GAP = 2, 1300 * _MM**2, 4 * _MM
_LARGE_TYPE = 3.5 * _MM  # both sides of a capital letter in 18 points
_FRAME_SHARE = 0.5  # of the page's shorter side, which each side of a frame must cover


class _Outline(NamedTuple):
    """A rectangle around a code."""

    centre: Points
    axes: Points  # unit vectors: across the bars, and along them
    sides: Points

    def corners(self, slack: float) -> Points:
        signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        return np.asarray(self.centre + (signs * (self.sides / 2 + slack)) @ self.axes)


def is_separator_sheet(ref: PageRef, codes: Sequence[Barcode], rules: Rules) -> bool:
    """Whether the page is beyond doubt only a separator, so that it may be left out.

    `codes` are the separator's barcodes, with their corners as fractions of the page's size.
    """
    page = Image.fromarray(read_at_dpi(ref, DPI, colour=True))
    grey = np.asarray(page.convert("L"))
    patches = find_patches(grey, DPI, [*rules.patch_names, "T"])
    bars = [_around_bars(grey, patch.ends) for patch in patches]
    if _is_frame(bars, page.size):
        return True
    barcodes = [_around_barcode(grey, c.corners * page.size, c.is_linear) for c in codes]
    outlines = [outline.corners(_SLACK) for outline in (*bars, *barcodes)]
    ink = find_ink(_painted_over(page, outlines))
    if ink.shows_through:  # or is pale print
        return False
    boxes = ink.boxes
    for code, outline in zip(codes, barcodes, strict=True):
        boxes = _without_caption(boxes, outline, code.readings[0])
    has_large_code = any(_is_large(outline, page.size) for outline in barcodes)
    has_large_code |= any(
        patch.name in rules.patch_names and outline.sides[1] >= _LARGE
        for patch, outline in zip(patches, bars, strict=True)
    )
    return not len(boxes) or (has_large_code and _is_heading(boxes, page.size))


def has_ink_beside(ref: PageRef, outlines: Sequence[Polygon]) -> bool:
    """Whether the page has any mark outside these outlines, even a faint one."""
    page = Image.fromarray(read_at_dpi(ref, DPI, colour=True))
    ink = find_ink(_painted_over(page, [outline * page.size for outline in outlines]))
    return bool(len(ink.boxes) or ink.shows_through)


def share_printed_beside(grey: Pixels, patches: Sequence[Patch]) -> float:
    """Returns the share of the page that has print, apart from its patch bars."""
    outlines = [_around_bars(grey, patch.ends).corners(_SLACK) for patch in patches]
    return printed_share(_painted_over(Image.fromarray(grey), outlines))


def _painted_over(page: Image.Image, outlines: Sequence[Points]) -> Pixels:
    """Fills polygons with the paper's colour."""
    paper = np.median(np.atleast_3d(np.asarray(page))[::16, ::16], (0, 1)).astype(int).tolist()
    page = page.copy()
    for outline in outlines:
        ImageDraw.Draw(page).polygon(outline.ravel().tolist(), tuple(paper))
    return np.asarray(page)


def _around_barcode(grey: Pixels, corners: Points, is_linear: bool) -> _Outline:
    ends = np.array([corners[[0, 3]].mean(0), corners[[1, 2]].mean(0)])
    if is_linear:
        return _around_bars(grey, ends)
    across = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
    axes = np.array([across, (-across[1], across[0])])
    return _Outline(corners.mean(0), axes, np.ptp(corners @ axes.T, axis=0))


def _around_bars(grey: Pixels, ends: Points) -> _Outline:
    """Follows bars from a line that crosses them all, to where they end on both sides."""
    centre, reach = ends.mean(0), np.linalg.norm(ends[1] - ends[0]) / 2
    (left, top), (right, bottom) = (
        (centre - reach).clip(0).astype(int),
        (centre + reach).astype(int),
    )
    axes = turned_axes(skew(grey[top:bottom, left:right]))
    axes = axes[:: 1 if np.argmax(np.abs(axes @ (ends[1] - ends[0]))) == 0 else -1]
    width, middle = max(round(abs(axes[0] @ (ends[1] - ends[0]))), 1), max(grey.shape)
    origin = centre - axes[0] * width / 2 - axes[1] * middle
    matrix, paper = np.c_[axes.T, origin].ravel().tolist(), int(np.percentile(grey[::8, ::8], 75))
    level = Image.fromarray(grey).transform(
        (width, 2 * middle),
        Image.Transform.AFFINE,
        matrix,
        fillcolor=paper,
    )
    # Every row of bars is as dark as the next. Rows of print are paler, and those of a band darker.
    darkness = paper - np.asarray(level).mean(1)
    usual = darkness[middle - 8 : middle + 9].max()
    is_bars = np.abs(darkness - usual) < 0.35 * usual
    seed = middle - 8 + int(is_bars[middle - 8 : middle + 9].argmax())
    first, end = seed - int(is_bars[seed::-1].argmin()) + 1, seed + int(is_bars[seed:].argmin())
    centre = centre + axes[1] * ((first + end) / 2 - middle)
    return _Outline(centre, axes, np.array([width, max(end - first, 0)], float))


def _is_frame(bars: list[_Outline], size: tuple[int, int]) -> bool:
    """Whether patch bars run along all four edges. Forms have them along only one or two."""
    sides = set()
    for outline in (outline for outline in bars if outline.sides[1] > _FRAME_SHARE * min(size)):
        axis = int(np.abs(outline.axes[0]).argmax())
        sides.add((axis, bool(outline.centre[axis] > size[axis] / 2)))
    return len(sides) == 4


def _without_caption(boxes: Boxes, code: _Outline, text: str) -> Boxes:
    """Removes the boxes that form the code's caption, if it has one."""
    corners = (boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) - code.centre) @ code.axes.T
    reach = code.sides / 2 + (_CAPTION_REACH / 2, _CAPTION_REACH)
    is_near = (np.abs(corners) <= reach).all((1, 2))
    # Capitals and digits are of one height. They run together, and Code 39 adds two stars.
    heights = np.ptp(corners[is_near, :, 1], axis=1)
    capitals = np.count_nonzero(heights >= 0.85 * heights.max(initial=0))
    if capitals < max(len(text) - 2, 1) or len(heights) > len(text) + 2:
        return boxes
    least, most = corners[is_near].min((0, 1)), corners[is_near].max((0, 1))
    is_centred = abs(least[0] + most[0]) / 2 <= _OFF_CENTRE * code.sides[0]
    return boxes[~is_near] if is_centred and most[1] - least[1] <= _CAPTION_HEIGHT else boxes


def _is_large(code: _Outline, size: tuple[int, int]) -> bool:
    """Whether the code is centred, and larger than a label could be."""
    is_centred = (np.abs(code.centre / size - 0.5) < _OFF_CENTRE).any()
    return bool(is_centred and (code.sides.min() >= _LARGE_SQUARE or code.sides.max() >= _LARGE))


def _is_heading(boxes: Boxes, size: tuple[int, int]) -> bool:
    """Whether the ink is at most a short heading in large type."""
    lines, gap = np.zeros(size[::-1], np.uint8), round(_WORD_GAP / 2)
    for left, top, right, bottom in boxes.tolist():
        lines[max(top - gap, 0) : bottom + gap, max(left - gap, 0) : right + gap] = 1
    has_large_type = (boxes[:, 2:] - boxes[:, :2]).min(1).max() >= _LARGE_TYPE
    is_short = len(_core.find_components(lines)) <= _HEADING_LINES and lines.sum() <= _HEADING_AREA
    return bool(has_large_type and is_short)
