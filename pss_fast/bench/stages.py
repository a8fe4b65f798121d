"""Measures where one scan's time goes, and how long a pushed page takes."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from pss_fast.pages import Stream, open_stream, read_pages
from pss_fast.pages.pdf import PdfPage
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.network import CPU_BATCH
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.code_finder import CodeFinder
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.pipeline import PageSteps, process_stream
from pss_fast.splitting.record import PageRecord
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.scoring import page_scores, printed, score_records
from pss_fast.splitting.second_pass import SecondPass, read_beside_doubts
from pss_fast.splitting.splitter import Splitter
from pss_fast.splitting.text_sources import READ_BELOW, ReaderSource

DECODE, ENCODE, READ = "Decode", "Encode", "Find doubts, and read beside them"
_SAMPLED_PAGES, _DISTINCT_PUSHES = 1200, 300


def stage_times(
    splitter: Splitter, model: SplittingModel, scan: Path, scratch: Path, password: str | None
) -> dict[str, float]:
    """Returns each stage's processor seconds per page, with the stages run one after the other."""
    times: dict[str, float] = {}

    @contextmanager
    def stage(name: str, *, waits: bool = False) -> Iterator[None]:
        clock = time.perf_counter if waits else time.process_time
        start = clock()
        yield
        times[name] = (clock() - start) / len(stream.pages)

    with stage("List the pages"):
        stream = open_stream(scan, password)
    with closing(stream := _first(stream, _SAMPLED_PAGES)), stage(DECODE):
        pages = read_pages(stream.pages, model.encoder.size)
    batches = [pages[start : start + CPU_BATCH] for start in range(0, len(pages), CPU_BATCH)]
    with stage(ENCODE, waits=splitter.device == "cuda"):
        for batch in batches:
            model.encoder.encode([page.thumbnail for page in batch])
    finder = CodeFinder(splitter.device)
    with stage("Look for separators"):
        for batch in batches:
            finder.find([page.thumbnail for page in batch])
    # What reading adds to the steps above, since a worker reads a page while it has it decoded.
    recogniser, spent = Recogniser(device=splitter.device), []
    for reads in (False, True):
        with stage(READ):
            read = _records(model, recogniser if reads else None, stream)
        spent.append(times[READ])
    times[READ] = max(spent[1] - spent[0], 0)
    with stage("Score"):
        list(page_scores(score_records(model.scorer, read), len(stream.pages)))
    result = splitter.split(stream)
    with tempfile.TemporaryDirectory(dir=scratch) as out, stage("Write"):
        result.write(out)
    return times


def share_read(scan: Path) -> float:
    """Returns the share of a scan's pages that a split reads."""
    stream = open_stream(scan)
    records = _records(SplittingModel(DEFAULT_MODEL), Recogniser(), stream)
    return sum(page.typography.any() for _, page in records) / len(stream.pages)


def _records(
    model: SplittingModel, recogniser: Recogniser | None, stream: Stream
) -> list[tuple[int, PageRecord]]:
    reading = SecondPass(ReaderSource(recogniser), model.scorer, READ_BELOW) if recogniser else None
    steps = PageSteps(model.encoder, None, reading is not None, reading, keep_text=False)
    with closing(stream), closing(Workers(0, threads=1)) as workers:
        records = printed(process_stream(steps, stream.pages, workers))
        return list(
            read_beside_doubts(reading, records, stream.pages, workers) if reading else records
        )


def single_pages(
    splitter: Splitter, scan: Path, scratch: Path, password: str | None
) -> list[bytes]:
    """Returns the first pages as a scanner delivers them: a file each, with its data as stored."""
    stream = _first(open_stream(scan, password), _DISTINCT_PUSHES)
    result = splitter.with_rules(Rules(fixed_pages=1, separators=False)).split(stream)
    with tempfile.TemporaryDirectory(dir=scratch) as out:
        manifest = result.write(
            out, format="pdf" if isinstance(stream.pages[0], PdfPage) else "tiff"
        )
        return [Path(out, file["name"]).read_bytes() for file in manifest["files"]]


def push_times(
    splitter: Splitter, pages: list[bytes], pushes: int, password: str | None = None
) -> list[float]:
    """Pushes the pages into a feed, over and over, and returns the seconds for each push."""
    feed, times = splitter.feed(), []
    for page in islice(cycle(pages), pushes):
        start = time.perf_counter()
        feed.push(page, password=password)
        times.append(time.perf_counter() - start)
    return times


def _first(stream: Stream, pages: int) -> Stream:
    return replace(stream, pages=stream.pages[:pages])
