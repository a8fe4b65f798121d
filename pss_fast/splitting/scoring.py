"""Gives each page the probability that it starts a document, from the records around it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pss_fast.manifest import Role
from pss_fast.pages import PageRef
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.cues import Reasons, TextEvidence, text_evidence
from pss_fast.splitting.model import BoundaryScorer, Floats, ScorerInputs, ScorerOutputs
from pss_fast.splitting.page_text import PageText
from pss_fast.splitting.record import PageRecord

PAGES_PER_CALL = 128
_CLEAR_LOGIT = math.log(4)  # a probability of 0.8
_NOTES = {"ocr": ("read by OCR",), "failed": ("its text could not be read",)}
_CERTAIN = -math.inf, 0.0, np.empty(0, np.float32)

RunScorer = Callable[[ScorerInputs], ScorerOutputs]
PageTest = Callable[[PageRecord], bool]


@dataclass(frozen=True, slots=True)
class PageScore:
    """A page's start probability, with the reasons for it."""

    role: Role
    start_probability: float
    reasons: tuple[str, ...]  # those that hold whatever is decided
    evidence: Reasons = Reasons()  # noqa: RUF009 - It is immutable.

    def reasons_for(self, *, is_start: bool) -> tuple[str, ...]:
        """Returns the reasons that agree with the decision to cut before the page, or not to."""
        return (*self.reasons, *(self.evidence.for_cut if is_start else self.evidence.against_cut))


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
        for_cut, against_cut = self.evidence.reasons
        if self.picture_logit >= _CLEAR_LOGIT:
            for_cut += ("looks like a first page",)
        elif self.picture_logit <= -_CLEAR_LOGIT:
            against_cut += ("looks like a following page",)
        if self.logit >= 0:
            for_cut = for_cut or ("on the whole, more like a first page",)
        else:
            against_cut = against_cut or ("on the whole, more like a following page",)
        notes = _NOTES.get(self.page.text_source, ())
        return PageScore("content", self.probability, notes, Reasons(for_cut, against_cut))


class StreamScorer:
    """Scores printed pages as they come. It holds only those that the model can still see.

    `run_elsewhere` takes the place of `scorer.score` for all but the stream's last pages. With
    `only_beside`, a stretch without such a page is not scored, and comes out as certain. Unless it
    `waits` for later pages, its scores are of no use.
    """

    def __init__(
        self,
        scorer: BoundaryScorer,
        pages_per_call: int,
        run_elsewhere: RunScorer | None = None,
        only_beside: PageTest | None = None,
        *,
        waits: bool = True,
    ) -> None:
        self._scorer, self._pages_per_call = scorer, pages_per_call
        self._look_ahead = scorer.look_ahead if waits else 0
        self._run, self._only_beside = run_elsewhere or scorer.score, only_beside
        self._window: list[tuple[int, PageRecord, TextEvidence]] = []
        self._done, self._opens = 0, True
        self._previous_text: PageText | None = None
        self._memory: Floats | None = None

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
        # The first decision also concerns the page before it.
        concerned = (page for _, page, _ in window[max(self._done - 1, 0) : final])
        if self._only_beside and not any(map(self._only_beside, concerned)):
            scored = [ScoredPage(*page, *_CERTAIN) for page in window[self._done : final]]
            self._memory = None
        else:
            first = 0 if self._memory is None else max(self._done - self._scorer.look_ahead, 0)
            logits, picture_logits, features, self._memory = run(self._inputs(first, final))
            new = slice(self._done - first, final - first)
            columns = logits[new].tolist(), picture_logits[new].tolist(), features[new]
            rows = zip(window[self._done : final], *columns, strict=True)
            scored = [ScoredPage(*page, logit, look, row) for page, logit, look, row in rows]
        forgotten = max(final - self._scorer.look_back, 0)
        del window[:forgotten]
        self._done, self._opens = final - forgotten, self._opens and not forgotten
        return scored

    def _inputs(self, first: int, final: int) -> ScorerInputs:
        _, pages, evidence = zip(*self._window[first:], strict=True)
        return ScorerInputs(
            np.array([page.vector for page in pages]),
            np.array([of_page.cues for of_page in evidence]),
            np.array([page.tokens.tokens for page in pages]),
            np.array([page.tokens.sketches for page in pages]),
            np.array([page.typography for page in pages]),
            self._opens and first == 0,
            final - first,
            self._memory,
        )


def printed(pages: Iterable[PageRecord]) -> Iterator[tuple[int, PageRecord]]:
    """Yields the pages that the scorer sees, each with its index in the stream."""
    return ((index, page) for index, page in enumerate(pages) if page.is_printed)


def score_records(
    scorer: BoundaryScorer,
    pages: Iterable[tuple[int, PageRecord]],
    run_elsewhere: RunScorer | None = None,
    only_beside: PageTest | None = None,
) -> Iterator[ScoredPage]:
    """Scores a whole stream's printed pages, many at a time."""
    stream = StreamScorer(scorer, PAGES_PER_CALL, run_elsewhere, only_beside)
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
    scores = scorer.score(inputs)
    return scores._replace(features=scores.features[:, :0])  # Only training needs them.


def page_scores(scored: Iterable[ScoredPage], page_count: int) -> Iterator[PageScore]:
    """Yields a score for every page of the stream, with `BLANK` for those that are not printed."""
    done = 0
    for result in scored:
        yield from [BLANK] * (result.index - done)
        yield result.summary(is_first=done == 0)
        done = result.index + 1
    yield from [BLANK] * (page_count - done)
