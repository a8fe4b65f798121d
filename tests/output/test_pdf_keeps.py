"""What a document must keep of its source."""

import os
import sys
import zlib

import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name

from samples import add_text, read, saved, scanned_pdf

pytestmark = pytest.mark.usefixtures("both_ways")


@pytest.mark.parametrize("codec", ["g4", "jpeg"])
def test_image_data_text_rotation_and_size(cut, codec):
    pdf = scanned_pdf(3, codec)
    pdf.Root.Pages.Rotate = 90
    pdf.pages[2].obj.update({"/UserUnit": 2.5, "/CropBox": Array([1.25, 2, 600, 700])})
    add_text(pdf, pdf.pages[2], "Recognised words", y=500)
    _, second = cut(saved(pdf), [[1], [2, 3]])
    with pikepdf.open(second) as copy:
        assert copy.check_pdf_syntax() == []
        for page, original in zip(copy.pages, pdf.pages[1:], strict=True):
            images = (p.Resources.XObject.Scan.read_raw_bytes() for p in (page, original))
            assert len(set(images)) == 1
            assert (page.Rotate, list(page.MediaBox)) == (90, [0, 0, 612, 792])
        assert (page.UserUnit, list(page.CropBox)) == (2.5, [1.25, 2, 600, 700])
    assert read(second)[1].lines[0].text == "Recognised words"


def test_metadata_and_pdfa_identity(cut):
    pdf = scanned_pdf(2)
    with pdf.open_metadata() as xmp:
        xmp.update({"dc:title": "Zoë's post", "pdfaid:part": "2", "pdfaid:conformance": "B"})
    profile = pdf.make_stream(b"a colour profile", N=3)
    pdf.Root.OutputIntents = [Dictionary(S=Name.GTS_PDFA1, DestOutputProfile=profile)]
    pdf.Root.Lang = "nl"
    for file in cut(saved(pdf, min_version="1.7"), [[1], [2]]):
        with pikepdf.open(file) as copy:
            assert copy.open_metadata().pdfa_status == "2B"
            assert copy.docinfo.Title == "Zoë's post"
            assert copy.Root.OutputIntents[0].DestOutputProfile.read_bytes() == b"a colour profile"
            assert (copy.pdf_version, copy.Root.Lang, len(copy.trailer.ID)) == ("1.7", "nl", 2)


@pytest.mark.parametrize(
    "method", [{"R": 6}, {"R": 4}, {"R": 3, "aes": False, "metadata": False}], ids=str
)
@pytest.mark.parametrize("password", ["reader", "owner"])
def test_encryption_and_permissions(cut, method, password):
    allow = pikepdf.Permissions(extract=False)
    settings = pikepdf.Encryption(user="reader", owner="owner", allow=allow, **method)
    pdf = scanned_pdf(2)
    pdf.docinfo.Title = "Confidential title"
    files = cut(saved(pdf, encryption=settings), [[1], [2]], password)
    for file, original in zip(files, pdf.pages, strict=True):
        image = original.Resources.XObject.Scan.read_raw_bytes()
        assert image not in file.read_bytes()
        assert b"Confidential" not in file.read_bytes()
        with pytest.raises(pikepdf.PasswordError):
            pikepdf.open(file)
        with pikepdf.open(file, password="reader") as copy:
            assert not copy.allow.extract
            assert not copy.owner_password_matched
            assert copy.docinfo.Title == "Confidential title"
            assert [p.Resources.XObject.Scan.read_raw_bytes() for p in copy.pages] == [image]
        if method["R"] > 3 or password == "owner":
            assert pikepdf.open(file, password="owner").owner_password_matched


def test_a_hidden_layer_stays_hidden(cut):
    pdf = scanned_pdf(2)
    layers = [pdf.make_indirect(Dictionary(Type=Name.OCG, Name=name)) for name in ("one", "two")]
    pdf.Root.OCProperties = Dictionary(OCGs=layers, D=Dictionary(OFF=layers, Order=layers))
    for page, layer in zip(pdf.pages, layers, strict=True):
        page.Resources.XObject.Scan.OC = layer
    first, _ = cut(saved(pdf), [[1], [2]])
    assert read(first)[0].thumbnail.min() == 255
    with pikepdf.open(first) as copy:
        assert [layer.Name for layer in copy.Root.OCProperties.D.Order] == ["one"]


def test_names_with_escapes_and_forms_that_borrow_resources(cut):
    pdf = scanned_pdf(2)
    page = pdf.pages[0]
    images = page.Resources.XObject
    images[pikepdf.Object.parse(b"/a#20#e9")] = images.Scan
    images.Form = pdf.make_stream(b"/a#20#E9 %remark\nDo", Subtype=Name.Form, BBox=[0, 0, 1, 1])
    del images.Scan
    page.Contents = pdf.make_stream(b"612 0 0 792 0 0 cm/Form Do")
    first, _ = cut(saved(pdf), [[1], [2]])
    assert read(first)[0].thumbnail.min() == 0


def test_a_page_object_that_is_listed_twice(cut):
    file = saved(scanned_pdf(2))
    kids = file[file.index(b"/Kids [ ") + 8 :][:11]
    (only,) = cut(file.replace(kids, kids[:6] + kids[:5]), [[1, 2]])
    first, second = read(only)
    assert first.thumbnail.tolist() == second.thumbnail.tolist()


def test_attachments_go_with_a_whole_source_and_are_reported_otherwise(cut):
    pdf = scanned_pdf(2)
    pdf.attachments["invoice.xml"] = b"<total/>"
    (whole,) = cut(saved(pdf), [[1, 2]])
    with pikepdf.open(whole) as copy:
        assert copy.attachments["invoice.xml"].get_file().read_bytes() == b"<total/>"
    assert cut.manifest["warnings"] == []
    first, _ = cut(saved(pdf), [[1], [2]], force=True)
    assert not pikepdf.open(first).attachments
    assert "attached files" in cut.manifest["warnings"][0]


def test_an_unreadable_page_is_copied_as_it_is(cut):
    pdf = scanned_pdf(3, "jpeg")
    pdf.pages[1].Resources.XObject.Scan.write(b"broken", filter=Name.DCTDecode)
    pdf.pages[2].Contents.write(b"broken too", filter=Name.FlateDecode)
    (only,) = cut(saved(pdf, compress_streams=False), [[1, 2, 3]])
    assert [p["role"] for p in cut.manifest["pages"]] == ["content", "unreadable", "unreadable"]
    with pikepdf.open(only) as copy:
        assert copy.pages[1].Resources.XObject.Scan.read_raw_bytes() == b"broken"
        assert copy.pages[2].Contents.read_raw_bytes() == b"broken too"
        assert "/Scan" in copy.pages[2].Resources.XObject


def test_a_page_that_cannot_be_copied_becomes_a_labelled_placeholder(cut, monkeypatch):
    from pss_fast.files.pdf_copy import part

    def fail_on_rotated(copier, original, copy, real=part._copy_page):
        real(copier, original, copy)
        if "/Rotate" in original:
            raise pikepdf.PdfError("bad object")

    monkeypatch.setattr(part, "_copy_page", fail_on_rotated)
    pdf = scanned_pdf(3)
    pdf.pages[1].Rotate = 90
    (only,) = cut(saved(pdf), [[1, 2, 3]])
    assert [[line.text for line in page.lines[:1]] for page in read(only)] == [
        [],
        ["Unreadable page 2"],
        [],
    ]
    assert cut.manifest["pages"][1].items() >= {"role": "unreadable", "placeholder": True}.items()


@pytest.mark.parametrize("case", ["run lengths", "damaged second part", "damaged end"])
def test_unusual_content_keeps_its_share_of_shared_resources(cut, case):
    pdf = scanned_pdf(2)
    first, second = pdf.pages
    first.Resources.XObject.Other = second.Resources.XObject.Scan
    content = first.Contents.read_bytes()
    if case == "run lengths":
        first.Contents.write(
            bytes([len(content) - 1]) + content + b"\x80", filter=Name.RunLengthDecode
        )
    elif case == "damaged second part":
        first.Contents = Array([first.Contents, pdf.make_stream(b"junk", Filter=Name.FlateDecode)])
    else:
        deflater = zlib.compressobj()
        data = deflater.compress(content) + deflater.flush(zlib.Z_SYNC_FLUSH) + b"\xff" * 9
        first.Contents.write(data, filter=Name.FlateDecode)
    file, _ = cut(saved(pdf, compress_streams=False), [[1], [2]])
    assert (cut.manifest["pages"][0]["role"] == "content") == (case == "run lengths")
    with pikepdf.open(file) as copy:
        assert copy.pages[0].Resources.XObject.keys() == {"/Scan"}


@pytest.mark.parametrize("revision", [3, 4, 6])
def test_a_password_with_an_umlaut(cut, revision):
    pdf = scanned_pdf()
    add_text(pdf, pdf.pages[0], "Some words")
    modern = revision > 3
    settings = pikepdf.Encryption("owner", "pä", revision, aes=modern, metadata=modern)
    (file,) = cut(saved(pdf, encryption=settings), [[1]], "pä")
    assert read(file, "pä")[0].lines[0].text == "Some words"


def test_a_password_for_another_input_does_no_harm(cut):
    source = saved(scanned_pdf(), encryption=pikepdf.Encryption(owner="owner"))
    assert pikepdf.open(cut(source, [[1]], "for another file")[0]).is_encrypted


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_file_name_that_is_not_utf8(cut, tmp_path):
    pdf = scanned_pdf()
    add_text(pdf, pdf.pages[0], "Some words")
    (path := tmp_path / os.fsdecode(b"M\xfcller.pdf")).write_bytes(saved(pdf))
    assert read(cut(path, [[1]])[0])[0].lines[0].text == "Some words"
