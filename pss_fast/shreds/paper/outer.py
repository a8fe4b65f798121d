"""Finds the leftmost and the rightmost strips, and pairs those of one page."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, optimize

from pss_fast.shreds.paper.blocks import BlockType, LineCodes
from pss_fast.shreds.paper.lines import Blocks
from pss_fast.shreds.paper.matcher import SPARE_STRIPS, Matches, Strips

SURE, DOUBTFUL = 0.9, 0.85  # the paper's thresholds for Q14 and Q15

_PIECE_EMS = 2.8  # how far in from the edge a line's start or end is looked for
_SLOPES = np.radians(np.arange(-3, 3.01, 0.1))
_NEVER = 1e6
_MIN_LINES = 0.25  # of a page's, in an outer piece


class Mark(IntEnum):
    BLANK = 0
    TEXT = 1
    PERIOD = 2
    COMMA = 3


# The paper's Table 1: how a line ends, in rows, and whether the next starts blank or with text.
CORRELATION = np.array([[1, 0], [0, 1], [0.5, 0.5], [0, 1]])


class OuterStrips(NamedTuple):
    leftmost: Strips
    rightmost: Strips
    sure: Strips  # by the higher threshold; of the others, the paper asks a person

    def doubtful(self, pairs: list[tuple[int, int]]) -> set[int]:
        """Returns those between the thresholds, and those under both that were paired anyway."""
        every = {*self.leftmost.tolist(), *self.rightmost.tolist(), *(s for p in pairs for s in p)}
        return every - set(self.sure.tolist())


def shares(types: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Returns the paper's Q14 and Q15: each strip's share of lines that fit a margin."""
    sides = BlockType.STARTS, BlockType.ENDS
    return np.array([np.isin(types, (BlockType.BLANK, side)).mean(1) for side in sides])


def find_outer(codes: LineCodes, matches: Matches) -> OuterStrips:
    """Finds the strips that may be outermost.

    Where the paper asks a person, the matcher decides: a strip with a neighbour on that side is
    inner.
    """
    inked, sides, sure = codes.types != BlockType.BLANK, [], []
    for share, strips in zip(shares(codes.types), reversed(matches.open_ends()), strict=True):
        strips = strips[[inked[matches.run(s)].any(0).mean() >= _MIN_LINES for s in strips]]
        sides.append(strips[share[strips] >= DOUBTFUL])
        sure.append(strips[share[strips] >= SURE])
    return OuterStrips(sides[0], sides[1], np.union1d(*sure))


def pair_outer(
    outer: OuterStrips, matches: Matches, blocks: list[Blocks], pitch: float
) -> list[tuple[int, int]]:
    """Returns a leftmost and a rightmost strip for each page."""
    runs = [matches.run(strip) for strip in matches.open_ends()[1]]
    broad, usual = [run for run in runs if len(run) > matches.broad], matches.page_strips()
    # A cut between the characters of every line leaves two more strips that look outermost, and a
    # sliver of ink hides one. The pages' width bounds their count both ways.
    most = np.ceil(len(blocks) / usual - 0.3) if broad else np.inf
    count = int(max(min(max(len(outer.leftmost), len(outer.rightmost)), most), len(broad)))
    whole = [run for run in broad if len(run) >= usual - SPARE_STRIPS + 1]
    lefts = np.setdiff1d([*outer.leftmost, *(r[0] for r in broad)], [r[0] for r in whole])
    rights = np.setdiff1d([*outer.rightmost, *(r[-1] for r in broad)], [r[-1] for r in whole])
    left_runs, right_runs = ([matches.run(int(s)) for s in side] for side in (lefts, rights))
    starts = [line_starts([blocks[s] for s in run], pitch) for run in left_runs]
    ends = [line_ends([blocks[s] for s in run], pitch) for run in right_runs]
    scores, room = np.zeros((len(starts), len(ends))), matches.room()
    for row, column in np.ndindex(scores.shape):
        left, right = left_runs[row], right_runs[column]
        fits = len(left) > matches.broad if left == right else len(left + right) <= room
        scores[row, column] = matching_score(ends[column], starts[row]) if fits else -_NEVER
    found = zip(*optimize.linear_sum_assignment(scores.clip(0), maximize=True), strict=True)
    pairs, taken = [(run[0], run[-1]) for run in whole], set[int]()
    for row, column in sorted(found, key=lambda at: -scores[at]):
        left, right = left_runs[row], right_runs[column]
        if len(pairs) < count and scores[row, column] > -_NEVER and not taken & {left[0], right[0]}:
            pairs.append((left[0], right[-1]))
            taken |= {left[0], right[0]}
    return pairs


def matching_score(ends: NDArray[np.int64], starts: NDArray[np.int64]) -> float:
    """Scores how well these line ends fit these line starts.

    It is the paper's SC, less what the lines would score at random, or full pages would win all.
    """
    table = CORRELATION[ends[:-1]][:, starts[1:]]
    return float(np.trace(table) - table.mean(1).sum())


def line_starts(run: list[Blocks], pitch: float) -> NDArray[np.int64]:
    """Returns the `Mark` with which each line of a leftmost run starts."""
    ink = _outer_piece(run, 1)
    return np.where(_depths(ink, pitch) < ink.shape[1], Mark.TEXT, Mark.BLANK)


def line_ends(run: list[Blocks], pitch: float) -> NDArray[np.int64]:
    """Returns the `Mark` with which each line of a rightmost run ends."""
    ink = _outer_piece(run, -1)
    is_full = _depths(ink, pitch) < ink.shape[1]
    return np.array(
        [_mark(line) if full else Mark.BLANK for line, full in zip(ink, is_full, strict=True)]
    )


def _outer_piece(run: list[Blocks], direction: int) -> NDArray[np.bool_]:
    """Joins a run's outermost strips, with the margin first. A skewed page needs several."""
    parts, em = [], run[0].ink.shape[1]
    for strip in run[::direction]:
        first, last = int(np.median(strip.left)), int(np.median(strip.right))
        parts.append(strip.ink[..., first : last + 1][..., ::direction])
        if sum(part.shape[2] for part in parts) > _PIECE_EMS * em:
            break
    return np.concatenate(parts, 2)


def _depths(ink: NDArray[np.bool_], pitch: float) -> NDArray[np.float64]:
    """Measures how far each line stays from the margin, the straight line that most touch."""
    columns, em = np.asarray(ink.any(1)), ink.shape[1]
    first = np.where(columns.any(1), columns.argmax(1), np.inf)
    along = first - np.tan(_SLOPES)[:, None] * pitch * np.arange(len(ink))
    depths = along - along.min(1, keepdims=True)
    return np.asarray(depths[np.minimum(depths, em / 2).sum(1).argmin()])


def _mark(line: NDArray[np.bool_]) -> Mark:
    """Classifies the first thing in a line, seen from the margin."""
    em, columns = len(line), line.any(0)
    first = columns.argmax()
    near = line[:, first : first + int(0.4 * em)]
    rows, across = np.flatnonzero(near.any(1)), np.flatnonzero(near.any(0))
    if rows[0] < 0.45 * em:
        return Mark.TEXT
    is_ring = (ndimage.binary_fill_holes(near) & ~near).sum() > 1
    is_round = np.ptp(across) >= 0.8 * np.ptp(rows) > 0.1 * em
    return Mark.PERIOD if is_ring or is_round else Mark.COMMA
