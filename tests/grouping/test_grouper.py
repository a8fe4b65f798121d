import os

import numpy as np
import pytest

import pss_fast
from pss_fast import OptionError, degrade
from pss_fast.grouping.model import GroupingModel
from pss_fast.runtime.workers import Workers
from stationery import filled, groups_of, png, scanned

THREE = "invoice", "letter", "form"
BY_TEMPLATE = [0] * 4 + [1] * 4 + [2] * 4


def copies(make, templates=THREE):
    return [make(template, seed) for template in templates for seed in range(4)]


def digital(template, seed):
    return filled((template, seed))


@pytest.mark.parametrize("make", [digital, scanned, lambda *d: degrade(scanned(*d), d[1])])
def test_templates_are_found_and_a_one_off_is_left(grouper, make):
    grouping = grouper.group([*copies(make), make("receipt", 0)])
    assert groups_of(grouping) == [*BY_TEMPLATE, None]


def test_types_are_found(grouper):
    grouping = grouper.group(copies(digital, ("receipt", "letter")), level="type")
    assert groups_of(grouping) == BY_TEMPLATE[:8]


@pytest.mark.parametrize("read", [True, False])
def test_having_a_text_layer_does_not_split_a_template(read):
    grouper = pss_fast.Grouper(read=read)
    mixed = copies(lambda template, seed: (digital, scanned)[seed % 2](template, seed))
    assert (
        groups_of(grouper.group([*mixed, *copies(scanned, ["receipt"])])) == BY_TEMPLATE + [3] * 4
    )


def test_a_page_that_was_fed_sideways_finds_its_group(grouper):
    turned = copies(lambda template, seed: png(np.rot90(scanned(template, seed), seed)))
    assert groups_of(grouper.group(turned)) == BY_TEMPLATE


@pytest.mark.parametrize("ocr", [False, True])
def test_a_scan_gets_the_words_of_its_text_layer(ocr):
    if ocr:
        pytest.importorskip("rapidocr")
    both = [digital("receipt", 0), np.rot90(scanned("receipt", 0), 2)]
    with_layer, read = pss_fast.Grouper(ocr=ocr).read(both).records
    assert read.quarter_turns == 2
    for text_feature in (2, 3):  # what is written, and where
        assert with_layer.features[text_feature] @ read.features[text_feature] > 0.8


def test_only_the_reader_reads_unless_ocr_is_asked_for(monkeypatch):
    monkeypatch.setattr("pss_fast.reading.ocr._load", None)
    for options, has_words in ({}, True), ({"ocr": None}, True), ({"read": False}, False):
        assert (
            pss_fast.Grouper(**options).read(scanned("form", 0)).records[0].has_words == has_words
        )


@pytest.mark.parametrize("level", ["template", "type"])
@pytest.mark.parametrize("make", [digital, scanned])
def test_few_and_alike_documents(grouper, level, make):
    def groups(*documents):
        return groups_of(grouper.group([make(*document) for document in documents], level=level))

    assert groups() == []
    assert groups(("form", 0)) == [None]
    assert groups(("form", 0), ("form", 1)) == [0, 0]
    assert groups(("receipt", 0), ("letter", 0)) == [None, None]
    assert groups(*[("letter", 0)] * 5) == [0] * 5
    assert groups(*[("invoice", seed) for seed in range(12)]) == [0] * 12


def test_a_count_groups_every_document(grouper):
    read = grouper.read([*copies(digital), digital("receipt", 0)])
    assert groups_of(grouper.group(read, count=4)) == [*BY_TEMPLATE, 3]
    assert groups_of(grouper.group(read, count=1)) == [0] * 13
    assert groups_of(grouper.group(read, count=3, algorithm="kmeans"))[:12:4] != [0] * 3
    with pytest.raises(OptionError, match="only 13 documents"):
        grouper.group(read, count=14)


def test_unreadable_and_blank_files_stop_nothing(grouper, documents):
    (documents / "a.pdf").write_bytes(b"%PDF-1.7 and nothing else")
    (documents / "b.png").write_bytes(png(np.full((99, 77), 255, np.uint8)))
    (documents / "notes.txt").write_text("no scan")
    (documents / "loop").symlink_to(documents)
    grouping = grouper.group([documents, documents / "missing.pdf", documents / "form/0.pdf"])
    broken, blank, *rest, missing = grouping.items
    assert broken.error and missing.error and blank.blank and not blank.error
    assert [item.group for item in rest] == BY_TEMPLATE
    assert "notes.txt" in grouping.warnings[0]


def test_too_many_documents_are_refused(grouper, documents, monkeypatch):
    monkeypatch.setattr("pss_fast.pages.collection.MAX_FILES", 5)
    with pytest.raises(pss_fast.InputError, match="limit"):
        grouper.group(documents)


@pytest.mark.parametrize(
    "options",
    [{"level": "kind"}, {"count": 0}, {"count": 1.5}, {"algorithm": "kmeans"}, {"eps": 0.2}],
)
def test_wrong_options_are_refused(grouper, options):
    with pytest.raises(OptionError):
        grouper.group([], **options)


@pytest.mark.parametrize("threads", [None, 1], ids=["forked", "spawned"])
def test_workers_do_all_the_work_and_give_the_same_result(grouper, monkeypatch, threads):
    sources = [*copies(digital), scanned("form", 9), b"no PDF"]
    expected, coordinator, encode = grouper.group(sources), os.getpid(), GroupingModel.encode

    def encode_in_worker(model, page):
        assert os.getpid() != coordinator
        return encode(model, page)

    monkeypatch.setattr(GroupingModel, "encode", encode_in_worker)
    monkeypatch.setattr("pss_fast.grouping.grouper.Workers", lambda *a: Workers(*a, threads))
    with pss_fast.Grouper(ocr=False, workers=1) as with_workers:
        grouping = with_workers.group(sources)
        assert [picture is None for picture in grouping.previews([0, 13], 20)] == [False, True]
    assert grouping.as_json() == expected.as_json()
    np.testing.assert_allclose(grouping.vectors, expected.vectors, atol=1e-6)


def test_only_as_many_workers_start_as_there_are_documents(monkeypatch):
    monkeypatch.setattr("pss_fast.runtime.workers.default_workers", lambda: 3)
    with pss_fast.Grouper(ocr=False, workers=None) as grouper:
        assert not grouper.read(copies(digital)[:2]).workers.is_full
        assert grouper.read(copies(digital)[:3]).workers.is_full
