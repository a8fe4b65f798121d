"""OCR for the pages on either side of a doubtful cut, where they have no text layer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np

from pss_fast.pages import PageRef, Size
from pss_fast.pages.ocr import OCR_SIZE, OcrEngine
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.encoding import EncodedPage, read_safely
from pss_fast.splitting.scoring import Judged

Candidate = tuple[int, EncodedPage, bool]  # its index, and whether it lies beside a doubt


class Doubts:
    """Holds each page back until the decision after it is known too."""

    def __init__(self, sure_threshold: float) -> None:
        self._sure_threshold = sure_threshold
        self._held: list[Candidate] = []

    def add(self, result: Judged) -> list[Candidate]:
        certainty = max(result.probability, 1 - result.probability)
        is_doubtful = bool(self._held) and certainty < self._sure_threshold
        before, self._held = self._held, [(result.index, result.page, is_doubtful)]
        return [
            (index, page, follows_doubt or is_doubtful) for index, page, follows_doubt in before
        ]

    def finish(self) -> list[Candidate]:
        return self._held


def read_around_doubts(
    judged: Iterable[Judged],
    sure_threshold: float,
    engine: OcrEngine,
    refs: Sequence[PageRef],
    workers: Workers,
) -> Iterator[tuple[int, EncodedPage]]:
    """The same pages again, to be judged with their text."""

    def candidates() -> Iterator[Candidate]:
        doubts = Doubts(sure_threshold)
        for result in judged:
            yield from doubts.add(result)
        yield from doubts.finish()

    def read(candidate: Candidate) -> tuple[int, EncodedPage]:
        return with_text(candidate, refs[candidate[0]], engine, workers)

    with closing(workers.map(read, candidates())) as pages:
        yield from pages


def with_text(
    candidate: Candidate, ref: PageRef, engine: OcrEngine, workers: Workers
) -> tuple[int, EncodedPage]:
    index, page, is_wanted = candidate
    if not is_wanted or page.text is not None or page.role != "content":
        return index, page
    size = Size(*OCR_SIZE[::-1]) if page.quarter_turns % 2 else OCR_SIZE
    picture = read_safely(workers, [ref], size)[0].thumbnail
    upright = np.ascontiguousarray(np.rot90(picture, page.quarter_turns))
    return index, page.with_ocr_text(engine.read(upright))
