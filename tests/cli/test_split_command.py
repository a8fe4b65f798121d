"""The command as users run it, in a process of its own."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pikepdf
import pytest

from samples import COMMAND, saved, scanned_pdf

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


def test_the_readme_example(run, tmp_path, out):
    assert run("example").returncode == 0
    source = (tmp_path / "example.pdf").read_bytes()
    done = run("split", "example.pdf", "-o", "out")
    assert done.returncode == 0
    assert re.fullmatch(
        r"6 documents from \d+ pages, \d+ doubtful cuts?, .* per second on \w+\n", done.stderr
    )
    manifest, labels = (json.loads((d / "example.json").read_text()) for d in (out, tmp_path))
    assert [d["pages"] for d in manifest["documents"]] == [d["pages"] for d in labels["documents"]]
    for document in manifest["documents"]:
        assert len(pikepdf.open(out / document["file"]).pages) == len(document["pages"])
    assert (tmp_path / "example.pdf").read_bytes() == source
    assert [run(*again).returncode for again in (["example"], ["split", "example.pdf"])] == [2, 2]
    assert run("split", "example.pdf", "--force").returncode == 0


def test_json_and_dry_run(run, scan, tmp_path):
    done = run("split", scan, scan, "--json", "--dry-run", "--count", 2, "--method", "sequence")
    first, second = map(json.loads, done.stdout.splitlines())
    assert first == second
    assert first.items() >= {"format": 1, "source": "scan.pdf", "device": "cpu"}.items()
    assert [page["page"] for page in first["pages"]] == list(range(1, first["page_count"] + 1))
    assert [document["file"] for document in first["documents"]] == [None, None]
    assert list(tmp_path.iterdir()) == [scan]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.pdf"], "missing.pdf: No such file"),
        (["empty.pdf"], "empty"),
        (["half.pdf"], "truncated"),
        (["locked.pdf"], "needs a password; give it with --password"),
        (["locked.pdf", "--password", "guess"], "password is wrong"),
        (["scan.pdf", "--count", "999"], "count 999 is impossible"),
        (["scan.pdf", "--count", "0"], "at least 1"),
        (["scan.pdf", "--count", "many"], "--count"),
        (["scan.pdf", "--workers", "-1"], "workers"),
        (["scan.pdf", "--model", "other"], "neither bundled"),
        (["scan.pdf", "--device", "cuda"], "cuda"),
        (["scan.pdf", "-o", "empty.pdf"], "not a folder"),
    ],
)
def test_a_mistake_gets_one_line_and_no_output(run, scan, out, arguments, message):
    scan.with_name("empty.pdf").touch()
    scan.with_name("half.pdf").write_bytes(scan.read_bytes()[:50_000])
    scanned_pdf().save(scan.with_name("locked.pdf"), encryption=pikepdf.Encryption("o", "u"))
    done = run("split", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert not out.exists()


def test_one_bad_input_does_not_stop_the_others(run, scan, out):
    assert run("split", "missing.pdf", scan).returncode == 1
    assert (out / "scan.json").exists()


def test_an_unreadable_page_gives_exit_code_one(run, tmp_path, out):
    pdf = scanned_pdf(2)
    pdf.pages[1].Resources = pikepdf.Dictionary()
    pdf.save(tmp_path / "scan.pdf")
    done = run("split", "scan.pdf")
    assert done.returncode == 1
    assert "page 2 is unreadable" in done.stderr
    assert len(pikepdf.open(out / "scan-001.pdf").pages) == 2


def test_inputs_of_one_name_do_not_replace_each_other(run, scan, tmp_path, out):
    (tmp_path / "tuesday").mkdir()
    shutil.copy(scan, tmp_path / "tuesday")
    assert run("split", scan, "tuesday/scan.pdf", "--force").returncode == 0
    assert sorted(path.name for path in out.glob("*.json")) == ["scan.json", "scan_2.json"]


def test_force_does_not_replace_another_input(run, scan):
    other = shutil.copy(scan, scan.with_name("scan-002.pdf"))
    done = run("split", scan, other, "-o", ".", "--force")
    assert (done.returncode, other.read_bytes()) == (1, scan.read_bytes())
    assert "scan-002.pdf is an input" in done.stderr


def test_the_password_may_come_from_the_environment(run, tmp_path, out):
    scanned_pdf().save(tmp_path / "scan.pdf", encryption=pikepdf.Encryption("o", "u"))
    assert run("split", "scan.pdf", env=os.environ | {"PSS_FAST_PASSWORD": "u"}).returncode == 0
    assert pikepdf.open(out / "scan-001.pdf", password="u").is_encrypted


@posix_only
def test_a_file_name_stays_text(run, scan, out):
    name = "a {0} %s é\n\x1b[2J"
    scan.rename(scan.with_name(f"{name}.pdf"))
    done = run("split", f"{name}.pdf")
    assert "\x1b" not in done.stdout + done.stderr
    assert (
        json.loads((out / f"{name}.json").read_text())["documents"][0]["file"] == f"{name}-001.pdf"
    )


@posix_only
@pytest.mark.parametrize("workers", [0, 2])
def test_a_full_disk_gets_one_line_and_leaves_nothing(run, scan, out, workers):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = run("split", scan, "--workers", workers, preexec_fn=limit)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "cannot write to out" in done.stderr
    assert list(out.iterdir()) == []


def test_no_workers_means_no_child_process(scan):
    script = """
import multiprocessing.util, os, subprocess
from pss_fast.cli import main
os.fork = multiprocessing.util.spawnv_passfds = subprocess.Popen = None
raise SystemExit(main(["split", "scan.pdf", "--workers", "0"]))
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=scan.parent).returncode == 0


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_while_writing_leaves_nothing(tmp_path, out, stop):
    pdf = scanned_pdf()
    for _ in range(499):
        pdf.pages.append(pdf.pages[0])
    (tmp_path / "scan.pdf").write_bytes(saved(pdf))
    command = [*COMMAND, "split", "scan.pdf", "--count", "500"]
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        while process.poll() is None and not any(out.glob(".*/*.part")):
            time.sleep(0.001)
        os.killpg(process.pid, stop)
        assert b"Traceback" not in process.stderr.read()
    assert (process.returncode, list(out.iterdir())) == (128 + stop, [])


@posix_only
def test_progress_shows_on_a_terminal(scan):
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([*COMMAND, "split", scan.name], cwd=scan.parent, stderr=theirs, check=True)
    assert b"Splitting" in os.read(ours, 4096)
