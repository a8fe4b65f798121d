"""Image pages become PDF or TIFF without losing a sample."""

import io
import struct
import zlib

import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image

from pss_fast import OptionError
from pss_fast.files.images.samples import decode_samples
from pss_fast.pages import open_stream, tiff
from pss_fast.pages.tiff_frames import list_frames
from samples import difference, encoded, read, saved, scanned_pdf, sheet, tiff_of

NOISE = np.random.default_rng(0).integers(0, 256, (70, 90, 4), np.uint8)
COLOUR, GREY = Image.fromarray(NOISE[..., :3]), Image.fromarray(NOISE[..., 0])
BITONAL = Image.fromarray(NOISE[..., 0] > 127)

FILES = {
    "g4": encoded(BITONAL, "TIFF", compression="group4"),
    "g4, white is zero": encoded(BITONAL, "TIFF", compression="group4", tiffinfo={262: 0}),
    "g4, reversed bits": encoded(BITONAL, "TIFF", compression="group4", tiffinfo={266: 2}),
    "g4 in strips": encoded(BITONAL, "TIFF", compression="group4", strip_size=100),
    "g3": encoded(BITONAL, "TIFF", compression="group3"),
    "lzw": encoded(COLOUR, "TIFF", compression="tiff_lzw"),
    "g3 in strips": encoded(
        BITONAL, "TIFF", compression="group3", strip_size=100, tiffinfo={292: 5}
    ),
    "bitonal lzw in strips": encoded(BITONAL, "TIFF", compression="tiff_lzw", strip_size=100),
    "lzw, white is zero": encoded(BITONAL, "TIFF", compression="tiff_lzw", tiffinfo={262: 0}),
    "lzw with a predictor": encoded(
        COLOUR, "TIFF", compression="tiff_lzw", strip_size=999, tiffinfo={317: 2}
    ),
    "packbits in strips": encoded(BITONAL, "TIFF", compression="packbits", strip_size=100),
    "grey packbits": encoded(GREY, "TIFF", compression="packbits", strip_size=999),
    "deflate": encoded(COLOUR, "TIFF", compression="tiff_adobe_deflate", tiffinfo={317: 2}),
    "bitonal deflate in strips": encoded(
        BITONAL, "TIFF", compression="tiff_adobe_deflate", strip_size=100
    ),
    "bitonal, uncompressed": encoded(BITONAL, "TIFF"),
    "BigTIFF": encoded(GREY, "TIFF", big_tiff=True),
    "rgb jpeg in strips": encoded(COLOUR, "TIFF", compression="jpeg", strip_size=5000),
    "ycbcr jpeg in strips": encoded(
        COLOUR.convert("YCbCr"), "TIFF", compression="jpeg", strip_size=5000
    ),
    "grey jpeg in strips": encoded(GREY, "TIFF", compression="jpeg", strip_size=500),
    "jpeg": encoded(COLOUR, "JPEG"),
    "grey jpeg": encoded(GREY, "JPEG"),
    "progressive jpeg": encoded(COLOUR, "JPEG", progressive=True),
    "jpeg 2000": encoded(COLOUR, "JPEG2000"),
    "png": encoded(COLOUR, "PNG"),
    "bitonal png": encoded(BITONAL, "PNG"),
    "palette png": encoded(COLOUR.quantize(16), "PNG"),
    "bmp": encoded(GREY, "BMP"),
    "webp": encoded(COLOUR, "WEBP"),
}


def pixels(file):
    return np.asarray(Image.open(file).convert("RGB"))


def image_of(path):
    pdf = pikepdf.open(path)
    return pdf, pdf.pages[0].Resources.XObject.Im0


@pytest.mark.parametrize("kind", FILES)
def test_pdf_holds_the_same_pixels(cut, kind):
    (file,) = cut(FILES[kind], [[1]])
    with pypdfium2.PdfDocument(file) as pdf:
        (image,) = pdf[0].get_objects()
        shown = np.asarray(image.get_bitmap().to_pil().convert("RGB"))
    # Two JPEG decoders may round differently.
    assert np.abs(shown.astype(int) - pixels(io.BytesIO(FILES[kind]))).max() <= 2 * ("jpeg" in kind)


@pytest.mark.parametrize("kind", FILES)
def test_tiff_holds_the_same_pixels(cut, kind):
    (file,) = cut(FILES[kind], [[1]], format="tiff")
    assert np.array_equal(pixels(file), pixels(io.BytesIO(FILES[kind])))


def blocks(file):
    offset = list_frames(file)[0].offset
    return tiff.read_blocks(stream := io.BytesIO(file), tiff.read_tags(stream, offset))


@pytest.mark.parametrize("output_format", ["pdf", "tiff"])
def test_stored_data_is_not_recompressed(cut, output_format):
    kinds = "g4", "jpeg", "rgb jpeg in strips"
    files = cut([FILES[kind] for kind in kinds], [[1], [2], [3]], format=output_format)
    stored = blocks(FILES["g4"])[0], FILES["jpeg"], blocks(FILES[kinds[2]])[1][60:-2]
    assert [data in file.read_bytes() for data, file in zip(stored, files, strict=True)] == [
        True
    ] * 3


def png_of_48_bits(values):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", values.shape[1], len(values), 16, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_survive_tiff_and_then_pdf(cut, channels):
    values = np.random.default_rng(0).integers(0, 2**16, (20, 30, channels), np.uint16)
    source = png_of_48_bits(values) if channels == 3 else values[:, :, 0]
    (as_tiff,) = cut(source, [[1]], format="tiff")
    assert np.array_equal(decode_samples(open_stream(as_tiff).pages[0]).values, values)
    _pdf, image = image_of(cut(as_tiff, [[1]])[0])
    assert image.read_bytes() == values.astype(">u2").tobytes()


def test_tiff_frames_of_both_byte_orders(cut):
    values = np.arange(600, dtype=np.uint16).reshape(20, 30) * 100
    big_endian = Image.frombytes("I;16B", (30, 20), values.astype(">u2").tobytes())
    files = [encoded(image, "TIFF") for image in (big_endian, Image.fromarray(values))]
    with Image.open(cut(files, [[1, 2]], format="tiff")[0]) as result:
        for frame in range(2):
            result.seek(frame)
            assert np.array_equal(np.asarray(result), values)


def test_transparency_is_kept(cut):
    _pdf, image = image_of(cut(encoded(Image.fromarray(NOISE), "PNG"), [[1]])[0])
    assert image.read_bytes() == NOISE[..., :3].tobytes()
    assert image.SMask.read_bytes() == NOISE[..., 3].tobytes()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("compression", ["group4", "tiff_lzw"])
def test_orientation_and_the_size_of_fax_pixels(cut, compression, orientation):
    fax = sheet(size=(1728, 1078)).convert("1")
    source = encoded(
        fax, "TIFF", compression=compression, dpi=(204, 98), tiffinfo={274: orientation}
    )
    (file,) = cut(source, [[1]])
    with pikepdf.open(file) as pdf:
        size = [float(value) for value in pdf.pages[0].MediaBox][2:]
    assert size == pytest.approx([609.88, 792][:: -1 if orientation > 4 else 1], abs=0.01)
    assert difference(read(file)[0].thumbnail, read(source)[0].thumbnail) < 3


def test_a_tiff_keeps_its_frames_and_their_metadata(cut):
    source = tiff_of([sheet(seed) for seed in range(3)], dpi=(200, 200), description="Box 7")
    with Image.open(cut(source, [[1], [2, 3]], format="tiff")[1]) as second:
        assert (second.n_frames, second.info["dpi"], second.tag_v2[270]) == (2, (200, 200), "Box 7")
        second.seek(1)
        assert second.tobytes() == sheet(2).tobytes()
    assert pikepdf.open(cut(source, [[1, 2, 3]], force=True)[0]).docinfo.Subject == "Box 7"


@pytest.mark.parametrize("output_format", ["pdf", "tiff"])
def test_a_broken_file_becomes_a_labelled_placeholder(cut, tmp_path, output_format):
    (folder := tmp_path / "box").mkdir()
    for name, content in {"1.png": FILES["png"], "2 (x).png": b"", "3.png": FILES["png"]}.items():
        (folder / name).write_bytes(content)
    (file,) = cut(folder, [[1, 2, 3]], format=output_format)
    _, stand_in, _ = read(file)
    assert 0 < (stand_in.thumbnail < 250).mean() < 0.1
    if output_format == "pdf":
        assert {"Unreadable page 2", "File: 2 (x).png"} < {line.text for line in stand_in.lines}
    expected = {"role": "unreadable", "placeholder": True, "image": "2 (x).png"}
    assert cut.manifest["pages"][1].items() >= expected.items()


def test_a_pdf_is_not_turned_into_tiff(cut):
    with pytest.raises(OptionError, match="PDF"):
        cut(saved(scanned_pdf()), [[1]], format="tiff")


def test_sixteen_bits_where_white_is_zero(cut):
    black = np.asarray(sheet()) < 128
    source = encoded(Image.fromarray(black.astype(np.uint16) * 65535), "TIFF")
    source = source.replace(*(struct.pack("<HHLH", 262, 3, 1, value) for value in (1, 0)))
    for file in (source, cut(source, [[1]])[0]):
        assert difference(read(file)[0].thumbnail, read([~black])[0].thumbnail) < 3


def test_one_damaged_strip_does_not_cost_the_others(cut):
    source = encoded(sheet().convert("1"), "TIFF", compression="group4", strip_size=9000)
    strip = blocks(source)[7]
    (file,) = cut(source.replace(strip, bytes(len(strip))), [[1]])
    assert cut.manifest["pages"][0]["role"] == "unreadable"
    assert difference(read(file)[0].thumbnail[:100], read(source)[0].thumbnail[:100]) < 1


def test_physical_size_without_a_stated_resolution_and_from_a_pillow_image(cut):
    exif = Image.Exif()
    exif[305] = "Scanner"
    stated = Image.open(io.BytesIO(encoded(GREY, "PNG", dpi=(150, 150))))
    (file,) = cut([encoded(GREY, "JPEG", exif=exif), stated], [[1, 2]])
    with pikepdf.open(file) as pdf:
        assert [float(page.MediaBox[2]) for page in pdf.pages] == [90 * 72 / 300, 90 * 72 / 150]


def test_text_tags_beyond_ascii(cut):
    source = encoded(GREY, "TIFF", tiffinfo={315: "Müller".encode()})
    assert "Müller".encode() in cut(source, [[1]], format="tiff")[0].read_bytes()
    with pikepdf.open(cut(source, [[1]], force=True)[0]) as pdf:
        assert pdf.docinfo.Author == "Müller"


def test_samples_that_pdf_cannot_hold_are_refused(cut):
    with pytest.raises(OptionError, match="PDF cannot hold"):
        cut(encoded(GREY.convert("F"), "TIFF"), [[1]])


def test_a_large_image_is_encoded_in_bands_without_loss(cut, monkeypatch):
    for module in ("pages.thumbnails", "files.images.pdf_image"):
        monkeypatch.setattr(f"pss_fast.{module}.BAND_PIXELS", 1000)
    _pdf, image = image_of(cut(FILES["lzw"], [[1]])[0])
    assert image.read_bytes() == COLOUR.tobytes()
