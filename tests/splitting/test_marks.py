"""Separator sheets and barcodes, from the pixels to the documents."""

import csv
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import pss_fast
from pss_fast import Rules
from pss_fast.example.codes import faxed, patch_modules, with_code
from pss_fast.pages import open_stream
from pss_fast.pages.barcode_parts import find_code_parts
from pss_fast.pages.page import Window
from pss_fast.pages.thumbnails import Placement
from samples import encoded, labelled, letter, pdf_of, scans_in

WHITE = Image.new("L", (1275, 1650), 255)
SHEETS = {
    "Code 39": labelled(),
    "QR": labelled(kind="QRCode", size_mm=(25, 25)),
    "bars": with_code(WHITE, patch_modules(), (20.3, 150), (0.1, 0.5)),
}
BLACK = ImageOps.expand(Image.new("L", (1215, 1590), 20), 30, 255)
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


@pytest.mark.parametrize("state", STATES)
def test_a_black_sheet_separates_only_on_request(splitter, state):
    pages = [letter(), STATES[state](BLACK), letter()]
    assert splitter.with_rules(Rules(blanks="drop")).split(pages).left_out == []
    assert splitter.with_rules(Rules(black_separators=True)).split(pages).left_out == [2]


def written(page, *texts, size=24, ink=0):
    page = page.copy()
    for place, text in texts:
        ImageDraw.Draw(page).text(place, text, ink, anchor="ma", font_size=size)
    return page


def framed(sides):
    page = written(WHITE, *(((640, y), "Print this sheet unscaled.") for y in range(400, 600, 40)))
    for _ in range(sides):
        page = with_code(page, patch_modules(), (20.3, 140), (0.01, 0.5)).rotate(90, expand=True)
    return page.rotate(-90 * sides, expand=True)


@pytest.mark.parametrize("state", ["clean", "sideways", "skewed", "grey JPEG"])
@pytest.mark.parametrize(
    "sheet",
    [
        written(labelled(), ((637, 745), "*PATCHT*")),
        written(labelled(kind="QRCode", size_mm=(70, 70)), ((640, 200), "Separator"), size=50),
        labelled(on=labelled(at=(0.5, 0.1)), at=(0.5, 0.9)),
        framed(4),
    ],
    ids=["caption", "large code and heading", "two codes", "frame"],
)
def test_what_a_separator_sheet_may_have(splitter, sheet, state):
    assert splitter.split([STATES[state](sheet)]).left_out == [1]


@pytest.mark.parametrize(
    "page",
    [
        labelled(on=letter(), at=(0.5, 0.05)),
        written(labelled(), ((400, 300), "Approved.")),
        written(labelled(), ((640, 1590), "7")),
        written(labelled(), ((637, 745), "Please pay the sum by the first of May.")),
        written(labelled().convert("RGB"), ((640, 300), "In yellow ink"), ink=(255, 255, 120)),
        written(labelled(), *(((640, y), "A very pale letter " * 4) for y in (200, 240)), ink=232),
        written(labelled(kind="QRCode", size_mm=(30, 30)), ((640, 200), "Annex B"), size=50),
        labelled(kind="QRCode", size_mm=(70, 70), on=letter().crop((0, -900, 1275, 750))),
        labelled(on=Image.radial_gradient("L").resize(WHITE.size)),
        written(labelled(), ((637, 745), "Paid 4,500 EUR")),
        written(labelled(kind="QRCode", size_mm=(60, 60)), ((300, 200), "I resign as of May.")),
        framed(1),
        framed(2),
    ],
)
def test_a_page_that_might_be_a_document_starts_one_and_stays(splitter, page):
    result = splitter.with_rules(Rules(only_separators=True)).split([page, letter(), page])
    assert [document.pages for document in result.documents] == [[1, 2], [3]]
    assert [page.doubtful for page in result.pages] == [True, False, True]


def test_sheets_with_instructions_are_left_out_on_request():
    pages = [letter(), framed(1), labelled(on=letter(), at=(0.5, 0.05))]
    assert documents(pages, printed_separators=True) == [[1], [3]]


@pytest.mark.parametrize(
    ("text", "kind", "pattern", "value"),
    [
        ("2027/A17", "Code39", ".*", "2027/A17"),
        ("A+B$C%D", "Code39", ".*", "A+B$C%D"),
        ("3PRM8N", "Code39", ".*", "3PRM8N"),  # which is a valid Code 32 too
        ("+A+B-1", "Code39", "[a-z]+-1", "ab-1"),  # Full ASCII, for a pattern that needs it
        ("036000291452", "UPCA", ".*", "036000291452"),
        ("036000291452", "UPCA", r"\d{13}", "0036000291452"),
        ("01234565", "UPCE", ".*", "01234565"),
        ("9783161484100", "EAN13", ".*", "9783161484100"),
    ],
)
def test_barcode_text_is_what_is_printed(splitter, text, kind, pattern, value):
    result = splitter.with_rules(Rules(start_barcode=pattern)).split([labelled(text, kind)])
    assert result.documents[0].barcode == value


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
        written(BLACK, ((640, 3), "Case 12, page 3 of 9"), size=20),  # redacted up to its header
        written(BLACK, ((640, 1560), "Example Works Ltd"), ink=255),
        written(BLACK, ((640, 500), "Black on black"), size=40),
        written(Image.new("RGB", WHITE.size, (0, 0, 60)), ((640, 500), "Red"), ink=(25, 0, 0)),
        dark(lambda pen: [pen.circle((90 * n, 1500 - n**3), 2, 220) for n in range(3, 12)]),
    ],
)
def test_a_page_that_only_resembles_a_separator_stays(splitter, page):
    rules = Rules(black_separators=True, blanks="drop")
    assert splitter.with_rules(rules).split([letter(), page]).left_out == []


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


@pytest.mark.parametrize("degrees", [0, 90, 6])
@pytest.mark.parametrize(
    ("kind", "size"),
    [("DataMatrix", (5, 5)), ("QRCode", (7, 7)), ("Code128", (30, 3)), ("Code39", (130, 12))],
)
def test_a_start_barcode_is_found_amid_print_and_little_else_is_searched(kind, size, degrees):
    page = Image.new("L", (2550, 3300), 255)
    prose = "We refer to your letter of last month, and enclose the papers that you asked for.\n"
    ImageDraw.Draw(page).text((300, 400), prose * 40, 0, font_size=46, spacing=14)
    page = labelled("ASN007", kind, size, on=page, at=(0.6, 0.5))
    page = page.rotate(degrees, Image.Resampling.BILINEAR, expand=degrees == 90, fillcolor=255)
    parts = np.array(find_code_parts(open_stream([page]).pages[0]))
    assert 0 < (parts[:, 2:] - parts[:, :2]).prod(1).sum() < 0.15
    assert start_value(page) == "007"


def start_value(page):
    result = pss_fast.split([page], read=False, rules=Rules(start_barcode=r"ASN(\d+)"))
    return result.documents[0].barcode


def test_of_two_start_barcodes_the_upper_one_wins():
    page = labelled("ASN2", "Code128", (110, 25), at=(0.5, 0.8))
    assert start_value(labelled("ASN1", "DataMatrix", (8, 8), on=page, at=(0.9, 0.05))) == "1"


def test_a_turned_start_barcode_is_read_beside_another_code():
    page = labelled("ASN007", "Code128", (45, 5), on=Image.new("L", (2550, 3300), 255))
    page = page.rotate(12, Image.Resampling.BILINEAR, fillcolor=255)
    assert start_value(labelled("other", "QRCode", (15, 15), on=page, at=(0.48, 0.48))) == "007"


@pytest.mark.parametrize("shade", [170, 120])
def test_a_start_barcode_is_read_on_a_coloured_label(shade):
    page = labelled("ASN007", "Code128", (34, 8), on=Image.new("L", (2550, 3300), 255))
    left, top, right, bottom = ImageOps.invert(page).getbbox()
    label = left - 40, top - 40, right + 40, bottom + 40
    page.paste(page.crop(label).point(lambda level: level * shade // 255), label)
    assert start_value(page) == "007"


def test_a_rounding_error_adds_no_pixel_to_a_window():
    placement = Placement(crop=Window(0.1, 0.2, 0.1 + 0.2, 0.7))
    assert placement.whole_pixels(10, 10) == (1, 2, 3, 7)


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
