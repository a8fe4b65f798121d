"""Brings strips to one working scale, and cuts out the bands along their edges for the encoder."""

import numpy as np
from PIL import Image
from scipy import ndimage

from pss_fast.pages import Pixels
from pss_fast.shreds.straighten import outline, paper_of
from pss_fast.shreds.strip import Strip

ROWS = 2304  # a strip's length at the working scale, which is about 200 dpi
BAND = 48
OUTSIDE = 10  # columns of a band beyond the mean edge
INKED = 80  # the least ink of a printed pixel
_EDGE_SMOOTHING = 129  # rows
_TIP = 3  # rows
# The faintest shades tell how a strip lay in its scanner, which says nothing of its page.
_WITHOUT_FAINT_SHADES = np.interp(np.arange(256), (36, 100, 255), (0, 100, 255)).astype(np.uint8)
_DARKEST_PAPER = 110
_SHOW_THROUGH, _FAINT = 50, 160  # A strip whose darkest ink lies between is made that dark.
_SAME_RESOLUTION = 1.08  # the lengths of one resolution, with A4 and letter among them
_LEAST_INK = 20  # pixels, which is a full stop


def ink_view(strip: Pixels, scale: float) -> Pixels:
    """Returns a strip's view: ROWS rows around its middle, with the channels ink and paper."""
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
    """Returns the bands of the left and the right edge.

    The left one is turned upside down, so that it is a right edge too.
    """
    bands = np.stack([_right_band(view[::-1, ::-1]), _right_band(view)])
    bands[:, 0] = _WITHOUT_FAINT_SHADES[bands[:, 0]]
    return bands


def _right_band(view: Pixels) -> Pixels:
    """Cuts a band along the smoothed right edge, so that its bumps and notches stay in it."""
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


def working_scales(strips: list[Strip]) -> list[float]:
    """Returns the factor that brings each strip to the working scale.

    A file's own dpi is too often wrong, so the commonest length is taken for a sheet's. Another
    length is a torn strip's, or that of another resolution.
    """
    lengths, widths = np.array([(strip.length, strip.width) for strip in strips]).T
    scales = np.zeros(len(strips))
    known: list[tuple[float, float]] = []  # a scale, and the usual width of its strips
    while len(free := np.flatnonzero(scales == 0)):
        ordered = np.sort(lengths[free])
        counts = np.searchsorted(ordered, ordered * _SAME_RESOLUTION, "right") - np.arange(
            len(ordered)
        )
        least = ordered[counts.argmax()]
        alike = free[(lengths[free] >= least) & (lengths[free] <= least * _SAME_RESOLUTION)]
        own, width = ROWS / np.median(lengths[alike]), np.median(widths[alike])
        scales[alike] = own
        if known:
            # One shredder cuts one width, so the right scale gives that width.
            choices = np.array([own, *(scale for scale, _ in known)])
            misfits = np.abs(np.log(choices * width / (known[0][0] * known[0][1])))
            scales[alike] = choices[misfits.argmin()]
        if scales[alike[0]] == own:
            known.append((own, width))
    return list(scales)


def is_blank(view: Pixels) -> bool:
    """Says whether a view has less ink than a full stop."""
    return bool((view[..., 0] > INKED).sum() < _LEAST_INK)
