"""Grows each page from its outermost strips: area 1, area 2, area 3, and the residual strips.

A strip that joins a page brings along those that are matched to it. A strip that two pages claim
waits for a later step.
"""

import numpy as np
from numpy.typing import NDArray

from pss_fast import _core
from pss_fast.shreds.layout.blocks import LineCodes
from pss_fast.shreds.layout.matcher import NONE, Matches, Strips

_MIN_GRADUAL_DEGREE = 0.15


class Clusters:
    def __init__(self, codes: LineCodes, matches: Matches, outer: list[tuple[int, int]]) -> None:
        self._codes, self._matches, self._outer = codes, matches, outer
        self.pages = np.full(len(codes.types), NONE)
        self._room = matches.room() + 1

    def grow(self) -> dict[str, int]:
        """How many strips have a page after each step."""
        placed = {}
        left_bounds = np.array([self._area_1(page) for page in range(len(self._outer))], int)
        placed["area 1"] = self._placed
        right_bounds = self._area_2()
        placed["area 2"] = self._placed
        self._area_3(left_bounds, right_bounds)
        placed["area 3"] = self._placed
        self._residual()
        return placed | {"residual": self._placed}

    @property
    def _placed(self) -> int:
        return int((self.pages != NONE).sum())

    def _place(self, strip: int, page: int) -> bool:
        run = self._matches.run(strip)
        if is_placed := self.pages[strip] == NONE and self._has_room(page, run):
            self.pages[run] = page
        return bool(is_placed)

    def _has_room(self, page: int, run: list[int]) -> bool:
        size = int((self.pages == page).sum())
        return not size or size + len(run) <= self._room

    def _place_claimed(self, strips: Strips, claims: NDArray[np.bool_]) -> None:
        """`claims` has a row for each page. A run goes to a page that claims all of it here."""
        columns = dict(zip(strips.tolist(), range(len(strips)), strict=True))
        for strip in columns:
            run = [columns[s] for s in self._matches.run(strip) if s in columns]
            if len(pages := np.flatnonzero(claims[:, run].all(1))) == 1:
                self._place(strip, pages[0])

    def _area_1(self, page: int) -> int:
        """Matches from the leftmost strip until two dense ones follow each other."""
        run = self._matches.run(self._outer[page][0])
        self._place(run[0], page)
        is_dense = ~self._codes.is_sparse[run]
        twice = np.flatnonzero(is_dense[1:-1] & is_dense[2:]) + 2
        return run[twice[0] if len(twice) else -1]

    def _area_2(self) -> Strips:
        """LPC: a sparse strip has characters in every line in which its rightmost strip has."""
        characters, rightmost = self._codes.characters, [right for _, right in self._outer]
        for page, strip in enumerate(rightmost):
            self._place(strip, page)
        sparse = np.flatnonzero(self._codes.is_sparse & (self.pages == NONE))
        # Those matched to the rightmost strip count as one with it, and have more lines to tell by.
        inner = [self._matches.run(strip)[0] for strip in rightmost]
        wanted = characters[rightmost] | characters[inner]
        self._place_claimed(sparse, _core.count_uncovered(wanted, characters[sparse]) == 0)
        bounds = []
        for page, strip in enumerate(rightmost):
            left_run = self._matches.run(self._outer[page][0])
            own = np.flatnonzero(self._codes.is_sparse & (self.pages == page))
            own = np.append(np.setdiff1d(own, left_run), strip)
            bounds.append(own[_core.count_different(characters[[strip]], characters[own]).argmax()])
        return np.array(bounds, int)

    def _area_3(self, left_bounds: Strips, right_bounds: Strips) -> None:
        """BSL: where both bounds of a page are blank, so is every strip between them."""
        blanks = self._codes.blanks
        shared = blanks[left_bounds] & blanks[right_bounds]
        counts = np.bitwise_count(shared).sum(1)
        has_twin = (_core.count_different(shared, shared) == 0).sum(1) > 1
        for count in np.unique(counts)[::-1]:
            # The double-pronged strategy, for pages whose blank lines tell them apart.
            distinct = (counts == count) & ~has_twin & (count > 0)
            dense = np.flatnonzero(~self._codes.is_sparse & (self.pages == NONE))
            contains = _core.count_uncovered(shared, blanks[dense]) == 0
            self._place_claimed(dense, contains & distinct[:, None])
        self._agglomerate()

    def _agglomerate(self) -> None:
        """The gradual strategy: the best match of a page's open end, while it is good enough."""
        degrees, matches = self._matches.degrees, self._matches
        ends, starts = np.flatnonzero(matches.after == NONE), np.flatnonzero(matches.before == NONE)
        ends = np.setdiff1d(ends, [right for _, right in self._outer])
        starts = np.setdiff1d(starts, [left for left, _ in self._outer])
        open_degrees = degrees[np.ix_(ends, starts)]
        while open_degrees.size:
            adds = (self.pages[ends] == NONE)[:, None] != (self.pages[starts] == NONE)
            within = (self.pages[ends][:, None] == self.pages[starts]) & (
                self.pages[starts] != NONE
            )
            choices = np.where(adds | within, open_degrees, -1)
            row, column = np.unravel_index(choices.argmax(), choices.shape)
            if choices[row, column] < _MIN_GRADUAL_DEGREE:
                return
            page = max(self.pages[ends[row]], self.pages[starts[column]])
            self._place(ends[row], page)
            self._place(starts[column], page)
            open_degrees[row], open_degrees[:, column] = -1, -1

    def _residual(self) -> None:
        """TS: a strip joins the page whose strips have its blank and character lines."""
        lines = self._codes.types.shape[1]
        planes = self._codes.characters[:, None]
        while len(free := np.flatnonzero(self.pages == NONE)) and self._placed:
            placed = np.flatnonzero(self.pages != NONE)
            same = _core.count_same_types(planes[free], planes[placed], lines)
            for row in np.argsort(-same.max(1).astype(int), kind="stable"):
                run = self._matches.run(free[row])
                has_room = np.array([self._has_room(p, run) for p in range(len(self._outer))])
                scores = same[row] * has_room[self.pages[placed]]
                pages = np.unique(self.pages[placed[scores == scores.max()]])
                if len(pages) == 1 and self._place(free[row], pages[0]):
                    break
            else:
                return
