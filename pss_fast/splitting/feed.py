"""Splits a stream while it is being scanned: pages go in, and settled documents come out."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pss_fast.errors import OptionError
from pss_fast.pages import PageRef
from pss_fast.pages.ocr import OcrEngine
from pss_fast.pages.stream import Item, close_files, open_delivery
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.encoding import encode_batch, read_safely
from pss_fast.splitting.marks import Mark, MarkReader
from pss_fast.splitting.model import SplittingModel
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.scoring import BLANK, Judge, Judged, score_of
from pss_fast.splitting.second_look import Candidate, Doubts, with_text
from pss_fast.splitting.settling import SettledDocument, Settler


class Feed:
    """One stream, from `Splitter.feed()`. Its work runs on the thread that pushes.

    A document comes out `look_ahead` printed pages after the page that begins the next one.
    """

    def __init__(
        self,
        model: SplittingModel,
        rules: Rules,
        sure: float,
        marks: MarkReader | None,
        ocr: OcrEngine | None,
        workers: Workers,
    ) -> None:
        self._settler = Settler(rules, model.start_threshold, sure)
        self._encoder, self._marks, self._workers = model.encoder, marks, workers
        ahead = model.scorer.look_ahead if rules.asks_the_model else 0
        self._judge = Judge(model.scorer, 1, ahead)
        self._ocr = _SecondLook(model, sure, ocr, workers) if ocr and ahead else None
        self.look_ahead = 2 * ahead + 1 if self._ocr else ahead
        self.page_count = 0
        # From the oldest page that awaits its score: whether each is printed, and its mark.
        self._waiting: deque[tuple[bool, Mark | None]] = deque()
        self._has_scored = False
        self._lock, self._is_over = threading.Lock(), False

    def push(self, page: Item, *, password: str | None = None) -> list[SettledDocument]:
        """Takes an array, a Pillow image, or the path or bytes of an image, a TIFF or a PDF.

        After an `InputError` nothing has been added, and the feed goes on.
        """
        with self._lock:
            # OCR reads a page some pushes later, when its buffer or file may hold another.
            stream = open_delivery(page, self.page_count + 1, password, copy=bool(self._ocr))
            with self._changing(), closing(stream):
                return [document for ref in stream.pages for document in self._add(ref)]

    def finish(self) -> list[SettledDocument]:
        """The stream has ended: returns its last documents."""
        with self._lock, self._changing(is_last=True):
            judged = self._judge.finish()
            judged = self._ocr.finish(judged) if self._ocr else judged
            return self._settle(judged) + self._settler.finish()

    @contextmanager
    def _changing(self, *, is_last: bool = False) -> Iterator[None]:
        """A change that broke off may have swallowed a document, so nothing may follow it."""
        if self._is_over:
            raise OptionError("this feed has finished, or was interrupted; start a new one")
        self._is_over = True
        yield
        self._is_over = is_last

    def _add(self, ref: PageRef) -> list[SettledDocument]:
        pages = read_safely(self._workers, [ref], self._encoder.size)
        (page,) = encode_batch(self._encoder, self._workers, self._marks, [ref], pages)
        index, self.page_count = self.page_count, self.page_count + 1
        self._waiting.append((page.is_printed, page.mark))
        judged = self._judge.add(index, page) if page.is_printed else []
        if self._ocr and page.is_printed:
            judged = self._ocr.add(ref, judged)
        return self._settle(judged)

    def _settle(self, judged: list[Judged]) -> list[SettledDocument]:
        documents = []
        while self._waiting and (judged or not self._waiting[0][0]):
            is_printed, mark = self._waiting.popleft()
            score = score_of(judged.pop(0), is_first=not self._has_scored) if is_printed else BLANK
            self._has_scored |= is_printed
            documents += self._settler.add(score, mark)
        return documents


class _SecondLook:
    """Judges the pages again, with OCR text for those beside a doubt."""

    def __init__(
        self, model: SplittingModel, sure: float, engine: OcrEngine, workers: Workers
    ) -> None:
        self._engine, self._workers = engine, workers
        self._doubts, self._judge = Doubts(sure), Judge(model.scorer, 1, model.scorer.look_ahead)
        self._refs: deque[PageRef] = deque()

    def add(self, newest: PageRef, judged: list[Judged]) -> list[Judged]:
        self._refs.append(newest)
        return self._read([page for result in judged for page in self._doubts.add(result)])

    def finish(self, judged: list[Judged]) -> list[Judged]:
        last = [page for result in judged for page in self._doubts.add(result)]
        return self._read(last + self._doubts.finish()) + self._judge.finish()

    def _read(self, candidates: list[Candidate]) -> list[Judged]:
        judged = []
        for candidate in candidates:
            ref = self._refs.popleft()
            judged += self._judge.add(*with_text(candidate, ref, self._engine, self._workers))
            close_files([ref])
        return judged
