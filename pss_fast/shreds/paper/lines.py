"""Finds the text lines that the pages share, and cuts each strip into a block for each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pss_fast.errors import InputError
from pss_fast.pages import Pixels
from pss_fast.shreds.bands import INKED, ROWS
from pss_fast.shreds.seams import peaks
from pss_fast.shreds.straighten import outline, paper_of
from pss_fast.shreds.warp import warp_rows

_PITCHES = 22, 200  # rows from line to line: 8 to 72 points
_FINER = 16  # steps of the spectrum, for each period that fits a strip
_MIN_REGULARITY = 0.2


class Grid(NamedTuple):
    """Where the text lines lie, on all pages alike."""

    pitch: float
    em: int  # the height of a character
    tops: NDArray[np.float64]  # of the lines
    offsets: NDArray[np.float64]  # by which each strip's lines lie lower


class Blocks(NamedTuple):
    """One strip, cut into its lines. Its rows are indexed by (line, row in the line)."""

    ink: NDArray[np.bool_]  # lines, rows, columns
    left: NDArray[np.int64]  # where the paper begins in each row
    right: NDArray[np.int64]  # and its last column


def find_grid(views: list[Pixels]) -> Grid:
    """Finds the line pitch from the spectrum of the strips' ink, and each strip's offset."""
    profiles = np.array([np.sqrt((view[..., 0] > INKED).sum(1)) for view in views])
    power = np.zeros(_FINER * ROWS // 2 + 1)
    for profile in profiles[:: len(views) // 200 + 1]:
        power += np.abs(np.fft.rfft(profile - profile.mean(), _FINER * ROWS)) ** 2
    first, last = (_FINER * ROWS // pitch for pitch in reversed(_PITCHES))
    pitch = _FINER * ROWS / (first + float(peaks(power[first:last, None])[0]))
    waves = profiles @ np.exp(2j * np.pi * np.arange(ROWS) / pitch)
    if np.abs(waves).sum() < _MIN_REGULARITY * profiles.sum():
        raise InputError(
            "the method layout needs pages of plain text with one line spacing, and these strips "
            "have none; use the default method"
        )
    common = np.angle(waves.sum())
    offsets = np.angle(waves * np.exp(-1j * common)) * pitch / (2 * np.pi)
    rows = np.arange(ROWS)
    moved = (np.interp(rows + by, rows, p) for by, p in zip(offsets, profiles, strict=True))
    mean = sum(moved, np.zeros(ROWS))
    middles = np.arange(common / (2 * np.pi) % 1 * pitch, ROWS - 1, pitch)
    strength = ndimage.uniform_filter1d(mean, int(pitch / 3))[middles.astype(int)]
    used = np.flatnonzero(strength > 0.05 * strength.max())
    middles = middles[used[0] : used[-1] + 1]
    line = np.interp(middles[:, None] + np.arange(-pitch / 2, pitch / 2), rows, mean).sum(0)
    text = np.flatnonzero(line > 0.25 * line.max())
    return Grid(pitch, int(np.ptp(text)) + 3, middles - pitch / 2 + text[0] - 1, offsets)


def cut_blocks(view: Pixels, grid: Grid, offset: float) -> Blocks:
    """Cuts a strip's view into a block for each line of the grid."""
    y = (grid.tops[:, None] + offset + np.arange(grid.em)).ravel()
    rows = warp_rows(view, np.array(0), y, np.array(1), np.array(0), view.shape[1])
    shape = len(grid.tops), grid.em
    left, right = (np.interp(y, np.arange(ROWS), side) for side in outline(paper_of(view)))
    # An outermost pixel is partly paper, and its ink is fainter by as much.
    ink = paper_of(rows) & (rows[..., 0] > rows[..., 1] * (INKED / 255))
    first, last = (side.round().astype(int).reshape(shape) for side in (left, right - 1))
    return Blocks(ink.reshape(*shape, -1), first, last)
