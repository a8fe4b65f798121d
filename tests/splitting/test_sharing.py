"""One splitter inside somebody else's process."""

import asyncio
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import pss_fast
from pss_fast.example.mail import generate_mail
from samples import pages_of, saved, scanned_pdf


def own_threads():
    return sum(thread.name.startswith("pss-fast_") for thread in threading.enumerate())


@pytest.fixture(scope="module")
def mails(splitter):
    files = [generate_mail(3, seed)[0] for seed in range(6)]
    return files, [pages_of(splitter.split(file)) for file in files]


def test_many_callers_share_a_fixed_number_of_threads(mails):
    splitter, counts = pss_fast.Splitter(threads=2), []

    def split(file):
        return pages_of(splitter.split(file, progress=lambda *_: counts.append(own_threads())))

    with ThreadPoolExecutor(12) as callers:
        assert list(callers.map(split, mails[0] * 4)) == mails[1] * 4
    assert (max(counts), own_threads()) == (2, 0)


def test_tasks_share_it_and_leave_the_loop_free(splitter, mails):
    async def main():
        all_done, turns = asyncio.gather(*map(splitter.split_async, mails[0] * 3)), 0
        while not all_done.done():
            turns += await asyncio.sleep(0, 1)
        return list(map(pages_of, await all_done)), turns

    found, turns = asyncio.run(main())
    assert found == mails[1] * 3
    assert turns > len(found)


def test_a_cancelled_task_stops_its_work():
    splitter, long = pss_fast.Splitter(), saved(scanned_pdf(4))
    stream = splitter.open(long)
    stream.pages = list(stream.pages) * 2000

    async def main():
        task = asyncio.create_task(splitter.split_async(stream))
        while not splitter.network.batcher.pictures:
            await asyncio.sleep(0.001)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        return task.cancelled(), own_threads()

    assert asyncio.run(main()) == (True, 0)
    assert splitter.network.batcher.pictures < 4000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["sequence", "cluster"])
def test_a_fork_works_even_while_other_threads_split(mails, method):
    splitter, stop = pss_fast.Splitter(method=method, device="cpu"), threading.Event()
    file, count = mails[0][0], len(mails[1][0])
    expected = pages_of(splitter.split(file, count=count))

    def keep_busy():
        while not stop.is_set():
            splitter.split(file, count=count)

    def in_child():
        assert pages_of(splitter.split(file, count=count)) == expected
        assert pages_of(asyncio.run(splitter.split_async(file, count=count))) == expected

    with ThreadPoolExecutor(2) as others:
        busy = [others.submit(keep_busy) for _ in range(2)]
        try:
            for _ in range(4):
                child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
                child.start()
                child.join(60)
                assert child.exitcode == 0
        finally:
            stop.set()
    assert [job.result() for job in busy] == [None, None]


def test_no_setting_of_the_process_changes_and_no_child_starts(scan):
    script = f"""
import logging, os, signal, sys, warnings
import numpy, PIL.Image, pikepdf.settings, pypdfium2, zxingcpp

def settings():
    return (
        {{k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}},
        list(warnings.filters), list(logging.root.handlers), logging.root.level, numpy.geterr(),
        [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)], sys.stdout, os.getcwd(),
        PIL.Image.MAX_IMAGE_PIXELS, pikepdf.settings.get_qpdf_limits(), sys.getswitchinterval(),
    )

before, started = settings(), []
starts = ("os.fork", "os.posix_spawn", "subprocess.Popen")
sys.addaudithook(lambda event, _: event in starts and started.append(event))
import pss_fast
splitter = pss_fast.Splitter(device="cpu")
splitter.split({str(scan)!r}).write("out")
splitter.feed().push({str(scan)!r})
splitter.embed({str(scan)!r})
assert (settings(), started) == (before, [])
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=scan.parent).returncode == 0


def test_a_result_can_go_to_another_process_and_be_written_there(splitter, scan, out, example):
    result = pickle.loads(pickle.dumps(splitter.split(scan)))
    assert [document["pages"] for document in result.write(out)["documents"]] == example[1]


def test_other_rules_keep_the_children_alive(scan):
    ruled = pss_fast.Splitter(workers=1).with_rules(pss_fast.Rules(fixed_pages=6))
    with ruled:
        assert ruled.workers.call(os.getpid) != os.getpid()
        assert ruled.split(scan).settings == {"fixed_pages": 6}
