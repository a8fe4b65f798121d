"""Builds small input files."""

import functools
import io
import json
import re
import sys

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name
from PIL import Image, ImageDraw

from pss_fast.example.codes import modules, with_code
from pss_fast.example.scanner import append_scan
from pss_fast.files.images.samples import encode_g4
from pss_fast.pages import Size, Word, open_stream, read_pages
from pss_fast.splitting.indexing.phrases import PagePhrases

COMMAND = [sys.executable, "-m", "pss_fast"]
SIZE = Size(192, 256)
LETTER_300_DPI = 2550, 3300


def sheet(seed=0, size=(850, 1100)):
    """A grey page that no flip or turn leaves the same."""
    random = np.random.default_rng(seed)
    image = Image.new("L", size, 255)
    pen, (width, height) = ImageDraw.Draw(image), size
    pen.rectangle((0.05 * width, 0.04 * height, 0.45 * width, 0.2 * height), 0)
    for y in np.arange(0.3, 0.8, 0.04) * height:
        pen.rectangle((0.1 * width, y, random.uniform(0.3, 0.9) * width, y + 0.012 * height), 0)
    return image


def encoded(image, format, **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def tiff_of(images, **options):
    return encoded(images[0], "TIFF", save_all=True, append_images=images[1:], **options)


@functools.cache
def scan_data(seed, codec, size):
    image = sheet(seed, size)
    if codec == "g4":
        return encode_g4(np.asarray(image) > 127)
    return encoded(image.convert("RGB"), "JPEG")


def scanned_pdf(pages=1, codec="g4", size=(850, 1100)):
    pdf = pikepdf.new()
    for seed in range(pages):
        append_scan(pdf, scan_data(seed, codec, size), Size(*size), codec)
    return pdf


def add_text(pdf, page, text, mode=3, y=700):
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    page.Resources.Font = Dictionary(F=pdf.make_indirect(font))
    operators = f"\nBT {mode} Tr /F 40 Tf 72 {y} Td ({text}) Tj ET".encode()
    page.Contents = pdf.make_stream(page.Contents.read_bytes() + operators)


def saved(pdf, **options):
    pdf.save(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def read(source, password=None, size=SIZE):
    stream = open_stream(source, password)
    pages = read_pages(stream.pages, size)
    stream.close()
    return pages


def rendered(source, index=0, password=None):
    """As PDFium draws the page, even where the fast path applies."""
    stream = open_stream(source, password)
    pixels = stream.pages[0].source.renderer().render(index, SIZE)[0]
    stream.close()
    return pixels


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def all_bytes(path, password=""):
    """Every object of a PDF, reachable or not, and every stream as stored and as decoded."""
    parts = []
    with pikepdf.open(path, password=password) as pdf:
        for item in pdf.objects:
            if isinstance(item, pikepdf.Stream):
                parts += [item.stream_dict.unparse(resolved=True), item.read_raw_bytes()]
                if item.get("/Filter") == Name.FlateDecode:
                    parts.append(item.read_bytes())
            elif isinstance(item, pikepdf.Object):
                parts.append(item.unparse(resolved=True))
    return b"\n".join(parts)


def write_labels(path, documents, **more):
    path.write_text(json.dumps({"documents": [{"pages": pages} for pages in documents], **more}))
    return path


def letter(seed=0):
    """A page full of print, at 150 dpi."""
    image = Image.new("L", (1275, 1650), 255)
    line = f"Line of letter {seed}, which goes on and on to the right margin of the sheet.\n"
    ImageDraw.Draw(image).text((130, 420), line * 30, 0, font_size=30)
    return image


def form(*texts, size=28):
    """A page at 200 dpi. Each text comes as (x, y, text), in hundredths of the page."""
    image = Image.new("L", (1700, 2200), 255)
    for x, y, text in texts:
        ImageDraw.Draw(image).text((17 * x, 22 * y), text, 0, font_size=size)
    return image


def invoice(number="471102", issued="05.03.2026"):
    prose = "We thank you for your custom and remain at your service for questions."
    head = [(10, 10, "Invoice No:"), (40, 10, number), (10, 13, "Invoice date"), (40, 13, issued)]
    return form(
        *head, (10, 16, "Due date"), (40, 16, "30.04.2026"), *((10, y, prose) for y in (30, 33, 36))
    )


def labelled(text="PATCHT", kind="Code39", size_mm=(90, 20), on=None, at=(0.5, 0.4)):
    return with_code(on or Image.new("L", (1275, 1650), 255), modules(text, kind), size_mm, at)


def pdf_of(images):
    pdf = pikepdf.new()
    for image in images:
        append_scan(pdf, encode_g4(np.asarray(image) > 127), Size(*image.size), "g4")
    return saved(pdf)


def scans_in(path):
    """The stored data of each page, which tells the pages of a test apart."""
    with pikepdf.open(path, attempt_recovery=False) as pdf:
        return [image.read_raw_bytes() for p in pdf.pages for image in p.Resources.XObject.values()]


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def edit(path, **changes):
    """As a user corrects a manifest. `documents` are lists of pages."""
    if "documents" in changes:
        changes["documents"] = [{"pages": pages} for pages in changes["documents"]]
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))
    return path


def pages_of(result):
    """Those of each document."""
    return [document.pages for document in result.documents]


def phrases_of(*texts):
    """A page's text layer, from texts as `form` takes them. A letter is a hundredth wide."""
    words = [
        Word(word[0], (x + word.start()) / 100, y / 100, (x + word.end()) / 100, y / 100 + 0.015)
        for x, y, text in texts
        for word in re.finditer(r"\S+", text)
    ]
    return PagePhrases.of_words(words, 0.77)
