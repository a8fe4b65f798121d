"""Tells paper from the coloured or black backing that it was scanned on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pss_fast.pages import Pixels

Mask = NDArray[np.bool_]
Colour = NDArray[np.float32]

_MIN_TINT = 28  # how far a backing's hue must lie from the paper's, in levels of 255
_HUE_SPREAD = 0.45  # a tangent: 24 degrees on the colour wheel
_BLACK = 70
_MIN_SHARE = 0.04  # of the scan, for the backing
_MIN_FRAME = 0.45
_SAMPLES = 40_000
_FRINGE = 2  # pixels in which the scanner mixes paper and backing


class Backing(NamedTuple):
    """The colour of a scan's backing, and that of its paper."""

    colour: Colour
    paper: Colour
    is_black: bool

    def share_in(self, pixels: Pixels) -> NDArray[np.float32]:
        """Returns how much of each pixel is backing, from 0 to 1.

        Ink has no hue, so on a coloured backing it counts as paper.
        """
        away = self.colour - self.paper
        direction = away if self.is_black else away - away.mean()
        return self._along(pixels, direction / (direction @ away))

    def shows_in(self, pixels: Pixels) -> Mask:
        """Returns a mask of the pixels that are backing.

        The hue must match too, or red print would pass for an orange backing.
        """
        share = self.share_in(pixels)
        if self.is_black:
            return share > 0.5
        hue = self.colour - self.paper - (self.colour - self.paper).mean()
        aside = (np.cross(hue, np.ones(3)) / (np.sqrt(3) * (hue @ hue))).astype(np.float32)
        return (share > 0.5) & (np.abs(self._along(pixels, aside)) < _HUE_SPREAD * share)

    def _along(self, pixels: Pixels, direction: Colour) -> NDArray[np.float32]:
        distance = np.full(pixels.shape[:-1], -(self.paper @ direction), np.float32)
        for channel, weight in enumerate(direction):
            distance += pixels[..., channel] * weight
        return distance

    def surrounds(self, scan: Pixels) -> bool:
        """Says whether it runs along both sides of a narrow scan, and so is not print."""
        along = scan if scan.shape[0] > scan.shape[1] else scan.swapaxes(0, 1)
        shown = self.shows_in(along[::8])
        is_beside_paper = shown[:, [0, -1]].any(1) & ~shown.all(1)
        return bool(is_beside_paper.mean() > 0.8 and shown[:, [0, -1]].mean(0).min() > 0.5)

    def without_fringe(self, pixels: Pixels, paper: Mask) -> Pixels:
        """Removes its colour from the paper's outermost pixels, where it would pass for ink."""
        inner = ndimage.minimum_filter1d(paper.view(np.uint8), 2 * _FRINGE + 1, mode="constant")
        cleaned, fringe = pixels.copy(), paper & (inner == 0)
        if not self.is_black:
            share = self.share_in(pixels[fringe]).clip(0, 1)[:, None]
            cleaned[fringe] = (pixels[fringe] + share * (self.paper - self.colour)).clip(0, 255)
        return cleaned


def find_backing(scan: Pixels) -> Backing | None:
    """Estimates the colours of a scan's backing and paper. Returns None if it has no backing."""
    step = max(int(np.sqrt(scan.shape[0] * scan.shape[1] / _SAMPLES)), 1)
    colours = scan[::step, ::step].reshape(-1, scan.shape[2]).astype(np.float32)
    tints = colours - colours.mean(1, keepdims=True)
    light = colours.min(1)  # high only for paper, since a colour lacks one channel
    paper = np.median(colours[light >= np.quantile(light, 0.99) - 25], 0)
    distance = np.linalg.norm(tints - (paper - paper.mean()), axis=1)
    tinted = distance > max(_MIN_TINT, np.quantile(distance, 1 - _MIN_SHARE) / 2)
    if tinted.mean() > _MIN_SHARE:
        return Backing(np.median(colours[tinted], 0), paper, is_black=False)
    dark = colours.max(1) < _BLACK
    # Print is black too, but does not frame the picture.
    frame = np.concatenate([scan[0], scan[-1], scan[:, 0], scan[:, -1]]).max(1) < _BLACK
    if frame.mean() > _MIN_FRAME and dark.mean() > _MIN_SHARE and paper.min() > 2 * _BLACK:
        return Backing(np.median(colours[dark], 0), paper, is_black=True)
    return None
