"""A method's scores and the user's rules -> the cuts, and how certain each decision is.

Pages count from 0 here, in the order of the paper. The arrays have a row for each.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import OptionError
from pss_fast.splitting.decoding import Starts
from pss_fast.splitting.lengths import cut_within_lengths
from pss_fast.splitting.marks import SHOW_THROUGH, Mark
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.scoring import PageScore

# What a cut gains is the size of its logit, which is under 40, or one of these.
_FORCED, _UNWANTED, _LAST_RESORT, _FORBIDDEN = np.inf, -1e2, -1e3, -np.inf
_COIN_TOSS = 0.5


class Cuts:
    """`wanted` are the starts that the method would choose without rules.

    `goes_on` says that more pages will follow these.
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
        odds = self._chances.clip(1e-15, 1 - 1e-15)
        self._gains = (np.abs(np.log(odds / (1 - odds))) + 1e-9) * np.where(wanted, 1, -1)

        self._set_separators_aside(marks)
        if not rules.asks_the_model:
            self._gains += _UNWANTED
        if rules.has_backs:
            self._join_backs()
        self._start_at_separators()
        self._start_at_barcodes(marks)
        if rules.fixed_pages:
            self._start_every(rules.fixed_pages)
        self.starts = self._gains > 0 if count is None else self._best(count)
        if rules.min_pages or rules.max_pages:
            self._keep_lengths(rules.min_pages or 0, rules.max_pages or len(scores))

    def documents(self) -> Iterator[list[int]]:
        for pages in self._between(self.starts):
            printed = pages[~self._is_blank[pages]]
            if self._rules.blanks == "keep":
                yield pages.tolist()
            elif len(printed):
                inner = pages[(pages >= printed[0]) & (pages <= printed[-1])]
                yield (inner if self._rules.blanks == "trim" else printed).tolist()

    def certainties(self) -> NDArray[np.float64]:
        """For each page, the probability that it is right to cut before it, or not to."""
        certainties = np.where(self.starts, self._chances, 1 - self._chances)
        if not self._rules.asks_the_model:
            certainties[~self.starts] = 1
        certainties[list(self._ruled)] = list(self._ruled.values())
        # Nothing is known about an unreadable page: it may as well begin a document.
        unknown = [i for i, score in enumerate(self.scores) if i and score.role == "unreadable"]
        certainties[unknown + self._unsure] = _COIN_TOSS
        return certainties

    def _set_separators_aside(self, marks: Mapping[int, Mark]) -> None:
        def set_aside(page: int, reason: str) -> None:
            self._is_separator[page], self._is_blank[page] = True, False
            self.scores[page] = PageScore("separator", 0.0, (reason,))
            self._gains[page], self._chances[page], self._ruled[page] = _FORBIDDEN, 0, 1

        sheets = [page for page, mark in marks.items() if mark.kind == "separator"]
        for page in sheets:
            set_aside(page, marks[page].reason)
            if self._rules.has_backs and page ^ 1 < len(self.scores) and self._is_blank[page ^ 1]:
                set_aside(page ^ 1, "blank side of a separator sheet")
        for pages in self._between_separators() if sheets else ():
            if not self._is_blank[pages].all():
                continue
            # If what seems to show through is pale print, these pages are a whole document.
            if faint := [page for page in pages.tolist() if marks.get(page) == SHOW_THROUGH]:
                self._unsure.append(int(pages[0]))
                self._is_blank[faint] = False
                for page in faint:
                    self.scores[page] = PageScore("content", 0.0, (SHOW_THROUGH.reason,))
                continue
            for page in pages.tolist():
                set_aside(page, "blank page beside a separator sheet, in no document")

    def _join_backs(self) -> None:
        for back in range(1, len(self.scores), 2):
            if self._is_blank[back - 1] and not self._is_blank[back]:  # fed face down
                self._gains[back - 1] = self._gains[back]
                self._chances[back - 1] = self._chances[back]
                self._ruled[back] = 1
            elif self._gains[back] > 0:
                self._explain(back, "the back of a sheet, so no cut")
            self._gains[back] = _FORBIDDEN

    def _start_at_separators(self) -> None:
        for pages in self._between_separators():
            first, printed = int(pages[0]), pages[~self._is_blank[pages]]
            if len(printed) and printed[0] != first:
                self._follows_only_blanks[first + 1 : printed[0] + 1] = True
                self._gains[first + 1 : printed[0] + 1] += _LAST_RESORT
                self._ruled |= dict.fromkeys(range(first, printed[0] + 1), 1)
                self._explain(printed[0], "only blank pages come before it")
            self._force(first, "follows a separator" if first else "first page of the stream")
            if self._rules.has_backs and first % 2:
                self._ruled[first] = _COIN_TOSS
                self._explain(first, "the back of a separator sheet, but not blank")

    def _start_at_barcodes(self, marks: Mapping[int, Mark]) -> None:
        last_value, last_front = None, 0
        for page, mark in sorted(marks.items()):
            front = page - page % 2 if self._rules.has_backs else page
            if mark.kind == "separator":
                last_value = None
                continue
            if mark.kind == "show-through":
                continue
            self._explain(page, mark.reason)
            if mark.kind == "unread":
                self._ruled[page] = _COIN_TOSS
                continue
            if mark.kind == "barcode" and self._rules.barcode_changes and mark.value == last_value:
                self._gains[last_front + 1 : front + 1] = _FORBIDDEN
                self._ruled |= dict.fromkeys(range(last_front + 1, front + 1), 1)
            elif not (self._is_separator[front] or self._follows_only_blanks[front]):
                self._force(front, None if front == page else "its back has the barcode")
            if mark.kind == "sticker":  # It may be a separator sheet after all.
                self._unsure.append(page if self._is_separator[front] else front)
            last_value, last_front = mark.value, max(front, page * self._is_separator[front])

    def _start_every(self, length: int) -> None:
        for pages in self._between(self._gains == _FORCED):
            if self._rules.has_backs and pages[0] % 2:  # the printed back of a separator
                pages = pages[1:]
            for page in pages[length::length].tolist():
                self._force(page, f"a document has {length} pages")
            if len(pages) % length and not (self._goes_on and pages[-1] == len(self.scores) - 1):
                self._doubt(pages[-(len(pages) % length) :], len(pages) % length, f"not {length}")

    def _best(self, count: int) -> Starts:
        """Of two equal pages, the earlier wins."""
        if self._rules.blanks != "keep":  # a document of only blank pages would vanish
            self._gains[~self._may_start() & (self._gains != _FORCED)] = _FORBIDDEN
        least, most = (self._gains == _FORCED).sum(), (self._gains != _FORBIDDEN).sum()
        if not least <= count <= most:
            allowed = f"at least {least}" if count < least else f"at most {most}"
            raise OptionError(
                f"count {count} is impossible: the separators and rules give {allowed}"
            )
        starts = np.zeros(len(self.scores), bool)
        starts[np.argsort(-self._gains, kind="stable")[:count]] = True
        return starts

    def _keep_lengths(self, least: int, most: int) -> None:
        """Only printed pages count, so that blank backs change no cut."""
        wanted, self.starts, may_start = self.starts, np.zeros_like(self.starts), self._may_start()
        for pages in self._between(self._gains == _FORCED):
            before = np.append(0, np.cumsum(~self._is_blank[pages]))
            candidates = np.union1d(0, np.flatnonzero(may_start[pages]))
            places = before[np.append(candidates, len(pages))].tolist()
            cuts = cut_within_lengths(self._gains[pages[candidates]].tolist(), places, least, most)
            self.starts[pages[candidates[cuts]]] = True
        for page in np.flatnonzero(self.starts != wanted).tolist():
            self._explain(page, f"{'a' if self.starts[page] else 'no'} cut, for the length limits")
        for pages in self._between(self.starts):
            if (length := int((~self._is_blank[pages]).sum())) and not least <= length <= most:
                self._doubt(pages, length, f"under {least}" if length < least else f"over {most}")

    def _may_start(self) -> Starts:
        has_print: Starts = ~self._is_blank & ~self._is_separator
        if self._rules.has_backs:
            has_print[:-1:2] |= has_print[1::2]
        has_print[(self._gains == _FORBIDDEN) | self._follows_only_blanks] = False
        return has_print

    def _between_separators(self) -> list[NDArray[np.intp]]:
        return self._between(np.append(True, self._is_separator[:-1]) & ~self._is_separator)

    def _between(self, starts: Starts) -> list[NDArray[np.intp]]:
        """The pages from each start to the next, without separators."""
        pages = np.flatnonzero(~self._is_separator)
        bounds = [*np.flatnonzero(starts[pages]).tolist(), len(pages)]
        return [pages[start:end] for start, end in pairwise(bounds)]

    def _force(self, page: int, reason: str | None) -> None:
        self._gains[page], self._chances[page], self._ruled[page] = _FORCED, 1, 1
        self.scores[page] = replace(self.scores[page], start_probability=1.0)
        if reason:
            self._explain(page, reason)

    def _doubt(self, pages: NDArray[np.intp], length: int, limit: str) -> None:
        self._ruled[int(pages[0])] = _COIN_TOSS
        self._explain(pages[0], f"begins a document whose length is {length}, {limit}")

    def _explain(self, page: int, reason: str) -> None:
        self.scores[page] = replace(self.scores[page], reasons=(reason, *self.scores[page].reasons))
