"""Gives each page the probability that it starts a document, from the records around it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pss_fast.manifest import Role
from pss_fast.splitting.cues import TextEvidence, text_evidence
from pss_fast.splitting.model import BoundaryScorer, Floats
from pss_fast.splitting.page_text import PageText
from pss_fast.splitting.pipeline import PageRecord

PAGES_PER_CALL = 128
_CLEAR_LOGIT = math.log(4)  # a probability of 0.8


@dataclass(frozen=True, slots=True)
class PageScore:
    """A page's start probability, with the reasons for it."""

    role: Role
    start_probability: float
    reasons: tuple[str, ...]


BLANK = PageScore("blank", 0.0, ("blank page",))


class ScoredPage(NamedTuple):
    """A printed page, with all that the scorer says of it."""

    index: int  # type: ignore[assignment]
    page: PageRecord
    evidence: TextEvidence
    logit: float
    picture_logit: float
    features: Floats

    @property
    def probability(self) -> float:
        return 0.5 + 0.5 * math.tanh(self.logit / 2)

    def summary(self, *, is_first: bool) -> PageScore:
        """Returns the page's score. The first printed page of a stream is no decision."""
        if self.page.error:
            return PageScore("unreadable", 0.0, (self.page.error,))
        if is_first:
            return PageScore("content", 0.0, ())
        reasons = list(self.evidence.reasons)
        if abs(self.picture_logit) >= _CLEAR_LOGIT:
            kind = "first" if self.picture_logit > 0 else "following"
            reasons.append(f"looks like a {kind} page")
        elif not reasons:
            reasons.append("could be a first page or a following one, by its look")
        if self.page.read_by_ocr:
            reasons.append("read by OCR")
        return PageScore("content", self.probability, tuple(reasons))


class StreamScorer:
    """Scores printed pages as they come. It holds only those that the model can still see."""

    def __init__(self, scorer: BoundaryScorer, pages_per_call: int, look_ahead: int) -> None:
        self._scorer, self._pages_per_call, self._look_ahead = scorer, pages_per_call, look_ahead
        self._window: list[tuple[int, PageRecord, TextEvidence]] = []
        self._done, self._opens = 0, True
        self._previous_text: PageText | None = None

    def add(self, index: int, page: PageRecord) -> list[ScoredPage]:
        """Adds the next printed page, and returns those whose scores no later page can change."""
        evidence = page.evidence or text_evidence(self._previous_text, page.text)
        self._window.append((index, page, evidence))
        self._previous_text = page.text
        final = len(self._window) - self._look_ahead
        return self._score(final) if final - self._done >= self._pages_per_call else []

    def finish(self) -> list[ScoredPage]:
        """Ends the stream, and returns its last pages."""
        return self._score(len(self._window)) if len(self._window) > self._done else []

    def _score(self, final: int) -> list[ScoredPage]:
        window = self._window
        logits, picture_logits, features = self._scorer.score(
            np.array([page.vector for _, page, _ in window]),
            np.array([evidence.cues for _, _, evidence in window]),
            [page.tokens for _, page, _ in window],
            opens=self._opens,
        )
        scored = [
            ScoredPage(*window[row], float(logits[row]), float(picture_logits[row]), features[row])
            for row in range(self._done, final)
        ]
        forgotten = max(final - self._scorer.look_back, 0)
        del window[:forgotten]
        self._done, self._opens = final - forgotten, self._opens and not forgotten
        return scored


def printed(pages: Iterable[PageRecord]) -> Iterator[tuple[int, PageRecord]]:
    """Yields the pages that the scorer sees, each with its index in the stream."""
    return ((index, page) for index, page in enumerate(pages) if page.is_printed)


def score_records(
    scorer: BoundaryScorer, pages: Iterable[tuple[int, PageRecord]]
) -> Iterator[ScoredPage]:
    """Scores a whole stream's printed pages, many at a time."""
    stream = StreamScorer(scorer, PAGES_PER_CALL, scorer.look_ahead)
    for index, page in pages:
        yield from stream.add(index, page)
    yield from stream.finish()


def page_scores(scored: Iterable[ScoredPage], page_count: int) -> Iterator[PageScore]:
    """Yields a score for every page of the stream, with `BLANK` for those that are not printed."""
    done = 0
    for result in scored:
        yield from [BLANK] * (result.index - done)
        yield result.summary(is_first=done == 0)
        done = result.index + 1
    yield from [BLANK] * (page_count - done)
