"""What a watch folder does around a review: early deliveries, kept corrections and learning."""

import json
import os
import shutil

import pikepdf
import pytest

import pss_fast
from pss_fast import Profile
from pss_fast.files.staging import Staging
from pss_fast.service.watch.folders import Claim
from samples import edit, listing
from stationery import filled

SURE = Profile(sure=0.99)


@pytest.fixture
def once(inbox, out):
    def run(profile=None, **options):
        options = {"settle": 0, "interval": 0.01, "once": True, "workers": 1} | options
        return list(pss_fast.watch(inbox, out, profile, **options))

    return run


def collected(out):
    """Takes the documents away, as a consumer would. Returns each one's pages by its name."""
    found = {}
    for path in out.glob("*.pdf"):
        with pikepdf.open(path) as pdf:
            found[path.name] = str(pdf.docinfo.SourcePages)
        path.unlink()
    return found


@pytest.mark.parametrize("failing", [None, (Staging, "publish"), (Claim, "moved_to")])
def test_sure_documents_go_ahead_and_no_page_goes_twice(
    once, inbox, out, scan, monkeypatch, failing
):
    shutil.copy(scan, inbox)
    options, early = {"hold": True, "deliver_sure": True}, {}
    if failing:
        with monkeypatch.context() as patch, pytest.raises(pss_fast.OutputError):
            patch.setattr(*failing, lambda *_: (_ for _ in ()).throw(OSError("gone")))
            once(SURE, **options)
        early = collected(out)
    (event,) = once(SURE, **options)
    early |= collected(out)
    assert event.kind == "held" and event.time and listing(out) == []
    assert 0 < len(early) == len(event.manifest["delivered"]) < 6

    documents = [document["pages"] for document in event.manifest["documents"]]
    sure = [entry["pages"] for entry in event.manifest["delivered"]]
    held = inbox / "held/scan/scan.json"
    edit(held, documents=[list(range(1, 12))], reviewed=True)
    assert once(SURE, **options) == []  # It would deliver pages again.
    corrected = [part for d in documents for part in ([d] if d in sure else [[n] for n in d])]
    edit(held, documents=corrected, reviewed=True)
    (event,) = once(SURE, **options)
    late = collected(out)
    assert not early.keys() & late.keys() and len(early) + len(late) == len(corrected)
    for document in event.manifest["documents"]:
        assert (early | late)[document["file"]].startswith(str(document["pages"][0]))


def receipts(first):
    return filled(*(("receipt", seed) for seed in range(first, first + 8)))


def test_corrections_outlive_the_output_and_are_learnt(once, inbox, out):
    def split_count(number, **options):
        (inbox / f"{number}.pdf").write_bytes(receipts(10 * number))
        (event,) = once(learn=True, **options)
        return len(event.manifest["documents"]), event.manifest["model"]

    for number in 1, 2:  # One scan is not enough, since a new model is checked on another.
        assert split_count(number) == (8, "pss-small-3")
        shutil.copy(out / f"{number}.json", stale := out / "stale.json")
        pss_fast.export_manifest(
            edit(out / f"{number}.json", documents=[list(range(1, 9))], reviewed=True)
        )
        pss_fast.export_manifest(stale, out / "again", source=inbox / f"done/{number}.pdf")
        shutil.rmtree(out)
        (ahead := inbox / "done/notes.json").write_text("{}")
        os.utime(ahead, (4e9, 4e9))
    assert json.loads((inbox / "done/1.json").read_text())["review"]["cuts_removed"] == [
        *range(2, 9)
    ]
    assert split_count(3) == (1, "learnt-1")
    assert split_count(4, go_back=True) == (8, "pss-small-3")
    assert len(pss_fast.evaluate(inbox / "done")) == 2


def test_a_batch_notices_a_model_that_was_trained_again(labelled_scan, tmp_path, out):
    def batch():
        (outcome,) = pss_fast.split_batch([labelled_scan], out, Profile(model=str(tmp_path / "m")))
        return outcome

    pss_fast.train(labelled_scan, tmp_path / "m", force=True)
    assert not batch().was_done and batch().was_done
    pss_fast.train(labelled_scan, tmp_path / "m", force=True, read=False)
    assert "other weights" in str(batch().error)
