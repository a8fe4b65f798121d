"""Opens streams and reads their pages on the workers, where a crash costs one file or one page."""

import math
import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from pss_fast.errors import DecoderError, WorkerCrash
from pss_fast.pages import Page, PageRef, Size, read_pages
from pss_fast.pages.stream import Source, Stream, close_files, open_stream
from pss_fast.runtime.workers import MEMORY_PER_FILE_BYTE, Item, Progress, Workers

CRASHED = "the decoder crashed on this page"
# A task costs the coordinator about as much whatever its size, so a long stream gets large ones.
_USUAL_PAGES_PER_TASK, _MOST_PAGES_PER_TASK = 8, 64
_PAGES_WORTH_A_WORKER = 4

Result = TypeVar("Result")


def open_in_worker(
    workers: Workers, source: Source, password: str | None, *, probe: bool = True
) -> Stream:
    """Calls `open_stream` in a worker process, since a parser too can crash, hang or inflate.

    Data in memory is opened in this process, as is a file if `workers` has no process.
    """
    opening = partial(open_stream, probe=probe)
    if not isinstance(source, str | os.PathLike):
        return opening(source, password)
    # A worker keeps the working folder that it was started in.
    path, size = os.fspath(source) and Path(source).absolute(), 0
    with suppress(OSError, ValueError):
        size = Path(path).stat().st_size
    try:
        return workers.call(
            opening, path, password, effort=5, more_bytes=MEMORY_PER_FILE_BYTE * size
        )
    except WorkerCrash as error:
        raise DecoderError("the parser crashed on this file") from error


def workers_for(stream: Stream, workers: Workers) -> Workers:
    """Returns the pool for a stream: threads if it is in memory, which is costly to send."""
    return workers if stream.on_disk else workers.on_threads()


def workers_needed(page_count: int) -> int:
    """Returns how many worker processes so many pages can keep busy."""
    return math.ceil(page_count / _PAGES_WORTH_A_WORKER)


def run_on_pages(
    function: Callable[[Sequence[Item]], list[Result]],
    pages: Sequence[Item],
    workers: Workers,
    after_crash: Callable[[Item], Result],
) -> list[Result]:
    """Runs the function, which gives a result for each page, as one task.

    If its worker crashes, each page is tried alone. `after_crash` gives the result for a page
    that crashes its worker then too.
    """
    with suppress(WorkerCrash):
        return workers.call(function, pages, retry=False)
    results = []
    for page in pages:
        try:
            results += workers.call(function, [page])
        except WorkerCrash:
            results.append(after_crash(page))
    return results


def map_pages(
    run_task: Callable[[Sequence[PageRef]], list[Result]],
    refs: Sequence[PageRef],
    workers: Workers,
    progress: Progress | None = None,
) -> Generator[Result, None, None]:
    """Divides the pages into tasks, runs those on all cores, and yields each page's result."""
    workers.start(workers_needed(len(refs)))
    done = 0
    with closing(workers.map(run_task, _tasks(refs, workers))) as tasks:
        for results in tasks:
            start, done = done, done + len(results)
            # The next two pages may be a front and a back, from two long files.
            close_files(refs[start:done], keep=refs[done : done + 2])
            if progress:
                progress(done, len(refs))
            yield from results


def read_in_workers(
    refs: Sequence[PageRef], size: Size, workers: Workers
) -> Generator[Page, None, None]:
    """Decodes the pages on all cores. One that crashes its decoder comes back unreadable."""
    read = partial(read_pages, size=size)

    def run_task(task: Sequence[PageRef]) -> list[Page]:
        return run_on_pages(read, task, workers, lambda _: Page.unreadable(CRASHED, size))

    return map_pages(run_task, refs, workers)


def _tasks(refs: Sequence[PageRef], workers: Workers) -> Generator[Sequence[PageRef], None, None]:
    """Yields runs of pages, which shrink towards the end so that the workers finish together.

    A short stream is divided among the idle threads, and is one task if other work fills them.
    """
    least = min(math.ceil(len(refs) / max(2 * workers.idle_threads, 1)), _USUAL_PAGES_PER_TASK)
    # Where callers take turns, as in the server, a short stream must not wait for a long task.
    most = _USUAL_PAGES_PER_TASK if workers.tasks_per_caller else _MOST_PAGES_PER_TASK
    start = 0
    while start < len(refs):
        share = (len(refs) - start) // (2 * workers.threads)
        end = start + max(least, min(share, most))
        yield refs[start:end]
        start = end
