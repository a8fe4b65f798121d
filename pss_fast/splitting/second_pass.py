"""Gives text to the pages on either side of an uncertain decision, so that they are scored again.

The reader makes one such pass over a stream, and OCR may make another after it.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pss_fast.pages import PageRef
from pss_fast.pages.parallel import run_on_pages
from pss_fast.pages.stream import close_files
from pss_fast.runtime.worker_process import heartbeat
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.model import BoundaryScorer
from pss_fast.splitting.pipeline import PageRecord, replace_text_by_evidence
from pss_fast.splitting.scoring import PAGES_PER_CALL, ScoredPage, score_in_worker, score_records
from pss_fast.splitting.text_sources import TextSource


@dataclass(frozen=True)
class SecondPass:
    source: TextSource
    certainty: float  # A decision that is less certain has the pages beside it read.
    keep_text: bool = True  # in every record, for a later pass or for training


class Candidate(NamedTuple):
    """A printed page, and whether this pass is to read it."""

    index: int  # type: ignore[assignment]
    page: PageRecord
    is_wanted: bool


class _ToRead(NamedTuple):
    page: PageRecord
    ref: PageRef | None  # None for a page that comes along only to be compared with its neighbours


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


def read_beside_doubts(
    second_pass: SecondPass,
    scorer: BoundaryScorer,
    printed: Iterable[tuple[int, PageRecord]],
    refs: Sequence[PageRef],
    workers: Workers,
) -> Generator[tuple[int, PageRecord], None, None]:
    """Scores a stream's printed pages, and yields them again with text where it is wanted."""
    score = partial(score_in_worker, scorer, workers, refs[0])
    scored = score_records(scorer, printed, score, only_beside=second_pass.source.suits)

    def read(run: list[Candidate]) -> tuple[list[Candidate], list[PageRecord]]:
        if not any(candidate.is_wanted for candidate in run):
            return run, [candidate.page for candidate in run]
        task = [_ToRead(page, refs[index] if is_wanted else None) for index, page, is_wanted in run]
        return run, run_on_pages(partial(_read_run, second_pass), task, workers, _after_crash)

    with closing(workers.map(read, _runs(second_pass, scored))) as runs:
        for run, pages in runs:
            # The pages may come from more files than can be open at once.
            close_files((refs[candidate.index] for candidate in run), keep=refs[run[-1].index])
            yield from zip((candidate.index for candidate in run), pages, strict=True)


def _runs(second_pass: SecondPass, scored: Iterable[ScoredPage]) -> Iterator[list[Candidate]]:
    """Yields runs of pages that each hold a task's worth to read, so that every core is busy."""
    doubts, run, wanted = DoubtFinder(second_pass), list[Candidate](), 0
    for result in scored:
        for candidate in doubts.add(result):
            run.append(candidate)
            wanted += candidate.is_wanted
        if wanted == second_pass.source.pages_per_task or len(run) == PAGES_PER_CALL:
            yield run
            run, wanted = [], 0
    if run := run + doubts.finish():
        yield run


def _read_run(second_pass: SecondPass, task: Sequence[_ToRead]) -> list[PageRecord]:
    records = []
    for page, ref in task:
        heartbeat()
        read = second_pass.source.with_text(ref, page) if ref else page
        records.append(read._replace(lacks_text=False))
    return records if second_pass.keep_text else replace_text_by_evidence(records)


def _after_crash(item: _ToRead) -> PageRecord:
    """Returns the record of a page that crashes its worker. It is scored by what is known of it."""
    return item.page._replace(text_source="failed")
