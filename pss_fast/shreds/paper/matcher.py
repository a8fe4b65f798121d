"""Matches neighbours: strokes that leave one strip's right edge must enter the next one's left."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, optimize

from pss_fast import _core
from pss_fast.shreds.codes import Codes, packed
from pss_fast.shreds.paper.lines import Blocks
from pss_fast.shreds.seams import Floats

Strips = NDArray[np.int64]
NONE = -1
SPARE_STRIPS = 3  # by which pages of one format differ, through skew and where the blades fall

_SHIFTS = range(-2, 3)  # rows by which the lines may have been misjudged
_THICK = 5  # rows; a stroke along the edge tells only where it begins and ends
_FEW_ROWS = 10  # with fewer than these, a match is luck
_LINE_COST = 0.01  # for each line that is blank in one strip alone
MIN_DEGREE = 0.25
_MIN_LEAD = 0.04
_WIDEST_GAP = 0.25  # between two characters, as a share of their size
_NARROW_TEXT = 1.6  # times `broad`: the text of Word's default page
_INDENT_STRIPS, _INDENT_COST = 4, 0.2
_RELEVANCE, _MIN_RELEVANCE, _MISMATCH_COST = 0.3, 0.5, 0.04


def edge_strokes(blocks: Blocks) -> NDArray[np.bool_]:
    """Returns the rows in which ink reaches the left edge, and the right one."""
    columns = np.stack([blocks.left, blocks.right], 2).clip(0, blocks.ink.shape[2] - 1)
    reached = np.take_along_axis(blocks.ink, columns, 2).transpose(2, 0, 1)
    inner = np.asarray(ndimage.binary_erosion(reached, np.ones((1, 1, _THICK))), bool)
    return np.asarray(reached & ~inner).reshape(2, -1)


def matching_degrees(strokes: NDArray[np.bool_], characters: Codes) -> Floats:
    """Scores each strip on the left with each on the right. Neighbours get about 0.5."""
    lefts, rights = strokes[:, 0], strokes[:, 1]
    leaving, near_leaving = packed(rights), packed(_widened(rights))
    mismatches = np.full((len(strokes),) * 2, np.iinfo(np.uint16).max, np.uint16)
    for shift in _SHIFTS:
        moved = np.roll(lefts, shift, 1)
        # A stroke that is one row off counts half.
        found = _core.count_different(leaving, packed(moved))
        found += _core.count_uncovered(leaving, packed(_widened(moved)))
        found += _core.count_uncovered(packed(moved), near_leaving).T
        np.minimum(mismatches, found, out=mismatches)
    out, into = rights.sum(1, dtype=np.float32)[:, None], lefts.sum(1, dtype=np.float32)
    degrees: Floats = (out + into) / 2 - mismatches / np.float32(4)
    degrees /= np.sqrt(out + _FEW_ROWS) * np.sqrt(into + _FEW_ROWS)
    degrees -= np.float32(_LINE_COST) * _core.count_different(characters, characters)
    np.fill_diagonal(degrees, -1)
    return degrees


def _widened(rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return rows | np.roll(rows, 1, 1) | np.roll(rows, -1, 1)


class Matches:
    """Links strips that match each other clearly better than any other that is still free."""

    def __init__(self, degrees: Floats, margins: NDArray[np.float64], broad: int) -> None:
        """Makes the links. More than `broad` strips are over half of any page's text."""
        self.degrees, self.broad = degrees, broad
        self.after, self.before = np.full((2, len(degrees)), NONE)
        while self._link_by_strokes():
            pass
        self._link_across_gaps(margins)

    def page_strips(self) -> float:
        """Estimates a page's strips from the longest runs; infinite if none can be a page."""
        lengths = [n for s in self.open_ends()[1] if (n := len(self.run(s))) > self.broad]
        return float(np.quantile(lengths, 0.75, method="higher")) if lengths else np.inf

    def room(self) -> float:
        """Returns the most strips that a page can have."""
        usual = np.clip(self.page_strips(), _NARROW_TEXT * self.broad, 2 * self.broad)
        return float(usual + SPARE_STRIPS)

    def run(self, strip: int) -> list[int]:
        """Returns the strips that are matched to this one, directly or not, from the left."""
        while self.before[strip] != NONE:
            strip = int(self.before[strip])
        run = [strip]
        while self.after[run[-1]] != NONE:
            run.append(int(self.after[run[-1]]))
        return run

    def open_ends(self) -> tuple[Strips, Strips]:
        """Returns the strips with no match on their right, and those with none on their left."""
        return np.flatnonzero(self.after == NONE), np.flatnonzero(self.before == NONE)

    def _link(self, left: int, right: int) -> bool:
        if is_no_ring := self.run(left)[0] != right:
            self.after[left], self.before[right] = right, left
        return is_no_ring

    def _link_by_strokes(self) -> bool:
        ends, starts = self.open_ends()
        free, linked = self.degrees[np.ix_(ends, starts)], False
        for row, column in enumerate(free.argmax(1)):
            close = free[row, column] - _MIN_LEAD
            is_alone = (free[row] > close).sum() == (free[:, column] > close).sum() == 1
            if is_alone and free[row, column] >= MIN_DEGREE:
                linked |= self._link(ends[row], starts[column])
        return linked

    def _link_across_gaps(self, margins: NDArray[np.float64]) -> None:
        """Links runs by their lines, since few strokes cross a cut between characters."""
        ends, starts = self.open_ends()
        inked = ~np.isnan(margins[:, 0])
        # Two strips, since one can be blank after a comma.
        leaving = packed(np.array([inked[self.run(s)[-2:]].any(0) for s in ends]))
        entering = packed(np.array([inked[self.run(s)[:2]].any(0) for s in starts]))
        lengths = [np.array([len(self.run(s)) for s in side]) for side in (ends, starts)]
        may_indent = lengths[0][:, None] <= _INDENT_STRIPS
        begun = _core.count_uncovered(entering, leaving).T * np.where(may_indent, _INDENT_COST, 1)
        mismatches = _core.count_uncovered(leaving, entering) + begun
        near = [(margins[s, 1] + margins[starts, 0] <= _WIDEST_GAP).sum(1) for s in ends]
        shared = inked[ends].astype(np.float32) @ inked[starts].T
        relevance = np.array(near) / (shared + 1)
        gains = self.degrees[np.ix_(ends, starts)] + _RELEVANCE * (relevance - _MIN_RELEVANCE)
        room = self.room()
        fits = lengths[0][:, None] + lengths[1] <= room
        gains = (gains - _MISMATCH_COST * mismatches).clip(0) * fits
        for row, column in zip(*optimize.linear_sum_assignment(gains, maximize=True), strict=True):
            length = len(self.run(ends[row])) + len(self.run(starts[column]))
            if gains[row, column] > 0 and length <= room:
                self._link(ends[row], starts[column])
