"""Finds Kodak's patch codes: two wide and two narrow bars in any order, with narrow gaps."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from pss_fast.pages.barcodes import Points
from pss_fast.pages.page import Pixels

# Upside down, 1 is 6 and 3 is T.
PATCH_CODES = {"1": "WWNN", "2": "WNNW", "3": "WNWN", "4": "NWWN", "6": "NNWW", "T": "NWNW"}
# The least and most width of bars and gaps, in fortieths of the whole code, which is 0.8 inches
# wide. Ink spreads.
_WIDTHS = {"N": (2.2, 6.2), "W": (8.0, 12.5), "?": (2.2, 12.5), " ": (2.0, 6.0)}
_QUIET = 7  # on both sides, or these could be four bars of a large barcode
_WIDTH_INCHES = 0.5, 1.2
_LINES_PER_INCH, _MIN_LINES = 10, 15  # the standard asks for bars of 2 inches
_MAX_SLOPE = 0.5
# A code is 70% ink. In a thumbnail, it covers so many cells of so many pixels, across and along.
_CELL, _CELLS, _LEAST_INK = 4, (3, 8), 0.42


class Patch(NamedTuple):
    """A patch code in a picture."""

    name: str
    ends: Points  # of a line across its bars


def may_have_patch(thumbnail: Pixels) -> bool:
    """Whether a thumbnail has an area as large and as dark as a patch code, which text never is."""
    cells = np.asarray(Image.fromarray(thumbnail).reduce(_CELL), np.int32)
    sample = np.sort(cells[::3, ::3], axis=None)
    paper, ink = int(sample[len(sample) * 3 // 4]), int(thumbnail.min())
    sums = np.zeros(np.add(cells.shape, 1), np.int32)
    sums[1:, 1:] = cells.cumsum(0).cumsum(1)
    darkest = min(
        (sums[h:, w:] - sums[:-h, w:] - sums[h:, :-w] + sums[:-h, :-w]).min() / (h * w)
        for h, w in (_CELLS, _CELLS[::-1])
    )
    return bool(paper - darkest > _LEAST_INK * max(paper - ink, 50))


def find_patches(picture: Pixels, dpi: int, names: Sequence[str]) -> list[Patch]:
    """Finds these patch codes in any direction. Of two that look alike, the first is given."""
    step, sample = dpi // _LINES_PER_INCH, picture[::8, ::8]
    threshold = (int(sample.min()) + int(sample.max())) // 2
    across, down = picture[::step] < threshold, threshold > picture[:, ::step].T
    distinct = {min(bars := PATCH_CODES[name], bars[::-1]): name for name in reversed(names)}
    patches = []
    for lines, axes in ((across, [0, 1]), (down, [1, 0])):
        # Bars that are long enough cross every fifth line three times. Most pictures leave here.
        sampled = lines[:: _MIN_LINES // 3]
        if sum(bool(_places(line, _widths("????"), dpi)) for line in sampled) < 3:
            continue
        for bars, name in distinct.items():
            found = _crossings(lines, _widths(bars), step, dpi)
            patches += [Patch(name, ends[:, axes]) for ends in found]
    return patches


@cache
def _widths(bars: str) -> NDArray[np.float64]:
    """Returns the least widths of the bars and the gaps between them, and then the greatest."""
    return np.array([_WIDTHS[part] for part in " ".join(bars)]).T


def _crossings(
    lines: NDArray[np.bool_], widths: NDArray[np.float64], step: int, dpi: int
) -> Iterator[Points]:
    """Yields a line across each code whose pattern repeats on enough adjacent `lines`."""
    before: dict[float, list[Points]] = {}  # the lines across each code so far, by where it begins
    for number, line in enumerate(lines):
        now = {}
        for start, end in _places(line, widths, dpi):
            near = (run for at, run in before.items() if abs(at - start) <= _MAX_SLOPE * step)
            run = now[start] = max(near, key=len, default=[])
            run.append(np.array([(start, number * step), (end, number * step)]))
            if len(run) == _MIN_LINES:
                yield run[_MIN_LINES // 2]
        before = now


def _places(is_ink: np.ndarray, widths: NDArray[np.float64], dpi: int) -> list[list[float]]:
    """Returns where on one line of pixels each match of the pattern begins and ends."""
    edges = np.flatnonzero(np.diff(is_ink, prepend=False, append=False))
    # A speck is no bar, and no gap in one.
    short = np.flatnonzero(np.diff(edges) < dpi / 80)
    short = short[np.diff(short, prepend=-2) > 1]
    edges = np.delete(edges, np.concatenate([short, short + 1]))
    least_wide = _WIDTHS["W"][0] / 40 * _WIDTH_INCHES[0] * dpi
    if len(edges) < 8 or np.count_nonzero(edges[1::2] - edges[::2] >= least_wide) < 2:
        return []
    spans = sliding_window_view(np.concatenate([[-dpi], edges, [len(is_ink) + dpi]]), 10)[::2]
    inches = (spans[:, 8] - spans[:, 1]) / dpi
    runs = np.diff(spans) * (40 / dpi / inches[:, None])
    fits = [((r >= widths[0]) & (r <= widths[1])).all(1) for r in (runs[:, 1:8], runs[:, 7:0:-1])]
    found = (fits[0] | fits[1]) & (runs[:, [0, 8]] >= _QUIET).all(1)
    found &= (inches >= _WIDTH_INCHES[0]) & (inches <= _WIDTH_INCHES[1])
    places: list[list[float]] = spans[found][:, [1, 8]].astype(float).tolist()
    return places
