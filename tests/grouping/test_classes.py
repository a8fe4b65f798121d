import csv
import json
import shutil

import numpy as np
import pytest

import pss_fast
from pss_fast import InputError, OptionError, Profile, TemplateIndex
from stationery import filled, png, scanned, write_documents

CLASSES = ["form", "invoice", "letter"]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return write_documents(tmp_path_factory.mktemp("examples"), range(5))


@pytest.fixture(scope="module")
def classes(grouper, examples, tmp_path_factory):
    grouper.teach(examples).save(path := tmp_path_factory.mktemp("taught") / "classes.json")
    return path


@pytest.fixture
def stream(tmp_path):
    (path := tmp_path / "in" / "scan.pdf").parent.mkdir()
    path.write_bytes(filled(("invoice", 10), ("letter", 10), ("receipt", 10), ("form", 10)))
    return path


def names(grouping):
    by_number = {group.number: group.name for group in grouping.groups}
    return [by_number.get(item.group) for item in grouping.items]


def test_scans_get_their_class_whichever_way_they_lie(grouper, classes):
    pages = [np.rot90(scanned(name, 10), turns) for turns, name in enumerate(CLASSES)]
    grouping = grouper.group([*pages, scanned("receipt", 10)], classes=classes)
    assert names(grouping) == [*CLASSES, None]
    assert all(0.5 < item.confidence <= 1 for item in grouping.items)
    assert grouping.items[3].reason == "like no class"


def test_a_class_may_hold_several_layouts(grouper, tmp_path):
    write_documents(tmp_path / "money", range(3), ("invoice", "receipt"))
    write_documents(tmp_path / "other", range(3), ("letter", "form"))
    batch = [filled((template, 10)) for template in ("receipt", "form", "invoice", "letter")]
    found = grouper.group(batch, classes=grouper.teach(tmp_path).index)
    assert names(found) == ["money", "other", "money", "other"]


def test_a_document_like_two_classes_gets_neither(grouper, examples, tmp_path):
    for name in "paid", "unpaid":
        shutil.copytree(examples / "invoice", tmp_path / name)
    (item,) = grouper.group([filled(("invoice", 10))], classes=grouper.teach(tmp_path).index).items
    assert item.group is None and "as like" in item.reason


def test_teach_names_the_examples_that_need_a_look(run, examples, tmp_path):
    folder = shutil.copytree(examples, tmp_path / "examples")
    (folder / "letter" / "misfiled.pdf").write_bytes(filled(("invoice", 7)))
    (folder / "letter" / "blank.png").write_bytes(png(np.full((990, 765), 255, np.uint8)))
    (folder / "form" / "bad.pdf").write_bytes(b"no PDF")
    (folder / "loose.pdf").write_bytes(filled(("form", 8)))
    (folder / "empty").mkdir()
    done = run("teach", "examples", "-o", "classes.json", "--json")
    assert done.returncode == 1
    for words in (
        "bad.pdf",
        "is blank",
        "more like invoice than letter",
        "loose.pdf",
        "empty has no",
    ):
        assert words in done.stderr
    sizes = {entry["name"]: entry["size"] for entry in json.loads(done.stdout)["classes"]}
    assert sizes == {"form": 5, "invoice": 5, "letter": 6}
    assert [t.name for t in TemplateIndex.load(tmp_path / "classes.json").templates] == CLASSES


def test_a_folder_without_classes_is_refused(grouper, examples, tmp_path):
    with pytest.raises(InputError, match="no subfolders"):
        grouper.teach(examples / "form")
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no readable example"):
        grouper.teach(tmp_path)


@pytest.mark.parametrize("key", ["layouts", "regression"])
def test_damaged_classes_are_refused(grouper, classes, tmp_path, key):
    stored = json.loads(classes.read_text())
    stored["templates"][0][key]["words"] = ["AAAA" * 2] if key == "layouts" else "AAAA" * 2
    (path := tmp_path / "damaged.json").write_text(json.dumps(stored))
    with pytest.raises((InputError, OptionError), match="change only its names"):
        grouper.group([filled(("form", 0))], classes=path)


def test_a_split_files_documents_by_class(classes, stream, out):
    result = pss_fast.split(stream, count=4, classes=classes)
    documents = result.write(out, names="{class}/{number}", index=True)["documents"]
    assert [document["class"] for document in documents] == ["invoice", "letter", None, "form"]
    assert documents[2]["reasons"] == {"class": "like no class"}
    files = ["invoice/001.pdf", "letter/002.pdf", "unknown/003.pdf", "form/004.pdf"]
    assert all((out / file).is_file() for file in files)
    rows = list(csv.DictReader((out / "scan.csv").read_text("utf-8-sig").splitlines()))
    assert [row["file"] for row in rows] == files
    assert float(rows[0]["class_confidence"]) == documents[0]["class_confidence"] > 0.9


def test_export_classifies_a_split_that_had_no_classes(classes, stream, out):
    pss_fast.split(stream, count=4).write(out)
    manifest = pss_fast.export_manifest(out / "scan.json", classes=classes, names="{class}/{first}")
    assert manifest["documents"][0]["file"] == "invoice/1.pdf"
    assert not list(out.glob("*.pdf"))


def test_watch_classifies_by_its_profile(classes, stream, out, tmp_path):
    shutil.copy(classes, tmp_path)
    (profile := tmp_path / "job.toml").write_text('classes = "classes.json"\ncount = 4')
    options = {"settle": 0, "interval": 0.01, "once": True, "workers": 1}
    (event,) = pss_fast.watch(stream.parent, out, Profile.load(profile), **options)
    assert [d["class"] for d in event.manifest["documents"]] == ["invoice", "letter", None, "form"]
