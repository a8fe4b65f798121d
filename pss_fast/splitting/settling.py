"""Finds the documents that can no longer change, in a stream whose pages are still coming."""

from dataclasses import dataclass, field

import numpy as np

from pss_fast.errors import OptionError
from pss_fast.splitting.cuts import Cuts
from pss_fast.splitting.empty_sheets import judge_sheet
from pss_fast.splitting.marks import Mark
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.scoring import PageScore
from pss_fast.splitting.segmentation import PageResult, assemble
from pss_fast.splitting.starts import by_threshold

# With each of these, a page can change a cut that lies any distance before it.
_NEED_WHOLE_STREAM = ("min_pages", "max_pages", "barcode_changes", "two_pass")


def needs_whole_stream(rules: Rules) -> str | None:
    """Returns the name of a rule under which no document is settled before the stream ends."""
    return next((name for name in _NEED_WHOLE_STREAM if getattr(rules, name)), None)


@dataclass(frozen=True, slots=True)
class SettledDocument:
    """A document that no later page can change."""

    pages: list[int]  # counted from 1
    confidence: float
    barcode: str | None
    results: list[PageResult] = field(repr=False)  # one for each of its pages


class Settler:
    """Takes scores one by one, applies `Cuts` to them, and returns the settled documents.

    It holds the open document, and the one before it for the rules to start from. It applies the
    rules at most once in `every` pages.
    """

    def __init__(
        self, rules: Rules, start_threshold: float, sure_threshold: float, every: int = 1
    ) -> None:
        if name := needs_whole_stream(rules):
            raise OptionError(f"{name} needs the whole stream, so a feed cannot follow it")
        self._every, self._unchecked = every, 0
        self._rules, self._start, self._sure = rules, start_threshold, sure_threshold
        self._scores: list[PageScore] = []
        self._marks: dict[int, Mark] = {}  # by their place in `_scores`
        self._forgotten = self._delivered = 0  # pages, from the stream's start
        self._visible = 0  # of `_scores`: without the blanks whose fate the next page decides
        self._may_have_cut = False

    @property
    def forgotten(self) -> int:
        """The number of pages at the stream's start that can be in no further document."""
        return max(self._forgotten, self._delivered)

    def add(self, score: PageScore, mark: Mark | None) -> list[SettledDocument]:
        if mark:
            self._marks[len(self._scores)] = mark
        self._scores.append(score)
        sheet = judge_sheet(len(self._scores) - 1, self._scores, self._marks, self._rules)
        if sheet and sheet.is_separator:
            self._visible, self._may_have_cut = len(self._scores), True
        elif score.role != "blank" or (mark and not mark.is_of_blank_page):
            self._visible = len(self._scores)
            # Looking only now and then keeps a long document from costing the square of its length.
            is_wanted = self._rules.asks_the_model and score.start_probability >= self._start
            if self._rules.has_backs and len(self._scores) % 2 == 0:
                is_wanted &= self._scores[-2].role == "blank"  # a sheet that was fed face down
            self._may_have_cut |= bool(is_wanted or mark or self._rules.fixed_pages)
        waits_for_back = self._rules.has_backs and len(self._scores) % 2
        self._unchecked += 1
        if not self._may_have_cut or waits_for_back or self._unchecked < self._every:
            return []
        self._may_have_cut, self._unchecked = False, 0
        return self._deliver(self._visible, goes_on=True)

    def finish(self) -> list[SettledDocument]:
        return self._deliver(len(self._scores), goes_on=False) if self._scores else []

    def _deliver(self, length: int, *, goes_on: bool) -> list[SettledDocument]:
        scores, first = self._scores[:length], self._forgotten
        wanted = by_threshold(np.array([score.start_probability for score in scores]), self._start)
        cuts = Cuts(scores, wanted, self._marks, self._rules, goes_on=goes_on)
        documents, results = assemble(cuts, self._marks, range(first, first + length), self._sure)
        starts = first + np.flatnonzero(cuts.starts)
        if goes_on and results[-1].role != "separator":
            documents = [document for document in documents if document.pages[-1] <= starts[-1]]
        settled = [
            SettledDocument(
                d.pages, d.confidence, d.barcode, [results[page - 1 - first] for page in d.pages]
            )
            for d in documents
            if d.pages[0] > self._delivered
        ]
        if settled:
            self._delivered = settled[-1].pages[-1]
        if results[-1].role == "separator":
            self._forget(length - 1)
        # Blank pages at a stream's start follow other rules, so only print makes a new start.
        elif printed := [d for d in settled if any(r.role != "blank" for r in d.results)]:
            self._forget(int(starts[starts < printed[-1].pages[0]][-1]) - first)
        return settled

    def _forget(self, pages: int) -> None:
        pages -= pages % 2 if self._rules.has_backs else 0  # whole sheets
        del self._scores[:pages]
        self._marks = {at - pages: mark for at, mark in self._marks.items() if at >= pages}
        self._forgotten, self._visible = self._forgotten + pages, self._visible - pages
