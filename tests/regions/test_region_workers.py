from pathlib import Path

import pytest

from faulty_decoder import CRASH, FATAL_WIDTH, HANG, break_decoder, spawn_workers
from pss_fast import RegionFinder, evaluate_regions
from screens import SHOT, labelled, screenshot

FILES = ["good.json", "good.mask.png", "good.overlay.png"]
# The overlay decodes the screenshot again, when the mask is staged already.
CRASH_WHILE_WRITING = f"glob.glob('out/.pss-fast-*/*.part') and {CRASH}"


@pytest.fixture
def inputs(tmp_path):
    (folder := tmp_path / "in").mkdir()
    screenshot().crop((0, 0, FATAL_WIDTH, 200)).save(folder / "bad.png")
    (folder / "good.png").write_bytes(SHOT.read_bytes())
    return folder


@pytest.mark.parametrize("fault", [CRASH, CRASH_WHILE_WRITING], ids=["reading", "writing"])
def test_a_crash_costs_one_screenshot_and_leaves_nothing(
    run, monkeypatch, tmp_path, inputs, out, fault
):
    break_decoder(monkeypatch, tmp_path / "site", fault)
    done = run("regions", "in", "-o", "out", "--workers", "1")
    assert "bad.png: the decoder crashed" in done.stderr
    assert (done.returncode, sorted(path.name for path in out.iterdir())) == (1, FILES)


def test_a_hang_ends_at_the_timeout(monkeypatch, tmp_path, inputs, out):
    break_decoder(monkeypatch, tmp_path / "site", HANG)
    spawn_workers(monkeypatch)
    with RegionFinder(device="cpu", workers=1, timeout=3) as finder:
        (outcome,) = finder.find_all(inputs / "bad.png", out)
    assert "hung" in outcome.error
    assert not out.exists()


def test_spawned_workers_find_what_threads_do(finder, monkeypatch, tmp_path, inputs, out):
    break_decoder(monkeypatch, tmp_path / "site", CRASH)
    spawn_workers(monkeypatch)
    labelled(tmp_path / "truth")
    with RegionFinder(device="cpu", workers=1) as spawned:
        bad, good, in_memory = spawned.find_all([inputs, screenshot()])
        monkeypatch.chdir(tmp_path)  # which the worker does not follow
        (written,) = spawned.find_all("in/good.png", "out")
        scores = evaluate_regions("truth", finder=spawned)
    assert "the decoder crashed" in bad.error
    assert good.page.regions == in_memory.page.regions == finder.find(SHOT).regions
    assert written.file == Path("out/good.json")
    assert sorted(path.name for path in out.iterdir()) == FILES
    assert scores == evaluate_regions("truth", finder=finder)
    assert spawned.find(SHOT).regions == good.page.regions  # on threads, once it is closed


def test_the_command_says_how_to_replace_a_result(run, finder, out):
    finder.find(SHOT).write(out)
    done = run("regions", SHOT, "-o", "out", "--workers", "0")
    assert (done.returncode, "exists; use --force to replace it" in done.stderr) == (2, True)
