import asyncio
import math
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import pytest

import pss_fast
from pss_fast import DecoderError, OptionError
from pss_fast.errors import WorkerCrash
from pss_fast.runtime.cancellation import AsyncRunner
from pss_fast.runtime.cores import core_count, cpu_quota
from pss_fast.runtime.worker_process import Shared, heartbeat
from pss_fast.runtime.workers import Workers
from samples import saved, scanned_pdf


def test_results_come_in_order_and_little_runs_ahead():
    taken = []
    results = Workers(0).map(lambda n: n * n, (taken.append(n) or n for n in range(1000)))
    assert next(results) == 0
    assert len(taken) <= 32 * core_count()
    assert list(results) == [n * n for n in range(1, 1000)]


def test_a_worker_passes_on_errors_and_is_replaced_when_it_dies():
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


def test_a_closed_map_does_not_wait_for_a_stuck_worker():
    with closing(Workers(2)) as workers:
        results = workers.map(lambda seconds: workers.call(time.sleep, seconds), [0.2, 3600, 3600])
        next(results)
        results.close()
        assert workers.call(abs, -1) == 1


def test_a_cancelled_task_does_not_wait_for_a_stuck_worker():
    async def main(workers):
        def in_a_map():
            return list(workers.map(lambda seconds: workers.call(time.sleep, seconds), [3600]))

        for work in (in_a_map, lambda: workers.call(time.sleep, 3600)):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(AsyncRunner(1).run(work), 0.2)

    with closing(Workers(1, timeout=7200)) as workers:
        asyncio.run(main(workers))
        assert workers.call(abs, -1) == 1


def test_callers_that_wait_for_a_worker_outlast_its_closing():
    workers = Workers(1)
    with ThreadPoolExecutor(4) as callers:
        calls = [callers.submit(workers.call, time.sleep, 0.01) for _ in range(40)]
        calls[2].result()
        workers.close()
        assert [call.result(60) for call in calls] == [None] * 40


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_that_ends_leaves_its_parents_workers_alone():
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
def test_a_worker_that_takes_too_much_memory_is_stopped(monkeypatch):
    monkeypatch.setenv("PSS_FAST_MEMORY_MB", "100")
    hoard = "import time; kept = b'x' * 250_000_000; time.sleep(0.3)"
    with closing(Workers(1)) as workers:
        with pytest.raises(DecoderError, match="memory limit of 100 MB"):
            workers.call(exec, hoard)
        assert workers.call(exec, hoard, more_bytes=400_000_000) is None


@linux_only
def test_a_decoder_that_computes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr("pss_fast.runtime.worker_process._LEAST_PAGE_SECONDS", 0.1)
    endless = """
from pss_fast.runtime import worker_process
worker_process._LEAST_PAGE_SECONDS = 0.1  # A spawned worker has not seen the patch.
with worker_process.time_limit(): sum(range(10**15))
"""
    with (
        closing(Workers(1, timeout=8)) as workers,
        pytest.raises(DecoderError, match="page is over the time limit of 1 "),
    ):
        workers.call(exec, endless)


@linux_only
@pytest.mark.parametrize("threads", [None, 1], ids=["forked", "spawned"])
def test_a_busy_worker_ends_with_its_parent(threads):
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


def test_a_slow_item_holds_up_no_other():
    later_ones_ran = threading.Event()

    def work(number):
        if number == 40:
            later_ones_ran.set()
        return number > 0 or later_ones_ran.wait(30)

    assert all(Workers(0, threads=2).map(work, range(50)))


def test_a_failed_input_gives_its_error_and_stops_no_other():
    inputs = "1", "__import__('os')._exit(1)", "open('/no/such/file')", "4"
    steps = []
    with closing(Workers(2)) as workers:
        results = list(workers.run_each(eval, inputs, progress=lambda *step: steps.append(step)))
    assert (results[0], results[3], steps[-1]) == (1, 4, (4, 4))
    assert [type(error) for error in results[1:3]] == [WorkerCrash, pss_fast.InputError]


def test_a_long_task_that_gets_on_outlasts_the_timeout():
    steps = "import time\nfor _ in range(12): time.sleep(0.1); beat()"
    with closing(Workers(1, timeout=0.8)) as workers:
        workers.call(int, effort=100)  # A spawned worker is slow to start.
        workers.call(exec, steps, {"beat": heartbeat})
        with pytest.raises(DecoderError, match="hung"):
            workers.call(exec, steps, {"beat": int})


def test_a_spawned_worker_fetches_a_shared_object_once():
    shared = Shared()
    shared.weights = [1]
    with closing(Workers(1, threads=1)) as workers:
        assert workers.call(getattr, shared, "weights") == [1]
        shared.weights = [2]
        assert workers.call(getattr, shared, "weights") == [1]


@pytest.mark.parametrize(("pages", "expected"), [(1, 1), (9, 3), (100, 8)])
def test_a_small_stream_starts_few_workers(monkeypatch, tmp_path, pages, expected):
    monkeypatch.setattr("pss_fast.runtime.workers.core_count", lambda: 8)
    started = []
    real = pss_fast.runtime.workers.WorkerProcess
    monkeypatch.setattr(
        "pss_fast.runtime.workers.WorkerProcess",
        lambda **options: started.append(options) or real(**options),
    )
    (scan := tmp_path / "scan.pdf").write_bytes(saved(scanned_pdf(pages, size=(85, 110))))
    (outcome,) = pss_fast.split_batch(scan, tmp_path / "out", workers=None)
    assert (outcome.error, len(started)) == (None, expected)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 2.5),
        ("0::/", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/pod/job", {"pod/cpu.max": "100000 100000", "pod/job/cpu.max": "400000 100000"}, 1),
        (
            "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            0.5,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_a_containers_quota_is_found(tmp_path, membership, files, expected):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == expected


@linux_only
def test_the_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr("pss_fast.runtime.cores.cpu_quota", lambda _: 2.5)
    assert core_count() == 3
