"""Splits a stream while it is being scanned: pages go in, and settled documents come out."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

from pss_fast.errors import OptionError
from pss_fast.pages import PageRef
from pss_fast.pages.stream import Item, close_files, open_item
from pss_fast.splitting.marks import Mark
from pss_fast.splitting.model import BoundaryScorer, SplittingModel
from pss_fast.splitting.pipeline import PageRecord, PageSteps, process_pages
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.scoring import BLANK, ScoredPage, StreamScorer
from pss_fast.splitting.second_pass import Candidate, DoubtFinder, SecondPass
from pss_fast.splitting.settling import SettledDocument, Settler


class _Printed(NamedTuple):
    number: int  # in the stream, from 0
    page: PageRecord
    ref: PageRef


class Feed:
    """Splits one stream page by page. `Splitter.feed()` makes it. Work runs on the pushing thread.

    A document comes out `look_ahead` printed pages after the page that begins the next one.
    """

    def __init__(
        self,
        model: SplittingModel,
        steps: PageSteps,
        rules: Rules,
        sure: float,
        passes: Sequence[SecondPass],
    ) -> None:
        self._steps, self._settler = steps, Settler(rules, model.start_threshold, sure)
        ahead = model.scorer.look_ahead if rules.asks_the_model else 0
        self._scorer = StreamScorer(model.scorer, 1, ahead)
        self._passes = [_FedPass(model.scorer, second_pass) for second_pass in passes]
        self.look_ahead = ahead + len(passes) * (ahead + 1)
        self.page_count = 0
        # From the oldest page that awaits its score: whether each is printed, and its mark.
        self._waiting: deque[tuple[bool, Mark | None]] = deque()
        self._has_scored = False
        self._lock, self._is_over = threading.Lock(), False

    def push(self, page: Item, *, password: str | None = None) -> list[SettledDocument]:
        """Adds pages, and returns the documents that can no longer change.

        `page` is an array, a Pillow image, or the path or bytes of an image, a TIFF or a PDF.
        After an `InputError` nothing has been added, and the feed goes on.
        """
        with self._lock:
            # A page is read some pushes later, when its buffer or file may hold another.
            stream = open_item(page, self.page_count + 1, password, copy=bool(self._passes))
            with self._changing(), closing(stream):
                return [document for ref in stream.pages for document in self._add(ref)]

    def finish(self) -> list[SettledDocument]:
        """Ends the stream, and returns its last documents."""
        with self._lock, self._changing(is_last=True):
            pages: list[_Printed] = []
            for fed_pass in self._passes:
                pages = fed_pass.add(pages) + fed_pass.finish()
            scored = self._score(pages) + self._scorer.finish()
            return self._settle(scored) + self._settler.finish()

    @contextmanager
    def _changing(self, *, is_last: bool = False) -> Iterator[None]:
        """Ends the feed if the block fails, since a document may have been lost in it."""
        if self._is_over:
            raise OptionError("this feed has finished, or was interrupted; start a new one")
        self._is_over = True
        yield
        self._is_over = is_last

    def _add(self, ref: PageRef) -> list[SettledDocument]:
        (page,) = process_pages([ref], self._steps)
        index, self.page_count = self.page_count, self.page_count + 1
        self._waiting.append((page.is_printed, page.mark))
        pages = [_Printed(index, page, ref)] if page.is_printed else []
        for fed_pass in self._passes:
            pages = fed_pass.add(pages)
        return self._settle(self._score(pages))

    def _score(self, pages: list[_Printed]) -> list[ScoredPage]:
        return [result for number, page, _ in pages for result in self._scorer.add(number, page)]

    def _settle(self, scored: list[ScoredPage]) -> list[SettledDocument]:
        documents = []
        while self._waiting and (scored or not self._waiting[0][0]):
            is_printed, mark = self._waiting.popleft()
            score = scored.pop(0).summary(is_first=not self._has_scored) if is_printed else BLANK
            self._has_scored |= is_printed
            documents += self._settler.add(score, mark)
        return documents


class _FedPass:
    """Makes a second pass page by page: what goes in comes out later, with text if it is wanted."""

    def __init__(self, scorer: BoundaryScorer, second_pass: SecondPass) -> None:
        self._source, self._doubts = second_pass.source, DoubtFinder(second_pass)
        self._scorer = StreamScorer(scorer, 1, scorer.look_ahead, only_beside=self._source.suits)
        self._refs: deque[PageRef] = deque()

    def add(self, pages: list[_Printed]) -> list[_Printed]:
        self._refs += (ref for _, _, ref in pages)
        scored = (result for number, page, _ in pages for result in self._scorer.add(number, page))
        return [self._read(page) for result in scored for page in self._doubts.add(result)]

    def finish(self) -> list[_Printed]:
        last = [page for result in self._scorer.finish() for page in self._doubts.add(result)]
        return list(map(self._read, last + self._doubts.finish()))

    def _read(self, candidate: Candidate) -> _Printed:
        ref, page = self._refs.popleft(), candidate.page
        if candidate.is_wanted:
            page = self._source.with_text(ref, page)
        close_files([ref], keep=self._refs[0] if self._refs else None)
        return _Printed(candidate.index, page, ref)
