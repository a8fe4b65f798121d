import csv
import io
import json
from contextlib import closing

import numpy as np
import pikepdf
import pytest

import pss_fast
from pss_fast import InputError, OptionError, Profile, TemplateIndex
from pss_fast.grouping.drift import measure_drift
from pss_fast.grouping.matching import Matches
from pss_fast.grouping.tagging import Tagger
from pss_fast.pages import open_stream
from pss_fast.runtime.workers import Workers
from samples import saved
from stationery import filled, groups_of, scanned

NAMES = {0: "Lab/request", 1: "Freight invoice"}  # of the form and of the invoice


@pytest.fixture
def index(grouper, documents, tmp_path):
    index = grouper.group(documents).template_index()
    for group, name in NAMES.items():
        index = index.named(group, name)
    index.save(tmp_path / "templates.json")
    return tmp_path / "templates.json"


@pytest.mark.parametrize("make", [lambda *document: filled(document), scanned])
def test_new_documents_are_assigned_and_unseen_ones_flagged(grouper, index, make):
    batch = [make(template, seed) for template in ("invoice", "receipt") for seed in (10, 11, 12)]
    grouping = grouper.group(batch, templates=index)
    assert groups_of(grouping) == [1, 1, 1, 3, 3, 3]
    assert [item.unseen for item in grouping.items] == [False] * 3 + [True] * 3
    assert [group.title for group in grouping.groups] == ["Freight invoice", "new-group-3"]
    assert "1 new group holds 3 documents" in grouping.drift.findings

    extended = grouping.template_index()
    sizes = [(template.name, template.size) for template in extended.templates]
    assert sizes == [("Lab/request", 4), ("Freight invoice", 7), (None, 4), (None, 3)]
    assert groups_of(grouper.group([make("receipt", 20)], templates=extended)) == [3]


def test_the_same_layout_from_another_sender_gets_no_tag(grouper, index):
    def invoice(sender):
        with pikepdf.open(io.BytesIO(filled(("invoice", 10)))) as pdf:
            operators = pdf.pages[0].Contents.read_bytes()
            pdf.pages[0].Contents.write(operators.replace(b"Example Freight Ltd", sender))
            return saved(pdf)

    batch = map(invoice, (b"Example Freight Ltd", b"Quayside Bakery Supplies"))
    own, other = grouper.group(list(batch), templates=index).items
    assert own.group == 1 and own.confidence > 0.9
    assert other.unseen and other.likeness is None


def test_a_batch_like_the_first_shows_no_drift(grouper, index):
    batch = [filled((t, seed)) for t in ("invoice", "letter", "form") for seed in range(10, 14)]
    assert grouper.group(batch, templates=index).drift.findings == []


def test_drift_in_the_mix_and_in_one_template(index):
    earlier = TemplateIndex.load(index).with_documents(np.arange(300) % 3)
    positions = np.repeat([0, 1, 2, -1], [100, 10, 100, 90])
    similarity = np.where(positions == 0, 0.6, 0.8)
    drift = measure_drift(
        earlier, Matches(positions, similarity, -1.0 * positions, np.full(300, 0.8), []), []
    )
    assert drift.findings == [
        "30% of the documents are unseen, against 0% before",
        "Lab/request has changed: its likeness has fallen by 0.20",
        "Freight invoice is 3% of the documents, against 33% before",
    ]


def test_an_index_without_templates_finds_all_unseen(grouper):
    empty = grouper.group([]).template_index()
    assert grouper.group([filled(("form", 0))], templates=empty).items[0].unseen
    with pytest.raises(pss_fast.OutputError, match="no group to save"):
        empty.save("never.json", force=True)


def test_a_removed_group_is_unseen_and_its_number_is_not_used_again(grouper, index):
    earlier = TemplateIndex.load(index).without(2)
    grouping = grouper.group([filled(("letter", 10)), filled(("letter", 11))], templates=earlier)
    assert groups_of(grouping) == [3, 3] and grouping.drift.unseen_share_before == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_index_may_be_named_in_an_editor(index, encoding):
    text = index.read_text().replace('"name": null', '"name": " Müller "').replace("\n", "\r\n")
    index.write_text(text, encoding, newline="")
    assert TemplateIndex.load(index).templates[2].name == "Müller"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "format 2"),
        ('"name": null', '"name": 5', "text in quotes"),
        ('"group": 1', '"group": 0', "twice"),
        ('"vector": "', '"vector": "A', "change only its names"),
        ('"vector": "', '"vector": "AAAAAAAA', "change only its names"),
        ('"group-small-1 ', '"group-small-1 0', "made with the model"),
    ],
)
def test_a_damaged_index_is_refused(grouper, index, old, new, message):
    index.write_text(index.read_text().replace(old, new))
    with pytest.raises((InputError, OptionError), match=message):
        grouper.group([filled(("form", 0))], templates=index)


@pytest.fixture
def stream(tmp_path):
    path = tmp_path / "in" / "scan.pdf"
    path.parent.mkdir()
    path.write_bytes(filled(("invoice", 10), ("letter", 10), ("receipt", 10), ("form", 10)))
    return path


def tags(manifest):
    return [document.get("template", "not compared") for document in manifest["documents"]]


def test_split_tags_each_document(index, stream, out):
    result = pss_fast.split(stream, count=4, templates=index)
    manifest = result.write(out, names="{template}-{number}", index=True)
    assert tags(manifest) == ["Freight invoice", "group-2", None, "Lab/request"]
    names = ["Freight invoice-001.pdf", "group-2-002.pdf", "unknown-003.pdf", "Lab_request-004.pdf"]
    assert [document["file"] for document in manifest["documents"]] == names
    rows = csv.DictReader((out / "scan.csv").read_text("utf-8-sig").splitlines())
    assert [row["template"] for row in rows] == ["Freight invoice", "group-2", "", "Lab/request"]


def test_a_correction_leaves_no_stale_tag(index, stream, out):
    pss_fast.split(stream, rules=pss_fast.Rules(fixed_pages=2), templates=index).write(out)
    first, second = (stored := json.loads((out / "scan.json").read_text()))["documents"]
    moved = [first | {"pages": [1]}, first | {"pages": [2, 3]}, second | {"pages": [4]}]
    (out / "scan.json").write_text(json.dumps(stored | {"documents": moved}))
    assert tags(pss_fast.export_manifest(out / "scan.json"))[1:] == ["not compared"] * 2
    again = pss_fast.export_manifest(out / "scan.json", templates=index)
    assert tags(again) == ["Freight invoice", "group-2", "Lab/request"]


def test_a_typed_tag_is_kept(index, stream, out):
    pss_fast.split(stream, count=4, templates=index).write(out)
    text = (out / "scan.json").read_text().replace('"Freight invoice"', '"group-2"', 1)
    (out / "scan.json").write_text(text)
    assert tags(pss_fast.export_manifest(out / "scan.json"))[0] == "group-2"


def test_watch_tags_by_the_profile_s_index(index, stream, out):
    (profile := index.with_name("job.toml")).write_text('templates = "templates.json"\ncount = 4')
    options = {"settle": 0, "interval": 0.01, "once": True, "workers": 1}
    (event,) = pss_fast.watch(stream.parent, out, Profile.load(profile), **options)
    assert tags(event.manifest) == ["Freight invoice", "group-2", None, "Lab/request"]


def test_a_spawned_worker_tags_documents(index, stream):
    tagger = Tagger(index, None, "cpu", read=True, ocr=False)
    with closing(Workers(1, threads=1)) as workers:
        found = tagger.tags(open_stream(stream), [1, 3], workers)
    assert [found[page]["template"].name for page in (1, 3)] == ["Freight invoice", None]
