"""Grows each page from its outermost strips: area 1, area 2, area 3, and the residual strips.

A strip that joins a page brings along those that are matched to it. A strip that two pages claim
waits for a later step.
"""

import numpy as np
from numpy.typing import NDArray

from pss_fast import _core
from pss_fast.shreds.codes import Codes
from pss_fast.shreds.paper.blocks import LineCodes
from pss_fast.shreds.paper.matcher import NONE, Matches, Strips

_MIN_GRADUAL_DEGREE = 0.15


class Clusters:
    """The page of each strip, as the paper's steps assign it."""

    def __init__(self, codes: LineCodes, matches: Matches, outer: list[tuple[int, int]]) -> None:
        self._codes, self._matches, self._outer = codes, matches, outer
        self.pages = np.full(len(codes.types), NONE)
        self._room = matches.room() + 1

    def grow(self) -> dict[str, int]:
        """Runs the steps, and returns how many strips have a page after each."""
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

    def _place(self, strip: int, page: int) -> None:
        """Puts a strip and its run on a page, if they have none and it has room."""
        run, size = self._matches.run(strip), (self.pages == page).sum()
        if self.pages[strip] == NONE and (not size or size + len(run) <= self._room):
            self.pages[run] = page

    def _place_containing(
        self, is_tested: NDArray[np.bool_], codes: Codes, wanted: Codes, pages: Strips
    ) -> None:
        """Puts each run on the one page whose `wanted` lines all its tested strips have."""
        runs = [self._matches.run(strip) for strip in self.free_runs()]
        if tested := [part for run in runs if (part := [s for s in run if is_tested[s]])]:
            common = np.array([np.bitwise_and.reduce(codes[part]) for part in tested])
            for part, index in zip(tested, _core.sole_contained(common, wanted), strict=True):
                if index != NONE:
                    self._place(part[0], pages[index])

    def free_runs(self) -> Strips:
        """Returns the first strip of each run that has no page yet."""
        return np.flatnonzero((self.pages == NONE) & (self._matches.before == NONE))

    def _area_1(self, page: int) -> int:
        """Places the leftmost run, and returns the left bound: where two dense strips meet."""
        run = self._matches.run(self._outer[page][0])
        self._place(run[0], page)
        is_dense = ~self._codes.is_sparse[run]
        twice = np.flatnonzero(is_dense[1:-1] & is_dense[2:]) + 2
        return run[twice[0] if len(twice) else -1]

    def _area_2(self) -> Strips:
        """Places the sparse strips by the paper's LPC, and returns each page's right bound.

        A sparse strip has characters in every line in which its page's rightmost strip has.
        """
        characters, rightmost = self._codes.characters, [right for _, right in self._outer]
        for page, strip in enumerate(rightmost):
            self._place(strip, page)
        # Those matched to the rightmost strip count as one with it, and have more lines to tell by.
        inner = [self._matches.run(strip)[0] for strip in rightmost]
        wanted = characters[rightmost] | characters[inner]
        self._place_containing(self._codes.is_sparse, characters, wanted, np.arange(len(wanted)))
        bounds = []
        for page, strip in enumerate(rightmost):
            left_run = self._matches.run(self._outer[page][0])
            own = np.flatnonzero(self._codes.is_sparse & (self.pages == page))
            own = np.append(np.setdiff1d(own, left_run), strip)
            bounds.append(own[_core.most_different(characters[[strip]], characters[own])[0]])
        return np.array(bounds, int)

    def _area_3(self, left_bounds: Strips, right_bounds: Strips) -> None:
        """Places the dense strips by the paper's BSL.

        Where both bounds of a page are blank, so is every strip between them.
        """
        blanks = self._codes.blanks
        shared = blanks[left_bounds] & blanks[right_bounds]
        counts = np.bitwise_count(shared).sum(1)
        has_twin = (_core.count_different(shared, shared) == 0).sum(1) > 1
        # The double-pronged strategy is for pages whose blank lines tell them apart.
        for count in np.unique(counts[counts > 0])[::-1]:
            pages = np.flatnonzero((counts == count) & ~has_twin)
            self._place_containing(~self._codes.is_sparse, blanks, shared[pages], pages)
        self._agglomerate()

    def _agglomerate(self) -> None:
        """Adds the best match of any page's open end, while that is good enough.

        The paper calls this the gradual strategy.
        """
        ends, starts = self._matches.open_ends()
        ends = np.setdiff1d(ends, [right for _, right in self._outer])
        starts = np.setdiff1d(starts, [left for left, _ in self._outer])
        open_degrees = self._matches.degrees[np.ix_(ends, starts)]
        while open_degrees.size:
            left, right = self.pages[ends][:, None], self.pages[starts]
            adds, within = (left == NONE) != (right == NONE), (left == right) & (right != NONE)
            choices = np.where(adds | within, open_degrees, -1)
            row, column = np.unravel_index(choices.argmax(), choices.shape)
            if choices[row, column] < _MIN_GRADUAL_DEGREE:
                return
            page = max(self.pages[ends[row]], self.pages[starts[column]])
            self._place(ends[row], page)
            self._place(starts[column], page)
            open_degrees[row], open_degrees[:, column] = -1, -1

    def _residual(self) -> None:
        """Places the rest by the paper's TS: on the page with the most similar lines."""
        characters = self._codes.characters
        # The surest first, since a page has only so much room.
        placed = np.flatnonzero(self.pages != NONE)
        free = self.free_runs()
        differences = _core.most_alike_page(
            characters[free], characters[placed], self.pages[placed]
        )[1]
        for first in free[np.argsort(differences, kind="stable")]:
            run = self._matches.run(first)
            placed = np.flatnonzero(self.pages != NONE)
            has_room = np.bincount(self.pages[placed]) + len(run) <= self._room
            placed = placed[has_room[self.pages[placed]]]
            pages, differences = _core.most_alike_page(
                characters[run], characters[placed], self.pages[placed]
            )
            if (is_single := pages != NONE).any():
                self.pages[run] = pages[is_single][differences[is_single].argmin()]
