"""Gives text to the pages on either side of an uncertain decision, so that they are scored again.

The reader makes one such pass over a stream, and OCR may make another after it.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from pss_fast.pages import PageRef
from pss_fast.pages.parallel import run_on_pages
from pss_fast.pages.stream import close_files
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.cues import text_evidence
from pss_fast.splitting.model import BoundaryScorer
from pss_fast.splitting.record import Guess, PageRecord
from pss_fast.splitting.scoring import (
    PAGES_PER_CALL,
    ScoredPage,
    StreamScorer,
    score_in_worker,
    score_records,
)
from pss_fast.splitting.text_sources import TextSource

_NO_GUESS = Guess(None, None)


@dataclass(frozen=True)
class SecondPass:
    source: TextSource
    scorer: BoundaryScorer
    certainty: float  # A decision that is less certain has the pages beside it read.


class Candidate(NamedTuple):
    """A printed page, and whether this pass is to read it."""

    index: int  # type: ignore[assignment]
    page: PageRecord
    is_wanted: bool


class Printed(NamedTuple):
    number: int  # in the stream, from 0
    record: PageRecord
    ref: PageRef
    is_read: bool = False  # by the pass that it comes from


class _Unfinished(NamedTuple):
    """A page that a worker must read, or compare with its neighbour."""

    page: PageRecord
    ref: PageRef | None  # None if it is not to be read


class DoubtFinder:
    """Picks the pages to read. It holds each page back until the next one is scored."""

    def __init__(self, second_pass: SecondPass) -> None:
        self._pass = second_pass
        self._held: list[Candidate] = []

    def add(self, result: ScoredPage) -> list[Candidate]:
        certainty, can_read = (
            max(result.probability, 1 - result.probability),
            self._pass.source.suits,
        )
        is_doubtful = bool(self._held) and certainty < self._pass.certainty
        before = self._held
        self._held = [Candidate(result.index, result.page, is_doubtful and can_read(result.page))]
        if is_doubtful:
            return [held._replace(is_wanted=can_read(held.page)) for held in before]
        return before

    def finish(self) -> list[Candidate]:
        return self._held


class PagewisePass:
    """Makes the pass on the calling thread: what goes in comes out later, with text if wanted."""

    def __init__(self, second_pass: SecondPass, pages_per_call: int) -> None:
        self._source, self._doubts, scorer = (
            second_pass.source,
            DoubtFinder(second_pass),
            second_pass.scorer,
        )
        self._scorer = StreamScorer(scorer, pages_per_call, only_beside=self._source.suits)
        self._refs: deque[PageRef] = deque()
        self._previous_is_read = False

    def add(self, pages: list[Printed]) -> list[Printed]:
        self._refs += (page.ref for page in pages)
        scored = (result for page in pages for result in self._scorer.add(page.number, page.record))
        return self._read([page for result in scored for page in self._doubts.add(result)])

    def finish(self) -> list[Printed]:
        last = [page for result in self._scorer.finish() for page in self._doubts.add(result)]
        return self._read(last + self._doubts.finish())

    def _read(self, candidates: list[Candidate]) -> list[Printed]:
        pages = [Printed(at, page, self._refs.popleft(), wanted) for at, page, wanted in candidates]
        read = iter(self._source.with_text([(p.ref, p.record) for p in pages if p.is_read]))
        for place, page in enumerate(pages):
            if page.is_read or self._previous_is_read:
                record = next(read) if page.is_read else page.record
                pages[place] = page._replace(record=record._replace(evidence=None))
            self._previous_is_read = page.is_read
        return pages


def read_beside_doubts(
    second_pass: SecondPass,
    printed: Iterable[tuple[int, PageRecord]],
    refs: Sequence[PageRef],
    workers: Workers,
) -> Generator[tuple[int, PageRecord], None, None]:
    """Scores a stream's printed pages, and yields them again with text where it is wanted."""
    scorer, source = second_pass.scorer, second_pass.source
    score = partial(score_in_worker, scorer, workers, refs[0])
    scored = score_records(scorer, printed, score, only_beside=source.suits)

    def finish(run: list[Candidate]) -> list[Candidate]:
        if not any(candidate.is_wanted for candidate in run):
            return run
        open_places = [at for at, candidate in enumerate(run) if not candidate.page.evidence]
        places = sorted({*open_places, *(max(at - 1, 0) for at in open_places)})
        task = [
            _Unfinished(page, refs[index] if wanted else None)
            for index, page, wanted in map(run.__getitem__, places)
        ]
        pages = run_on_pages(partial(_finish_pages, source), task, workers, _after_crash)
        for at, page in zip(places, pages, strict=True):
            run[at] = run[at]._replace(page=page)
        return run

    candidates = _with_right_guesses(_candidates(second_pass, scored))
    with closing(workers.map(finish, _runs(candidates, source.pages_per_task))) as runs:
        for run in runs:
            last = run[-1].index  # With the next, it may be a front and a back from two long files.
            close_files((refs[candidate.index] for candidate in run), keep=refs[last : last + 2])
            yield from ((index, page) for index, page, _ in run)


def _candidates(second_pass: SecondPass, scored: Iterable[ScoredPage]) -> Iterator[Candidate]:
    doubts = DoubtFinder(second_pass)
    for result in scored:
        yield from doubts.add(result)
    yield from doubts.finish()


def _with_right_guesses(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Takes what was read ahead and is wanted, and drops the evidence that reading outdates."""
    previous_is_wanted, previous_was_guessed = False, True
    for index, page, is_wanted in candidates:
        read, evidence = page.guess or _NO_GUESS
        was_guessed = is_wanted == (read is not None)
        if is_wanted or previous_is_wanted:
            evidence = evidence if was_guessed and previous_was_guessed else None
            page = (read if is_wanted and read else page)._replace(evidence=evidence, guess=None)
        elif page.guess:
            page = page._replace(guess=None)
        yield Candidate(index, page, is_wanted and read is None)
        previous_is_wanted, previous_was_guessed = is_wanted, was_guessed


def _runs(candidates: Iterable[Candidate], pages_per_task: int) -> Iterator[list[Candidate]]:
    """Yields runs of pages that each hold a task's worth to read, so that every core is busy."""
    run, wanted = list[Candidate](), 0
    for candidate in candidates:
        run.append(candidate)
        wanted += candidate.is_wanted
        if wanted == pages_per_task or len(run) == PAGES_PER_CALL:
            yield run
            run, wanted = [], 0
    if run:
        yield run


def _finish_pages(source: TextSource, task: Sequence[_Unfinished]) -> list[PageRecord]:
    """Reads pages and compares them. One that lacks evidence follows its neighbour in the task."""
    read = iter(source.with_text([(ref, page) for page, ref in task if ref]))
    pages = [next(read) if ref else page for page, ref in task]
    return pages[:1] + [
        page if page.evidence else page._replace(evidence=text_evidence(before.text, page.text))
        for before, page in pairwise(pages)
    ]


def _after_crash(item: _Unfinished) -> PageRecord:
    """Returns the record of a page that crashes its worker. It is scored by what is known of it."""
    return item.page._replace(text_source="failed")
