"""Chooses seams so that pieces form rows: an integer program, for the solver HiGHS in SciPy.

Piece p has the ends 2p and 2p + 1. A chain lists the end by which each of its pieces is entered,
so an odd number is a piece that is upside down. An end without a seam is the end of a page.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from pss_fast.shreds.seams import Pairs

Chain = list[int]

_ROUNDS = 30
_NODES = 2000  # of a search; unlike a time limit, this gives each machine the same result


def best_chains(
    pairs: Pairs, gains: NDArray[Any], widths: NDArray[Any], max_width: float
) -> list[Chain]:
    """Chooses the seams of most gain, and returns the chains that they make.

    No end is used twice, no chain is a ring, and none is wider than `max_width`.
    """
    worthwhile = (gains > 0) & (widths[pairs // 2].sum(1) <= max_width)
    pairs, gains = pairs[worthwhile], gains[worthwhile]
    exclusions: list[list[int]] = []  # seams that must not all be chosen
    chosen = np.zeros(len(pairs), bool)
    for _ in range(_ROUNDS if len(pairs) else 0):
        chosen = _solve(pairs, gains, 2 * len(widths), exclusions)
        if not (violations := list(_violations(pairs, chosen, widths, max_width))):
            break
        exclusions += violations
    # Where a great many seams tie, the rounds run out, and each violation loses its weakest seam.
    while violations := list(_violations(pairs, chosen, widths, max_width)):
        for violation in violations:
            if chosen[violation].all():
                chosen[min(violation, key=lambda seam: gains[seam])] = False
    return [chain for chain, _ in _walks(pairs, chosen, len(widths))]


def turned(chain: Chain) -> Chain:
    """Returns the chain upside down."""
    return [end ^ 1 for end in reversed(chain)]


def _solve(
    pairs: Pairs, gains: NDArray[Any], ends: int, exclusions: list[list[int]]
) -> NDArray[np.bool_]:
    """Solves the integer program, and returns which seams it chooses."""
    rows = [*pairs.ravel(), *(ends + n for n, seams in enumerate(exclusions) for _ in seams)]
    columns = [*np.arange(len(pairs)).repeat(2), *(seam for seams in exclusions for seam in seams)]
    most = np.array([1] * ends + [len(seams) - 1 for seams in exclusions])
    uses = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(most), len(pairs)))
    result = optimize.milp(
        -gains.astype(float),
        integrality=1,
        bounds=(0, 1),
        constraints=(uses, 0, most),
        options={"node_limit": _NODES, "mip_rel_gap": 1e-6},
    )
    return np.asarray(result.x > 0.5)


def _walks(
    pairs: Pairs, chosen: NDArray[np.bool_], pieces: int
) -> Iterator[tuple[Chain, list[int]]]:
    """Yields each chain with its seams. A ring has as many seams as pieces."""
    across = {}
    for seam in np.flatnonzero(chosen).tolist():
        first, second = pairs[seam].tolist()
        across[first], across[second] = (second, seam), (first, seam)
    seen: set[int] = set()
    for end in sorted(range(2 * pieces), key=lambda end: (end in across, end % 2)):
        chain, seams = [], []
        while end // 2 not in seen:
            seen.add(end // 2)
            chain.append(end)
            if end ^ 1 in across:
                end, seam = across[end ^ 1]
                seams.append(seam)
        if chain:
            yield chain, seams


def _violations(
    pairs: Pairs, chosen: NDArray[np.bool_], widths: NDArray[Any], max_width: float
) -> Iterator[list[int]]:
    """Yields the seams of each ring, and of each part of a chain that is too wide."""
    for chain, seams in _walks(pairs, chosen, len(widths)):
        if len(seams) == len(chain):
            yield seams
            continue
        edges = np.concatenate([[0], widths[np.array(chain) // 2].cumsum()])
        for first, past in enumerate(np.searchsorted(edges, edges + max_width, "right")):
            if first + 1 < past < len(edges):
                yield seams[first : past - 1]
