"""Names from a pattern, the bookmarked PDF and the CSV index."""

import csv
import os
from dataclasses import replace

import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_fast import Document, Layout, OptionError, OutputError
from pss_fast.files.names import free_name
from pss_fast.files.staging import Staging
from samples import listing, saved, scanned_pdf, scans_in, sheet, tiff_of


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(saved(scanned_pdf(3)))
    os.utime(path, (0, 1_000_036_800))
    return path


@pytest.fixture
def coded(splitter, source, out):
    def write(barcodes, **options):
        documents = [Document([page], 1.0, code) for page, code in enumerate(barcodes, 1)]
        manifest = replace(splitter.split(source), documents=documents).write(out, **options)
        return [document["file"] for document in manifest["documents"]]

    return write


def test_a_pattern_names_the_files(cut, source):
    files = cut(source, [[1, 2], [3]], names="{date} {source} {number:2} p{first}-{last}.pdf")
    assert [file.name[7:] for file in files] == ["-09 scan 01 p1-2.pdf", "-09 scan 02 p3-3.pdf"]


def test_a_barcode_that_repeats_or_is_missing_overwrites_nothing(coded):
    assert coded(["A", "a", None], names="{barcode}") == ["A.pdf", "a_2.pdf", "scan-003.pdf"]
    second = coded(["A", "B", "C"], names="{barcode}", name="other", force=True)
    assert second == ["A_2.pdf", "B.pdf", "C.pdf"]
    assert coded(["A", "B", "C"], names="{barcode}", name="other", force=True) == second


@pytest.mark.parametrize(
    "text", ["../../up", "/etc/x", "C:\\x", ".", "-rf", "NUL", "a\0\n", "é" * 900]
)
def test_a_barcode_stays_a_plain_name(coded, out, text):
    name = coded([text, "b", "c"], names="{barcode}")[0]
    assert name in listing(out)
    assert name.isprintable()
    assert not name.startswith((".", "-", "NUL"))


@pytest.mark.parametrize(
    "names",
    [
        "{source.__class__}",
        "{",
        "{}",
        "{date:>99}",
        "../{number}",
        "/tmp/{number}",
        "a/.b/c",
        "a//b",
        r"C:\x",
        "a/",
    ],
)
def test_a_wrong_pattern_is_refused(names):
    with pytest.raises(OptionError, match="names"):
        Layout(names=names)


def test_a_name_that_is_no_fields_is_refused_before_anything_is_written(coded, out):
    with pytest.raises(OptionError, match=r"there is no \{nmber\}"):
        coded(["A", "B", "C"], names="{nmber}")
    assert not out.exists()


def tree(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


def test_a_pattern_makes_subfolders_and_a_missing_value_gets_a_placeholder(coded, out):
    files = coded(["A", None, "A"], names="in/{barcode}/{barcode}-{number}")
    assert files == ["in/A/A-001.pdf", "in/unknown/unknown-002.pdf", "in/A/A-003.pdf"]
    assert coded(["B", "B", "B"], names=r"{barcode}\{number}", force=True)[0] == "B/001.pdf"
    assert tree(out) == ["B", "B/001.pdf", "B/002.pdf", "B/003.pdf", "scan.json"]


@pytest.mark.parametrize("text", ["..", ".", "../..", "/", "a/../../b", "con", " ", "é" * 900])
def test_no_value_leaves_the_output_folder(coded, out, tmp_path, text):
    name = coded([text, "b", "c"], names="{barcode}/{barcode}{barcode}{barcode}")[0]
    assert (out / name).resolve().parents[1] == out
    assert listing(tmp_path) == ["out", "scan.pdf"]


def test_a_subfolder_that_links_to_elsewhere_is_refused(coded, out, tmp_path):
    out.mkdir()
    (tmp_path / "elsewhere").mkdir()
    (out / "B").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(OutputError, match="leads out"):
        coded(["A", "B", "C"], names="{barcode}/{number}")
    assert (listing(out), listing(tmp_path / "elsewhere")) == (["B"], [])


def test_a_subfolder_is_never_the_input(cut, out):
    (out / "pages").mkdir(parents=True)
    sheet().save(out / "pages/1.png")
    with pytest.raises(OutputError, match="holds the input"):
        cut(out / "pages", [[1]], names="{source}/{number}")


def test_a_failure_leaves_no_subfolder_and_a_kill_is_completed(coded, out, monkeypatch):
    link, calls = os.link, iter([None, KeyboardInterrupt, None, KeyboardInterrupt])

    def failing(*pair):
        if error := next(calls, None):
            raise error
        link(*pair)

    monkeypatch.setattr(os, "link", failing)
    with pytest.raises(KeyboardInterrupt):
        coded(["A", "B", "C"], names="{barcode}/{number}")
    assert tree(out) == []
    monkeypatch.setattr(Staging, "undo", lambda _: None)
    with pytest.raises(KeyboardInterrupt):
        coded(["A", "B", "C"], names="{barcode}/{number}")
    assert Staging(out, "scan").recover()
    assert [name for name in tree(out) if "." in name] == [
        "A/001.pdf",
        "B/002.pdf",
        "C/003.pdf",
        "scan.json",
    ]


@given(st.sets(st.sampled_from(["a", *(f"a_{number}" for number in range(2, 12))])))
def test_a_free_name_is_free(taken):
    assert free_name("a", taken.__contains__) not in taken


def test_the_index_runs_no_formula(coded, out):
    coded(["=1+1", 'a,"b"', "@é"], index=True)
    with (out / "scan.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["file"], row["first_page"], row["barcode"]) for row in csv.DictReader(file)]
    assert rows == [
        ("scan-001.pdf", "1", "'=1+1"),
        ("scan-002.pdf", "2", 'a,"b"'),
        ("scan-003.pdf", "3", "'@é"),
    ]


def outline_of(path):
    with pikepdf.open(path, attempt_recovery=False) as pdf, pdf.open_outline() as outline:
        assert not pdf.check_pdf_syntax()
        return [
            (item.title, pikepdf.Page(item.destination[0]).index, [c.title for c in item.children])
            for item in outline.root
        ]


def test_one_pdf_has_a_bookmark_for_each_document_above_the_sources_own(cut, source, out):
    pdf = scanned_pdf(3)
    with pdf.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem("Annex", 1))
    pdf.save(source)
    cut(source, [[1, 2], [3]], bookmarked=True, names="Né {number}")
    assert listing(out) == ["scan-bookmarked.pdf", "scan.json"]
    assert outline_of(out / "scan-bookmarked.pdf") == [("Né 001", 0, ["Annex"]), ("Né 002", 2, [])]
    assert scans_in(out / "scan-bookmarked.pdf") == scans_in(source)


def test_images_become_a_bookmarked_pdf_too(cut):
    files = cut(
        tiff_of([sheet(n) for n in range(4)]), [[1], [2, 3], [4]], bookmarked=True, name="é("
    )
    assert outline_of(files[0]) == [("é(-001", 0, []), ("é(-002", 1, []), ("é(-003", 3, [])]


def test_force_spares_another_streams_file_under_a_name_that_was_ours(coded, out):
    coded(["A", "B", "C"], names="{barcode}", name="A")
    (out / "A.pdf").unlink()
    coded(["X", "A", "Y"], names="{barcode}", name="other")
    theirs = (out / "A.pdf").read_bytes()
    assert coded(["A", "B", "C"], names="{barcode}", name="A", force=True)[0] == "A_2.pdf"
    assert (out / "A.pdf").read_bytes() == theirs


def test_a_name_that_goes_at_the_last_moment_is_replaced_by_another(coded, out, monkeypatch):
    link = os.link
    monkeypatch.setattr(os, "link", lambda *pair: (out / "B.pdf").touch() or link(*pair))
    assert coded(["A", "B", "C"], names="{barcode}") == ["A.pdf", "B_2.pdf", "C.pdf"]
