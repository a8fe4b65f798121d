"""Reads by OCR the pages on either side of a doubtful cut, where they have no text layer."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

from pss_fast.errors import WorkerCrash
from pss_fast.pages import PageRef, Size, read_pages
from pss_fast.reading.ocr import OCR_SIZE, OcrEngine
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.page_text import read_page_text
from pss_fast.splitting.pipeline import PageRecord
from pss_fast.splitting.scoring import PAGES_PER_CALL, ScoredPage
from pss_fast.splitting.tokens import tokenise


class Candidate(NamedTuple):
    """A printed page, which OCR may have to read."""

    index: int  # type: ignore[assignment]
    page: PageRecord
    is_beside_doubt: bool

    @property
    def needs_ocr(self) -> bool:
        has_layer = self.page.text is not None and self.page.text_source == "layer"
        return self.is_beside_doubt and not has_layer and self.page.role == "content"


class DoubtFinder:
    """Marks the pages beside a doubtful cut. It holds each back until the next page is scored."""

    def __init__(self, sure_threshold: float) -> None:
        self._sure_threshold = sure_threshold
        self._held: list[Candidate] = []

    def add(self, result: ScoredPage) -> list[Candidate]:
        certainty = max(result.probability, 1 - result.probability)
        is_doubtful = bool(self._held) and certainty < self._sure_threshold
        before, self._held = self._held, [Candidate(result.index, result.page, is_doubtful)]
        if is_doubtful:
            return [candidate._replace(is_beside_doubt=True) for candidate in before]
        return before

    def finish(self) -> list[Candidate]:
        return self._held


def read_around_doubts(
    scored: Iterable[ScoredPage],
    sure_threshold: float,
    engine: OcrEngine,
    refs: Sequence[PageRef],
    workers: Workers,
) -> Generator[tuple[int, PageRecord], None, None]:
    """Yields the same pages with their OCR text, to be scored again."""

    def read(candidate: Candidate) -> tuple[int, PageRecord]:
        index, page, _ = candidate
        if candidate.needs_ocr:
            with suppress(WorkerCrash):  # The page is then scored by its look alone.
                page = workers.call(with_ocr_text, refs[index], page, engine)
        return index, page

    runs = workers.map(lambda run: list(map(read, run)), _runs(scored, sure_threshold))
    with closing(runs):
        for run in runs:
            yield from run


def _runs(scored: Iterable[ScoredPage], sure_threshold: float) -> Iterator[list[Candidate]]:
    """Yields runs of pages that each end in one for OCR, so that every task keeps a core busy."""
    doubts, run = DoubtFinder(sure_threshold), []
    for result in scored:
        run += doubts.add(result)
        if run and (run[-1].needs_ocr or len(run) == PAGES_PER_CALL):
            yield run
            run = []
    yield run + doubts.finish()


def with_ocr_text(ref: PageRef, page: PageRecord, engine: OcrEngine) -> PageRecord:
    """Reads the page by OCR, and returns its record with that text."""
    size = Size(*OCR_SIZE[::-1]) if page.quarter_turns % 2 else OCR_SIZE
    picture = read_pages([ref], size)[0].thumbnail
    text = read_page_text(engine.read(np.ascontiguousarray(np.rot90(picture, page.quarter_turns))))
    return page._replace(text=text, tokens=tokenise(text), text_source="ocr")
