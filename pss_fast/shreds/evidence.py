"""What speaks for and against joining two chains of strips, as numbers for the judge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pss_fast.shreds.codes import packed
from pss_fast.shreds.model import LINE_ROWS, Edges
from pss_fast.shreds.seams import MAX_SHIFT, Floats, Seams
from pss_fast.shreds.solver import Chain, turned

LEAD = 0  # the column with the lesser of its two leads over a rival

_RIVALS = 4
_NO_RIVAL = 200.0  # the lead of a seam that has none
_DEPTH = 0.06  # of a strip's length: how far into a chain its layout is read


class Ends:
    """The open ends of chains. Chain c has the ends 2c and 2c + 1."""

    def __init__(self, chains: list[Chain], edges: Edges, shifts: dict[int, float]) -> None:
        """`shifts` has those of the seams that are made, by either of their edges."""
        inwards = [way for c in chains for way in (c, turned(c))]
        self.edges = np.array([way[0] for way in inwards])
        self.widths = np.array([edges.widths[way].sum() for way in inwards])
        self.counts = np.array([len(way) for way in inwards])
        self.upright = np.array([edges.upright[way].sum() for way in inwards])
        self.lines = np.array([_deep_lines(way, edges, shifts) for way in inwards])


def _deep_lines(way: list[int], edges: Edges, shifts: dict[int, float]) -> NDArray[np.bool_]:
    lines, lower, depth = edges.lines[way[0]].copy(), 0.0, edges.widths[way[0]]
    for edge in way[1:]:
        if depth >= _DEPTH:
            break
        lower, depth = lower - shifts[edge], depth + edges.widths[edge]
        lines |= np.roll(edges.lines[edge], round(lower / LINE_ROWS))
    return np.asarray(lines)


def weigh(seams: Seams, ends: Ends, edges: Edges) -> Floats:
    """A row for each seam between two of `ends`. It is the same from either side."""
    pairs, own = seams.pairs, ends.edges[seams.pairs]
    near = _layout_match(edges.lines[ends.edges], seams, 0)
    deep = _layout_match(ends.lines, seams, 0)
    loose = _layout_match(ends.lines, seams, MAX_SHIFT // LINE_ROWS)
    lead, lead_of_several = _leads(pairs, seams.scores)
    of_sides = [
        _soft(lead / 4),
        _soft(lead_of_several / 4),
        _soft(_leads(pairs, 100 * loose[0])[0] / 2),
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
    upright = _soft(ends.upright[pairs] / 50)
    of_seams = [
        _soft(seams.scores / 20),
        _soft(seams.scores / (10 + edges.rim_ink[own].min(1)) * 5),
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


def _soft(values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.arcsinh(values))


def _leads(pairs: NDArray[np.int64], scores: Floats) -> tuple[Floats, Floats]:
    """At both ends of each seam, its lead over the best other seam, and over the best few."""
    ends, values = pairs.ravel(), scores.repeat(2)
    order = np.lexsort((-values, ends))
    first = np.searchsorted(ends[order], ends[order])
    rank = np.arange(len(order)) - first
    at = first[:, None] + np.arange(_RIVALS) + (np.arange(_RIVALS) >= rank[:, None])
    exists = (at < len(order)) & (ends[order][at % len(order)] == ends[order][:, None])
    leads = np.empty((len(order), _RIVALS), np.float32)
    leads[order] = np.where(
        exists, values[order][:, None] - values[order][at % len(order)], _NO_RIVAL
    )
    return leads[:, 0].reshape(-1, 2), leads.mean(1).reshape(-1, 2)


def _layout_match(lines: NDArray[np.bool_], seams: Seams, reach: int) -> Floats:
    """How well two layout codes agree: at the seam's shift or, with `reach`, at their own best.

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
