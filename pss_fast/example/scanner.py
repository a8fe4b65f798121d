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


def scan_page(page: PageRef, codec: Codec, dpi: int, random: Random) -> tuple[bytes, Size]:
    size = Size(WIDTH * dpi // 72, HEIGHT * dpi // 72)
    sheet = Image.fromarray(page.read(size).thumbnail)
    sheet = sheet.rotate(random.uniform(-0.8, 0.8), Image.Resampling.BILINEAR, fillcolor=255)
    noise = np.random.default_rng(random.getrandbits(32))
    if codec == "g4":
        # Noise at the threshold frays the edges of the type, as paper fibres do.
        threshold = noise.integers(90, 190, (size.height, size.width), np.uint8)
        return encode_g4(np.asarray(sheet) >= threshold), size
    tinted = np.asarray(ImageOps.colorize(sheet, (28, 30, 52), (238, 235, 226)))
    grain = noise.integers(0, 12, (size.height, size.width, 1), np.uint8)
    Image.fromarray(tinted + grain).save(buffer := io.BytesIO(), "JPEG", quality=75)
    return buffer.getvalue(), size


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
