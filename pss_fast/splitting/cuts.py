"""Decides the cuts from a method's scores and the user's rules, and how certain each decision is.

Pages count from 0 here, in the order of the paper. The arrays have a row for each.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import OptionError
from pss_fast.splitting.empty_sheets import judge_sheet
from pss_fast.splitting.lengths import cut_within_lengths
from pss_fast.splitting.marks import SHOW_THROUGH, Mark
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.scoring import PageScore
from pss_fast.splitting.starts import Starts

_COIN_TOSS = 0.5
# Where only the length limits ask for cuts, each costs more than any one logit, so they are few.
_COST_OF_CUT_FOR_LENGTH = 100


class Priority(IntEnum):
    """What the rules say about a cut before a page. A count takes the highest first."""

    FORBIDDEN = 0  # a separator, the back of a sheet, a page between two equal barcodes
    LAST_RESORT = 1  # only blank pages come before it, which would then be a document
    BY_SCORE = 2  # no rule applies
    FORCED = 3  # the first page, one after a separator, a start barcode, a fixed length


class Cuts:
    """Applies the rules to a stream's scores, in the order of `__init__`. A later rule wins.

    `wanted` are the starts that the method would choose without rules. `goes_on` says that more
    pages will follow these.
    """

    def __init__(
        self,
        scores: Sequence[PageScore],
        wanted: Starts,
        marks: Mapping[int, Mark],
        rules: Rules,
        count: int | None = None,
        *,
        goes_on: bool = False,
    ) -> None:
        self.scores, self._rules, self._goes_on = list(scores), rules, goes_on
        self._is_blank = np.array([score.role == "blank" for score in scores])
        self._is_separator = np.zeros(len(scores), bool)
        self._follows_only_blanks = np.zeros(len(scores), bool)
        self._chances = np.array([score.start_probability for score in scores])
        self._ruled: dict[int, float] = {}  # the certainties that are not the method's
        self._unsure: list[int] = []  # pages that are doubtful whatever the rules say of their cuts
        self._priorities = np.full(len(scores), Priority.BY_SCORE)
        # What the method gains by each cut: the size of its logit, above 0 if it wants the cut.
        odds = self._chances.clip(1e-15, 1 - 1e-15)
        sizes = np.abs(np.log(odds / (1 - odds))) + 1e-9
        self._gains = np.where(wanted, sizes, -sizes)

        self._set_separators_aside(marks)
        if rules.has_backs:
            self._join_backs()
        self._start_at_separators()
        self._start_at_barcodes(marks)
        if rules.fixed_pages:
            self._start_every(rules.fixed_pages)
        self.starts = self._forced() | self._wanted() if count is None else self._best(count)
        if rules.min_pages or rules.max_pages:
            self._keep_lengths(rules.min_pages or 0, rules.max_pages or len(scores))

    def documents(self) -> Iterator[list[int]]:
        """Yields each document's pages, without the blank ones that the rules leave out."""
        for pages in self._between(self.starts):
            if self._rules.blanks == "keep":
                yield pages.tolist()
            elif len(printed := pages[~self._is_blank[pages]]):
                inner = pages[(pages >= printed[0]) & (pages <= printed[-1])]
                yield (inner if self._rules.blanks == "trim" else printed).tolist()

    def certainties(self) -> NDArray[np.float64]:
        """Returns for each page the probability that it is right to cut before it, or not to."""
        certainties = np.where(self.starts, self._chances, 1 - self._chances)
        if not self._rules.asks_the_model:
            certainties[~self.starts] = 1
        certainties[list(self._ruled)] = list(self._ruled.values())
        # Nothing is known about an unreadable page: it may as well begin a document.
        unknown = [i for i, score in enumerate(self.scores) if i and score.role == "unreadable"]
        certainties[unknown + self._unsure] = _COIN_TOSS
        return certainties

    def _set_separators_aside(self, marks: Mapping[int, Mark]) -> None:
        """Takes out the separator sheets, their blank sides, and blank pages between two."""

        def set_aside(page: int, reason: str) -> None:
            self._is_separator[page], self._is_blank[page] = True, False
            self.scores[page] = PageScore("separator", 0.0, (reason,))
            self._priorities[page] = Priority.FORBIDDEN
            self._chances[page], self._ruled[page] = 0, 1

        blank = np.flatnonzero(self._is_blank).tolist()
        showing_through = {page for page, mark in marks.items() if mark.kind == "show-through"}
        judged = (judge_sheet(page, self.scores, marks, self._rules) for page in blank)
        for sides, is_separator, reason in dict.fromkeys(filter(None, judged)):
            if is_separator:
                for page in sides:
                    set_aside(page, reason)
            else:
                self._unsure.append(sides[0])
                self._explain(sides[0], reason)
        for page in (page for page, mark in marks.items() if mark.kind == "separator"):
            set_aside(page, marks[page].reason)
            if self._rules.has_backs and page ^ 1 < len(self.scores) and self._is_blank[page ^ 1]:
                set_aside(page ^ 1, "blank side of a separator sheet")
        for pages in self._between_separators() if self._is_separator.any() else ():
            if not self._is_blank[pages].all():
                continue
            # If what seems to show through is pale print, these pages are a whole document.
            if faint := [page for page in pages.tolist() if page in showing_through]:
                self._unsure.append(int(pages[0]))
                self._is_blank[faint] = False
                for page in faint:
                    self.scores[page] = PageScore("content", 0.0, (SHOW_THROUGH.reason,))
                continue
            for page in pages.tolist():
                set_aside(page, "blank page beside a separator sheet, in no document")
        self._unsure = [page for page in self._unsure if not self._is_separator[page]]

    def _join_backs(self) -> None:
        """Forbids a cut before the back of each sheet."""
        is_wanted = self._wanted()
        for back in range(1, len(self.scores), 2):
            if self._is_blank[back - 1] and not self._is_blank[back]:  # fed face down
                self._priorities[back - 1] = self._priorities[back]
                self._gains[back - 1] = self._gains[back]
                self._chances[back - 1] = self._chances[back]
                self._ruled[back] = 1
                evidence = self.scores[back].evidence
                self.scores[back - 1] = replace(self.scores[back - 1], evidence=evidence)
            if is_wanted[back]:
                self._explain(back, "the back of a sheet, so no cut")
            self._priorities[back] = Priority.FORBIDDEN

    def _start_at_separators(self) -> None:
        """Forces a cut at the stream's first page and after each separator."""
        for pages in self._between_separators():
            first, printed = int(pages[0]), pages[~self._is_blank[pages]]
            if len(printed) and printed[0] != first:
                after = slice(first + 1, printed[0] + 1)
                self._follows_only_blanks[after] = True
                self._priorities[after] = self._priorities[after].clip(max=Priority.LAST_RESORT)
                self._ruled |= dict.fromkeys(range(first, printed[0] + 1), 1)
                self._explain(printed[0], "only blank pages come before it")
            self._force(first, "follows a separator" if first else "first page of the stream")
            if self._rules.has_backs and first % 2:
                self._ruled[first] = _COIN_TOSS
                self._explain(first, "the back of a separator sheet, but not blank")

    def _start_at_barcodes(self, marks: Mapping[int, Mark]) -> None:
        """Forces a cut at each sheet with a start barcode, or a separator's code among print."""
        last_value, last_front, separators = None, 0, np.cumsum(self._is_separator)
        for page, mark in sorted(marks.items()):
            front = page - page % 2 if self._rules.has_backs else page
            if mark.kind == "separator" or mark.is_of_blank_page:
                continue
            if separators[page] > separators[last_front]:
                last_value = None
            self._explain(page, mark.reason)
            if mark.kind == "unread":
                self._ruled[page] = _COIN_TOSS
                continue
            if mark.kind == "barcode" and self._rules.barcode_changes and mark.value == last_value:
                self._priorities[last_front + 1 : front + 1] = Priority.FORBIDDEN
                self._ruled |= dict.fromkeys(range(last_front + 1, front + 1), 1)
            elif not (self._is_separator[front] or self._follows_only_blanks[front]):
                self._force(front, None if front == page else "its back has the barcode")
            if mark.kind == "sticker":  # It may be a separator sheet after all.
                self._unsure.append(page if self._is_separator[front] else front)
            last_value, last_front = mark.value, page if self._is_separator[front] else front

    def _start_every(self, length: int) -> None:
        """Forces a cut every `length` pages, counted from each cut that is forced already."""
        for pages in self._between(self._forced()):
            if self._rules.has_backs and pages[0] % 2:  # the printed back of a separator
                pages = pages[1:]
            for page in pages[length::length].tolist():
                self._force(page, f"a document has {length} pages")
            if len(pages) % length and not (self._goes_on and pages[-1] == len(self.scores) - 1):
                self._doubt(pages[-(len(pages) % length) :], len(pages) % length, f"not {length}")

    def _best(self, count: int) -> Starts:
        """Chooses `count` starts: by priority, then by gain, and then the earlier page."""
        if self._rules.blanks != "keep":  # a document of only blank pages would vanish
            self._priorities[~self._may_start() & ~self._forced()] = Priority.FORBIDDEN
        least, most = self._forced().sum(), (self._priorities != Priority.FORBIDDEN).sum()
        if not least <= count <= most:
            allowed = f"at least {least}" if count < least else f"at most {most}"
            raise OptionError(
                f"count {count} is impossible: the separators and rules give {allowed}"
            )
        starts = np.zeros(len(self.scores), bool)
        starts[np.lexsort((-self._gains, -self._priorities))[:count]] = True
        overruled = (starts != self._wanted()) & (self._priorities == Priority.BY_SCORE)
        for page in np.flatnonzero(overruled).tolist():
            if self.scores[page].role == "content":
                self._explain(page, f"{'a' if starts[page] else 'no'} cut, for the count")
        return starts

    def _keep_lengths(self, least: int, most: int) -> None:
        """Moves cuts to meet the length limits. Only printed pages count, not blank backs."""
        gains = self._gains if self._rules.asks_the_model else self._gains - _COST_OF_CUT_FOR_LENGTH
        wanted, self.starts, may_start = self.starts, np.zeros_like(self.starts), self._may_start()
        for pages in self._between(self._forced()):
            before = np.append(0, np.cumsum(~self._is_blank[pages]))
            candidates = np.union1d(0, np.flatnonzero(may_start[pages]))
            places = before[np.append(candidates, len(pages))].tolist()
            cuts = cut_within_lengths(gains[pages[candidates]].tolist(), places, least, most)
            self.starts[pages[candidates[cuts]]] = True
        for page in np.flatnonzero(self.starts != wanted).tolist():
            self._explain(page, f"{'a' if self.starts[page] else 'no'} cut, for the length limits")
        for pages in self._between(self.starts):
            if (length := int((~self._is_blank[pages]).sum())) and not least <= length <= most:
                self._doubt(pages, length, f"under {least}" if length < least else f"over {most}")

    def _forced(self) -> Starts:
        return np.asarray(self._priorities == Priority.FORCED)

    def _wanted(self) -> Starts:
        """Returns the cuts that the method wants, where the rules leave it the decision."""
        if not self._rules.asks_the_model:
            return np.zeros(len(self.scores), bool)
        return np.asarray((self._priorities == Priority.BY_SCORE) & (self._gains > 0))

    def _may_start(self) -> Starts:
        """Returns the pages at which a document with print may start."""
        has_print: Starts = ~self._is_blank & ~self._is_separator
        if self._rules.has_backs:
            has_print[:-1:2] |= has_print[1::2]
        has_print[(self._priorities == Priority.FORBIDDEN) | self._follows_only_blanks] = False
        return has_print

    def _between_separators(self) -> list[NDArray[np.intp]]:
        return self._between(np.append(True, self._is_separator[:-1]) & ~self._is_separator)

    def _between(self, starts: Starts) -> list[NDArray[np.intp]]:
        """Returns the pages from each start to the next, without separators."""
        pages = np.flatnonzero(~self._is_separator)
        bounds = [*np.flatnonzero(starts[pages]).tolist(), len(pages)]
        return [pages[start:end] for start, end in pairwise(bounds)]

    def _force(self, page: int, reason: str | None) -> None:
        self._priorities[page], self._chances[page], self._ruled[page] = Priority.FORCED, 1, 1
        self.scores[page] = replace(self.scores[page], start_probability=1.0)
        if reason:
            self._explain(page, reason)

    def _doubt(self, pages: NDArray[np.intp], length: int, limit: str) -> None:
        self._ruled[int(pages[0])] = _COIN_TOSS
        self._explain(pages[0], f"begins a document whose length is {length}, {limit}")

    def _explain(self, page: int, reason: str) -> None:
        self.scores[page] = replace(self.scores[page], reasons=(reason, *self.scores[page].reasons))
