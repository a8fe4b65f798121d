"""Runs the paper's steps, and then orders the strips of each page, which the paper does not."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from pss_fast.pages import Pixels
from pss_fast.shreds.assembly import Assembly, Join
from pss_fast.shreds.bands import ROWS
from pss_fast.shreds.paper.areas import Clusters
from pss_fast.shreds.paper.blocks import LineCodes, block_types, margins
from pss_fast.shreds.paper.lines import cut_blocks, find_grid
from pss_fast.shreds.paper.matcher import MIN_DEGREE, NONE, Matches, edge_strokes, matching_degrees
from pss_fast.shreds.paper.outer import find_outer, pair_outer
from pss_fast.shreds.solver import best_chains
from pss_fast.shreds.straighten import mean_width

_HALF_TEXT = 0.3  # of the strips' length: over half the width of any page's text
_TEMPERATURE = 0.03  # a lead in matching degree that makes a competitor e times less likely


class LayoutResult(NamedTuple):
    assembly: Assembly  # a run that found no page is a chain of its own
    codes: LineCodes
    doubtful: list[int]  # outermost strips, by the lower threshold or by none
    placed: dict[str, int]  # after each step


def sort_by_layout(views: list[Pixels]) -> LayoutResult:
    """Sorts upright strips into pages, and orders each page."""
    grid = find_grid(views)
    blocks = [cut_blocks(view, grid, by) for view, by in zip(views, grid.offsets, strict=True)]
    codes = LineCodes.of(np.array([block_types(strip) for strip in blocks]))
    degrees = matching_degrees(np.array([edge_strokes(s) for s in blocks]), codes.characters)
    width = np.median([mean_width(view) for view in views])
    broad = int(_HALF_TEXT * ROWS / width)
    matches = Matches(degrees, np.array([margins(strip) for strip in blocks]), broad)
    outer = find_outer(codes, matches)
    pairs = pair_outer(outer, matches, blocks, grid.pitch)
    clusters = Clusters(codes, matches, pairs)
    placed = clusters.grow()

    members = (np.flatnonzero(clusters.pages == page).tolist() for page in range(len(pairs)))
    pages = [_ordered(strips, pair, matches) for strips, pair in zip(members, pairs, strict=True)]
    pages += [matches.run(strip) for strip in clusters.free_runs().tolist()]
    joins = {}
    for page in pages:
        for left, right in pairwise(page):
            shift = float(grid.offsets[left] - grid.offsets[right])
            join = Join(_confidence(left, right, matches), shift, is_gap=False)
            joins[2 * left + 1] = joins[2 * right] = join
    chains = [[2 * strip for strip in strips] for strips in pages if strips]
    doubtful = sorted(outer.doubtful(pairs))
    return LayoutResult(Assembly(chains, joins), codes, doubtful, placed)


def _ordered(strips: list[int], outer: tuple[int, int], matches: Matches) -> list[int]:
    """Orders a page's strips between its outermost two, with the solver."""
    runs = [matches.run(strip) for strip in strips if matches.before[strip] == NONE]
    seams = [
        (2 * i + 1, 2 * j, 2 + matches.degrees[left[-1], right[0]])
        for i, left in enumerate(runs)
        for j, right in enumerate(runs)
        if i != j and left[-1] != outer[1] and right[0] != outer[0]
    ]
    table = np.array(seams).reshape(-1, 3)
    chains = best_chains(table[:, :2].astype(int), table[:, 2], np.ones(len(runs)), np.inf)
    chains.sort(key=lambda chain: runs[chain[0] // 2][0] != outer[0])
    return [strip for chain in chains for end in chain for strip in runs[end // 2]]


def _confidence(left: int, right: int, matches: Matches) -> float:
    """Returns the softmax of a seam's matching degree among all those of its left strip."""
    logits = np.append(matches.degrees[left], MIN_DEGREE - 2 * _TEMPERATURE) / _TEMPERATURE
    return float(np.exp(logits[right] - logsumexp(logits)))
