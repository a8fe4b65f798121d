"""Each form that scanners write is decoded once, without rendering, to what a viewer shows."""

import io
import struct
import zlib

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name, String
from PIL import Image, ImageDraw

from pss_fast.files.images.samples import encode_g4
from pss_fast.pages import Size, open_stream, png, tiff
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.pages.jpeg import without_detail
from pss_fast.pages.page import Window
from pss_fast.pages.pdf_images import StoredImage
from pss_fast.pages.pdfium import Renderer
from samples import SIZE, difference, encoded, read, rendered, saved, sheet

GREY = sheet(0, (1700, 2200)).point(lambda level: 34 + level * 4 // 5)
BITONAL, COLOUR = GREY.point(lambda level: 255 * (level > 127), "1"), GREY.convert("RGB")
ImageDraw.Draw(COLOUR).rectangle((1000, 100, 1500, 400), (200, 30, 30))
WHOLE = "612 0 0 792 0 0"


def strip(picture, compression, **options):
    file = io.BytesIO(
        encoded(picture, "TIFF", compression=compression, strip_size=2**30, **options)
    )
    return tiff.read_blocks(file, tiff.read_tags(file, tiff.empty_tags(file).next))[0]


def image(picture, data, codec, **entries):
    """Returns a function that adds this image to a PDF."""
    space = Name.DeviceRGB if picture.mode == "RGB" else Name.DeviceGray
    usual = {"Width": picture.width, "Height": picture.height, "Filter": codec}
    usual["BitsPerComponent"] = 1 if picture.mode == "1" else 8
    usual |= {} if "ImageMask" in entries else {"ColorSpace": space}

    def add(pdf):
        own = {
            key: value(pdf) if key.endswith("Mask") and value is not True else value
            for key, value in entries.items()
        }
        keys = {key: value for key, value in (usual | own).items() if value is not None}
        return pdf.make_stream(data, Subtype=Name.Image, **keys)

    return add


def flate(picture, **entries):
    return image(picture, zlib.compress(picture.tobytes()), Name.FlateDecode, **entries)


def predicted(picture, colours, bits):
    settings = {"/Predictor": 15, "/Columns": 1700, "/Colors": colours, "/BitsPerComponent": bits}
    data = png.chunks_of(encoded(picture, "PNG"))[b"IDAT"]
    return image(picture, data, Name.FlateDecode, DecodeParms=settings)


def fax(picture, data, k, **entries):
    settings = {"/K": k, "/Columns": picture.width, "/EndOfLine": k >= 0, "/BlackIs1": k >= 0}
    return image(picture, data, Name.CCITTFaxDecode, DecodeParms=settings, **entries)


def g4(picture, **entries):
    return fax(picture, encode_g4(np.asarray(picture)), -1, **entries)


def jpeg(picture, **entries):
    return image(picture, encoded(picture, "JPEG"), Name.DCTDecode, **entries)


def jbig2_data():
    """One generic region, in the variant that is coded as G4."""
    page = struct.pack(">4IBH", *BITONAL.size, 0, 0, 1, 0)
    region = struct.pack(">4IBB", *BITONAL.size, 0, 0, 0, 1) + encode_g4(np.asarray(BITONAL))
    segments = enumerate(((48, page), (38, region)))
    return b"".join(struct.pack(">IBBBI", n, kind, 0, 1, len(b)) + b for n, (kind, b) in segments)


def indexed(colours):
    return [Name.Indexed, Name.DeviceRGB, len(colours) // 3 - 1, String(colours)]


def pdf_of(*layers):
    """Each layer is an image, or the operators before one, its matrix, and the image."""
    pdf, operators, names = pikepdf.new(), "", Dictionary()
    for number, layer in enumerate(layers):
        before, matrix, add = layer if isinstance(layer, tuple) else ("", WHOLE, layer)
        names[f"/I{number}"] = add(pdf)
        operators += f"q {before} {matrix} cm /I{number} Do Q "
    page = pdf.add_blank_page(page_size=(612, 792))
    page.Resources, page.Contents = Dictionary(XObject=names), pdf.make_stream(operators.encode())
    return saved(pdf)


PAPER = jpeg(Image.new("RGB", (425, 550), (240, 220, 170)))
INK = Image.new("RGB", (85, 110), (20, 30, 140))
TOP, FOOT = BITONAL.crop((0, 0, 1700, 1100)), BITONAL.crop((170, 1100, 1700, 2200))
PALETTE = COLOUR.quantize(4)
FORMS = {
    "G3": [fax(BITONAL, strip(BITONAL, "group3"), 0)],
    "G3, mixed": [fax(BITONAL, strip(BITONAL, "group3", tiffinfo={292: 5}), 4)],
    "1 bit, Flate": [flate(BITONAL)],
    "1 bit, inverted": [flate(BITONAL, Decode=[1, 0])],
    "1 bit, with predictors": [predicted(BITONAL, 1, 1)],
    "1 bit, white first": [flate(BITONAL, ColorSpace=indexed(b"\xff\xff\xff\0\0\0"))],
    "1 bit, in two colours": [flate(BITONAL, ColorSpace=indexed(b"\0\0\x80\xff\xf0\xc0"))],
    "1 bit, LZW": [image(BITONAL, strip(BITONAL, "tiff_lzw"), Name.LZWDecode)],
    "1 bit, runs": [image(BITONAL, strip(BITONAL, "packbits") + b"\x80", Name.RunLengthDecode)],
    "1 bit, uncompressed": [image(BITONAL, BITONAL.tobytes(), None)],
    "JBIG2": [image(BITONAL, jbig2_data(), Name.JBIG2Decode)],
    "grey Flate": [flate(GREY)],
    "colour Flate, with predictors": [predicted(COLOUR, 3, 8)],
    "palette": [flate(PALETTE, ColorSpace=indexed(bytes(PALETTE.getpalette())))],
    "JPEG, deflated": [
        image(COLOUR, zlib.compress(encoded(COLOUR, "JPEG")), [Name.FlateDecode, Name.DCTDecode])
    ],
    "progressive JPEG": [image(COLOUR, encoded(COLOUR, "JPEG", progressive=True), Name.DCTDecode)],
    "JPEG 2000": [image(COLOUR, encoded(COLOUR, "JPEG2000"), Name.JPXDecode)],
    "a stencil alone": [g4(BITONAL, ImageMask=True)],
    "stencils over paper": [
        PAPER,
        ("0.1 0.1 0.6 rg", "612 0 0 396 0 396", g4(TOP, ImageMask=True)),
        ("0.3 g", "550.8 0 0 396 61.2 0", g4(FOOT, ImageMask=True)),
    ],
    "ink through a mask": [PAPER, jpeg(INK, Mask=g4(BITONAL, ImageMask=True))],
    "ink through a soft mask": [PAPER, jpeg(INK, SMask=flate(BITONAL, Decode=[1, 0]))],
    "in bands": [("", "612 0 0 396 0 396", g4(TOP)), ("", "550.8 0 0 396 61.2 0", g4(FOOT))],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_pdf_is_decoded_once_to_what_pdfium_draws(form, monkeypatch):
    (page,) = open_stream(pdf_of(*FORMS[form])).pages
    window, renderer = Window(0.2, 0.1, 0.9, 0.7), page.source.renderer()
    views = (SIZE, Window(0, 0, 1, 1), False), (Size(300, 400), window, True)
    expected = [renderer.render(0, *view)[0] for view in views]
    expected_ink = renderer.render(0, Size(170, 220))[0] < 128
    monkeypatch.delattr(Renderer, "render")

    page = page.keeping(150)
    for (size, part, colour), theirs in zip(views, expected, strict=True):
        ours = np.atleast_3d(page.read(size, part, colour=colour).thumbnail)
        assert difference(ours, np.atleast_3d(theirs)) < 3
        monkeypatch.setattr(StoredImage, "open", None)
    runs = read_bitmap(page, 150, from_masks=True).runs
    ink = runs.shrunk((0, 0, runs.width, runs.height), 170, 220) < 128
    assert (ink != expected_ink).mean() < 0.035


@pytest.mark.parametrize(
    "layers",
    [
        [("0 0 0 1 k", WHOLE, g4(BITONAL, ImageMask=True))],
        [PAPER, jpeg(INK, SMask=flate(GREY))],
        [flate(GREY, Decode=[0.5, 1])],
        [flate(GREY, DecodeParms={"/Predictor": 2, "/Columns": 1700})],
    ],
    ids=["a stencil in CMYK", "a soft mask in grey", "a range of greys", "TIFF's predictor"],
)
def test_rarer_pages_are_rendered(layers):
    file = pdf_of(*layers)
    assert np.array_equal(read(file)[0].thumbnail, rendered(file))


def test_a_layered_page_is_read_from_its_masks_unless_the_print_is_elsewhere():
    def ink(*layers, from_masks=True):
        (page,) = open_stream(pdf_of(*layers)).pages
        return read_bitmap(page, 150, from_masks=from_masks).runs.pixels()

    noise = np.random.default_rng(0).random((22, 1700)) > 0.3
    stencil = g4(
        mask := Image.fromarray(np.pad(noise, ((0, 2178), (0, 0)), constant_values=1)),
        ImageMask=True,
    )
    assert np.array_equal(ink(PAPER, stencil), ~np.asarray(mask))
    assert ink(PAPER, stencil, from_masks=False).shape != (2200, 1700)
    assert ink(jpeg(GREY), stencil).mean() > 0.1
    opaque = g4(Image.new("1", (1700, 2200), 0), ImageMask=True)
    for from_masks in (False, True):
        assert 0.1 < ink(jpeg(GREY, Mask=opaque), from_masks=from_masks).mean() < 0.3


def test_layers_that_are_too_large_together_are_left_to_pdfium():
    large = flate(Image.new("L", (5000, 5000)), Mask=g4(TOP, ImageMask=True))
    with open_stream(pdf_of(*[large] * 4)).pages[0].as_scan() as scan:
        assert scan is None


def test_predicted_rows_that_end_early_make_the_page_unreadable():
    settings = {"/Predictor": 15, "/Columns": 1700, "/BitsPerComponent": 1}
    short = image(
        BITONAL,
        zlib.compress(bytes(214 * 99)),
        Name.FlateDecode,
        DecodeParms=settings,
        Decode=[1, 0],
    )
    assert "damaged" in read(pdf_of(short))[0].error


def test_a_fax_with_a_faulty_row_is_still_a_page():
    data = bytearray(strip(BITONAL, "group3"))
    data[len(data) // 2 : len(data) // 2 + 2] = b"\x55\x55"
    (page,) = read(file := pdf_of(fax(BITONAL, bytes(data), 0)))
    assert page.error is None
    assert np.array_equal(page.thumbnail, rendered(file))


@pytest.mark.parametrize(
    ("data", "codec"),
    [
        (zlib.compress(BITONAL.tobytes())[:300], Name.FlateDecode),
        (jbig2_data()[:300], Name.JBIG2Decode),
        (b"\0" * 99, Name.JPXDecode),
    ],
    ids=["Flate", "JBIG2", "JPEG 2000"],
)
def test_a_damaged_image_makes_its_page_unreadable(data, codec):
    assert read(pdf_of(image(BITONAL, data, codec)))[0].error


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "group3", "tiffinfo": {292: 1}},
        {"compression": "group3", "tiffinfo": {266: 2, 262: 0}},
        {"compression": "tiff_ccitt"},
        {"compression": "tiff_lzw", "tiffinfo": {262: 0}},
        {"compression": "tiff_lzw", "tiffinfo": {266: 2}},
        {"compression": "tiff_adobe_deflate"},
        {"compression": "packbits"},
        {},
    ],
    ids=str,
)
def test_a_bitonal_tiff_needs_no_unpacking(options, monkeypatch):
    file, expected = encoded(BITONAL, "TIFF", **options), read(encoded(BITONAL, "BMP"))[0]
    monkeypatch.delattr(Image, "open")
    assert np.array_equal(read(file)[0].thumbnail, expected.thumbnail)


@pytest.mark.parametrize(
    ("picture", "kind", "options"),
    [(BITONAL, "PNG", {}), (COLOUR, "JPEG2000", {}), (COLOUR, "JPEG2000", {"num_resolutions": 1}),
     (COLOUR.resize((2550, 3300)), "JPEG", {"progressive": True})],
)  # fmt: skip
def test_an_image_file_gives_the_picture_of_its_pixels(picture, kind, options):
    (page,), (expected,) = read(encoded(picture, kind, **options)), read(encoded(picture, "BMP"))
    assert difference(page.thumbnail, expected.thumbnail) < 2.5


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"subsampling": 0}], ids=str)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_progressive_jpeg_gives_its_print_from_a_part_of_its_scans(mode, options):
    file = encoded(COLOUR.convert(mode), "JPEG", progressive=True, **options)
    for factor, error in (8, 0), (2, 1):
        part = without_detail(file, only_means=factor == 8)
        pictures = [Image.open(io.BytesIO(data)) for data in (file, part)]
        for picture in pictures:
            picture.draft("L", [side // factor for side in COLOUR.size])
        assert len(part) < len(file)
        assert difference(*map(np.asarray, pictures)) <= error


def test_a_bitonal_png_is_not_unpacked(monkeypatch):
    file = encoded(BITONAL, "PNG")
    monkeypatch.setattr("PIL.PngImagePlugin.PngImageFile.load", None)
    assert np.array_equal(
        read_bitmap(open_stream(file).pages[0], 150).runs.pixels(), ~np.asarray(BITONAL)
    )


def test_a_page_that_is_too_large_to_keep_is_decoded_again(monkeypatch):
    monkeypatch.setattr("pss_fast.pages.scan._MOST_KEPT_BYTES", 1000)
    page = open_stream(pdf_of(flate(GREY))).pages[0].keeping(150)
    first = page.read(SIZE).thumbnail
    assert page.kept.scan is None
    assert np.array_equal(page.read(SIZE).thumbnail, first)
