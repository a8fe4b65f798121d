"""Joining in the command, in batches and in the watch folder."""

import json
import os
import sys
from contextlib import closing

import pytest

import pss_fast
import shares
from pss_fast import Profile
from pss_fast.service.batch import BatchInput
from samples import edit, encoded, listing, saved, scanned_pdf, scans_in, sheet

ONE, TWO = saved(scanned_pdf(1)), saved(scanned_pdf(2))
JPEG = encoded(sheet(size=(170, 220)), "JPEG")
QUICK = {"read": False, "separators": False}


def drop(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name.replace("_", ".")).write_bytes(data)
    return folder


def test_the_command_joins_fronts_and_backs_and_names_the_option(run, tmp_path, out):
    drop(tmp_path, fronts_pdf=TWO, backs_pdf=TWO, list_txt=b"fronts.pdf\nbacks.pdf\n")
    options = "--list", "list.txt", "--two-pass", "reversed", "--count", "1"
    refused = run("split", *options)
    assert (refused.returncode, out.exists()) == (2, False)
    assert "use --join" in refused.stderr
    assert run("split", *options, "--join").returncode == 0
    first, second = scans_in(tmp_path / "fronts.pdf")
    assert scans_in(out / "fronts-001.pdf") == [first, second, second, first]


def test_a_batch_is_one_stream_that_resumes_until_a_file_changes(tmp_path, out):
    pile = drop(tmp_path / "pile", a_pdf=ONE, b_pdf=TWO)
    (tmp_path / "job.toml").write_text("join = true\nread = false\nbookmarked = true")
    profile, inputs = Profile.load(tmp_path / "job.toml"), [pile / "a.pdf", pile / "b.pdf"]
    (first,), (again,) = (pss_fast.split_batch(inputs, out, profile) for _ in range(2))
    assert (first.manifest["page_count"], first.was_done, again.was_done) == (3, False, True)
    assert listing(out) == ["a-bookmarked.pdf", "a.json"]
    drop(pile, b_pdf=ONE)
    (changed,) = pss_fast.split_batch(inputs, out, profile)
    assert "of another scan" in str(changed.error)
    (refused,) = pss_fast.split_batch(pile, None, profile, join=False)
    assert refused.error.hint == "join"


def test_two_inputs_may_each_hold_both_passes(tmp_path):
    inputs = sorted(drop(tmp_path, a_pdf=TWO, b_pdf=TWO).iterdir())
    profile = Profile.of(two_pass="in-order", join=False, **QUICK)
    assert [o.manifest["order"] for o in pss_fast.split_batch(inputs, None, profile)] == [
        [1, 2]
    ] * 2


def test_a_ray_actor_gets_absolute_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joined = BatchInput("a and 1 more", "a", ("a", "b")).anywhere().joined
    assert joined == (str(tmp_path / "a"), str(tmp_path / "b"))


@pytest.fixture
def once(tmp_path, out):
    def run(settings=(), **options):
        profile = Profile.of(join=True, **QUICK | dict(settings))
        options = {"settle": 0, "interval": 0.01, "once": True, "workers": 1} | options
        run.events = list(
            pss_fast.watch(tmp_path / "in", options.pop("out", out), profile, **options)
        )
        return sorted((event.kind, event.source.name) for event in run.events)

    return run


def test_a_subfolder_is_one_stream_and_the_watchers_own_are_none(once, tmp_path):
    inbox, out = tmp_path / "in", tmp_path / "in/results/today"
    drop(inbox / "done/2027.01", x_pdf=ONE)
    drop(inbox / "2027.01", p10_pdf=TWO, p2_jpg=JPEG)
    drop(inbox / "empty")
    drop(out, earlier_pdf=ONE)
    drop(inbox, single_pdf=ONE)
    delivered = [("delivered", "2027.01_2"), ("delivered", "single.pdf")]
    assert once({"count": 1}, out=out) == delivered
    assert listing(inbox) == ["done", "empty", "failed", "held", "results", "working"]
    assert scans_in(out / "2027.01_2-001.pdf") == [
        JPEG,
        *scans_in(inbox / "done/2027.01_2/p10.pdf"),
    ]
    manifest = pss_fast.export_manifest(edit(out / "2027.01_2.json", documents=[[1, 2], [3]]))
    assert manifest["sources"][0]["path"] == "../../done/2027.01_2/p2.jpg"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_subfolder_waits_until_it_is_complete(once, tmp_path):
    inbox = tmp_path / "in"
    drop(inbox / "half", a_pdf=ONE, b_pdf=ONE[:900])
    drop(inbox / "image", a_pdf=ONE, b_jpg=JPEG[:900])
    os.utime(inbox / "image/a.pdf", (0, 0))
    drop(inbox / "part", a_pdf=ONE, b_pdf=ONE, c_pdf_part=ONE)
    drop(inbox / "fronts", a_pdf=TWO)
    (drop(inbox / "link", a_pdf=ONE) / "b.pdf").symlink_to(inbox / "half/a.pdf")
    with (drop(inbox / "open", a_pdf=ONE, b_pdf=ONE) / "b.pdf").open("ab"):
        assert {kind for kind, _ in once({"two_pass": "reversed"})} == {"waiting"}
    reasons = {event.source.name: event.reason for event in once.events}
    assert {name: reason[:22] for name, reason in reasons.items()} == {
        "half": "b.pdf: the PDF is trun",
        "image": "b.jpg: the image canno",
        "part": "c.pdf.part has the nam",
        "fronts": "two passes need the fr",
        "link": "b.pdf is a link, and l",
        "open": "it is open",
    }
    drop(inbox / "fronts", b_pdf=TWO)
    assert once({"two_pass": "reversed"}, patience=0) == [
        *(("delivered", name) for name in ("fronts", "image", "open")),
        *(("failed", name) for name in ("half", "link", "part")),
    ]
    assert listing(inbox / "failed/half") == ["a.pdf", "b.pdf"]
    assert "b.pdf: the PDF is truncated" in (inbox / "failed/half.txt").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_held_subfolder_is_reviewed_and_delivered(once, tmp_path, out, monkeypatch):
    shares.like_windows(monkeypatch)
    drop(tmp_path / "in/pile", a_pdf=ONE, b_pdf=TWO)
    assert once({"sure": 1}, hold=True) == [("held", "pile")]
    with pss_fast.ReviewServer(tmp_path / "in/held") as server:
        store = server.manifests
        shown = store.show(key := store.streams()[0]["id"])
        assert store.picture(key, 3, "small", None).startswith(b"\xff\xd8")
        edits = [{"kind": "answer", "index": at, "value": at == 2} for at in (1, 2)]
        for change in *edits, {"kind": "finish"}:
            shown = store.edit(key, shown["revision"], change)
    assert once() == [("delivered", "pile")]
    manifest = json.loads((out / "pile.json").read_text())
    assert [document["pages"] for document in manifest["documents"]] == [[1, 2], [3]]
    assert manifest["sources"][1]["path"] == "../in/done/pile/b.pdf"


def test_a_subfolder_that_grows_after_its_delivery_is_set_aside(tmp_path, out):
    drop(tmp_path / "in/pile", a_pdf=ONE)
    profile, options = Profile.of(join=True, **QUICK), {"settle": 0, "interval": 0.01, "workers": 1}
    with closing(pss_fast.watch(tmp_path / "in", out, profile, **options)) as events:
        drop(next(events).source, b_pdf=ONE)
        late = next(events)
    assert (late.kind, listing(late.source)) == ("failed", ["a.pdf", "b.pdf"])
    assert "it grew" in late.reason
