import json

import pikepdf
import pytest
from PIL import Image

import pss_fast
from faulty_decoder import CRASH, FATAL_WIDTH, break_decoder, spawn_workers
from samples import scanned_pdf
from shredded import order_of, save_pile, strips_of

CRASHED = "the decoder crashed on this page"


@pytest.fixture
def truth(monkeypatch, tmp_path):
    """A pile in which one file, and the first page of another, crash the decoder."""
    (names,) = save_pile(tmp_path / "pile", [strips := strips_of(1)])
    fatal = Image.new("L", (FATAL_WIDTH, 1754), 255)
    fatal.save(tmp_path / "pile/bad.png")
    fatal.save(tmp_path / "pile/two.tif", save_all=True, append_images=[Image.fromarray(strips[3])])
    (tmp_path / "pile" / names[3]).unlink()
    names[3] = "two.tif#p2"
    break_decoder(monkeypatch, tmp_path / "site", CRASH)
    return names


def test_a_crash_costs_one_file_or_page(run, truth):
    done = run("unshred", "pile", "--json", "--workers", "2")
    found = json.loads(done.stdout)
    assert (done.returncode, [page["strips"] for page in found["pages"]]) == (1, [truth])
    assert found["errors"] == {"bad.png": CRASHED, "two.tif#p1": CRASHED}
    assert f"pss-fast: bad.png: {CRASHED}" in done.stderr


def test_spawned_workers_find_what_threads_do(monkeypatch, tmp_path, truth):
    (tmp_path / "pile/bad.png").unlink()
    spawn_workers(monkeypatch)
    spawned, on_threads = (pss_fast.unshred(tmp_path / "pile", workers=n) for n in (1, 0))
    assert (order_of(spawned), spawned.errors) == ([truth], {"two.tif#p1": CRASHED})
    assert spawned.as_json()["pages"] == on_threads.as_json()["pages"]


def test_the_command_says_how_to_give_a_password(run, tmp_path):
    save_pile(tmp_path / "pile", [strips_of(1)[:2]])
    scanned_pdf().save(tmp_path / "pile/locked.pdf", encryption=pikepdf.Encryption("o", "u"))
    done = run("unshred", "pile")
    assert (done.returncode, "give it with --password" in done.stderr) == (1, True)
