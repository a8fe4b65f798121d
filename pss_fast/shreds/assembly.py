"""The default method: strips become chains, and chains become pages.

Each round scores the open ends, has the judge weigh each possible seam against its rivals, and lets
the solver choose among all of them at once. Sure seams come first. Later rounds see fewer rivals
and whole chains, so they can cross a blank gutter or a missing strip.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from pss_fast.shreds import seams
from pss_fast.shreds.evidence import Ends, weigh
from pss_fast.shreds.model import Edges
from pss_fast.shreds.seams import Floats, Seams
from pss_fast.shreds.solver import Chain, best_chains, turned

# From the evidence for seams: the chances that two ends are next in order, and that they touch.
Judge = Callable[[Floats], Floats]

_UPRIGHT_SHEET, _SIDEWAYS_SHEET = 0.82, 1.5  # the most width, as a share of the strips' length
_SURE = 0.95
# The odds for the way up that all strips came in, for each bit of their layout codes. The encoder's
# are about 1 in scripts that it knows, and often half of that, either way, in others.
_AS_LAID = 0.7
_GAP = 0.25  # A band drawn through whole words does more harm than one that is left out.
_LEAST_CHANCES = _SURE, 0.8, 0.5, 0.3, 0.3  # of a seam, in each round


class Join(NamedTuple):
    confidence: float
    shift: float  # rows by which the strip on the right lies lower
    is_gap: bool  # paper is missing between


class Assembly(NamedTuple):
    chains: list[Chain]  # upright
    joins: dict[int, Join]  # by either edge


class Round(NamedTuple):
    ends: Ends
    seams: Seams
    evidence: Floats
    result: Assembly


def assemble(edges: Edges, judge: Judge, threads: Executor) -> Assembly:
    return deque(rounds(edges, judge, threads), maxlen=1)[0].result


def rounds(edges: Edges, judge: Judge, threads: Executor) -> Iterator[Round]:
    chains = [[edge] for edge in range(0, len(edges.scales), 2)]
    joins: dict[int, Join] = {}
    for least in _LEAST_CHANCES:
        ends = Ends(chains, edges, {edge: join.shift for edge, join in joins.items()})
        pairs = seams.shortlist(edges.coarse, ends.edges, threads)
        found = seams.compare(edges.fine, edges.scales, ends.edges, pairs, threads)
        evidence = weigh(found, ends, edges)
        chances = judge(evidence)
        # Chances crowd just under 1, where only their odds tell a better seam from a good one.
        gains = chances[:, 0] - least + 1e-3 * logit(chances[:, 0].clip(0.5, 1 - 1e-6))
        # Shifts count from the middle, so a strip that has lost an end would be laid wrongly.
        gains[np.ptp(edges.lengths[ends.edges[pairs]], axis=1) > 2 * seams.MAX_SHIFT] = 0
        # Only sure seams show that a sheet went in sideways. Others would join two pages into one.
        room = _SIDEWAYS_SHEET if least >= _SURE else max(_UPRIGHT_SHEET, 1.1 * ends.widths.max())
        rows = best_chains(pairs, gains, ends.widths[::2], min(room, _SIDEWAYS_SHEET))
        met = {tuple(sorted((left ^ 1, right))) for row in rows for left, right in pairwise(row)}
        for at in (at for at, pair in enumerate(pairs.tolist()) if tuple(pair) in met):
            chance, touches = chances[at].tolist()
            join = Join(chance, float(found.shifts[at]), touches < _GAP)
            joins |= dict.fromkeys(ends.edges[pairs[at]].tolist(), join)
        entered = [way for chain in chains for way in (chain, turned(chain))]
        chains = [_upright([edge for end in row for edge in entered[end]], edges) for row in rows]
        yield Round(ends, found, evidence, Assembly(chains, joins))


def _upright(chain: Chain, edges: Edges) -> Chain:
    """It is entered by left edges. Where the print does not tell, most strips were laid upright."""
    agreement = np.mean(2 * (np.array(chain) % 2) - 1) ** 3  # Mixed strips say nothing.
    odds = edges.upright[chain].sum() + _AS_LAID * agreement * edges.lines[chain].sum()
    return turned(chain) if odds > 0 else chain
