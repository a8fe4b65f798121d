"""Scores pairs of edges from their vectors, at whatever vertical shift fits best.

Strip s has the edges 2s, its left one, and 2s + 1. Each is read as a right edge, so any two can
meet, and a strip may be upside down. A score is the same from either side.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pss_fast.runtime.workers import Workers
from pss_fast.shreds.bands import ROWS

Floats = NDArray[np.float32]
Pairs = NDArray[np.int64]  # two edges in each row, the lower number first

MAX_SHIFT = 48  # rows, or 6 mm
_CANDIDATES = 32  # for each edge
BLOCK = 512  # edges that are compared with all others at once
_SEGMENTS = 24  # the shift may change by one step between two
_DRIFT_COST = 3.0


class Seams(NamedTuple):
    """Candidate seams with their scores."""

    pairs: Pairs
    scores: Floats
    shifts: Floats  # rows by which the second lies lower, with the first as a right edge


def facing(vectors: NDArray[Any]) -> NDArray[Any]:
    """Reorders an edge's vectors to meet its neighbour's: bottom to top, with halves swapped."""
    return np.roll(vectors[..., ::-1, :], vectors.shape[-1] // 2, -1)


def candidate_pairs(coarse: Floats, ends: NDArray[np.int64], workers: Workers) -> Pairs:
    """Returns the likeliest pairs among these edges, by their places in `ends`.

    It compares each with each, by the coarse vectors. Places 2n and 2n + 1 never pair.
    """
    coarse = coarse if np.array_equal(ends, np.arange(len(coarse))) else coarse[ends]
    count, steps, _ = coarse.shape
    reach, kept = MAX_SHIFT * steps // ROWS, min(_CANDIDATES, count - 2)
    if kept < 1:
        return np.zeros((0, 2), np.int64)

    def best_partners(start: int) -> Pairs:
        own = np.arange(start, min(start + BLOCK, count))
        block, best = facing(coarse[own]), np.full((len(own), count), -np.inf, np.float32)
        for shift in range(-reach, reach + 1):
            shifted = np.roll(block, shift, 1).reshape(len(own), -1)
            np.maximum(best, shifted @ coarse.reshape(count, -1).T, out=best)
        best[own - start, own] = best[own - start, own ^ 1] = -np.inf
        partners = np.argpartition(-best, kept - 1)[:, :kept]
        return np.stack([own.repeat(kept), partners.ravel()], 1)

    pairs = np.concatenate(list(workers.map(best_partners, range(0, count, BLOCK))))
    return np.unique(np.sort(pairs), axis=0)


def score_pairs(
    fine: NDArray[np.int8], scales: Floats, ends: NDArray[np.int64], pairs: Pairs, workers: Workers
) -> Seams:
    """Scores the candidate pairs by their fine vectors, and finds the shift of each.

    `fine` times `scales` are the edges' vectors.
    """
    _, steps, size = fine.shape
    reach, length = MAX_SHIFT * steps // ROWS, steps // _SEGMENTS * size

    def with_partners(part: Pairs) -> tuple[Floats, Floats]:
        edge, partners = ends[part[0, 0]], ends[part[:, 1]]
        own = np.pad(facing(fine[edge]) * scales[edge], ((reach, reach), (0, 0)), "wrap")
        windows = sliding_window_view(own.ravel(), steps * size)[::size]
        windows = windows.reshape(2 * reach + 1, _SEGMENTS, length).swapaxes(0, 1)
        others = fine[partners].reshape(-1, _SEGMENTS, length).astype(np.float32)
        products = np.ascontiguousarray(windows) @ others.transpose(1, 2, 0) * scales[partners]
        return _best_paths(products), (reach - peaks(products.sum(0))) * (ROWS / steps)

    parts = np.split(pairs, np.flatnonzero(np.diff(pairs[:, 0])) + 1) if len(pairs) else []
    found = [(np.zeros(0), np.zeros(0)), *workers.map(with_partners, parts)]
    scores, shifts = (
        np.concatenate(values, dtype=np.float32) for values in zip(*found, strict=True)
    )
    return Seams(pairs, scores, shifts)


def _best_paths(products: Floats) -> Floats:
    """Returns each pair's best total over the segments, when the shift may drift between them.

    Paper stretches, and so do the rollers of a scanner.
    """
    total = products[0]
    for segment in products[1:]:
        moved, total = total - _DRIFT_COST, total.copy()
        np.maximum(total[1:], moved[:-1], out=total[1:])
        np.maximum(total[:-1], moved[1:], out=total[:-1])
        total += segment
    return np.asarray(total.max(0))


def peaks(sums: NDArray[Any]) -> NDArray[Any]:
    """Returns where each column is highest, to a fraction of a row."""
    at, columns = sums.argmax(0).clip(1, len(sums) - 2), np.arange(sums.shape[1])
    before, peak, after = (sums[at + step, columns] for step in (-1, 0, 1))
    bend = np.minimum(before - 2 * peak + after, -1e-6)
    return np.asarray(at + ((before - after) / (2 * bend)).clip(-1, 1))
