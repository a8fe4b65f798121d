"""What release 0.1.0 stored opens whole. That release wrote the files in format_1, but job.toml.

Its scan has four pages, of which the second is black and was left out as a separator. One watched
scan is held for review, and the watcher was killed as it began to publish another.
"""

import shutil
from pathlib import Path

import pytest

import pss_fast
from samples import edit, listing, scans_in


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "stored")


def pages_in(folder, pattern):
    return [page for path in sorted(folder.glob(pattern)) for page in scans_in(path)]


def test_a_manifest_is_exported_again(stored):
    first, _, *others = scans_in(stored / "scan.pdf")
    pss_fast.export_manifest(edit(stored / "out/scan.json", documents=[[1, 3, 4]]))
    assert listing(stored / "out") == ["scan 3.pdf", "scan.csv", "scan.json"]
    assert pages_in(stored / "out", "*.pdf") == [first, *others]


def test_a_batch_with_its_profile_is_known_to_be_done(stored):
    profile = pss_fast.Profile.load(stored / "job.toml")
    (outcome,) = pss_fast.split_batch(stored / "scan.pdf", stored / "out", profile)
    assert outcome.was_done


def test_waiting_scans_are_delivered(stored):
    first, _, *others = scans_in(stored / "scan.pdf")
    edit(stored / "in/held/held/held.json", reviewed=True)
    events = pss_fast.watch(stored / "in", out := stored / "delivered", once=True, workers=1)
    assert [event.kind for event in events] == ["delivered"] * 2
    assert pages_in(out, "held*.pdf") == pages_in(out, "killed*.pdf") == [first, *others]
    assert listing(stored / "in/done") == ["held.pdf", "killed.pdf"]
