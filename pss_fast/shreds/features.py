"""Computes the features of each candidate seam between two chains, for the classifier.

A seam's lead is by how much its score exceeds that of the best other seam at the same end.
"""

import numpy as np
from numpy.typing import NDArray

from pss_fast.shreds.codes import packed
from pss_fast.shreds.edges import LINE_ROWS, Edges
from pss_fast.shreds.seams import MAX_SHIFT, Floats, Seams
from pss_fast.shreds.solver import Chain, turned

LEAD = 0  # the column with the lesser of a seam's two leads

_COMPETITORS = 4
_UNCONTESTED = 200.0  # the lead of a seam that has no competitor
_DEPTH = 0.06  # of a strip's length: how far into a chain its layout is read


class ChainEnds:
    """The open ends of chains. Chain c has the ends 2c and 2c + 1."""

    def __init__(self, chains: list[Chain], edges: Edges, shifts: dict[int, float]) -> None:
        """Measures each end. `shifts` has those of the chosen seams, by either of their edges."""
        inwards = [entered for chain in chains for entered in (chain, turned(chain))]
        self.edges = np.array([chain[0] for chain in inwards])
        self.widths = np.array([edges.widths[chain].sum() for chain in inwards])
        self.counts = np.array([len(chain) for chain in inwards])
        self.upright = np.array([edges.upright[chain].sum() for chain in inwards])
        self.lines = np.array([_deep_lines(chain, edges, shifts) for chain in inwards])


def _deep_lines(chain: list[int], edges: Edges, shifts: dict[int, float]) -> NDArray[np.bool_]:
    """Returns the union of the layout codes of a chain's first strips, each at its shift."""
    lines, lower, depth = edges.lines[chain[0]].copy(), 0.0, edges.widths[chain[0]]
    for edge in chain[1:]:
        if depth >= _DEPTH:
            break
        lower, depth = lower - shifts[edge], depth + edges.widths[edge]
        lines |= np.roll(edges.lines[edge], round(lower / LINE_ROWS))
    return np.asarray(lines)


def seam_features(seams: Seams, ends: ChainEnds, edges: Edges) -> Floats:
    """Returns a row of features for each seam. It is the same from either side."""
    pairs, own = seams.pairs, ends.edges[seams.pairs]
    near = _layout_match(edges.lines[ends.edges], seams, 0)
    deep = _layout_match(ends.lines, seams, 0)
    loose = _layout_match(ends.lines, seams, MAX_SHIFT // LINE_ROWS)
    lead, lead_of_several = _leads(pairs, seams.scores)
    of_sides = [
        np.arcsinh(lead / 4),
        np.arcsinh(lead_of_several / 4),
        np.arcsinh(_leads(pairs, 100 * loose[0])[0] / 2),
        np.log1p(edges.rim_ink[own]) / 2,
        np.log1p(edges.cut_ink[own]) / 2,
        np.log1p(edges.lines.sum(1)[own]) / 2,
        np.log1p(ends.lines.sum(1)[pairs]) / 2,
        np.minimum(edges.raggedness[own], 1.5),
        np.log(ends.counts[pairs]),
        ends.widths[pairs] * 3,
        np.log(edges.widths[own] * 50),
    ]
    # Two that meet must be a left edge and a right one.
    upright = np.arcsinh(ends.upright[pairs] / 50)
    of_seams = [
        np.arcsinh(seams.scores / 20),
        np.arcsinh(seams.scores / (10 + edges.rim_ink[own].min(1)) * 5),
        np.abs(seams.shifts) / 16,
        *(value * 3 for match in (near, deep, loose) for value in match),
        -np.sign(upright.prod(1)) * np.abs(upright).min(1),
        ends.widths[pairs].sum(1) * 3,
        (ends.widths[pairs].sum(1) / np.quantile(ends.widths, 0.8)).clip(0, 3),
        np.abs(np.log(edges.widths[own[:, 0]] / edges.widths[own[:, 1]])).clip(0, 0.5) * 10,
        np.full(len(pairs), np.log(min(len(ends.edges), 1000)) / 2),
    ]
    columns = [*(pick(values, 1) for values in of_sides for pick in (np.min, np.max)), *of_seams]
    return np.stack(columns, 1, dtype=np.float32)


def _leads(pairs: NDArray[np.int64], scores: Floats) -> tuple[Floats, Floats]:
    """Returns each seam's leads at both its ends: over the best other seam, and the best few."""
    ends, values = pairs.ravel(), scores.repeat(2)
    order = np.lexsort((-values, ends))
    first = np.searchsorted(ends[order], ends[order])
    rank = np.arange(len(order)) - first
    at = first[:, None] + np.arange(_COMPETITORS) + (np.arange(_COMPETITORS) >= rank[:, None])
    exists = (at < len(order)) & (ends[order][at % len(order)] == ends[order][:, None])
    leads = np.empty((len(order), _COMPETITORS), np.float32)
    leads[order] = np.where(
        exists, values[order][:, None] - values[order][at % len(order)], _UNCONTESTED
    )
    return leads[:, 0].reshape(-1, 2), leads.mean(1).reshape(-1, 2)


def _layout_match(lines: NDArray[np.bool_], seams: Seams, reach: int) -> Floats:
    """Compares two layout codes at the seam's shift or, with `reach`, at their own best shift.

    The rows are their correlation, the share of the sparser that the other covers, and their XOR.
    """
    first, second = seams.pairs.T
    codes, counts, size = packed(lines), lines.sum(1), lines.shape[1]
    steps = np.round(seams.shifts / LINE_ROWS)
    shared = np.zeros(len(first))
    for step in range(-reach, reach + 1) if reach else np.unique(steps).astype(int):
        at = np.flatnonzero((steps == step) | (reach > 0))
        facing = packed(np.roll(lines[:, ::-1], step, 1))
        both = np.bitwise_count(codes[first[at]] & facing[second[at]]).sum(1)
        shared[at] = np.maximum(shared[at], both)
    one, other = counts[first], counts[second]
    spread = np.sqrt((one + 2.0) * (size - one + 2) * (other + 2) * (size - other + 2))
    correlation = (size * shared - one * other) / spread
    different = (one + other - 2 * shared) / (one + other + 8)
    return np.array([correlation, shared / (np.minimum(one, other) + 2), different], np.float32)
