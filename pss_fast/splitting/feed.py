"""Splits a stream while it is being scanned: pages go in, and settled documents come out."""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from pss_fast.errors import OptionError
from pss_fast.pages import PageRef
from pss_fast.pages.file_objects import BinaryFile
from pss_fast.pages.spooled import SpooledPage, spool
from pss_fast.pages.stream import Item, close_files, open_item
from pss_fast.splitting.feed_document import Describe, FeedDocument
from pss_fast.splitting.marks import Mark
from pss_fast.splitting.model import SplittingModel
from pss_fast.splitting.pipeline import PageSteps, process_pages
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.scoring import BLANK, ScoredPage, StreamScorer
from pss_fast.splitting.second_pass import PagewisePass, Printed, SecondPass
from pss_fast.splitting.settling import SettledDocument, Settler


class Feed:
    """Splits one stream page by page. `Splitter.feed()` makes it. Work runs on the pushing thread.

    A document comes out `look_ahead` printed pages after the page that begins the next one.
    With `describe`, each page waits in a temporary file, and its document can be written.
    """

    def __init__(
        self,
        model: SplittingModel,
        steps: PageSteps,
        rules: Rules,
        sure: float,
        passes: Sequence[SecondPass],
        describe: Describe | None = None,
    ) -> None:
        self._steps, self._settler = steps, Settler(rules, model.start_threshold, sure)
        ahead = model.scorer.look_ahead if rules.asks_the_model else 0
        self._scorer = StreamScorer(model.scorer, 1, waits=rules.asks_the_model)
        self._passes = [PagewisePass(second_pass, 1) for second_pass in passes]
        self.look_ahead = ahead + len(passes) * (ahead + 1)
        self.page_count = 0
        # From the oldest page that awaits its score: whether each is printed, and its mark.
        self._waiting: deque[tuple[bool, Mark | None]] = deque()
        self._has_scored = False
        # By number, the pages that may yet be in a document.
        self._describe, self._spooled = describe, OrderedDict[int, SpooledPage]()
        self._lock, self._is_over = threading.Lock(), False

    def push(self, page: Item | BinaryFile, *, password: str | None = None) -> list[FeedDocument]:
        """Adds pages, and returns the documents that can no longer change.

        `page` is an array, a Pillow image, or an image, TIFF or PDF: its path, bytes or open file.
        After an `InputError` or an `OutputError` nothing has been added, and the feed goes on.
        """
        with self._lock:
            # A page is read some pushes later, when its buffer or file may hold another.
            stream = open_item(page, self.page_count + 1, password, copy=bool(self._passes))
            spooled = spool(stream) if self._describe else []
            with self._changing(), closing(stream):
                self._spooled.update(enumerate(spooled, self.page_count + 1))
                return [document for ref in stream.pages for document in self._add(ref)]

    def finish(self) -> list[FeedDocument]:
        """Ends the stream, and returns its last documents."""
        with self._lock, self._changing(is_last=True):
            pages: list[Printed] = []
            for fed_pass in self._passes:
                pages = fed_pass.add(pages) + fed_pass.finish()
            close_files(page.ref for page in pages)
            scored = self._score(pages) + self._scorer.finish()
            documents = self._settle(scored) + self._deliver(self._settler.finish())
            self._spooled.clear()
            return documents

    @contextmanager
    def _changing(self, *, is_last: bool = False) -> Iterator[None]:
        """Ends the feed if the block fails, since a document may have been lost in it."""
        if self._is_over:
            raise OptionError("this feed has finished, or was interrupted; start a new one")
        self._is_over = True
        yield
        self._is_over = is_last

    def _add(self, ref: PageRef) -> list[FeedDocument]:
        (page,) = process_pages([ref := self._steps.keeping(ref)], self._steps)
        index, self.page_count = self.page_count, self.page_count + 1
        self._waiting.append((page.is_printed, page.mark))
        pages = [Printed(index, page, ref)] if page.is_printed else []
        for fed_pass in self._passes:
            pages = fed_pass.add(pages)
        close_files((page.ref for page in pages), keep=[ref])
        return self._settle(self._score(pages))

    def _score(self, pages: list[Printed]) -> list[ScoredPage]:
        return [result for page in pages for result in self._scorer.add(page.number, page.record)]

    def _settle(self, scored: list[ScoredPage]) -> list[FeedDocument]:
        documents = []
        while self._waiting and (scored or not self._waiting[0][0]):
            is_printed, mark = self._waiting.popleft()
            score = scored.pop(0).summary(is_first=not self._has_scored) if is_printed else BLANK
            self._has_scored |= is_printed
            documents += self._deliver(self._settler.add(score, mark))
        return documents

    def _deliver(self, settled: list[SettledDocument]) -> list[FeedDocument]:
        """Hands each document its pages, and lets go of those that are in none."""
        if self._describe is None:
            return list(map(FeedDocument.without_pages, settled))
        documents = [
            FeedDocument.with_pages(one, list(map(self._spooled.pop, one.pages)), self._describe)
            for one in settled
        ]
        while self._spooled and next(iter(self._spooled)) <= self._settler.forgotten:
            self._spooled.popitem(last=False)
        return documents
