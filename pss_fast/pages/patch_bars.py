"""Finds the four bars of a Patch T code: narrow, wide, narrow, wide, with narrow gaps."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pss_fast.pages.barcodes import Points
from pss_fast.pages.page import Pixels

# Bars and gaps in fortieths of the whole code, which is 0.8 inches wide. Ink spreads.
_LEAST = np.array([2.2, 2.0, 8.0, 2.0, 2.2, 2.0, 8.0])
_MOST = np.array([6.2, 6.0, 12.5, 6.0, 6.2, 6.0, 12.5])
_QUIET = 7  # on both sides, or these could be four bars of a large barcode
_WIDTH_INCHES = 0.5, 1.2
_LINES_PER_INCH, _MIN_LINES = 10, 15  # the standard asks for bars of 2 inches
_MAX_SLOPE = 0.5


def find_patch_t(picture: Pixels, dpi: int) -> list[Points]:
    """Finds Patch T codes in any direction, and returns the two ends of a line across each.

    Patch 3 counts too, which is Patch T upside down.
    """
    step, sample = dpi // _LINES_PER_INCH, picture[::8, ::8]
    threshold = (int(sample.min()) + int(sample.max())) // 2
    across = _crossings(picture[::step] < threshold, step, dpi)
    down = _crossings(threshold > picture[:, ::step].T, step, dpi)
    return [*across, *(ends[:, ::-1] for ends in down)]


def _crossings(lines: NDArray[np.bool_], step: int, dpi: int) -> Iterator[Points]:
    """Yields a line across each code whose pattern repeats on enough adjacent `lines`."""
    # Bars that are long enough cross every fifth line three times. Most pictures leave here.
    if sum(bool(_places(line, dpi)) for line in lines[:: _MIN_LINES // 3]) < 3:
        return
    before: dict[float, list[Points]] = {}  # the lines across each code so far, by where it begins
    for number, line in enumerate(lines):
        now = {}
        for start, end in _places(line, dpi):
            near = (run for at, run in before.items() if abs(at - start) <= _MAX_SLOPE * step)
            run = now[start] = max(near, key=len, default=[])
            run.append(np.array([(start, number * step), (end, number * step)]))
            if len(run) == _MIN_LINES:
                yield run[_MIN_LINES // 2]
        before = now


def _places(is_ink: np.ndarray, dpi: int) -> list[list[float]]:
    """Returns where on one line of pixels each match of the pattern begins and ends."""
    edges = np.flatnonzero(np.diff(is_ink, prepend=False, append=False))
    # A speck is no bar, and no gap in one.
    short = np.flatnonzero(np.diff(edges) < dpi / 80)
    short = short[np.diff(short, prepend=-2) > 1]
    edges = np.delete(edges, np.concatenate([short, short + 1]))
    if len(edges) < 8:
        return []
    spans = sliding_window_view(np.concatenate([[-dpi], edges, [len(is_ink) + dpi]]), 10)[::2]
    inches = (spans[:, 8] - spans[:, 1]) / dpi
    runs = np.diff(spans) * (40 / dpi / inches[:, None])
    fits = [((r >= _LEAST) & (r <= _MOST)).all(1) for r in (runs[:, 1:8], runs[:, 7:0:-1])]
    found = (fits[0] | fits[1]) & (runs[:, [0, 8]] >= _QUIET).all(1)
    found &= (inches >= _WIDTH_INCHES[0]) & (inches <= _WIDTH_INCHES[1])
    places: list[list[float]] = spans[found][:, [1, 8]].astype(float).tolist()
    return places
