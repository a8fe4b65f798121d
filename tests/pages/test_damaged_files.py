import re
import shutil
import zipfile
import zlib

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from pss_fast import InputError, PasswordError
from pss_fast.pages import open_stream
from samples import encoded, read, saved, scanned_pdf, sheet, tiff_of

WHOLE = {
    "pdf": lambda: saved(scanned_pdf(10)),
    "linearised pdf": lambda: saved(scanned_pdf(10), linearize=True),
    "pdf with object streams": lambda: saved(
        scanned_pdf(10), object_stream_mode=pikepdf.ObjectStreamMode.generate
    ),
    "g4 tiff": lambda: tiff_of([sheet(i).convert("1") for i in range(10)], compression="group4"),
    "raw tiff": lambda: tiff_of([sheet(i, (40, 50)) for i in range(10)]),
    "jpeg": lambda: encoded(sheet(), "JPEG"),
    "png": lambda: encoded(sheet(), "PNG"),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_a_truncated_file_is_refused_wherever_it_is_cut(kind):
    file = WHOLE[kind]()
    assert len(open_stream(file).pages) in (1, 10)
    after_markers = [match.end() + 1 for match in re.finditer(b"%%EOF", file)][:-1]
    for length in [*range(1, len(file) - 40, len(file) // 97), *after_markers]:
        with pytest.raises(InputError):
            open_stream(file[:length])


def test_a_truncated_update_is_not_read_as_the_revision_before_it():
    with pytest.raises(InputError, match="truncated"):
        open_stream(saved(scanned_pdf(2)) + b"20 0 obj\n<< /Type /Page ")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file + b"\0" * 4000,
        lambda file: b"\r\n" + file,
        lambda file: re.sub(rb"startxref\s+\d+", b"startxref\n17", file),
        lambda file: file.replace(b"%%EOF", b""),
    ],
)
def test_a_whole_but_sloppy_pdf_is_read(spoil):
    assert [page.error for page in read(spoil(saved(scanned_pdf(3))))] == [None] * 3


def test_a_missing_page_object_is_noticed():
    file = re.sub(rb"(/Kids \[ \d+ 0 R) \d+", rb"\1 99", saved(scanned_pdf(3)))
    with pytest.raises(InputError, match="only 2 of 3 pages"):
        open_stream(file)


@pytest.mark.parametrize(
    ("file", "message"), [(b"", "empty"), (b"Dear Sir", "not a PDF, TIFF or image")]
)
def test_what_is_no_scan_is_named(file, message):
    with pytest.raises(InputError, match=message):
        open_stream(file)


def test_passwords():
    file = saved(scanned_pdf(), encryption=pikepdf.Encryption(user="geheim é", owner="boss"))
    with pytest.raises(PasswordError, match="needs a password"):
        open_stream(file)
    with pytest.raises(PasswordError, match="wrong"):
        open_stream(file, "guess")
    assert read(file, "geheim é")[0].error is None
    assert read(saved(scanned_pdf()), "not needed")[0].error is None


def halve(image):
    data, settings = image.read_raw_bytes(), image.get("/DecodeParms")
    image.write(data[: len(data) // 2], filter=image.Filter, decode_parms=settings)


def garbage_as(codec):
    def spoil(image):
        image.write(b"these bytes are no picture" * 40, filter=codec)

    return spoil


def half_deflated(image):
    image.BitsPerComponent = 8
    data = zlib.compress(sheet().tobytes())
    image.write(data[: len(data) // 2], filter=Name.FlateDecode)


def enormous(image):
    image.Width = image.Height = 100_000


@pytest.mark.parametrize(
    ("codec", "spoil"),
    [
        ("g4", halve),
        ("jpeg", halve),
        ("g4", half_deflated),
        ("g4", enormous),
        ("jpeg", garbage_as(Name.DCTDecode)),
        ("jpeg", garbage_as(Name.JPXDecode)),
        ("jpeg", garbage_as(Name.FlateDecode)),
        ("g4", garbage_as(Name.JBIG2Decode)),
    ],
)
def test_a_damaged_image_marks_its_own_page_only(codec, spoil):
    pdf = scanned_pdf(3, codec)
    spoil(pdf.pages[1].Resources.XObject.Scan)
    pages = read(saved(pdf, compress_streams=False))
    assert [page.error is not None for page in pages] == [False, True, False]


def test_a_missing_image_or_damaged_content_is_not_taken_for_a_blank_page():
    pdf = scanned_pdf(3)
    pdf.pages[0].Resources = Dictionary()
    pdf.pages[1].Contents.write(b"no deflate data", filter=Name.FlateDecode)
    del pdf.pages[2].obj.Contents
    missing, damaged, blank = read(saved(pdf, compress_streams=False))
    assert "missing" in missing.error
    assert "damaged" in damaged.error
    assert blank.error is None


@pytest.mark.parametrize("second", [2, 3])
def test_pdfs_joined_end_to_end_are_not_read_as_the_last_one(second):
    with pytest.raises(InputError, match="end to end"):
        open_stream(saved(scanned_pdf(3)) + saved(scanned_pdf(second)))


@pytest.mark.parametrize("linearize", [False, True])
def test_large_pdfs_joined_end_to_end_are_noticed_too(linearize):
    pdf = scanned_pdf(2)
    pdf.Root.Filler = pdf.make_stream(bytes(18 << 20))
    file = saved(pdf, linearize=linearize, compress_streams=False)
    assert len(read(file)) == 2
    with pytest.raises(InputError, match="end to end"):
        read(file + file)


def test_pdfs_in_an_archive_or_a_message_are_not_read_as_the_last_one(tmp_path):
    (folder := tmp_path / "box").mkdir()
    files = [saved(scanned_pdf(pages)) for pages in (2, 3)]
    with zipfile.ZipFile(tmp_path / "box.zip", "w") as archive:
        for number, file in enumerate(files):
            archive.writestr(f"{number}.pdf", file)
            (folder / f"{number}.pdf").write_bytes(file)
    for path in (tmp_path / "box.zip", shutil.make_archive(folder, "tar", folder)):
        with pytest.raises(InputError, match=r"archive|not a PDF"):
            read(path)
    with pytest.raises(InputError, match="end to end"):
        read(b"".join(b"--boundary\r\nContent-Type: x\r\n\r\n" + file for file in files))


def test_a_repair_never_gives_the_pages_of_an_attached_pdf():
    pdf = scanned_pdf(2)
    pdf.attachments["a.pdf"] = pdf.attachments["b.pdf"] = saved(scanned_pdf(3))
    file = saved(pdf, compress_streams=False)
    assert file.count(b"%PDF-") == 3
    assert len(read(saved(pdf, compress_streams=False, linearize=True) + b"\n")) == 2
    with pytest.raises(InputError, match="attached"):
        read(file[: file.rindex(b"startxref")] + b"startxref\n7\n%%EOF\n")
