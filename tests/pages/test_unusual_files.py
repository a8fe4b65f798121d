"""Files that bend their format are read right, and those with several images give all."""

import io
import re
import struct

import numpy as np
import pikepdf
import pytest
import tifffile
from PIL import Image, ImageDraw

from pss_fast import InputError
from pss_fast.pages import open_stream
from samples import add_text, difference, encoded, read, saved, scanned_pdf, sheet, tiff_of

PAGES = [sheet(seed) for seed in range(3)]
GREY = np.asarray(PAGES[0])
RGB = np.dstack([GREY] * 3)


def written(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def with_tag(file, tag, value, new_tag=None):
    """Changes a tag of one value in the first frame."""
    with tifffile.TiffFile(io.BytesIO(file)) as parsed:
        at = parsed.pages[0].tags[tag].offset
    return file[:at] + struct.pack("<HHLL", new_tag or tag, 4, 1, value) + file[at + 12 :]


def one_strip(image, compression):
    return encoded(image, "TIFF", compression=compression, strip_size=1 << 30)


def assert_shows(source, images):
    pages = read(source)
    assert [page.error for page in pages] == [None] * len(images)
    for page, expected in zip(pages, read(images), strict=True):
        assert difference(page.thumbnail, expected.thumbnail) < 2


PALETTE = np.tile(np.arange(256, dtype=np.uint16), (3, 1))
WITH_ALPHA = written(np.dstack([GREY, np.full_like(GREY, 255)]), extrasamples=[2])
TIFFS = {
    "palette of 8 bits": written(GREY, photometric="palette", colormap=PALETTE),
    "planes of 16 bits": written(
        np.stack([GREY] * 3).astype(np.uint16) * 257, photometric="rgb", planarconfig="separate"
    ),
    "planes of grey and alpha": written(
        np.stack([GREY, np.full_like(GREY, 255)]), planarconfig="separate", extrasamples=[2]
    ),
    "wrong extra sample": with_tag(WITH_ALPHA, 338, 999),
    "RGB without photometric": with_tag(written(RGB), 262, 0, new_tag=263),
    "grey without photometric": with_tag(written(GREY), 262, 0, new_tag=263),
    "five channels": written(np.dstack([RGB, GREY, GREY]), photometric="rgb", extrasamples=[0, 0]),
    "uncompressed YCbCr": encoded(PAGES[0].convert("YCbCr"), "TIFF"),
    "big-endian BigTIFF": written(GREY, bigtiff=True, byteorder=">"),
    "Zstandard tiles": written(RGB, compression="zstd", tile=(256, 256)),
    "G4 of length 0": with_tag(one_strip(PAGES[0].convert("1"), "group4"), 279, 0),
    "LZW of length 0": with_tag(one_strip(PAGES[0], "tiff_lzw"), 279, 0),
    "no length": with_tag(one_strip(PAGES[0], "raw"), 279, 1, new_tag=280),
    "length beyond the file": with_tag(one_strip(PAGES[0], "raw"), 279, 1 << 30),
}
with tifffile.TiffWriter(buffer := io.BytesIO()) as writer:
    writer.write(GREY, subifds=1)
    writer.write(GREY[::4, ::4], subfiletype=1)
TIFFS["a preview in a sub-directory"] = buffer.getvalue()


@pytest.mark.parametrize("output_format", ["pdf", "tiff"])
@pytest.mark.parametrize("kind", TIFFS)
def test_a_tiff_that_libtiff_reads(cut, tmp_path, kind, output_format):
    (path := tmp_path / "scan.tif").write_bytes(TIFFS[kind])
    for source in (TIFFS[kind], path, *cut(path, [[1]], format=output_format)):
        assert_shows(source, PAGES[:1])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("options", [{"photometric": "palette", "colormap": PALETTE}, {}])
def test_libtiff_frames_are_turned_once(cut, options, orientation):
    tag = [(274, "H", 1, orientation)]
    file = written(GREY, bigtiff=True, byteorder=">", extratags=tag, **options)
    for source in (file, *cut(file, [[1]])):
        assert_shows(source, [encoded(PAGES[0], "TIFF", tiffinfo={274: orientation})])


def test_tags_that_share_their_data_are_all_read():
    data = bytearray(encoded(sheet(), "TIFF", description="x" * 40, software="y" * 40))
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        first, second = (file.pages[0].tags[name] for name in ("ImageDescription", "Software"))
    struct.pack_into("<L", data, second.offset + 8, first.valueoffset)
    tags = open_stream(bytes(data)).pages[0].tiff_tags()
    assert tags[first.code] == tags[second.code] == "x" * 40


def test_a_truncated_tiff_with_a_wrong_length_stays_refused():
    with pytest.raises(InputError, match="truncated"):
        open_stream(TIFFS["length beyond the file"][:-900])


@pytest.mark.parametrize("output_format", ["pdf", "tiff"])
def test_a_strip_that_is_stated_too_long_takes_no_other_page_along(cut, output_format):
    file = tiff_of([page.convert("1") for page in PAGES], compression="group4", strip_size=1 << 30)
    with tifffile.TiffFile(io.BytesIO(file)) as parsed:
        start, length = parsed.pages[1].dataoffsets[0], parsed.pages[1].databytecounts[0]
    ours, _ = cut(with_tag(file, 279, start + length), [[1], [2, 3]], format=output_format)
    assert file[start : start + length] not in ours.read_bytes()
    assert_shows(ours, PAGES[:1])


def plain_pgm(image):
    return b"P2 %d %d 255\n" % image.size + " ".join(map(str, image.tobytes())).encode() + b"\n"


SEVERAL = {
    kind: b"".join(encoded(page, kind) for page in PAGES)
    for kind in ("PPM", "JPEG", "PNG", "BMP", "GIF", "WEBP", "JPEG2000", "AVIF")
}
SEVERAL["PBM"] = b"\n".join(encoded(page.convert("1"), "PPM") for page in PAGES)
SEVERAL["plain PGM"] = b"".join(map(plain_pgm, PAGES))
SEVERAL["JPEG with gaps"] = b"\xff\xff\r\n--frame\r\n".join(encoded(page, "JPEG") for page in PAGES)
SEVERAL["HDR photos"] = b"".join(encoded(page, "JPEG", xmp=b"/hdr-gain-map/") for page in PAGES)
SEVERAL["MPO"] = encoded(PAGES[0], "MPO", save_all=True, append_images=PAGES[1:])


@pytest.mark.parametrize("kind", SEVERAL)
def test_a_file_with_several_images_gives_all(cut, tmp_path, kind):
    (folder := tmp_path / "box").mkdir()
    (folder / "scan").write_bytes(SEVERAL[kind])
    for source in (SEVERAL[kind], folder, *cut(folder, [[1, 2, 3]])):
        assert_shows(source, PAGES)


@pytest.mark.parametrize("kind", ["PPM", "JPEG", "PNG", "MPO"])
def test_several_images_of_which_the_last_is_truncated(kind):
    with pytest.raises(InputError):
        open_stream(SEVERAL[kind][:-900])


def test_a_preview_is_no_page_but_a_smaller_page_is():
    frames = [PAGES[0].reduce(3), PAGES[1].rotate(180).reduce(3)]
    assert_shows(encoded(PAGES[0], "MPO", save_all=True, append_images=frames[:1]), PAGES[:1])
    assert len(read(encoded(PAGES[0], "MPO", save_all=True, append_images=frames))) == 2


def test_a_smaller_page_that_differs_in_one_word_is_no_preview():
    pages = [Image.new("L", (1700, 2200), 255) for _ in range(2)]
    for page, word in zip(pages, ("Paid", "Void"), strict=True):
        ImageDraw.Draw(page).text((300, 300), word, 0, font_size=32)
    assert len(read(encoded(pages[0], "JPEG") + encoded(pages[1].reduce(2), "JPEG"))) == 2


def test_a_frame_that_is_declared_a_preview_is_no_page():
    file = encoded(PAGES[0], "MPO", save_all=True, append_images=PAGES[1:2])
    second = file.index(b"MPF") + 4 + 50 + 16  # its entry in the index
    assert_shows(file[:second] + struct.pack("<L", 0x010002) + file[second + 4 :], PAGES[:1])


def test_a_gain_map_is_no_page():
    gain_map = encoded(PAGES[1].reduce(2), "JPEG", xmp=b"http://ns.adobe.com/hdr-gain-map/1.0/")
    assert_shows(encoded(PAGES[0], "JPEG") + gain_map, PAGES[:1])


@pytest.mark.parametrize(
    ("first", "second"),
    [("TIFF", "TIFF"), ("TIFF", "JPEG"), ("JPEG", "TIFF"), ("JPEG", "PDF"), ("PDF", "PNG")],
)
def test_other_files_end_to_end_are_refused(first, second):
    with pytest.raises(InputError, match="end to end"):
        open_stream(encoded(PAGES[0], first) + encoded(PAGES[1], second))


def test_pages_in_sub_directories_are_refused():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(GREY, subifds=1)
        writer.write(GREY)
    with pytest.raises(InputError, match="sub-directories"):
        open_stream(file.getvalue())


def test_heic_is_named(tmp_path):
    (path := tmp_path / "photo").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99))
    with pytest.raises(InputError, match="HEIC"):
        open_stream(path)
    assert "HEIC" in read(tmp_path)[0].error


@pytest.mark.parametrize("output_format", ["pdf", "tiff"])
@pytest.mark.parametrize("stated", [0, 0xFFFF, 3000])
def test_a_jpeg_whose_height_follows_its_data(cut, stated, output_format):
    file = encoded(PAGES[0], "JPEG")
    at = file.index(b"\xff\xc0") + 5
    late = b"\xff\xdc\0\4" + file[at : at + 2]
    file = file[:at] + stated.to_bytes(2) + file[at + 2 : -2] + late + file[-2:]
    for source in (file, *cut(file, [[1]], format=output_format)):
        assert_shows(source, PAGES[:1])


def rendered_pdf(change=lambda pdf: None, **options):
    """With visible text, so that PDFium must read it too."""
    pdf = scanned_pdf(3)
    for number, page in enumerate(pdf.pages):
        add_text(pdf, page, f"Page {number}", mode=0)
    change(pdf)
    return saved(pdf, **options)


def with_direct_page(file):
    first = re.search(rb"/Kids \[ (\d+) 0 R", file)
    page = re.search(rb"\n%s 0 obj\n(.*?)\nendobj" % first[1], file, re.DOTALL)[1]
    return file.replace(first[0], b"/Kids [ " + page)


PDFS = {
    "padded": rendered_pdf(linearize=True) + bytes(200_000),
    "a page of HTML after it": rendered_pdf() + b"<p>Thank you</p>\n" * 9000,
    "a long preamble": b"X-Note: filler\r\n" * 9000 + rendered_pdf(),
    "a count that is too low": rendered_pdf().replace(b"/Count 3", b"/Count 1"),
    "a page that is no object": with_direct_page(rendered_pdf()),
    "a page of the wrong type": rendered_pdf().replace(b"/Type /Page ", b"/Type /Paje ", 1),
    "no end marker and wrong offsets": b"%PDF-1.4\n" + rendered_pdf()[5:].replace(b"%%EOF", b""),
}


@pytest.mark.parametrize("kind", PDFS)
def test_a_pdf_that_qpdf_reads_whole(cut, kind):
    expected = read(rendered_pdf())
    for pages in (read(PDFS[kind]), read(cut(PDFS[kind], [[1, 2, 3]])[0])):
        assert [page.lines for page in pages] == [page.lines for page in expected]
        assert all(
            np.array_equal(a.thumbnail, b.thumbnail) for a, b in zip(pages, expected, strict=True)
        )


@pytest.mark.parametrize("linearize", [False, True])
def test_half_a_pdf_with_padding_stays_refused(linearize):
    file = rendered_pdf(linearize=linearize)
    with pytest.raises(InputError, match="truncated"):
        open_stream(file[: len(file) // 2] + bytes(200_000))


@pytest.mark.parametrize("revision", [2, 3, 4, 6])
@pytest.mark.parametrize("typed", ["5€ für", "5€ fu\u0308r"])
def test_a_password_beyond_latin_1(cut, revision, typed):
    modern = revision >= 4
    lock = pikepdf.Encryption("owner", "5€ für", R=revision, aes=modern, metadata=modern)
    (file,) = cut(rendered_pdf(encryption=lock), [[1, 2, 3]], typed)
    assert read(file, "5€ für")[2].lines[0].text == "Page 2"


def test_a_page_that_is_added_to_a_folder_in_mid_run_is_noticed(splitter, tmp_path, out):
    (folder := tmp_path / "box").mkdir()
    PAGES[0].save(folder / "1.png")
    result = splitter.split(folder)
    (folder / "notes.txt").touch()
    result.write(out)
    PAGES[1].save(folder / "2.png")
    with pytest.raises(InputError, match=r"2\.png was added"):
        result.write(out, force=True)
