"""Encoded pages -> a start probability for each, looking far back and a few pages ahead."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pss_fast.splitting.cues import Cues, describe, text_cues
from pss_fast.splitting.encoding import EncodedPage, Role
from pss_fast.splitting.model import BoundaryScorer, Floats
from pss_fast.splitting.page_text import PageText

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


BLANK = PageScore("blank", 0.0, ("blank page",))


def printed(pages: Iterable[EncodedPage]) -> Iterator[tuple[int, EncodedPage]]:
    return ((index, page) for index, page in enumerate(pages) if page.is_printed)


class Judge:
    """Holds only the pages within the scorer's sight, however long the stream is."""

    def __init__(self, scorer: BoundaryScorer, pages_per_call: int, look_ahead: int) -> None:
        self._scorer, self._pages_per_call, self._look_ahead = scorer, pages_per_call, look_ahead
        self._window: list[tuple[int, EncodedPage, Cues]] = []
        self._done, self._opens = 0, True
        self._previous_text: PageText | None = None

    def add(self, index: int, page: EncodedPage) -> list[Judged]:
        """Returns the pages whose scores no later page can change."""
        self._window.append((index, page, text_cues(self._previous_text, page.text)))
        self._previous_text = page.text
        settled = len(self._window) - self._look_ahead
        return self._judge(settled) if settled - self._done >= self._pages_per_call else []

    def finish(self) -> list[Judged]:
        return self._judge(len(self._window)) if len(self._window) > self._done else []

    def _judge(self, settled: int) -> list[Judged]:
        window = self._window
        logits, picture_logits, features = self._scorer.score(
            np.stack([page.vector for _, page, _ in window]),
            np.array([cues for _, _, cues in window], np.float32),
            [page.wording for _, page, _ in window],
            opens=self._opens,
        )
        judged = [
            Judged(*window[row], float(logits[row]), float(picture_logits[row]), features[row])
            for row in range(self._done, settled)
        ]
        forgotten = max(settled - self._scorer.look_back, 0)
        del window[:forgotten]
        self._done, self._opens = settled - forgotten, self._opens and not forgotten
        return judged


def judge(scorer: BoundaryScorer, pages: Iterable[tuple[int, EncodedPage]]) -> Iterator[Judged]:
    in_batches = Judge(scorer, _PAGES_PER_CALL, scorer.look_ahead)
    for index, page in pages:
        yield from in_batches.add(index, page)
    yield from in_batches.finish()


def score_pages(judged: Iterable[Judged], page_count: int) -> list[PageScore]:
    scores = [BLANK] * page_count
    for position, result in enumerate(judged):
        scores[result.index] = score_of(result, is_first=position == 0)
    return scores


def score_of(result: Judged, *, is_first: bool) -> PageScore:
    if result.page.error:
        return PageScore("unreadable", 0.0, (result.page.error,))
    if is_first:
        return PageScore("content", 0.0, ())
    return PageScore("content", result.probability, _reasons(result))


def _reasons(result: Judged) -> tuple[str, ...]:
    reasons = describe(result.cues, result.page.text)
    if abs(result.picture_logit) >= _CLEAR_LOGIT:
        reasons.append(f"looks like a {'first' if result.picture_logit > 0 else 'following'} page")
    elif not reasons:
        reasons.append("could be a first page or a following one, by its look")
    if result.page.read_by_ocr:
        reasons.append("read by OCR")
    return tuple(reasons)
