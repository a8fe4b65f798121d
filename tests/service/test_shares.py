"""The watch folder and `split` on shares, and beside another watcher."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import pss_fast
import shares
from pss_fast import Profile
from pss_fast.service.watch.folders import WatchFolders
from samples import add_text, edit, listing, saved, scanned_pdf

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def scan_of(pages):
    """With a text layer, so that PDFium opens it too."""
    add_text(pdf := scanned_pdf(pages), pdf.pages[0], "Dear Sir")
    return saved(pdf)


def once(inbox, out, profile=None, **options):
    events = pss_fast.watch(inbox, out, profile, settle=0, once=True, workers=2, **options)
    return [(event.kind, event.source.name) for event in events]


def hidden(folder):
    return [path.name for path in folder.rglob(".*") if path.name not in (".lock", ".probe")]


@pytest.fixture
def inbox(tmp_path):
    (inbox := tmp_path / "in").mkdir()
    (inbox / "scan.pdf").write_bytes(scan_of(9))
    return inbox


@pytest.mark.parametrize("rules", [shares.like_windows, shares.like_nfs])
def test_a_scan_is_held_delivered_or_set_aside(monkeypatch, tmp_path, inbox, out, rules):
    rules(monkeypatch)
    assert once(inbox, out, Profile(sure=1), hold=True) == [("held", "scan.pdf")]
    edit(inbox / "held/scan/scan.json", reviewed=True)
    assert once(inbox, out) == [("delivered", "scan.pdf")]
    (inbox / "short.pdf").write_bytes(scan_of(2))
    assert once(inbox, out, Profile.of(names="{source}-{number}" + "x" * 300)) == [
        ("failed", "short.pdf")
    ]
    assert (hidden(tmp_path), listing(inbox / "working")) == ([], [".lock", ".probe"])


@pytest.mark.parametrize("rules", [shares.like_windows, shares.like_nfs])
def test_a_split_leaves_nothing_hidden_and_nothing_open(monkeypatch, inbox, out, rules):
    rules(monkeypatch)
    with pss_fast.Splitter(workers=2) as splitter:
        result = splitter.split(inbox / "scan.pdf")
        assert not shares.is_open(inbox)
        for _ in range(2):
            result.write(out, force=True)
        assert (shares.is_open(inbox), hidden(out)) == (False, [])


def test_a_scan_that_another_program_has_open_holds_up_no_other(monkeypatch, inbox, out):
    move_to_done, opened = WatchFolders.move_to_done, []

    def scanned_for_viruses(folders, scan):
        if not opened:
            opened.append(scan.open("rb"))
        return move_to_done(folders, scan)

    shares.like_windows(monkeypatch)
    monkeypatch.setattr(WatchFolders, "move_to_done", scanned_for_viruses)
    (inbox / "next.pdf").write_bytes(scan_of(1))
    assert sorted(kind for kind, _ in once(inbox, out)) == ["delivered", "waiting"]
    opened[0].close()
    assert [kind for kind, _ in once(inbox, out)] == ["delivered"]
    assert listing(inbox / "done") == ["next.json", "next.pdf", "scan.json", "scan.pdf"]


@pytest.mark.parametrize("is_on_another_disk", [False, True])
def test_two_watchers_share_done(monkeypatch, tmp_path, is_on_another_disk):
    def work(side):
        return once(tmp_path / side, tmp_path / f"out-{side}", done=tmp_path / "done")

    if is_on_another_disk:
        shares.with_disk_of_its_own(monkeypatch, "done")
    scans = {pages: scan_of(pages) for pages in range(1, 9)}
    for pages, side in zip(scans, "abababab", strict=True):
        (tmp_path / side).mkdir(exist_ok=True)
        (tmp_path / side / f"{(pages + 1) // 2}.pdf").write_bytes(scans[pages])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, "ab"))
    for path in tmp_path.glob("out-*/*.json"):
        manifest = json.loads(path.read_bytes())
        assert (path.parent / manifest["source_path"]).read_bytes() == scans.pop(
            manifest["page_count"]
        )
    assert (scans, len(listing(tmp_path / "done"))) == ({}, 16)


def test_an_original_in_done_is_never_replaced(inbox, out):
    once(inbox, out, Profile(sure=1), hold=True)
    (inbox / "done/scan.pdf").write_bytes(b"another watcher's")
    edit(inbox / "held/scan/scan.json", reviewed=True)
    assert once(inbox, out) == [("delivered", "scan_2.pdf")]
    assert (inbox / "done/scan.pdf").read_bytes() == b"another watcher's"


@pytest.mark.parametrize("earlier", ["scan.tif", "scan.PDF"])
def test_a_name_is_not_used_again_while_done_has_it(inbox, out, earlier):
    (inbox / "done").mkdir()
    (inbox / "done" / earlier).touch()
    assert once(inbox, out) == [("delivered", "scan_2.pdf")]


def test_a_change_of_content_is_noticed_at_the_same_size_and_date(inbox, out):
    (inbox / "touched.pdf").write_bytes(scan_of(1))
    with closing(pss_fast.watch(inbox, out, interval=0.01, settle=0, workers=1)) as events:
        assert [next(events).kind, next(events).kind] == ["delivered"] * 2
        (inbox / "done/touched.pdf").touch()
        before = (scan := inbox / "done/scan.pdf").stat()
        scan.write_bytes(scan.read_bytes().replace(b"%PDF-1", b"%PDF-2"))
        os.utime(scan, ns=(before.st_atime_ns, before.st_mtime_ns))
        event = next(events)
    assert (event.source, "changed" in event.reason) == (inbox / "failed/scan.pdf", True)
    assert listing(inbox / "done") == ["touched.json", "touched.pdf"]
