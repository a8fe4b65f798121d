"""Stores the same sheets in every form that scanners write, and names the floor of each.

A floor decodes one stored page with the fastest library for it, at no more than 1 / `factor` of
its size where that library can reduce.
"""

import io
import math
import zlib
from collections.abc import Callable
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import imagecodecs
import numpy as np
import pikepdf
import pypdfium2
import zxingcpp
from jbig2 import encode_jbig2
from pikepdf import Dictionary, Name
from PIL import Image, ImageFilter
from PIL.TiffImagePlugin import AppendingTiffWriter

from pss_fast.example.scanner import SENSOR_NOISE, fed_sheet, in_black_and_white, in_colour
from pss_fast.files.images.samples import encode_g4
from pss_fast.pages import Size

WHOLE_PAGE = b"q 612 0 0 792 0 0 cm %s Do Q\n"


class Sheet:
    """One real page on the scanner's glass."""

    def __init__(self, page, dpi: int, seed: int):
        self.page, self.dpi, self.seed = page, dpi, seed
        self.grey = fed_sheet(page, dpi, Random(seed))

    @cached_property
    def bitonal(self):
        return in_black_and_white(self.grey, Random(self.seed), SENSOR_NOISE)

    @cached_property
    def colour(self):
        return in_colour(self.grey, Random(self.seed))

    @cached_property
    def background(self):
        """What is left at half the resolution when the print is taken out."""
        small = self.colour.reduce(4).filter(ImageFilter.MaxFilter(3))
        return small.resize((self.grey.width // 2, self.grey.height // 2))


def saved(image, kind, **options) -> bytes:
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def pdf_image(pdf, picture, data, codec, **entries):
    space = Name.DeviceRGB if picture.mode == "RGB" else Name.DeviceGray
    return pdf.make_stream(
        data,
        Subtype=Name.Image,
        Width=picture.width,
        Height=picture.height,
        BitsPerComponent=1 if picture.mode == "1" else 8,
        Filter=codec,
        **entries if "ImageMask" in entries else {"ColorSpace": space, **entries},
    )


def g4(pdf, picture, **entries):
    settings = Dictionary(K=-1, Columns=picture.width, Rows=picture.height)
    data = encode_g4(np.asarray(picture))
    return pdf_image(pdf, picture, data, Name.CCITTFaxDecode, DecodeParms=settings, **entries)


def g3(pdf, picture):
    with Image.open(
        io.BytesIO(file := saved(picture, "TIFF", compression="group3", strip_size=2**30))
    ) as tiff:
        data = file[tiff.tag_v2[273][0] :][: tiff.tag_v2[279][0]]
    settings = Dictionary(K=0, Columns=picture.width, EndOfLine=True, BlackIs1=True)
    return pdf_image(pdf, picture, data, Name.CCITTFaxDecode, DecodeParms=settings)


def jpeg(pdf, picture, quality=75, progressive=False, **entries):
    data = saved(picture, "JPEG", quality=quality, progressive=progressive)
    return pdf_image(pdf, picture, data, Name.DCTDecode, **entries)


def jpeg_2000(pdf, picture):
    data = saved(picture, "JPEG2000", irreversible=True, mct=1, quality_layers=[50])
    return pdf_image(pdf, picture, data, Name.JPXDecode)


def flate(pdf, picture):
    return pdf_image(pdf, picture, zlib.compress(picture.tobytes()), Name.FlateDecode)


def jbig2(pdf, picture):
    return pdf_image(pdf, picture, encode_jbig2(~np.asarray(picture)), Name.JBIG2Decode)


def add_page(pdf, *images, more=b""):
    page = pdf.add_blank_page(page_size=(612, 792))
    page.Resources = Dictionary(XObject=Dictionary({f"/I{n}": i for n, i in enumerate(images)}))
    drawn = b"".join(WHOLE_PAGE % (b"/I%d" % number) for number in range(len(images)))
    page.Contents = pdf.make_stream(b"0.1 0.1 0.2 rg " + drawn + more)
    return page


def with_text_layer(pdf, sheet):
    """Hides the original's own words, one by one, as OCR software does."""
    words = sheet.page.source.renderer().read_words(sheet.page.index).words
    shown = (
        b"1 0 0 1 %.1f %.1f Tm <%s> Tj\n"
        % (
            612 * word.left,
            792 * (1 - word.bottom),
            f"{word.text} ".encode("cp1252", "replace").hex().encode(),
        )
        for word in words
    )
    page = add_page(pdf, g4(pdf, sheet.bitonal), more=b"BT 3 Tr /F 9 Tf\n%sET" % b"".join(shown))
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    font.Encoding = Name.WinAnsiEncoding
    page.Resources.Font = Dictionary(F=pdf.make_indirect(font))


def with_foreground(pdf, sheet):
    ink = Image.new("RGB", [side // 4 for side in sheet.grey.size], (28, 30, 52))
    mask = g4(pdf, sheet.bitonal, ImageMask=True)
    add_page(pdf, jpeg(pdf, sheet.background, 40), jpeg(pdf, ink, 40, Mask=mask))


def with_stencil(pdf, sheet):
    add_page(pdf, jpeg(pdf, sheet.background, 40), g4(pdf, sheet.bitonal, ImageMask=True))


def with_speckled_back(pdf, sheet):
    add_page(pdf, g4(pdf, sheet.bitonal))
    specks = np.random.default_rng(sheet.seed).random([s // 2 for s in sheet.grey.size[::-1]])
    add_page(pdf, g4(pdf, Image.fromarray(specks > 2e-5).resize(sheet.grey.size)))


def with_showing_back(pdf, sheet):
    add_page(pdf, jpeg(pdf, sheet.colour))
    back = sheet.grey.transpose(Image.Transpose.FLIP_LEFT_RIGHT).filter(ImageFilter.BoxBlur(4))
    add_page(pdf, jpeg(pdf, in_colour(back.point(lambda v: 243 + v // 20), Random(0))))


def with_barcode(pdf, sheet):
    """Labels every fourth sheet."""
    picture = sheet.bitonal.copy()
    if sheet.seed % 4 == 0:
        code = zxingcpp.create_barcode(f"DOC{sheet.seed:05}", zxingcpp.BarcodeFormat.Code128)
        bars = Image.fromarray(np.asarray(code.to_image(scale=sheet.dpi // 75)))
        picture.paste(bars, (5 * sheet.dpi, sheet.dpi // 4))
    add_page(pdf, g4(pdf, picture))


def decode_stream(stream, factor: int) -> None:
    data, codec = stream.read_raw_bytes(), stream.Filter
    if codec == Name.FlateDecode:
        row = -(-stream.Width * stream.BitsPerComponent // 8)
        imagecodecs.deflate_decode(data, out=row * stream.Height)
    elif codec == Name.CCITTFaxDecode:
        pass  # The G4 page, which is added to every floor, has this decoding in it.
    elif (image := Image.open(io.BytesIO(data))).format == "JPEG":
        image.draft("L", (image.width // factor, image.height // factor))
        image.load()
    else:
        image.reduce = int(math.log2(factor))
        image.load()


def by_streams(path: Path, pages: int, factor: int) -> None:
    with pikepdf.open(path) as pdf:
        for page in pdf.pages[:pages]:
            for _, stream in page.Resources.XObject.items():
                # The reader needs no more of a layered page than its mask.
                decode_stream(stream, factor if len(page.Resources.XObject) == 1 else 4)


def by_libtiff(path: Path, pages: int, _: int) -> None:
    data = path.read_bytes()
    for index in range(pages):
        imagecodecs.tiff_decode(data, index=index)


def by_pdfium(work, path: Path, pages: int, _: int) -> None:
    with pypdfium2.PdfDocument(path) as pdf:
        for index in range(pages):
            with closing(pdf[index]) as page:
                work(page)


def text_of(page) -> None:
    with closing(page.get_textpage()) as text:
        text.get_text_range()


def bitmap_of(page) -> None:
    next(page.get_objects()).get_bitmap()


def picture_and_text_of(page, size=Size(384, 512)) -> None:  # noqa: B008
    page.render(scale=math.sqrt(math.prod(size) / math.prod(page.get_size()))).close()
    text_of(page)


class Form(NamedTuple):
    name: str
    store: Callable | None  # takes a PDF and a sheet, or for a TIFF only the sheet
    floor: Callable[[Path, int, int], None] | None = None  # None: it is held against G4 alone
    suffix: str = "pdf"


def plain(encode, kind, **options):
    return lambda pdf, sheet: add_page(pdf, encode(pdf, getattr(sheet, kind), **options))


def tiff(name, compression, kind="bitonal", floor=None, **options):
    def store(sheet):
        picture = sheet.colour.convert("L") if kind == "grey" else getattr(sheet, kind)
        return saved(picture, "TIFF", compression=compression, dpi=(sheet.dpi,) * 2, **options)

    return Form(name, store, floor, "tif")


FORMS = {
    "g4": Form("G4 PDF", plain(g4, "bitonal")),
    "g4-tiff": tiff("G4 TIFF, one strip", "group4", strip_size=2**30),
    "g4-strips": tiff("G4 TIFF, many strips", "group4", strip_size=8192),
    "g3-tiff": tiff("G3 TIFF", "group3"),
    "g3": Form("G3 PDF", plain(g3, "bitonal")),
    "packbits": tiff("PackBits TIFF", "packbits"),
    "lzw": tiff("LZW TIFF, 1 bit", "tiff_lzw"),
    "flate": Form("Flate PDF, 1 bit", plain(flate, "bitonal")),
    "jbig2": Form("JBIG2 PDF", plain(jbig2, "bitonal"), partial(by_pdfium, bitmap_of)),
    "stencil": Form("Layered PDF, stencil over JPEG", with_stencil, by_streams),
    "foreground": Form("Layered PDF, masked foreground", with_foreground, by_streams),
    "jpeg": Form("Colour JPEG PDF", plain(jpeg, "colour"), by_streams),
    "progressive": Form(
        "Progressive JPEG PDF", plain(jpeg, "colour", progressive=True), by_streams
    ),
    "jpx": Form("JPEG 2000 PDF", plain(jpeg_2000, "colour"), by_streams),
    "grey-flate": Form(
        "Flate PDF, 8 bits",
        lambda pdf, sheet: add_page(pdf, flate(pdf, sheet.colour.convert("L"))),
        by_streams,
    ),
    "grey-lzw": tiff("LZW TIFF, 8 bits", "tiff_lzw", "grey", by_libtiff),
    "text": Form("G4 PDF with a text layer", with_text_layer, partial(by_pdfium, text_of)),
    "backs": Form("G4 PDF, speckled blank backs", with_speckled_back, by_streams),
    "jpeg-backs": Form("JPEG PDF, backs that show through", with_showing_back, by_streams),
    "barcodes": Form("G4 PDF with barcode labels", with_barcode, by_streams),
    "digital": Form("Born-digital PDF", None, partial(by_pdfium, picture_and_text_of)),
    "public": Form("Public PDFs, joined", None, partial(by_pdfium, picture_and_text_of)),
}


def write_forms(paths: dict[str, Path], pages: list, dpi: int) -> None:
    """Scans the pages once, and writes a file for each of these keys of `FORMS`."""
    stored = {key: pikepdf.new() if FORMS[key].suffix == "pdf" else [] for key in paths}
    for seed, page in enumerate(pages if paths else ()):
        sheet = Sheet(page, dpi, seed)
        for key, file in stored.items():
            if isinstance(file, list):
                file.append(FORMS[key].store(sheet))
            else:
                FORMS[key].store(file, sheet)
    for key, file in stored.items():
        write_tiff(file, paths[key]) if isinstance(file, list) else file.save(paths[key])


def write_tiff(frames: list[bytes], path: Path) -> None:
    with AppendingTiffWriter(str(path), new=True) as file:
        for frame in frames:
            file.write(frame)
            file.newFrame()
