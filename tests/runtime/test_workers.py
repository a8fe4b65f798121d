import asyncio
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import pytest

from pss_fast import DecoderError, OptionError
from pss_fast.errors import WorkerCrash
from pss_fast.runtime.cancellation import AsyncRunner
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.workers import Workers


def test_results_come_in_order_and_little_runs_ahead():
    taken = []
    results = Workers(0).map(lambda n: n * n, (taken.append(n) or n for n in range(1000)))
    assert next(results) == 0
    assert len(taken) <= 32 * core_count()
    assert list(results) == [n * n for n in range(1, 1000)]


def test_a_child_passes_on_errors_and_is_replaced_when_it_dies():
    with closing(Workers(1)) as workers:
        first = workers.call(os.getpid)
        with pytest.raises(ValueError, match="literal"):
            workers.call(int, "x")
        with pytest.raises(WorkerCrash):
            workers.call(os._exit, 1)
        assert len({first, workers.call(os.getpid), os.getpid()}) == 3
    assert workers.call(os.getpid) == os.getpid()


def test_a_negative_number_is_refused():
    with pytest.raises(OptionError):
        Workers(-1)


@dataclass
class Fatal:
    """A page whose arrival kills the process, as a decoder's crash would."""

    data = b""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_decoder_crash_costs_one_page(scan):
    from pss_fast import Splitter
    from pss_fast.pages import open_stream

    stream = open_stream(scan)
    stream.pages[2] = Fatal()
    with Splitter(workers=1) as splitter:
        pages = splitter.split(stream).pages
    assert [(p.page, p.reasons) for p in pages if p.role == "unreadable"] == [
        (3, ("the decoder crashed on this page",))
    ]


def test_an_abandoned_job_does_not_wait_for_a_stuck_child():
    with closing(Workers(2)) as workers:
        results = workers.map(lambda seconds: workers.call(time.sleep, seconds), [0.2, 3600, 3600])
        next(results)
        results.close()
        assert workers.call(abs, -1) == 1


def test_a_cancelled_task_does_not_wait_for_a_stuck_child():
    async def main(workers):
        def in_a_map():
            return list(workers.map(lambda seconds: workers.call(time.sleep, seconds), [3600]))

        for work in (in_a_map, lambda: workers.call(time.sleep, 3600)):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(AsyncRunner(1).run(work), 0.2)

    with closing(Workers(1, timeout=7200)) as workers:
        asyncio.run(main(workers))
        assert workers.call(abs, -1) == 1


def test_callers_that_wait_for_a_child_outlast_its_closing():
    workers = Workers(1)
    with ThreadPoolExecutor(4) as callers:
        calls = [callers.submit(workers.call, time.sleep, 0.01) for _ in range(40)]
        calls[2].result()
        workers.close()
        assert [call.result(60) for call in calls] == [None] * 40


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_that_ends_leaves_its_parents_children_alone():
    script = """
import os, sys, pss_fast
splitter = pss_fast.Splitter(workers=1, device="cpu")
child = splitter.workers.call(os.getpid)
if not (fork := os.fork()):
    sys.exit()
os.waitpid(fork, 0)
assert splitter.workers.call(os.getpid) == child
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert (done.returncode, "Error" in done.stderr) == (0, False)


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@linux_only
def test_a_child_that_takes_too_much_memory_is_stopped(monkeypatch):
    monkeypatch.setenv("PSS_FAST_MEMORY_MB", "100")
    hoard = "import time; kept = b'x' * 250_000_000; time.sleep(0.3)"
    with closing(Workers(1)) as workers:
        with pytest.raises(DecoderError, match="memory limit of 100 MB"):
            workers.call(exec, hoard)
        assert workers.call(exec, hoard, file_bytes=50_000_000) is None


@linux_only
def test_a_decoder_that_computes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr("pss_fast.runtime.worker_process._LEAST_PAGE_SECONDS", 0.1)
    endless = """
from pss_fast.runtime.worker_process import time_limit
with time_limit(): sum(range(10**15))
"""
    with (
        closing(Workers(1, timeout=8)) as workers,
        pytest.raises(DecoderError, match="page is over the time limit of 1 "),
    ):
        workers.call(exec, endless)


@linux_only
@pytest.mark.parametrize("threads", [None, 1], ids=["forked", "spawned"])
def test_a_busy_child_ends_with_its_parent(threads):
    script = f"""
from pss_fast.runtime.workers import Workers
Workers(2, threads={threads}).call(exec, "print(flush=True); sum(range(10**15))")
"""
    with subprocess.Popen([sys.executable, "-P", "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.kill()
        assert parent.communicate(timeout=30)[0] == b""  # The children share that pipe.


def test_a_daemonic_process_is_told_that_it_cannot_have_workers():
    with (
        multiprocessing.get_context("spawn").Pool(1) as pool,
        pytest.raises(OptionError, match="daemonic"),
    ):
        pool.apply(Workers, (1,))
