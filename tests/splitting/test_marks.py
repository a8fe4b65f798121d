"""Separator sheets and barcodes, from the pixels to the documents."""

import csv
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import pss_fast
from pss_fast import Rules
from pss_fast.example.codes import faxed, patch_modules, with_code
from samples import encoded, labelled, letter, pdf_of, scans_in

WHITE = Image.new("L", (1275, 1650), 255)
SHEETS = {
    "Code 39": labelled(),
    "QR": labelled(kind="QRCode", size_mm=(25, 25)),
    "bars": with_code(WHITE, patch_modules(), (20.3, 150), (0.1, 0.5)),
    "black": ImageOps.expand(Image.new("L", (1215, 1590), 20), 30, 255),
}
STATES = {
    "clean": lambda sheet: sheet,
    "upside down": lambda sheet: sheet.rotate(180),
    "sideways": lambda sheet: sheet.rotate(90, expand=True),
    "skewed": lambda sheet: sheet.rotate(-3, Image.Resampling.BILINEAR, fillcolor=255),
    "faxed": faxed,
    "on red paper": lambda sheet: sheet.point(lambda value: 15 + value // 3),
    "grey JPEG": lambda sheet: encoded(sheet.point(lambda v: 40 + 0.7 * v), "JPEG", quality=50),
}


def documents(pages, **rules):
    return [d.pages for d in pss_fast.split(pages, rules=Rules(**rules)).documents]


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("sheet", SHEETS)
def test_a_separator_is_known_by_default(splitter, sheet, state):
    result = splitter.split([letter(), STATES[state](SHEETS[sheet]), letter()])
    assert [page.role for page in result.pages] == ["content", "separator", "content"]
    assert ([d.pages for d in result.documents], result.left_out) == ([[1], [3]], [2])


def test_a_low_barcode_is_read_at_a_steep_angle(splitter):
    sheet = labelled(size_mm=(120, 9)).rotate(14, Image.Resampling.BILINEAR, fillcolor=255)
    assert splitter.split([sheet]).left_out == [1]


def dark(draw):
    image = Image.new("L", WHITE.size, 15)
    draw(ImageDraw.Draw(image))
    return image


@pytest.mark.parametrize(
    "page",
    [
        labelled("INVOICE7"),
        labelled("PATCHTEST"),
        labelled("I-I-I", size_mm=(190, 70)),
        labelled("https://example.com", "QRCode", (40, 40)),
        with_code(WHITE, patch_modules("WNNW"), (20.3, 150), (0.1, 0.5)),
        ImageOps.invert(letter()),
        letter().point(lambda value: value // 5),  # on dark paper
        dark(lambda pen: pen.line([(300, 700), (500, 760), (700, 690)], 150, 2)),
        dark(lambda pen: pen.text((300, 800), "Exhibit 12", 255, font_size=22)),
        dark(lambda pen: pen.ellipse((300, 300, 900, 900), 60)),
        ImageOps.expand(Image.new("L", (975, 1350), 0), 150, 255),  # redacted whole
    ],
)
def test_a_page_that_only_resembles_a_separator_stays(splitter, page):
    assert splitter.split([letter(), page]).left_out == []


def test_a_letter_with_a_separator_label_starts_a_document_and_stays(splitter):
    result = splitter.split([letter(), labelled(on=letter(), at=(0.5, 0.05))])
    assert [document.pages for document in result.documents] == [[1], [2]]
    assert result.pages[1].doubtful


def test_separators_can_be_turned_off_or_named_by_pattern():
    pages = [letter(), labelled(), letter(), labelled("SEP-17", "Code128"), letter()]
    options = {"only_separators": True, "separator_pattern": r"SEP-\d+"}
    assert documents(pages, **options) == [[1], [3], [5]]
    assert documents(pages, separators=False, **options) == [[1, 2, 3], [5]]


def test_a_small_start_barcode_stays_and_names_its_document():
    def page(text, kind="QRCode", size=(12, 12)):
        return labelled(text, kind, size, on=letter(), at=(0.9, 0.05))

    pages = [letter(), page("ASN007"), page("other"), page("ASN008", "Code128", (45, 9))]
    result = pss_fast.split(pages, rules=Rules(start_barcode=r"ASN(\d+)", only_separators=True))
    found = [(document.pages, document.barcode) for document in result.documents]
    assert found == [([1], None), ([2, 3], "007"), ([4], "008")]


def test_a_pattern_that_matches_nothing_is_pointed_out():
    result = pss_fast.split([labelled("ASN007")], rules=Rules(start_barcode="ASN"))
    assert "whole text" in result.manifest()["warnings"][0]


def test_only_separators_give_no_document_and_exit_code_zero(run, tmp_path, out):
    (tmp_path / "scan.pdf").write_bytes(pdf_of([labelled(), WHITE]))
    done = run("split", "scan.pdf")
    assert (done.returncode, [path.name for path in out.iterdir()]) == (0, ["scan.json"])
    assert "only separator sheets" in done.stderr


def test_two_passes_are_collated_before_blanks_are_dropped(tmp_path, out):
    fronts, backs = [letter(1), labelled(), letter(3)], [letter(2), WHITE, WHITE]
    (scan := tmp_path / "scan.pdf").write_bytes(pdf_of(fronts + backs[::-1]))
    manifest = pss_fast.split(scan, rules=Rules(two_pass="reversed", blanks="drop")).write(out)
    assert [document["pages"] for document in manifest["documents"]] == [[1, 6], [3]]
    assert [page["page"] for page in manifest["pages"] if page.get("left_out")] == [2, 4, 5]
    assert scans_in(out / "scan-001.pdf") == [scans_in(scan)[index] for index in (0, 5)]


@pytest.mark.parametrize("method", ["classifier", "switch"])
def test_the_papers_methods_heed_separators_too(method):
    result = pss_fast.split([letter(), letter(), labelled(), letter()], method=method, count=2)
    assert [document.pages for document in result.documents] == [[1, 2], [4]]


def test_the_public_samples_get_their_right_split(data, splitter):
    with (data / "scanner_files/index.tsv").open(encoding="utf-8") as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    for row in (row for row in rows if "password-is" not in row["file"]):
        path = data / "scanner_files" / row["file"]
        spans, _, separators = row["right_split_1_based"].partition("separator")
        assert splitter.split(path).left_out == list(map(int, re.findall(r"\d+", separators)))
        if separators:
            ends = [np.array(span.split("-"), int) for span in re.findall(r"[\d-]+", spans)]
            expected = [list(range(span[0], span[-1] + 1)) for span in ends]
            assert documents(path, only_separators=True, start_barcode=r"ASN\d+") == expected
