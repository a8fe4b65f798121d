"""Several files are in work at once, and documents are staged while later pages are read."""

import errno
import threading
import time
from contextlib import closing

import pytest

import pss_fast
from pss_fast import Profile, SettledDocument, Splitter, split_batch
from pss_fast.files.staging import Staging
from pss_fast.runtime.cancellation import current_scope
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.documents import DocumentWriter
from samples import labelled, letter, listing, pdf_of, saved, scanned_pdf, scans_in

# The bars on these pages look like barcodes, and searching 400 of them takes a minute.
EVERY_SECOND_PAGE = Profile.of(fixed_pages=2, separators=False)


@pytest.fixture
def long_scan(tmp_path):
    (tmp_path / "in").mkdir()
    (path := tmp_path / "in/long.pdf").write_bytes(saved(scanned_pdf(400, size=(170, 220))))
    return path


def before_split(monkeypatch, action):
    real = Splitter.split

    def split(self, stream, **options):
        action(stream.name)
        return real(self, stream, **options)

    monkeypatch.setattr(Splitter, "split", split)


def delivered(out):
    return [page for path in sorted(out.glob("*.pdf")) for page in scans_in(path)]


def test_documents_are_staged_while_later_pages_are_read(long_scan, out):
    seen = []

    def progress(done, total):
        deadline = time.monotonic() + 30
        while 300 < done < total and not seen and time.monotonic() < deadline:
            seen.extend(out.glob(".*/*.part"))
        assert not list(out.glob("*.pdf")) or done == total

    (outcome,) = split_batch(long_scan, out, EVERY_SECOND_PAGE, progress=progress)
    assert seen
    assert (len(outcome.manifest["documents"]), delivered(out)) == (200, scans_in(long_scan))


@pytest.mark.parametrize("rules", [{}, {"duplex": True, "blanks": "drop"}, {"max_pages": 7}])
def test_early_staging_changes_no_file(long_scan, tmp_path, rules):
    profile = Profile.of(**rules, separators=False)
    (outcome,) = split_batch(long_scan, tmp_path / "early", profile, workers=1)
    assert outcome.manifest == profile.splitter().split(long_scan).write(tmp_path / "late")
    for name in (file["name"] for file in outcome.manifest["files"]):
        assert scans_in(tmp_path / "early" / name) == scans_in(tmp_path / "late" / name)


def test_the_manifest_overrules_a_document_that_was_staged_early(splitter, scan, out):
    result, staging = splitter.split(scan), Staging(out, "scan")
    destination = Destination(out, "scan")
    with (
        staging.held(),
        DocumentWriter(result.stream, destination, result.workers, staging.file) as writer,
    ):
        writer.start([SettledDocument([9, 10], 1, None, result.pages[8:10])])
        writer.finish(result.manifest())
        files = map(staging.file, range(len(result.documents)))
        assert [page for file in files for page in scans_in(file)] == scans_in(scan)


@pytest.mark.parametrize("force", [False, True])
def test_a_contested_name_goes_to_the_first_input_though_it_ends_last(
    tmp_path, out, monkeypatch, force
):
    paths, second_is_staged = [tmp_path / "a.pdf", tmp_path / "b.pdf"], threading.Event()
    for seed, path in enumerate(paths):
        path.write_bytes(pdf_of([labelled("A17", on=letter(seed), at=(0.5, 0.1))]))
    finish = DocumentWriter.finish
    monkeypatch.setattr(DocumentWriter, "finish", lambda *a: finish(*a) or second_is_staged.set())
    waits = []
    before_split(
        monkeypatch, lambda name: name == "a.pdf" and waits.append(second_is_staged.wait(30))
    )
    profile = Profile.of(start_barcode="A17", names="{barcode}")
    outcomes = list(split_batch(paths, out, profile, force=force))
    assert waits == [True]
    assert [o.manifest["documents"][0]["file"] for o in outcomes] == ["A17.pdf", "A17_2.pdf"]
    assert [scans_in(out / name) for name in ("A17.pdf", "A17_2.pdf")] == [*map(scans_in, paths)]


def test_a_batch_that_is_closed_leaves_only_whole_streams(tmp_path, out):
    paths = [tmp_path / f"{number:02}.pdf" for number in range(40)]
    for path in paths:
        path.write_bytes(saved(scanned_pdf(4, size=(170, 220))))
    with closing(split_batch(paths, out, EVERY_SECOND_PAGE, workers=2)) as outcomes:
        next(outcomes)
    stems = [path.stem for path in sorted(out.glob("*.json"))]
    assert listing(out) == [s + end for s in stems for end in ("-001.pdf", "-002.pdf", ".json")]
    assert not any(outcome.error for outcome in split_batch(paths, out, EVERY_SECOND_PAGE))
    assert delivered(out) == [page for path in paths for page in scans_in(path)]


def test_a_new_scan_passes_a_slow_one_which_a_closed_watch_leaves_for_the_next(
    long_scan, out, monkeypatch
):
    inbox = long_scan.parent

    def stall(name):
        if name == "long.pdf":
            (inbox / "short.pdf").write_bytes(saved(scanned_pdf(1)))
            while True:
                current_scope().check()
                time.sleep(0.01)

    options = {"settle": 0.05, "interval": 0.01, "workers": 1}
    with monkeypatch.context() as patch:
        before_split(patch, stall)
        with closing(pss_fast.watch(inbox, out, EVERY_SECOND_PAGE, **options)) as events:
            assert next(events)[:2] == ("delivered", inbox / "done/short.pdf")
    assert (listing(inbox / "failed"), listing(out)) == ([], ["short-001.pdf", "short.json"])
    (event,) = pss_fast.watch(inbox, out, EVERY_SECOND_PAGE, once=True, **options)
    assert event[:2] == ("delivered", inbox / "done/long.pdf")


def test_a_stopped_watch_reports_every_scan_that_it_has_delivered(tmp_path, out):
    (inbox := tmp_path / "in").mkdir()
    for number in range(30):
        (inbox / f"{number}.pdf").write_bytes(saved(scanned_pdf(1, size=(170, 220))))
    stop, names = threading.Event(), []
    for event in pss_fast.watch(inbox, out, settle=0, workers=1, stop=stop):
        stop.set()
        names.append(event.source.name)
    assert sorted(names) == [name for name in listing(inbox / "done") if ".json" not in name]
    assert len(names) + len(list(inbox.glob("*.pdf"))) == 30


@pytest.mark.parametrize("unlucky", ["a", "abc"])
def test_a_full_disk_is_one_pause_and_hides_no_delivery(
    tmp_path, out, monkeypatch, caplog, unlucky
):
    (inbox := tmp_path / "in").mkdir()
    for name in "abc":
        (inbox / f"{name}.pdf").write_bytes(saved(scanned_pdf(1, size=(170, 220))))
    all_in_hand, to_fail = threading.Barrier(3), set(unlucky)

    def fail_once(name):
        if to_fail == set(unlucky):
            all_in_hand.wait(30)
        if name[0] in to_fail:
            time.sleep(0.1)
            to_fail.remove(name[0])
            raise OSError(errno.ENOSPC, "No space left on device")

    before_split(monkeypatch, fail_once)
    options = {"settle": 0, "interval": 0.01, "workers": 1}
    with closing(pss_fast.watch(inbox, out, EVERY_SECOND_PAGE, **options)) as events:
        found = [next(events) for _ in range(3)]
    names = [event.source.stem for event in found if event.kind == "delivered"]
    assert sorted(names) == ["a", "b", "c"] and names[-1] in unlucky
    assert caplog.text.count("No space left") == 1
