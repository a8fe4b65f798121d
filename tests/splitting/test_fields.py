"""Fields: from a page to the manifest, the CSV and the names, and through a correction."""

import csv
import json
import re

import pytest

import pss_fast
from pss_fast import Indexing, InputError, OptionError, Profile, Rules
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting.indexing.patterns import find_value
from pss_fast.splitting.indexing.phrases import PagePhrases
from samples import add_text, form, invoice, labelled, pdf_of, phrases_of, saved, scanned_pdf

FIELDS = {"number": r"Invoice No:? *(\S+)", "issued": "@date"}


@pytest.mark.parametrize(
    "texts",
    [
        [(10, 10, "Invoice No: 4711")],
        [(10, 10, "Invoice No:"), (60, 10, "4711"), (10, 12, "Customer 5")],
        [(10, 10, "Invoice No"), (40, 10, "Customer"), (10, 12, "4711"), (40, 12, "5")],
        [(10, 10, "Date Invoice No Customer"), (10, 12, "1.2. 4711 5")],
        [(10, 10, "Invoice No: 4711"), (10, 50, "Invoice No: 999")],
    ],
)
def test_a_value_stands_after_beside_or_under_its_label(texts):
    assert find_value(re.compile(FIELDS["number"]), phrases_of(*texts)).value == "4711"


@pytest.mark.parametrize(
    ("pattern", "value"),
    [
        (r"\d{4}", "4711"),
        (r"Order (\d+)|No (\d+)", "4711"),
        (r"No: (\d+)", "4711"),
        (r"Name\s+(.+)", "Ada Lovelace"),
        (r"4711\nName (\w+)", "Ada"),
        (r"Name (\d+)", None),
    ],
)
def test_the_value_is_the_first_group_that_takes_part_or_the_match(pattern, value):
    texts = (10, 10, "No"), (30, 10, "4711"), (10, 12, "Name"), (30, 12, "Ada Lovelace")
    found = find_value(re.compile(pattern), phrases_of(*texts, (70, 12, "Paris")))
    assert (found and found.value) == value


@pytest.mark.parametrize(
    ("texts", "value"),
    [
        ([(10, 10, "Name: Maria Romanelli"), (10, 12, "4711")], "Maria Romanelli"),
        ([(10, 10, "Name:"), (40, 10, "Maria"), (10, 12, "12 High Street")], "Maria"),
        ([(10, 10, "Name:"), (40, 10, "Date: 12.03.2026"), (10, 12, "Town: Ely")], None),
        ([(10, 10, "Name: Issue date: 12.03.2026")], None),
    ],
)
def test_a_value_in_words_stands_and_an_empty_field_has_none(texts, value):
    found = find_value(re.compile(r"(?i)name: (.+)"), PagePhrases(list(phrases_of(*texts))))
    assert (found and found.value) == value


@pytest.mark.parametrize("misread", ["lnvoice Nurnber, 4711", "Inv0ice Nunber. 4711"])
def test_a_misread_label_still_matches(misread):
    page = PagePhrases(list(phrases_of((10, 10, misread))))
    assert find_value(re.compile(r"Invoice Number\. (\d+)"), page).value == "4711"


@pytest.mark.parametrize(
    "field", ["x", "=a", "a=", "a=(", "a=@dat", "class=x", "a/b=x", "a=[[:digit:]]+"]
)
def test_a_wrong_field_is_refused(field):
    with pytest.raises(OptionError, match="field"):
        Indexing(fields=[field])


@pytest.fixture(scope="module")
def indexing(splitter):
    return splitter.with_indexing(Indexing(fields=FIELDS)).with_rules(Rules(fixed_pages=2))


@pytest.fixture(scope="module")
def stack():
    cover = form((10, 10, "Please find our invoice enclosed with this letter."))
    pages = invoice(), invoice("471103", "06.03.2026"), cover, invoice("88/2").rotate(180), cover
    return pdf_of(pages)


@pytest.fixture
def manifest(indexing, stack, tmp_path, out):
    (tmp_path / "scan.pdf").write_bytes(stack)
    indexing.split(tmp_path / "scan.pdf").write(out, names="{issued}/{number}", index=True)
    return out / "scan.json"


def test_fields_reach_the_manifest_the_names_and_the_index(manifest, out):
    documents = json.loads(manifest.read_bytes())["documents"]
    assert [d["fields"]["number"] for d in documents] == ["471102", "88/2", None]
    files = ["2026-03-05/471102.pdf", "2026-03-05/88_2.pdf", "unknown/unknown.pdf"]
    assert [d["file"] for d in documents] == files
    assert all((out / name).is_file() for name in files)
    assert "reasons" not in documents[0]
    assert documents[2]["reasons"].keys() == FIELDS.keys()
    with (out / "scan.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["number"], row["issued"]) for row in rows[1:]] == [
        ("88/2", "2026-03-05"),
        ("", ""),
    ]
    assert "no text matches" in rows[2]["reasons"]


def test_a_later_page_is_read_only_if_a_value_is_missing(indexing, monkeypatch):
    calls, read = [], Recogniser.read
    monkeypatch.setattr(Recogniser, "read", lambda *a: calls.append(1) or read(*a))
    indexing.split(pdf_of([invoice()]))
    for_one = len(calls)
    indexing.split(pdf_of([invoice(), invoice()]))
    assert len(calls) == 2 * for_one


def test_a_correction_reads_again_and_keeps_what_was_typed(manifest, out):
    content = json.loads(manifest.read_bytes())
    first, second, third = content["documents"]
    third["fields"]["number"] = "typed"
    content["documents"] = [first | {"pages": [1]}, first | {"pages": [2]}, second, third]
    manifest.write_text(json.dumps(content))
    documents = pss_fast.export_manifest(manifest, fields={"due": r"Due date (\S+)"})["documents"]
    assert [d["fields"]["number"] for d in documents] == ["471102", "471103", "88/2", "typed"]
    assert documents[1]["file"] == "2026-03-06/471103.pdf"
    assert documents[0]["fields"]["due"] == "30.04.2026"
    assert documents[3]["reasons"].keys() == {"issued", "due"}
    assert not (out / "unknown/unknown.pdf").exists()


def test_a_typed_value_must_be_a_text(manifest):
    manifest.write_text(manifest.read_text().replace('"471102"', "471102", 1))
    with pytest.raises(InputError, match="each field of document 1"):
        pss_fast.export_manifest(manifest)


def test_a_text_layer_is_taken_as_it_is(indexing):
    pdf = scanned_pdf()
    add_text(pdf, pdf.pages[0], "Invoice No: O0l1I")
    assert indexing.split(saved(pdf)).documents[0].fields["number"] == "O0l1I"


def test_a_barcode_is_a_field_and_cuts_nothing(indexing):
    pages = labelled("ITEM-1", "Code128"), labelled("CASE-77", "Code128")
    fields = {"any": "@barcode", "case": r"@barcode:CASE-(\d+)", "none": "@barcode:X"}
    (document,) = indexing.with_indexing(Indexing(fields=fields)).split(pdf_of(pages)).documents
    assert document.fields == {"any": "ITEM-1", "case": "77", "none": None}


@pytest.mark.parametrize(
    "text",
    ["[fields]\nnumber = 'No (\\d+)'\n", "field = ['number=No (\\d+)']\n"],
)
def test_a_profile_has_fields_and_flags_add_to_them(tmp_path, text):
    (path := tmp_path / "job.toml").write_text(f"names = '{{number}}-{{day}}'\n{text}")
    profile = Profile.load(path, fields=["day=@date"])
    assert profile.indexing.fields == {"number": r"No (\d+)", "day": "@date"}


def test_a_setting_under_the_line_of_a_section_is_named(tmp_path):
    (path := tmp_path / "job.toml").write_text("[fields]\nday = '@date'\nblanks = 'drop'\n")
    with pytest.raises(OptionError, match=r"move it above the line \[fields\]"):
        Profile.load(path)


def test_a_held_scan_is_indexed_as_it_was_reviewed(stack, tmp_path, out):
    (inbox := tmp_path / "in").mkdir()
    (inbox / "scan.pdf").write_bytes(stack)
    profile = Profile.of(fields=FIELDS, upright=True, names="all/{number}", sure=1, count=1)
    options = {"settle": 0, "interval": 0.01, "once": True, "workers": 1, "hold": True}
    assert [event.kind for event in pss_fast.watch(inbox, out, profile, **options)] == ["held"]
    held = inbox / "held/scan/scan.json"
    corrected = {"documents": [{"pages": [1]}, {"pages": [2, 3, 4, 5]}], "reviewed": True}
    held.write_text(json.dumps(json.loads(held.read_bytes()) | corrected))
    (event,) = pss_fast.watch(inbox, out, profile, **options)
    assert [d["file"] for d in event.manifest["documents"]] == ["all/471102.pdf", "all/471103.pdf"]
    assert event.manifest["pages"][3]["rotation"] == 180
