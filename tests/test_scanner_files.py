"""Ordinary but awkward files from public test suites, read and written whole."""

import csv

import pikepdf
import pytest

from pss_fast import PasswordError
from samples import difference, read

PASSWORDS = {"paperless_password-is-test.pdf": "test"}
UNDECODABLE = "twelvemonkeys_grayscale-old-style-jpeg.tiff"
BLANK = "ocrmypdf_no_contents.pdf"


@pytest.fixture
def files(data):
    with (data / "scanner_files/index.tsv").open(encoding="utf-8") as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    return {data / "scanner_files" / row["file"]: int(row["pages"]) for row in rows}


def test_each_reads_with_its_page_count(files):
    for path, count in files.items():
        pages = read(path, PASSWORDS.get(path.name))
        assert len(pages) == count, path.name
        if path.name == UNDECODABLE:
            assert "old-style JPEG" in pages[0].error
        else:
            assert [page.error for page in pages] == [None] * count, path.name
            assert (pages[0].thumbnail.std() > 0) == (path.name != BLANK), path.name


@pytest.mark.parametrize("output_format", ["pdf", "tiff"])
def test_each_page_looks_the_same_once_written(files, cut, output_format):
    for path, count in files.items():
        # The 16-bit picture uses 10 bits; thumbnails stretch those and PDF viewers do not.
        if path.name == UNDECODABLE or (path.name, output_format) == (
            "pillow_16bit.MM.cropped.tif",
            "pdf",
        ):
            continue
        if output_format == "tiff" and path.suffix == ".pdf":
            continue
        password = PASSWORDS.get(path.name)
        written = cut(path, [[n + 1] for n in range(count)], password, format=output_format)
        for before, file in zip(read(path, password), written, strict=True):
            (after,) = read(file, password)
            assert difference(before.thumbnail, after.thumbnail) < 4, file.name
            assert before.lines == after.lines, file.name
            if output_format == "pdf":
                with pikepdf.open(file, password=password or "", attempt_recovery=False) as pdf:
                    assert len(pdf.pages) == 1


def test_the_password_is_asked_for(data, splitter):
    with pytest.raises(PasswordError):
        splitter.split(data / "scanner_files/paperless_password-is-test.pdf")


def test_a_scanned_blank_is_told_from_a_nearly_blank_page(data, splitter):
    pages = [data / "scanner_files" / f"naps2_{name}.jpg" for name in ("blank1", "notblank")]
    assert [page.role for page in splitter.split(pages).pages] == ["blank", "content"]
