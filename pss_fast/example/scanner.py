"""Simulates a scanner: turns born-digital pages into the G4 or JPEG images that one would store."""

import io
from random import Random
from typing import Literal

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name
from PIL import Image, ImageOps

from pss_fast.example.typeset import HEIGHT, WIDTH
from pss_fast.files.images.samples import encode_g4
from pss_fast.pages import PageRef, Size

Codec = Literal["g4", "jpeg"]
# Much noise frays the edges of sharp type, as paper fibres do. It would dither the greys of a real
# page, which gets only a sensor's.
FRAYING, SENSOR_NOISE = 50, 12


def scan_page(
    page: PageRef, codec: Codec, dpi: int, random: Random, noise: int = FRAYING
) -> tuple[bytes, Size]:
    sheet = fed_sheet(page, dpi, random)
    if codec == "g4":
        return encode_g4(np.asarray(in_black_and_white(sheet, random, noise))), Size(*sheet.size)
    in_colour(sheet, random).save(buffer := io.BytesIO(), "JPEG", quality=75)
    return buffer.getvalue(), Size(*sheet.size)


def fed_sheet(page: PageRef, dpi: int, random: Random) -> Image.Image:
    """Returns the page in grey on letter paper, a little askew."""
    sheet = Image.fromarray(page.read(Size(WIDTH * dpi // 72, HEIGHT * dpi // 72)).thumbnail)
    return sheet.rotate(random.uniform(-0.8, 0.8), Image.Resampling.BILINEAR, fillcolor=255)


def in_black_and_white(sheet: Image.Image, random: Random, noise: int = FRAYING) -> Image.Image:
    """Thresholds the sheet, at a level that varies by so much from pixel to pixel."""
    levels = np.random.default_rng(random.getrandbits(32))
    threshold = levels.integers(140 - noise, 140 + noise, sheet.size[::-1], np.uint8)
    return Image.fromarray(np.asarray(sheet) >= threshold)


def in_colour(sheet: Image.Image, random: Random) -> Image.Image:
    """Tints the ink and the paper, and adds a sensor's grain."""
    noise = np.random.default_rng(random.getrandbits(32))
    tinted = np.asarray(ImageOps.colorize(sheet, (28, 30, 52), (238, 235, 226)))
    return Image.fromarray(tinted + noise.integers(0, 12, (*sheet.size[::-1], 1), np.uint8))


def append_scan(pdf: pikepdf.Pdf, data: bytes, size: Size, codec: Codec) -> None:
    image = pdf.make_stream(
        data, Type=Name.XObject, Subtype=Name.Image, Width=size.width, Height=size.height
    )
    if codec == "g4":
        image.Filter, image.ColorSpace = Name.CCITTFaxDecode, Name.DeviceGray
        image.DecodeParms = Dictionary(K=-1, Columns=size.width, Rows=size.height)
    else:
        image.Filter, image.ColorSpace = Name.DCTDecode, Name.DeviceRGB
    image.BitsPerComponent = 1 if codec == "g4" else 8
    page = pdf.add_blank_page(page_size=(WIDTH, HEIGHT))
    page.obj.Resources = Dictionary(XObject=Dictionary(Scan=image))
    page.obj.Contents = pdf.make_stream(f"q {WIDTH} 0 0 {HEIGHT} 0 0 cm /Scan Do Q".encode())
