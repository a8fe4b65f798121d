"""Joins strips into chains, and chains into pages, in rounds. This is the default method.

Each round scores pairs of the chains' open ends, has the classifier give each candidate seam a
probability, and lets the solver choose among all of them at once. Sure seams come first. Later
rounds see fewer candidates and whole chains, so they can cross a blank gutter or a missing strip.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from pss_fast.runtime.workers import Workers
from pss_fast.shreds import seams
from pss_fast.shreds.edges import Edges
from pss_fast.shreds.features import ChainEnds, seam_features
from pss_fast.shreds.seams import Floats, Seams
from pss_fast.shreds.solver import Chain, best_chains, turned

# From seams' features to the probabilities that two ends are next in order, and that they touch.
Classifier = Callable[[Floats], Floats]

_UPRIGHT_SHEET, _SIDEWAYS_SHEET = 0.82, 1.5  # the most width, as a share of the strips' length
_SURE = 0.95
# The odds for the way up that all strips came in, for each bit of their layout codes. The encoder's
# are about 1 in scripts that it knows, and often half of that, either way, in others.
_AS_SCANNED = 0.7
_GAP = 0.25  # A band drawn through whole words does more harm than one that is left out.
_THRESHOLDS = _SURE, 0.8, 0.5, 0.3, 0.3  # of a seam, in each round


class Join(NamedTuple):
    """A seam that was chosen."""

    confidence: float
    shift: float  # rows by which the strip on the right lies lower
    is_gap: bool  # paper is missing between


class Assembly(NamedTuple):
    """The chains so far, and the seams inside them."""

    chains: list[Chain]  # upright
    joins: dict[int, Join]  # by either edge


class Round(NamedTuple):
    """What one round saw and decided, for training the classifier."""

    ends: ChainEnds
    seams: Seams
    features: Floats
    result: Assembly


def assemble(edges: Edges, classify: Classifier, workers: Workers) -> Assembly:
    """Returns the chains after the last round."""
    return deque(rounds(edges, classify, workers), maxlen=1)[0].result


def rounds(edges: Edges, classify: Classifier, workers: Workers) -> Iterator[Round]:
    """Yields each round, in which seams of a lower probability are accepted than before."""
    chains = [[edge] for edge in range(0, len(edges.scales), 2)]
    joins: dict[int, Join] = {}
    for threshold in _THRESHOLDS:
        ends = ChainEnds(chains, edges, {edge: join.shift for edge, join in joins.items()})
        pairs = seams.candidate_pairs(edges.coarse, ends.edges, workers)
        found = seams.score_pairs(edges.fine, edges.scales, ends.edges, pairs, workers)
        features = seam_features(found, ends, edges)
        probabilities = classify(features)
        # Probabilities crowd just under 1, where only their odds tell a better seam from a good.
        gains = (
            probabilities[:, 0] - threshold + 1e-3 * logit(probabilities[:, 0].clip(0.5, 1 - 1e-6))
        )
        # Shifts count from the middle, so a strip that has lost an end would be misplaced.
        gains[np.ptp(edges.lengths[ends.edges[pairs]], axis=1) > 2 * seams.MAX_SHIFT] = 0
        # Only sure seams show that a sheet went in sideways. Others would join two pages into one.
        room = (
            _SIDEWAYS_SHEET if threshold >= _SURE else max(_UPRIGHT_SHEET, 1.1 * ends.widths.max())
        )
        rows = best_chains(pairs, gains, ends.widths[::2], min(room, _SIDEWAYS_SHEET))
        met = {tuple(sorted((left ^ 1, right))) for row in rows for left, right in pairwise(row)}
        for at in (at for at, pair in enumerate(pairs.tolist()) if tuple(pair) in met):
            probability, touches = probabilities[at].tolist()
            join = Join(probability, float(found.shifts[at]), touches < _GAP)
            joins |= dict.fromkeys(ends.edges[pairs[at]].tolist(), join)
        entered = [way for chain in chains for way in (chain, turned(chain))]
        chains = [_upright([edge for end in row for edge in entered[end]], edges) for row in rows]
        yield Round(ends, found, features, Assembly(chains, joins))


def _upright(chain: Chain, edges: Edges) -> Chain:
    """Returns the chain the right way up, so that each strip is entered by its left edge.

    Where the print does not tell, it takes most strips to have been scanned upright.
    """
    agreement = np.mean(2 * (np.array(chain) % 2) - 1) ** 3  # Mixed strips say nothing.
    odds = edges.upright[chain].sum() + _AS_SCANNED * agreement * edges.lines[chain].sum()
    return turned(chain) if odds > 0 else chain
