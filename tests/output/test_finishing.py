"""Upright pages, text layers and metadata, none of which may change an image."""

import io
import shutil
import sys
from importlib.util import find_spec

import numpy as np
import pikepdf
import pytest
from PIL import Image

import pss_fast
from pss_fast import Indexing, Layout, OptionError, Rules
from pss_fast.pages import open_stream
from samples import (
    add_text,
    difference,
    form,
    invoice,
    pdf_of,
    read,
    saved,
    scanned_pdf,
    scans_in,
    sheet,
    tiff_of,
)

needs_ocr = pytest.mark.skipif(
    not (find_spec("ocrmypdf") and shutil.which("tesseract")), reason="needs the extra `searchable`"
)
TURNED = [
    invoice().rotate(90 * turns, expand=True).point(lambda v: 255 * (v > 127)) for turns in range(4)
]


def pdf_in_shape(images):
    """Each page has its image's proportions."""
    pdf = pikepdf.open(io.BytesIO(pdf_of(images)))
    for page, image in zip(pdf.pages, images, strict=True):
        width, height = (side * 72 // 200 for side in image.size)
        page.MediaBox = [10, 20, 10 + width, 20 + height]
        page.Contents = pdf.make_stream(b"q %d 0 0 %d 10 20 cm /Scan Do Q" % (width, height))
    return pdf


@pytest.fixture(scope="module")
def whole(splitter):
    return splitter.with_rules(Rules(only_separators=True))


@pytest.fixture(scope="module")
def upright(whole):
    return whole.with_indexing(Indexing(upright=True))


def assert_upright(path):
    wanted = read(pdf_of(TURNED[:1]))[0].thumbnail
    assert max(difference(page.thumbnail, wanted) for page in read(path)) < 0.5


def test_pages_are_turned_by_rotate_alone(upright, both_ways, out, tmp_path):
    pdf = pdf_in_shape(TURNED)
    pdf.pages[1].Rotate = 180
    pdf.save(source := tmp_path / "scan.pdf")
    manifest = upright.split(source).write(out, index=True)
    assert [page["rotation"] for page in manifest["pages"]] == [0, 270, 180, 270]
    assert_upright(out / "scan-001.pdf")
    assert scans_in(out / "scan-001.pdf") == scans_in(source)
    assert '"2-4"' in (out / "scan.csv").read_text()
    manifest = pss_fast.export_manifest(out / "scan.json", upright=False)
    assert not any("rotation" in page for page in manifest["pages"])
    assert difference(read(out / "scan-001.pdf")[2].thumbnail, read(source)[2].thumbnail) == 0
    pss_fast.export_manifest(out / "scan.json", upright=True)
    assert_upright(out / "scan-001.pdf")


@pytest.mark.parametrize("format", ["pdf", "tiff"])
def test_images_are_turned_too(upright, out, format):
    pages = [image.convert("1") for image in TURNED]
    manifest = upright.split(tiff_of(pages, compression="group4")).write(out, format=format)
    assert_upright(out / manifest["documents"][0]["file"])


def test_a_page_without_text_stays_as_it_lies(upright):
    pages = upright.split([np.asarray(TURNED[0]), np.asarray(form()), np.asarray(sheet())]).pages
    assert [page.rotation for page in pages] == [0, None, None]


def test_each_pdf_records_its_origin_and_the_callers_metadata(cut, both_ways, tmp_path):
    pdf = scanned_pdf(3)
    with pdf.open_metadata() as xmp:
        xmp["dc:title"], xmp["pdfaid:part"] = "Tray 4", "2"
    pdf.save(source := tmp_path / "Büro.pdf")
    files = cut(source, [[1], [2, 3]], metadata={"title": "<Post> & é", "Batch no": "7"})
    with pikepdf.open(files[1]) as pdf:
        info = {key: str(value) for key, value in pdf.docinfo.items()}
        assert (info["/SourceFile"], info["/SourcePages"]) == ("Büro.pdf", "2-3")
        assert (info["/Batch no"], info["/Title"]) == ("7", "<Post> & é")
        assert pdf.open_metadata()["dc:title"] == "<Post> & é"
        assert pdf.open_metadata()["pdfaid:part"] == "2"


def test_a_pdf_of_images_records_them_too(cut):
    (file,) = cut(tiff_of([sheet()]), [[1]], metadata={"Author": "Post)"})
    with pikepdf.open(file) as pdf:
        assert (pdf.docinfo.SourcePages, pdf.docinfo.Author) == ("1", "Post)")


@pytest.mark.parametrize(
    "options",
    [
        {"metadata": ["Title"]},
        {"metadata": {"sourcefile": "x"}},
        {"metadata": {"a/b": "x"}},
        {"searchable": True, "format": "tiff"},
        {"language": "--force-ocr"},
    ],
)
def test_wrong_settings_are_refused(options):
    with pytest.raises(OptionError):
        Layout(**options)


def place_of(word, path, index, password=None):
    """The middle of a word of the text layer, on the page as it is shown."""
    words = open_stream(path, password).pages[index].read_words().words
    (found,) = (one for one in words if one.text == word)
    return (found.left + found.right) / 2, (found.top + found.bottom) / 2


@needs_ocr
def test_text_lies_under_the_print_and_nothing_else_changes(whole, out, tmp_path):
    pdf = pdf_in_shape([TURNED[1], TURNED[0], form()])
    pdf.pages[0].Rotate = 180
    add_text(pdf, pdf.pages[0], "stamp", mode=0, y=20)
    add_text(pdf, pdf.pages[1], "hidden")
    pdf.save(source := tmp_path / "scan.pdf", encryption=pikepdf.Encryption(user="key", owner="o"))
    manifest = whole.split(source, password="key").write(out, searchable=True)
    assert [page.get("text_layer") for page in manifest["pages"]] == ["added", "own", None]
    path = out / "scan-001.pdf"
    # The page is shown a quarter turn clockwise, as it came.
    assert place_of("471102", path, 0, "key") == pytest.approx((0.893, 0.43), abs=0.01)
    with pikepdf.open(path, password="key") as ours, pikepdf.open(source, password="key") as theirs:
        assert ours.is_encrypted
        for new, old in zip(ours.pages, theirs.pages, strict=True):
            images = (page.Resources.XObject.Scan.read_raw_bytes() for page in (new, old))
            assert len(set(images)) == 1
        assert ours.pages[1].Contents.read_bytes() == theirs.pages[1].Contents.read_bytes()
    assert difference(read(path, "key")[0].thumbnail, read(source, "key")[0].thumbnail) < 1


@needs_ocr
def test_an_image_becomes_upright_and_searchable(upright, out, tmp_path):
    TURNED[3].convert("RGB").save(source := tmp_path / "photo.jpg", dpi=(200, 200))
    upright.split(source).write(out, searchable=True)
    assert place_of("471102", out / "photo-001.pdf", 0) == pytest.approx((0.43, 0.107), abs=0.01)
    with pikepdf.open(out / "photo-001.pdf") as pdf:
        stored = pdf.pages[0].Resources.XObject.Im0.read_raw_bytes()
    assert Image.open(io.BytesIO(stored)).tobytes() == Image.open(source).tobytes()


@needs_ocr
def test_a_failure_of_the_ocr_costs_no_page(whole, out, tmp_path, monkeypatch):
    (source := tmp_path / "scan.pdf").write_bytes(saved(pdf_in_shape(TURNED[:1] * 3)))
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    manifest = whole.split(source).write(out, searchable=True, index=True)
    assert scans_in(out / "scan-001.pdf") == scans_in(source)
    assert {page["text_layer"] for page in manifest["pages"]} == {"failed"}
    assert manifest["warnings"][-1:] == [
        "no text layer could be added to page 1-3: OCRmyPDF ended with code 1"
    ]
    assert (out / "scan.csv").read_text().strip().endswith('"no"')


@needs_ocr
def test_a_missing_language_is_named_before_the_work(cut, out):
    with pytest.raises(OptionError, match="Tesseract lacks the language xyz"):
        cut(tiff_of([sheet()]), [[1]], searchable=True, language="eng, xyz")
    assert not out.exists()
