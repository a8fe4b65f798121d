"""OCR for the pages on either side of a doubtful cut, where they have no text layer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np

from pss_fast.pages import PageRef, Size
from pss_fast.pages.ocr import OCR_SIZE, OcrEngine
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.encoding import EncodedPage, read_safely
from pss_fast.splitting.scoring import Judged


def read_around_doubts(
    judged: Iterable[Judged],
    sure_threshold: float,
    engine: OcrEngine,
    refs: Sequence[PageRef],
    workers: Workers,
) -> Iterator[tuple[int, EncodedPage]]:
    """The same pages again, to be judged with their text."""

    def read(job: tuple[int, EncodedPage, bool]) -> tuple[int, EncodedPage]:
        index, page, is_wanted = job
        if not is_wanted or page.text is not None or page.role != "content":
            return index, page
        size = Size(*OCR_SIZE[::-1]) if page.quarter_turns % 2 else OCR_SIZE
        picture = read_safely(workers, [refs[index]], size)[0].thumbnail
        upright = np.ascontiguousarray(np.rot90(picture, page.quarter_turns))
        return index, page.with_ocr_text(engine.read(upright))

    with closing(workers.map(read, _beside_doubts(judged, sure_threshold))) as pages:
        yield from pages


def _beside_doubts(
    judged: Iterable[Judged], sure_threshold: float
) -> Iterator[tuple[int, EncodedPage, bool]]:
    previous, follows_doubt = None, False
    for result in judged:
        certainty = max(result.probability, 1 - result.probability)
        is_doubtful = previous is not None and certainty < sure_threshold
        if previous is not None:
            yield previous.index, previous.page, follows_doubt or is_doubtful
        previous, follows_doubt = result, is_doubtful
    if previous is not None:
        yield previous.index, previous.page, follows_doubt
