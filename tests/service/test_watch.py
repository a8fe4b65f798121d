import json
import os
import shutil
import sys
import threading
import time
from contextlib import closing
from unittest.mock import Mock

import pikepdf
import pytest

import pss_fast
from pss_fast import OptionError, OutputError, Profile
from pss_fast.files.staging import Staging
from pss_fast.pages.pdf import PdfPage
from pss_fast.service.watch.folders import WatchFolders
from samples import edit, listing, saved, scanned_pdf, scans_in, sheet, tiff_of

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
ONE, TWO = saved(scanned_pdf(1)), saved(scanned_pdf(2))


@pytest.fixture
def once(inbox, out):
    def run(profile=None, **options):
        options = {"settle": 0, "interval": 0.01, "once": True, "workers": 1} | options
        return list(pss_fast.watch(inbox, out, profile or Profile(count=1), **options))

    return run


def kinds(events):
    return [(event.kind, event.source.name) for event in events]


def test_a_second_scan_of_one_name_overwrites_nothing(once, inbox, out):
    for data in (ONE, TWO):
        (inbox / "scan.pdf").write_bytes(data)
        once()
    assert listing(out) == ["scan-001.pdf", "scan.json", "scan_2-001.pdf", "scan_2.json"]
    assert [(inbox / "done" / n).read_bytes() for n in ("scan.pdf", "scan_2.pdf")] == [ONE, TWO]
    pss_fast.export_manifest(edit(out / "scan_2.json", documents=[[1], [2]]))
    assert (out / "scan_2-002.pdf").exists()


def test_half_a_file_is_reconsidered_and_in_the_end_set_aside(once, inbox, out):
    (inbox / "slow.pdf").write_bytes(TWO[:900])
    (inbox / "never.pdf").write_bytes(TWO[:900])
    assert sorted(kinds(once())) == [("waiting", "never.pdf"), ("waiting", "slow.pdf")]
    (inbox / "slow.pdf").write_bytes(TWO)
    assert sorted(kinds(once(patience=0))) == [("delivered", "slow.pdf"), ("failed", "never.pdf")]
    assert "truncated" in (inbox / "failed/never.pdf.txt").read_text()


def test_a_file_is_not_taken_while_it_grows(inbox, out):
    def scan():
        for count in range(1, 5):
            (inbox / "scan.tif").write_bytes(tiff_of([sheet(n) for n in range(count)]))
            time.sleep(0.1)

    (inbox / "first.pdf").write_bytes(ONE)
    with closing(pss_fast.watch(inbox, out, interval=0.01, settle=1, workers=1)) as events:
        next(events)
        threading.Thread(target=scan).start()
        assert next(events).manifest["page_count"] == 4


@linux_only
def test_a_file_that_is_open_for_writing_waits(once, inbox):
    with (inbox / "scan.pdf").open("wb") as file:
        file.write(ONE)
        file.flush()
        assert kinds(once()) == [("waiting", "scan.pdf")]
    assert kinds(once()) == [("delivered", "scan.pdf")]


def test_a_scan_that_grows_after_its_delivery_is_reported(inbox, out):
    (inbox / "scan.pdf").write_bytes(ONE)
    with closing(pss_fast.watch(inbox, out, interval=0.01, settle=0, workers=1)) as events:
        next(events).source.write_bytes(TWO)
        assert "grew" in next(events).reason


def test_what_is_no_scan_is_left_alone(once, inbox):
    for name in ("scan.xml", "scan.pdf.part", ".scan.pdf", "~scan.pdf"):
        (inbox / name).write_bytes(ONE)
    assert once() == []
    assert len(listing(inbox)) == 8


@linux_only
@pytest.mark.parametrize(
    ("fault", "reason"), [("os._exit(1)", "crashed"), ("time.sleep(99)", "hung")]
)
def test_a_file_that_breaks_a_decoder_is_set_aside(run, tmp_path, inbox, out, fault, reason):
    # Every process that the command starts loads this, the replaced workers too.
    (tmp_path / "sitecustomize.py").write_text(
        f"import os, time\nfrom {PdfPage.__module__} import PdfPage\nread = PdfPage.read\n"
        f"PdfPage.read = lambda page, *more: {fault} if page.index else read(page, *more)\n"
    )
    (inbox / "bad.pdf").write_bytes(TWO)
    (inbox / "good.pdf").write_bytes(ONE)
    options = "--once", "--settle=0", "--timeout=4", "--workers=1"
    done = run("watch", "in", *options, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, listing(out)) == (1, ["good-001.pdf", "good.json"])
    assert (inbox / "failed/bad.pdf").read_bytes() == TWO
    assert reason in (inbox / "failed/bad.pdf.txt").read_text()


def test_a_locked_pdf_is_set_aside_at_once(once, inbox):
    scanned_pdf().save(inbox / "scan.pdf", encryption=pikepdf.Encryption("o", "u"))
    assert "password" in once()[0].reason


def test_a_full_disk_fails_no_scan(once, inbox, out, monkeypatch):
    (inbox / "scan.pdf").write_bytes(ONE)
    with monkeypatch.context() as patch, pytest.raises(OutputError, match="cannot write"):
        patch.setattr("pss_fast.files.staging.replace_whole", lambda path, _: (path / "x").open())
        once()
    assert (listing(inbox / "failed"), listing(out)) == ([], [])
    assert kinds(once()) == [("delivered", "scan.pdf")]


def test_a_doubtful_scan_is_held_until_it_has_been_reviewed(once, inbox, out):
    (inbox / "scan.pdf").write_bytes(TWO)
    assert kinds(once(Profile(sure=1), hold=True)) == [("held", "scan.pdf")]
    manifest = edit(inbox / "held/scan/scan.json", documents=[[2], [1]])
    assert (once(hold=True), listing(out)) == ([], [])
    edit(manifest, reviewed=True)
    assert kinds(once(hold=True)) == [("delivered", "scan.pdf")]
    assert scans_in(out / "scan-001.pdf") == scans_in(inbox / "done/scan.pdf")[1:]
    assert "held" not in json.loads((out / "scan.json").read_text())
    assert listing(inbox / "held") == []


@linux_only
def test_done_may_be_on_another_disk(once, inbox, tmp_path):
    (inbox / "scan.pdf").write_bytes(ONE)
    done = f"/dev/shm/{os.urandom(8).hex()}"
    try:
        assert once(done=done)[0].source.read_bytes() == ONE
    finally:
        shutil.rmtree(done)
    assert not list(inbox.rglob("*.pdf"))


def test_one_folder_has_one_watcher(once, inbox, out):
    (inbox / "scan.pdf").write_bytes(ONE)
    with closing(pss_fast.watch(inbox, out, settle=0, workers=1)) as events:
        next(events)
        with pytest.raises(OptionError, match="another process"):
            once()


def test_outputs_cannot_feed_the_input(inbox):
    with pytest.raises(OptionError, match="differ"):
        next(pss_fast.watch(inbox, inbox))


@pytest.fixture
def cut_short(once, inbox, monkeypatch):
    """Leaves scan.pdf staged and committed, as a kill would."""

    def run(profile=None):
        (inbox / "scan.pdf").write_bytes(ONE)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Staging, "publish", Mock(side_effect=KeyboardInterrupt))
            once(profile)

    return run


def test_a_scan_that_grew_while_the_watcher_was_down_is_reported(cut_short, once, inbox):
    cut_short()
    (inbox / "working/scan/scan.pdf").write_bytes(TWO)
    assert "grew" in once()[0].reason


def test_a_name_that_was_taken_meanwhile_holds_up_only_its_scan(cut_short, once, inbox, out):
    cut_short()
    (out / "scan-001.pdf").write_bytes(b"theirs")
    (inbox / "next.pdf").write_bytes(ONE)
    assert sorted(kinds(once())) == [("delivered", "next.pdf"), ("waiting", "scan.pdf")]
    (out / "scan-001.pdf").unlink()
    assert kinds(once()) == [("delivered", "scan.pdf")]


def test_a_name_that_the_disk_refuses_fails_only_its_scan(once, inbox):
    for name in ("a" * 170, "b"):
        (inbox / f"{name}.pdf").write_bytes(ONE)
    events = once(Profile.of(names="{source}-{number}-" + "x" * 100))
    assert sorted(event.kind for event in events) == ["delivered", "failed"]


def test_an_output_folder_that_has_gone_is_not_made_anew(once, inbox, out, monkeypatch):
    (inbox / "scan.pdf").write_bytes(ONE)
    claim = WatchFolders.claim
    monkeypatch.setattr(WatchFolders, "claim", lambda *a: shutil.rmtree(out) or claim(*a))
    with pytest.raises(OutputError, match="No such file"):
        once()
    assert not out.exists()


def test_a_name_that_another_watcher_took_first_gives_way_to_the_next(cut_short, once, out):
    cut_short(profile := Profile.of(names="letter"))
    (out / "letter.pdf").write_bytes(b"theirs")
    assert kinds(once(profile)) == [("delivered", "scan.pdf")]
    assert listing(out) == ["letter.pdf", "letter_2.pdf", "scan.json"]


def test_a_held_manifest_that_lacks_a_key_stops_no_other_scan(once, inbox):
    (inbox / "held.pdf").write_bytes(TWO)
    once(Profile(sure=1), hold=True)
    manifest = inbox / "held/held/held.json"
    edit(manifest, pages=[{"role": "content"}] * 2)
    (inbox / "next.pdf").write_bytes(ONE)
    assert kinds(once(hold=True)) == [("delivered", "next.pdf")]
    assert manifest.exists()
