"""Every way to run `process_pages` gives the same result, and little comes back from it."""

import os
import pickle
import shutil
import sys
import threading

import pytest

import pss_fast
from pss_fast import Splitter
from pss_fast.example.mail import generate_mail
from pss_fast.pages import open_stream
from pss_fast.runtime.models import find_model
from pss_fast.splitting.model import DEFAULT_MODEL, PageEncoder, SplittingModel
from pss_fast.splitting.pipeline import PageSteps, process_pages
from pss_fast.splitting.second_pass import Candidate, DoubtFinder
from samples import labelled, letter, pdf_of


@pytest.fixture(scope="module")
def mail(tmp_path_factory):
    """Long enough for several tasks, and for the scorer to run in a worker."""
    path = tmp_path_factory.mktemp("mail") / "mail.pdf"
    path.write_bytes(generate_mail(70, seed=4)[0])
    return path


@pytest.mark.parametrize("threads", [None, 2], ids=["forked", "spawned"])
def test_workers_give_what_threads_give(splitter, mail, threads):
    expected = splitter.split(mail)
    assert expected.page_count > 140
    with Splitter(workers=2, threads=threads) as in_workers:
        assert in_workers.split(mail) == expected


def test_the_size_of_the_tasks_changes_nothing(splitter, mail, monkeypatch):
    expected = splitter.split(mail)
    for limit in ("_USUAL_PAGES_PER_TASK", "_MOST_PAGES_PER_TASK"):
        monkeypatch.setattr(f"pss_fast.pages.parallel.{limit}", 1)
    assert splitter.split(mail) == expected


def test_the_coordinator_neither_encodes_nor_reads_text(mail, monkeypatch):
    with Splitter(workers=1, threads=2) as splitter:  # spawned, so without the patches
        monkeypatch.delattr(PageEncoder, "encode")
        monkeypatch.delattr("pss_fast.splitting.pipeline.read_page_text")
        assert len(splitter.split(mail).documents) > 50


def test_a_record_is_small(mail):
    steps = PageSteps(SplittingModel(DEFAULT_MODEL).encoder, keep_text=False)
    records = process_pages(open_stream(mail).pages[:64], steps)
    assert len(pickle.dumps(records)) < 64 * 5000


def test_a_new_worker_gets_the_model_that_was_loaded(splitter, scan, tmp_path):
    folder = shutil.copytree(find_model(DEFAULT_MODEL).path, tmp_path / "model")
    with Splitter(folder, workers=1, threads=2) as in_workers:
        shutil.rmtree(folder)
        assert in_workers.split(scan) == splitter.split(scan)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_crash_in_the_search_for_a_barcode_keeps_the_page(tmp_path, monkeypatch):
    (scan := tmp_path / "scan.pdf").write_bytes(pdf_of([letter(), labelled(), letter(1)]))
    monkeypatch.setattr("pss_fast.splitting.marks.read_barcodes", lambda *_, **__: os._exit(1))
    monkeypatch.setattr("pss_fast.runtime.workers.can_fork", lambda: True)
    real = pss_fast.runtime.workers.WorkerProcess
    monkeypatch.setattr(  # Only a fork has the patched reader.
        "pss_fast.runtime.workers.WorkerProcess",
        lambda fork, timeout: real(fork=True, timeout=timeout),
    )
    with Splitter(workers=1, threads=1) as splitter:
        result = splitter.split(scan)
    assert (result.left_out, result.pages[1].role, result.pages[1].doubtful) == (
        [],
        "content",
        True,
    )
    assert "crashed in the search" in result.pages[1].reasons[0]


def test_pages_for_ocr_are_read_at_once_though_far_apart(monkeypatch):
    together = threading.Barrier(2, timeout=30)

    class Engine:
        def read(self, picture):
            together.wait()
            return ()

    def add(_, result):
        return [Candidate(result.index, result.page, is_wanted=result.index in (3, 30))]

    monkeypatch.setattr("pss_fast.splitting.splitter.OcrEngine", Engine)
    monkeypatch.setattr(DoubtFinder, "add", add)
    result = Splitter(read=False, ocr=True, threads=2).split([letter()] * 40)
    assert [page.page for page in result.pages if "read by OCR" in page.reasons] == [4, 31]
