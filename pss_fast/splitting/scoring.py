"""Gives each page the probability that it starts a document, from the records around it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from pss_fast.manifest import Role
from pss_fast.pages import PageRef
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.cues import TextEvidence, text_evidence
from pss_fast.splitting.model import BoundaryScorer, Floats, ScorerInputs, ScorerOutputs
from pss_fast.splitting.page_text import PageText
from pss_fast.splitting.pipeline import PageRecord

PAGES_PER_CALL = 128
_CLEAR_LOGIT = math.log(4)  # a probability of 0.8

RunScorer = Callable[[ScorerInputs], ScorerOutputs]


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
        if self.page.text_source == "ocr":
            reasons.append("read by OCR")
        return PageScore("content", self.probability, tuple(reasons))


class StreamScorer:
    """Scores printed pages as they come. It holds only those that the model can still see.

    `run_elsewhere` takes the place of `scorer.score` for all but the stream's last pages.
    """

    def __init__(
        self,
        scorer: BoundaryScorer,
        pages_per_call: int,
        look_ahead: int,
        run_elsewhere: RunScorer | None = None,
    ) -> None:
        self._scorer, self._pages_per_call, self._look_ahead = scorer, pages_per_call, look_ahead
        self._run = run_elsewhere or scorer.score
        self._window: list[tuple[int, PageRecord, TextEvidence]] = []
        self._done, self._opens = 0, True
        self._previous_text: PageText | None = None

    def add(self, index: int, page: PageRecord) -> list[ScoredPage]:
        """Adds the next printed page, and returns those whose scores no later page can change."""
        evidence = page.evidence or text_evidence(self._previous_text, page.text)
        self._window.append((index, page, evidence))
        self._previous_text = page.text
        final = len(self._window) - self._look_ahead
        return self._score(final, self._run) if final - self._done >= self._pages_per_call else []

    def finish(self) -> list[ScoredPage]:
        """Ends the stream, and returns its last pages."""
        end = len(self._window)
        return self._score(end, self._scorer.score) if end > self._done else []

    def _score(self, final: int, run: RunScorer) -> list[ScoredPage]:
        window = self._window
        inputs = ScorerInputs(
            np.array([page.vector for _, page, _ in window]),
            np.array([evidence.cues for _, _, evidence in window]),
            np.array([page.tokens.tokens for _, page, _ in window]),
            np.array([page.tokens.sketches for _, page, _ in window]),
            self._opens,
        )
        logits, picture_logits, features = run(inputs)
        rows = zip(window, logits.tolist(), picture_logits.tolist(), features, strict=True)
        scored = [ScoredPage(*page, *outputs) for page, *outputs in islice(rows, self._done, final)]
        forgotten = max(final - self._scorer.look_back, 0)
        del window[:forgotten]
        self._done, self._opens = final - forgotten, self._opens and not forgotten
        return scored


def printed(pages: Iterable[PageRecord]) -> Iterator[tuple[int, PageRecord]]:
    """Yields the pages that the scorer sees, each with its index in the stream."""
    return ((index, page) for index, page in enumerate(pages) if page.is_printed)


def score_records(
    scorer: BoundaryScorer,
    pages: Iterable[tuple[int, PageRecord]],
    run_elsewhere: RunScorer | None = None,
) -> Iterator[ScoredPage]:
    """Scores a whole stream's printed pages, many at a time."""
    stream = StreamScorer(scorer, PAGES_PER_CALL, scorer.look_ahead, run_elsewhere)
    for index, page in pages:
        yield from stream.add(index, page)
    yield from stream.finish()


def score_in_worker(
    scorer: BoundaryScorer, workers: Workers, page: PageRef, inputs: ScorerInputs
) -> ScorerOutputs:
    """Runs the scorer in a worker, since on a long stream it is half of the coordinator's work.

    `page` is any page of the stream. With it among the arguments, the worker keeps the file open.
    """
    return workers.call(_score, scorer, inputs, page)


def _score(scorer: BoundaryScorer, inputs: ScorerInputs, _: PageRef) -> ScorerOutputs:
    return scorer.score(inputs)


def page_scores(scored: Iterable[ScoredPage], page_count: int) -> Iterator[PageScore]:
    """Yields a score for every page of the stream, with `BLANK` for those that are not printed."""
    done = 0
    for result in scored:
        yield from [BLANK] * (result.index - done)
        yield result.summary(is_first=done == 0)
        done = result.index + 1
    yield from [BLANK] * (page_count - done)
