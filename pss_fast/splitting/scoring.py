"""Encoded pages -> a start probability for each, looking far back and a few pages ahead."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from pss_fast.splitting.cues import Cues, describe, text_cues
from pss_fast.splitting.encoding import EncodedPage, Role
from pss_fast.splitting.model import BoundaryScorer, Floats

_PAGES_PER_CALL = 128
_CLEAR_LOGIT = math.log(4)  # a probability of 0.8


@dataclass(frozen=True, slots=True)
class PageScore:
    role: Role
    start_probability: float
    reasons: tuple[str, ...]


class Judged(NamedTuple):
    index: int  # type: ignore[assignment]
    page: EncodedPage
    cues: Cues
    logit: float
    picture_logit: float
    features: Floats

    @property
    def probability(self) -> float:
        return 0.5 + 0.5 * math.tanh(self.logit / 2)


_BLANK = PageScore("blank", 0.0, ("blank page",))


def printed(pages: Iterable[EncodedPage]) -> Iterator[tuple[int, EncodedPage]]:
    """Blank pages and separators are looked through, so that blank backs change no cut."""
    return ((i, page) for i, page in enumerate(pages) if page.role not in ("blank", "separator"))


def judge(scorer: BoundaryScorer, pages: Iterable[tuple[int, EncodedPage]]) -> Iterator[Judged]:
    """Holds only the pages within the scorer's sight, however long the stream is."""

    def with_cues() -> Iterator[tuple[int, EncodedPage, Cues]]:
        previous = None
        for index, page in pages:
            yield index, page, text_cues(previous, page.text)
            previous = page.text

    coming, done, opens = with_cues(), 0, True
    window: list[tuple[int, EncodedPage, Cues]] = []
    while True:
        wanted = done + _PAGES_PER_CALL + scorer.look_ahead
        window += islice(coming, wanted - len(window))
        if len(window) == done:
            return
        verdicts = scorer.score(
            np.stack([page.vector for _, page, _ in window]),
            np.array([cues for _, _, cues in window], np.float32),
            [page.wording for _, page, _ in window],
            opens=opens,
        )
        settled = len(window) - (scorer.look_ahead if len(window) == wanted else 0)
        for row in range(done, settled):
            logit, picture_logit, features = (column[row] for column in verdicts)
            yield Judged(*window[row], float(logit), float(picture_logit), features)
        forgotten = max(settled - scorer.look_back, 0)
        del window[:forgotten]
        done, opens = settled - forgotten, opens and not forgotten


def score_pages(judged: Iterable[Judged], page_count: int) -> list[PageScore]:
    scores = [_BLANK] * page_count
    for position, result in enumerate(judged):
        if result.page.error:
            score = PageScore("unreadable", 0.0, (result.page.error,))
        elif position == 0:
            score = PageScore("content", 0.0, ())
        else:
            score = PageScore("content", result.probability, _reasons(result))
        scores[result.index] = score
    return scores


def _reasons(result: Judged) -> tuple[str, ...]:
    reasons = describe(result.cues, result.page.text)
    if abs(result.picture_logit) >= _CLEAR_LOGIT:
        reasons.append(f"looks like a {'first' if result.picture_logit > 0 else 'following'} page")
    elif not reasons:
        reasons.append("could be a first page or a following one, by its look")
    if result.page.read_by_ocr:
        reasons.append("read by OCR")
    return tuple(reasons)
