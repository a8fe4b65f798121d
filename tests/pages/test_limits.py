"""benchmarks/limits.py measures the time and the memory of these files."""

import struct
from itertools import accumulate

import pikepdf
import pytest

import inflating
import pss_fast
from pss_fast import InputError
from pss_fast.pages import open_stream
from samples import encoded, read, saved, scanned_pdf, sheet


@pytest.mark.parametrize("kind", inflating.KINDS)
def test_a_page_that_inflates_is_unreadable_in_every_job(splitter, tmp_path, out, kind):
    (path := tmp_path / "scan.pdf").write_bytes(inflating.inflating(kind))
    (page,) = splitter.split(path).write(out)["pages"]
    assert (page["role"], "limit" in page["reasons"][-1]) == ("unreadable", True)
    assert "limit" in pss_fast.group(path, ocr=False).items[0].error
    with pytest.raises(InputError, match="limit"):
        pss_fast.unshred(path)
    with pytest.raises(InputError, match="is a PDF"):
        pss_fast.find_regions(path)


def test_metadata_that_inflates_costs_no_page(splitter, out):
    manifest = splitter.split(inflating.inflating(inflating.metadata)).write(out)
    assert manifest["pages"][0]["role"] == "content"
    assert "limit of 4 MiB" in manifest["warnings"][0]


def test_the_limit_of_a_page_follows_the_size_of_its_file():
    pages = read(inflating.inflating(inflating.shared_by_many_pages))
    assert ["for a file of this size" in page.error for page in pages] == [True] * 40


def test_objects_that_inflate_name_the_limit(run, tmp_path):
    head = b"%PDF-1.5\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n"
    parts = [head, b"2 0 obj <</Type/Pages/Count 1/Kids[3 0 R]>> endobj\n"]
    data = inflating.zeros(300)
    stream = b"4 0 obj <</Type/ObjStm/N 1/First 4/Filter/FlateDecode/Length %d>> stream\n"
    parts.append(stream % len(data) + data + b"\nendstream endobj\n")
    first, second, table = accumulate(map(len, parts))
    rows = [(0, 0), (1, 9), (1, first), (2, 4), (1, second)]
    parts.append(b"5 0 obj <</Type/XRef/Size 5/W[1 4 0]/Root 1 0 R/Length 25>> stream\n")
    parts += [struct.pack(">BI", *row) for row in rows]
    parts.append(b"\nendstream endobj\nstartxref\n%d\n%%%%EOF\n" % table)
    (tmp_path / "scan.pdf").write_bytes(b"".join(parts))
    assert "limit of 256 MiB" in run("split", "scan.pdf").stderr


def test_a_form_that_draws_itself_is_within_the_limits():
    page = (pdf := scanned_pdf()).pages[0]
    form = pdf.make_stream(b"/X Do", Subtype=pikepdf.Name.Form, BBox=[0, 0, 9, 9])
    page.Resources.XObject.X = form
    page.Contents.write(page.Contents.read_bytes() + b" /X Do")
    assert read(saved(pdf))[0].error is None


@pytest.mark.parametrize("declared", [3, 200_001])
def test_too_many_pages_are_refused_before_they_are_read(declared):
    tree = (pdf := scanned_pdf(3)).Root.Pages
    tree.Kidz, tree.Counz = [tree.Kids[0]] * 200_001, declared  # which qpdf would mend
    file = saved(pdf).replace(b"/Kids", b"/Kidx").replace(b"/Count", b"/Counx")
    with pytest.raises(InputError, match="limit of 200,000 pages"):
        open_stream(file.replace(b"/Kidz", b"/Kids").replace(b"/Counz", b"/Count"))


def test_the_memory_limit_can_be_set(monkeypatch):
    file = encoded(sheet(), "JPEG2000")
    assert read(file)[0].error is None
    monkeypatch.setenv("PSS_FAST_MEMORY_MB", "5")
    assert "memory limit of 5 MB" in read([file])[0].error


def test_a_jpeg_of_endless_scans_is_refused():
    file = encoded(sheet(), "JPEG", progressive=True)
    with pytest.raises(InputError, match="limit of 500 scans"):
        open_stream(file[:-2] + file[file.rindex(b"\xff\xda") : -2] * 500 + file[-2:])
