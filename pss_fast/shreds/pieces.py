"""Cuts the pieces of paper out of one picture."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pss_fast.errors import PageError
from pss_fast.pages import Pixels
from pss_fast.shreds.backing import Backing, Mask, find_backing
from pss_fast.shreds.straighten import mean_width, paper_of, trimmed
from pss_fast.shreds.strip import Box

_LEAST_AREA = 1 / 2_500  # of the square of the scan's longer side: 6 mm by 6 mm on A4
_RAGGED = 0.0007  # of the scan's length: 0.2 mm
_NARROW = 4  # a picture with sides of this ratio can be one strip
_ONE_STRIP = 8  # and with this ratio and transparent surroundings, it is one
_WIDEST = 0.5  # of a scan's shorter side, for a shred
_LARGEST_BARE_PIECE = 600  # pixels across; a wider picture without backing is a page, not a shred
_GREY = 6  # levels by which the channels of a grey picture differ after compression


class Piece(NamedTuple):
    pixels: Pixels  # with alpha, and upright or upside down
    box: Box | None  # None if it fills the picture


def find_pieces(picture: Pixels) -> list[Piece]:
    """Returns a picture's pieces of paper, from left to right or from top to bottom."""
    has_alpha = picture.shape[2] in (2, 4)
    colours = picture[..., :-1] if has_alpha else picture
    if has_alpha and not (paper := paper_of(picture)).all():
        # A mask can have slits and holes, so a picture with room for one strip is not searched.
        whole = Piece(_simplified(_vertical(trimmed(picture))), None)
        if paper.any() and len(whole.pixels) >= _ONE_STRIP * whole.pixels.shape[1]:
            return [whole]
        if not (pieces := _cut_out(colours, paper, None)):
            raise PageError("the picture is transparent, and shows no paper")
        return pieces if len(pieces) > 1 else [whole]
    backing = find_backing(colours)
    if backing and (not _is_narrow(picture) or backing.surrounds(colours)):
        pieces = _cut_out(colours, ~backing.shows_in(colours), backing)
        pieces = _without_surroundings(pieces, picture, backing)
        widest = max((mean_width(piece.pixels) for piece in pieces), default=0)
        # A photograph on a whole page can pass for a backing.
        if pieces and (_is_narrow(picture) or widest < _WIDEST * min(picture.shape[:2])):
            return pieces
    if not _is_narrow(picture) and min(picture.shape[:2]) > _LARGEST_BARE_PIECE:
        problem = "the picture is not one strip, and shows no strips on a coloured backing"
        if colours.shape[2] == 1:
            problem += "; it is grey, so scan in colour"
        raise PageError(problem)
    opaque = np.full(picture.shape[:2], 255, np.uint8)
    return [Piece(_simplified(_vertical(np.dstack([colours, opaque]))), None)]


def _without_surroundings(pieces: list[Piece], scan: Pixels, backing: Backing) -> list[Piece]:
    """Drops what lies beside the backing: a dark table, or the scanner's blank lid."""
    widths = [mean_width(piece.pixels) for piece in pieces]
    usual, kept = np.median(widths or [0]), []
    for piece, width in zip(pieces, widths, strict=True):
        assert piece.box is not None
        left, top, right, bottom = piece.box
        is_vertical = bottom - top > right - left
        is_at_side = 0 in (
            (left, scan.shape[1] - right) if is_vertical else (top, len(scan) - bottom)
        )
        shades = piece.pixels[..., :-1][paper_of(piece.pixels)][:, -1]
        is_lid = (shades < 128).mean() < 1e-4 and (is_at_side or width > 3 * usual)
        if not is_lid and np.quantile(shades[::7], 0.98) > backing.paper.min() / 2:
            kept.append(piece)
    return kept


def _is_narrow(picture: Pixels) -> bool:
    return bool(max(picture.shape[:2]) >= _NARROW * min(picture.shape[:2]))


def _vertical(pixels: Pixels) -> Pixels:
    """Turns a picture so that its longer side is vertical."""
    return pixels if pixels.shape[0] >= pixels.shape[1] else np.rot90(pixels)


def _simplified(pixels: Pixels) -> Pixels:
    """Makes a piece grey if it has no colour, and white where there is no paper."""
    paper = paper_of(pixels)
    if pixels.shape[2] == 4:
        red, green, blue = (pixels[..., channel].astype(np.int16) for channel in range(3))
        if not (paper & (np.maximum(abs(red - green), abs(blue - green)) > _GREY)).any():
            pixels = pixels[..., 1::2]
    plain = pixels.copy()
    plain[..., :-1] |= (~paper * np.uint8(255))[..., None]
    return plain


def _cut_out(scan: Pixels, paper: Mask, backing: Backing | None) -> list[Piece]:
    """Returns a piece for each connected area of the paper mask."""
    # Strips that stand side by side are crossed more often by rows than by columns.
    across, down = np.diff(paper[::16], axis=1).sum(), np.diff(paper[:, ::16], axis=0).sum()
    if is_horizontal := across < down:
        scan, paper = np.rot90(scan), np.rot90(paper)
    if backing and backing.is_black:  # Ink at an edge looks like it, so such notches are filled.
        filled = ndimage.grey_closing(paper.view(np.uint8), (len(paper) // 60 | 1, 1))
        # So are those of a ragged edge, which would then look like ink.
        paper = ndimage.minimum_filter1d(filled, 2 * round(len(paper) * _RAGGED) + 1).view(bool)
    if backing:  # A row with no backing is the scanner's lid, which would frame it all.
        paper = paper & ~paper.all(1, keepdims=True)
    pieces = []
    for top, left, mask in sorted(_components(paper), key=lambda at: 2 * at[1] + at[2].shape[1]):
        bottom, right = top + mask.shape[0], left + mask.shape[1]
        pixels = scan[top:bottom, left:right]
        pixels = backing.without_fringe(pixels, mask) if backing else pixels
        turned = len(scan) - bottom, left, len(scan) - top, right
        box = turned if is_horizontal else (left, top, right, bottom)
        pieces.append(Piece(_simplified(_vertical(np.dstack([pixels, mask * np.uint8(255)]))), box))
    return pieces


def _components(paper: Mask) -> Iterator[tuple[int, int, Mask]]:
    """Yields the top row, the left column and the mask of each piece that is large enough."""
    labels, _ = ndimage.label(paper)
    least = _LEAST_AREA * max(paper.shape) ** 2
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        if (rows.stop - rows.start) * (columns.stop - columns.start) < least:
            continue
        for part in _separated(labels[rows, columns] == number):
            if part.sum() >= least:
                down, across = ndimage.find_objects(part.view(np.uint8))[0]
                top, left = rows.start + down.start, columns.start + across.start
                yield top, left, _filled(part[down, across])


def _separated(shape: Mask) -> Iterator[Mask]:
    """Separates strips that touch, along the gaps that show between them elsewhere."""
    changes = np.diff(shape.view(np.int8), axis=1, prepend=0, append=0)
    rows, starts = np.nonzero(changes > 0)
    ends = np.nonzero(changes < 0)[1]
    broad = ends - starts > np.quantile(ends - starts, 0.3) / 2
    rows, starts, ends = rows[broad], starts[broad], ends[broad]
    runs = np.bincount(rows, minlength=len(shape))
    count = np.flatnonzero(np.bincount(runs) > len(shape) / 8).max(initial=1)
    if count == 1:
        yield shape
        return
    clear = runs[rows] == count
    gaps = (ends[clear].reshape(-1, count)[:, :-1] + starts[clear].reshape(-1, count)[:, 1:]) / 2
    owner = np.zeros(shape.shape, np.uint8)
    for gap in gaps.T:
        line = np.interp(np.arange(len(shape)), np.flatnonzero(runs == count), gap)
        owner += np.arange(shape.shape[1]) >= line[:, None]
    for number in range(count):
        yield shape & (owner == number)


def _filled(shape: Mask) -> Mask:
    """Fills each row between its ends, since print in the backing's colour is no hole."""
    from_left = np.logical_or.accumulate(shape, 1)
    return np.asarray(from_left & np.logical_or.accumulate(shape[:, ::-1], 1)[:, ::-1])
