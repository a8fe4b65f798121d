"""Straightens a strip that lay bent or aslant on the scanner.

A strip is an array of rows, columns and channels: grey or red, green and blue, and then alpha,
which is 0 where there is no paper.
"""

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from pss_fast.pages import Pixels
from pss_fast.shreds.warp import Curve, warp_rows

# Paper bends slowly. Quicker turns of an edge are the blade's, and the neighbour has them too.
_CENTRE_LINE_DEGREE = 5


def paper_of(strip: Pixels) -> NDArray[np.bool_]:
    """Returns a mask of where there is paper."""
    return strip[..., -1] > 127


def mean_width(strip: Pixels) -> float:
    return float(paper_of(strip).sum() / len(strip))


def outline(paper: NDArray[np.bool_]) -> tuple[Curve, Curve]:
    """Returns where the paper begins and ends in each row.

    Torn or pointed parts follow the rows nearby.
    """
    left, right = paper.argmax(1), paper.shape[1] - paper[:, ::-1].argmax(1)
    widths = np.where(paper.any(1), right - left, 0)
    whole = np.flatnonzero(widths >= 0.6 * np.median(widths[widths > 0]))
    rows = np.arange(len(paper))
    return np.interp(rows, whole, left[whole]), np.interp(rows, whole, right[whole])


def trimmed(strip: Pixels) -> Pixels:
    """Crops a strip to its paper."""
    paper = paper_of(strip)
    rows, columns = np.flatnonzero(paper.any(1)), np.flatnonzero(paper.any(0))
    return strip[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if len(rows) else strip


def straighten(strip: Pixels) -> Pixels:
    """Resamples a strip at right angles to its centre line, and at even steps along it."""
    strip = trimmed(strip)
    left, right = outline(paper_of(strip))
    middle, rows = (left + right - 1) / 2, np.arange(len(strip), dtype=float)
    if np.ptp(middle) < 1:
        return strip
    centre_line = Polynomial.fit(rows, middle, min(_CENTRE_LINE_DEGREE, len(strip) - 1))
    slope = centre_line.deriv()
    length = np.cumsum(np.hypot(1, slope(rows)))
    y = np.interp(np.arange(length[0], length[-1] + 0.5), length, rows)
    cosine = 1 / np.hypot(1, slope(y))
    sine = slope(y) * cosine
    reach = int(np.max(np.abs(middle - centre_line(rows)) + (right - left) / 2)) + 2
    x = centre_line(y) - reach * cosine
    return trimmed(warp_rows(strip, x, y + reach * sine, cosine, -sine, 2 * reach + 1))
