"""A kill before any one step on the disk loses no page and delivers none twice."""

import itertools
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import shares
from pss_fast import Profile, export_manifest, split_batch, watch
from pss_fast.runtime.forks import inherit_values
from samples import edit, listing, pdf_of, saved, scanned_pdf, scans_in, sheet

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
STEPS = {"os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir"}
EVERY_PAGE = Profile.of(fixed_pages=1, separators=False, read=False)


def dies_at(step, action, after=None):
    """Runs the action in a copy of this process. False if it has fewer steps.

    Steps are counted from when the file `after` exists.
    """

    def die(event, _):
        if event in STEPS and (after is None or after.exists()) and next(counter) == step:
            os._exit(9)

    counter = itertools.count()
    if (child := os.fork()) == 0:
        inherit_values()  # the loaded model
        sys.addaudithook(die)
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9


def fresh_folders(tmp_path):
    for step in itertools.count():
        (folder := tmp_path / str(step)).mkdir()
        (folder / "scan.pdf").write_bytes(saved(scanned_pdf(2)))
        yield step, folder, scans_in(folder / "scan.pdf")


def collect(out):
    """As the next system does: it copies each document, and removes all that it sees."""
    pages = [page for path in sorted(out.glob("*.pdf")) for page in scans_in(path)]
    for path in out.glob("[!.]*"):
        path.unlink()
    return pages


@pytest.mark.parametrize(
    ("scan", "is_on_another_disk"), [("scan.pdf", False), ("scan.pdf", True), ("scan", True)]
)
def test_the_watch_folder(tmp_path, monkeypatch, scan, is_on_another_disk):
    if is_on_another_disk:
        shares.with_disk_of_its_own(monkeypatch, "done")
    profile = replace(EVERY_PAGE, join=scan == "scan")
    for step, folder, pages in fresh_folders(tmp_path):
        out = folder / "out"
        if profile.join:
            (folder / scan).mkdir()
            for number in range(2):
                (folder / scan / f"{number}.pdf").write_bytes(pdf_of([sheet(number)]))
            (folder / "scan.pdf").unlink()

        def work(folder=folder, out=out):
            list(watch(folder, out, profile, settle=0, once=True, workers=1))

        # Another disk changes only the steps after the delivery.
        was_killed = dies_at(step, work, out / "scan.json" if is_on_another_disk else None)
        delivered = collect(out)
        assert not dies_at(-1, work)
        assert delivered + collect(out) == pages
        assert (listing(folder / "done"), listing(out)) == (sorted([scan, "scan.json"]), [])
        assert listing(folder / "working") == [".lock", ".probe"]
        assert not profile.join or listing(folder / "done/scan") == ["0.pdf", "1.pdf"]
        if not was_killed:
            break
    assert step > (8 if is_on_another_disk else 15)


@pytest.mark.parametrize("resume", [True, False], ids=["a batch", "one input"])
def test_a_split_that_is_run_again(tmp_path, resume):
    for step, folder, pages in fresh_folders(tmp_path):

        def work(folder=folder):
            scan, out = folder / "scan.pdf", folder / "out"
            (outcome,) = split_batch(scan, out, EVERY_PAGE, resume=resume)
            assert outcome.error is None

        was_killed = dies_at(step, work)
        if was_killed or resume:
            work()
        assert listing(folder / "out") == ["scan-001.pdf", "scan-002.pdf", "scan.json"]
        assert collect(folder / "out") == pages
        if not was_killed:
            break
    assert step > 8


def test_an_export(tmp_path):
    (first := tmp_path / "first").mkdir()
    (first / "scan.pdf").write_bytes(saved(scanned_pdf(2)))
    list(split_batch(first / "scan.pdf", first / "out", EVERY_PAGE))
    edit(first / "out/scan.json", documents=[[1, 2]])
    for step in itertools.count():
        out = shutil.copytree(first, tmp_path / str(step)) / "out"
        was_killed = dies_at(step, lambda out=out: export_manifest(out / "scan.json"))
        export_manifest(out / "scan.json")
        assert listing(out) == ["scan-001.pdf", "scan.json"]
        assert collect(out) == scans_in(first / "scan.pdf")
        if not was_killed:
            break
    assert step > 8


def test_the_command_under_random_kills():
    script = Path(__file__).parents[2] / "benchmarks/watch_kills.py"
    done = subprocess.run([sys.executable, script, "--files=24", "--kills=4"], capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
