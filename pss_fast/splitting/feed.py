"""Splits a stream while it is being scanned: pages go in, and settled documents come out."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pss_fast.errors import OptionError
from pss_fast.pages import PageRef
from pss_fast.pages.stream import Item, close_files, open_item
from pss_fast.reading.ocr import OcrEngine
from pss_fast.splitting.marks import Mark
from pss_fast.splitting.model import SplittingModel
from pss_fast.splitting.ocr_pass import Candidate, DoubtFinder, with_ocr_text
from pss_fast.splitting.pipeline import PageSteps, process_pages
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.scoring import BLANK, ScoredPage, StreamScorer
from pss_fast.splitting.settling import SettledDocument, Settler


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
        ocr: OcrEngine | None,
    ) -> None:
        self._steps, self._settler = steps, Settler(rules, model.start_threshold, sure)
        ahead = model.scorer.look_ahead if rules.asks_the_model else 0
        self._scorer = StreamScorer(model.scorer, 1, ahead)
        self._ocr = _OcrPass(model, sure, ocr) if ocr and ahead else None
        self.look_ahead = 2 * ahead + 1 if self._ocr else ahead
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
            # OCR reads a page some pushes later, when its buffer or file may hold another.
            stream = open_item(page, self.page_count + 1, password, copy=bool(self._ocr))
            with self._changing(), closing(stream):
                return [document for ref in stream.pages for document in self._add(ref)]

    def finish(self) -> list[SettledDocument]:
        """Ends the stream, and returns its last documents."""
        with self._lock, self._changing(is_last=True):
            scored = self._scorer.finish()
            scored = self._ocr.finish(scored) if self._ocr else scored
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
        scored = self._scorer.add(index, page) if page.is_printed else []
        if self._ocr and page.is_printed:
            scored = self._ocr.add(ref, scored)
        return self._settle(scored)

    def _settle(self, scored: list[ScoredPage]) -> list[SettledDocument]:
        documents = []
        while self._waiting and (scored or not self._waiting[0][0]):
            is_printed, mark = self._waiting.popleft()
            score = scored.pop(0).summary(is_first=not self._has_scored) if is_printed else BLANK
            self._has_scored |= is_printed
            documents += self._settler.add(score, mark)
        return documents


class _OcrPass:
    """Scores the pages a second time, with OCR text for those beside a doubtful cut."""

    def __init__(self, model: SplittingModel, sure: float, engine: OcrEngine) -> None:
        self._engine, self._doubts = engine, DoubtFinder(sure)
        self._scorer = StreamScorer(model.scorer, 1, model.scorer.look_ahead)
        self._refs: deque[PageRef] = deque()

    def add(self, newest: PageRef, scored: list[ScoredPage]) -> list[ScoredPage]:
        self._refs.append(newest)
        return self._read([page for result in scored for page in self._doubts.add(result)])

    def finish(self, scored: list[ScoredPage]) -> list[ScoredPage]:
        last = [page for result in scored for page in self._doubts.add(result)]
        return self._read(last + self._doubts.finish()) + self._scorer.finish()

    def _read(self, candidates: list[Candidate]) -> list[ScoredPage]:
        scored = []
        for candidate in candidates:
            ref, page = self._refs.popleft(), candidate.page
            if candidate.needs_ocr:
                page = with_ocr_text(ref, page, self._engine)
            scored += self._scorer.add(candidate.index, page)
            close_files([ref])
        return scored
