"""A straight strip -> its ink at the working scale, and the bands that the seam model reads."""

import numpy as np
from PIL import Image
from scipy import ndimage

from pss_fast.pages import Pixels
from pss_fast.shreds.straighten import outline, paper_of

ROWS = 2304  # a strip's length at the working scale, which is about 200 dpi
BAND = 48
OUTSIDE = 10  # columns of a band beyond the mean edge
INKED = 80  # the least ink of a printed pixel
_EDGE_SMOOTHING = 129  # rows
_TIP = 3  # rows
# The faintest shades tell how a strip lay in its scanner, which says nothing of its page.
_WITHOUT_HAZE = np.interp(np.arange(256), (36, 100, 255), (0, 100, 255)).astype(np.uint8)
_DARKEST_PAPER = 110
_SHOW_THROUGH, _FAINT = 50, 160  # A strip whose darkest ink lies between is made that dark.


def ink_view(strip: Pixels, scale: float) -> Pixels:
    """ROWS rows around the strip's middle, with two channels: ink and paper."""
    image, paper = Image.fromarray(strip), paper_of(strip)
    grey = np.asarray(image.convert("L"))
    white = max(float(np.quantile(grey[paper][::7], 0.85)), _DARKEST_PAPER)
    darkest = 255 - 255 * float(grey[paper].min()) / white
    gain = max(_FAINT / darkest, 1) if darkest > _SHOW_THROUGH else 1
    levels = (gain * (255 - np.arange(256) * 255 / white)).clip(0, 255).astype(np.uint8)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    view = np.zeros((ROWS, size[0], 2), np.uint8)
    top = (ROWS - size[1]) // 2
    for channel, values in enumerate((levels[grey] * paper, strip[..., -1])):
        scaled = np.asarray(Image.fromarray(values).resize(size, Image.Resampling.HAMMING))
        view[max(top, 0) :, :, channel][: size[1]] = scaled[max(-top, 0) :][:ROWS]
    return view


def edge_bands(view: Pixels) -> Pixels:
    """The left edge, turned upside down so that it is a right edge too, and the right edge."""
    bands = np.stack([_right_band(view[::-1, ::-1]), _right_band(view)])
    bands[:, 0] = _WITHOUT_HAZE[bands[:, 0]]
    return bands


def _right_band(view: Pixels) -> Pixels:
    """It follows the edge loosely, so that the edge's own bumps and notches stay in it."""
    paper = paper_of(view)
    if not paper.any():
        return np.zeros((2, len(view), BAND), np.uint8)
    edge = outline(paper)[1]
    for _ in range(2):
        edge = ndimage.uniform_filter1d(edge, _EDGE_SMOOTHING)
    padded = np.pad(view.transpose(2, 0, 1), ((0, 0), (0, 0), (BAND, BAND)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, BAND, axis=2)
    # Past its ends, the strip goes on as it was just before them.
    present = np.flatnonzero(paper.any(1))
    tip = min(_TIP, len(present) // 3)
    rows = np.arange(len(view)).clip(present[tip], present[-1 - tip])
    return windows[:, rows, edge[rows].round().astype(int) + OUTSIDE]
