"""Encodes a strip's two edges as vectors and measurements, and finds strips scanned twice."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pss_fast.pages import Pixels
from pss_fast.runtime.network import Network
from pss_fast.shreds.bands import BAND, INKED, OUTSIDE, ROWS, edge_bands
from pss_fast.shreds.seams import BLOCK, Floats
from pss_fast.shreds.straighten import outline, paper_of

LINE_ROWS = 4  # for each bit of a layout code
_RIM = 6  # columns
_COPY_SHIFTS = range(-3, 4)
_SAME_OUTLINE = 0.8  # a correlation
_SAME_LINES = 0.8  # shared, of those that either has
_STRAIGHT = 0.2  # pixels; an edge that strays less is no fingerprint


class Edges(NamedTuple):
    """Vectors and measurements with a row for each edge: a strip's left, then its right."""

    fine: NDArray[np.int8]
    scales: Floats  # of `fine`
    coarse: Floats
    upright: Floats  # log odds, and overconfident, that the strip is upright with it on the right
    lines: NDArray[np.bool_]  # the layout code: where the strip has ink, with the edge on the right
    rim_ink: Floats  # rows in which ink comes near the edge
    cut_ink: Floats  # rows in which it is cut through
    raggedness: Floats
    outlines: Floats  # its bumps, at the steps of `lines`
    lengths: Floats  # of the strip, in rows; its view may show less
    widths: Floats  # of the strip, as a share of its length

    @classmethod
    def joined(cls, parts: list["Edges"]) -> "Edges":
        """Concatenates the strips' edges. It empties `parts`, so that no pile is held twice."""
        first: tuple[NDArray[Any], ...] = parts[0]
        whole = [np.empty((2 * len(parts), *values.shape[1:]), values.dtype) for values in first]
        while parts:
            for values, part in zip(whole, parts.pop(), strict=True):
                values[2 * len(parts) :][:2] = part
        return cls(*whole)

    def of_strips(self, strips: NDArray[Any]) -> "Edges":
        """Returns the edges of only these strips."""
        return Edges(*(values[(2 * strips[:, None] + [0, 1]).ravel()] for values in self))


def encode_edges(view: Pixels, encoder: Network, length: float = ROWS) -> Edges:
    """Runs the encoder on both edges of a strip's view, and measures their ink and shape."""
    bands = edge_bands(view)
    outputs = encoder.run(bands)
    scales = np.abs(outputs["fine"]).max((1, 2)) / 127 + 1e-9
    lines = view[..., 0].reshape(ROWS // LINE_ROWS, -1).max(1) > INKED
    ink = bands[:, 0] > INKED
    ends = np.array([outline(paper_of(band.transpose(1, 2, 0)))[1] for band in bands]).astype(int)
    last = np.take_along_axis(ink, (ends[..., None] - [1, 2]).clip(0), 2)
    upright = outputs["upright"][1] - outputs["upright"][0]
    return Edges(
        (outputs["fine"] / scales[:, None, None]).round().astype(np.int8),
        scales,
        outputs["coarse"],
        np.array([-upright, upright]),
        np.array([lines[::-1], lines]),
        ink[..., BAND - OUTSIDE - _RIM :].any(2).sum(1, dtype=np.float32),
        last.any(2).sum(1, dtype=np.float32),
        ends.std(1, dtype=np.float32),
        np.array([_edge_profile(view[::-1, ::-1]), _edge_profile(view)], np.float32),
        np.full(2, length, np.float32),
        np.full(2, paper_of(view).sum() / ROWS**2, np.float32),
    )


def _edge_profile(view: Pixels) -> Floats:
    """Returns the bumps of the right edge, without its slow bends."""
    edge = outline(paper_of(view))[1].reshape(-1, LINE_ROWS).mean(1)
    return np.asarray(ndimage.gaussian_filter1d(edge, 1) - ndimage.gaussian_filter1d(edge, 16))


def find_copies(edges: Edges) -> set[int]:
    """Finds the strips that repeat an earlier one, since a copy would compete for its seams.

    It compares both edges' profiles as well as the lines, because print alone repeats on forms.
    """
    count = len(edges.outlines) // 2
    outlines = edges.outlines / np.maximum(edges.outlines.std(1, keepdims=True), _STRAIGHT)
    outlines = outlines.reshape(count, 2, -1) / np.float32(np.sqrt(outlines[:2].size))
    copies = set()
    for start in range(0, count, BLOCK):
        own = np.arange(start, min(start + BLOCK, count))
        for is_turned in False, True:
            for shift in _COPY_SHIFTS:
                block = outlines[own, ::-1] if is_turned else outlines[own]
                # A strip that lies lower has its right edge lower, and its left edge higher.
                block = np.hstack([np.roll(block[:, 0], -shift, 1), np.roll(block[:, 1], shift, 1)])
                correlations = block @ outlines[: own[-1]].reshape(own[-1], block.shape[1]).T
                for row, other in np.argwhere(correlations > _SAME_OUTLINE).tolist():
                    lines = np.roll(edges.lines[2 * own[row] + (0 if is_turned else 1)], shift)
                    other_lines = edges.lines[2 * other + 1]
                    if (
                        other < own[row]
                        and (lines & other_lines).sum() >= _SAME_LINES * (lines | other_lines).sum()
                    ):
                        copies.add(int(own[row]))
    return copies
