"""Decodes JBIG2 and JPEG 2000 with PDFium, which has the fastest decoders for them.

It takes an image only as part of a PDF, so each gets a small PDF of its own.
"""

import ctypes
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import accumulate

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from pss_fast.pages.page import Pixels, Size, Window
from pss_fast.pages.pdfium import LOCK, draw_page
from pss_fast.pages.tones import Reduced, ToneRaster, power_of_two


def decode_jbig2(data: bytes, symbols: bytes, size: Size) -> Pixels | None:
    """Returns rows of bits in which white is set, or None if the data is damaged."""
    entries = b"/ColorSpace/DeviceGray/BitsPerComponent 1/Filter/JBIG2Decode"
    entries += b"/DecodeParms<</JBIG2Globals 6 0 R>>" if symbols else b""
    with _page_of(_pdf_of(entries, data, size, symbols)) as page:
        if not (bitmap := raw.FPDFImageObj_GetBitmap(raw.FPDFPage_GetObject(page, 0))):
            return None
        try:
            facts = raw.FPDFBitmap_GetWidth, raw.FPDFBitmap_GetHeight, raw.FPDFBitmap_GetFormat
            if [get(bitmap) for get in facts] != [*size, raw.FPDFBitmap_Gray]:
                return None
            start = ctypes.cast(raw.FPDFBitmap_GetBuffer(bitmap), ctypes.POINTER(ctypes.c_uint8))
            rows = np.ctypeslib.as_array(start, (size.height, raw.FPDFBitmap_GetStride(bitmap)))
            return np.packbits(rows[:, : size.width], axis=1)
        finally:
            raw.FPDFBitmap_Destroy(bitmap)


class JpxRaster(ToneRaster):
    """A JPEG 2000 image of a PDF. PDFium decodes only the resolutions that it needs."""

    def __init__(self, pdf: bytes, size: Size, kept_pixels: float | None, inverted: bool) -> None:
        super().__init__(size, kept_pixels, inverted, len(pdf) + math.prod(size) // 64)
        self._pdf = pdf
        self._smallest = self._decode(size.width, colour=False)

    @classmethod
    def of(
        cls, data: bytes, size: Size, components: int, kept_pixels: float | None, inverted: bool
    ) -> "JpxRaster | None":
        """Returns None for an image that comes out empty, as one that is damaged does."""
        space = b"Gray" if components == 1 else b"RGB"
        pdf = _pdf_of(b"/ColorSpace/Device%s/Filter/JPXDecode" % space, data, size)
        raster = cls(pdf, size, kept_pixels, inverted)
        return raster if np.ptp(np.asarray(raster._smallest.image)) else None

    def _quickly(self, most: int, needed: Window) -> Reduced:
        is_smallest = most >= self._smallest.factor
        return self._smallest if is_smallest else self._decode(most, colour=False)

    def _decode(self, most: int, *, colour: bool) -> Reduced:
        factor = power_of_two(most)
        # Rounded down, or PDFium would decode the next larger resolution.
        drawn = Size(*(max(side // factor, 1) for side in self.size))
        with _page_of(self._pdf) as page:
            image = draw_page(page, drawn, mode="RGB" if colour else "L")
        whole = Size(*(-(-side // factor) for side in self.size))
        return Reduced(image.resize(whole, Image.Resampling.NEAREST), factor)


@contextmanager
def _page_of(pdf: bytes) -> Iterator[pdfium.PdfPage]:
    with LOCK, closing(pdfium.PdfDocument(pdf)) as document, closing(document[0]) as page:
        yield page


def _pdf_of(entries: bytes, data: bytes, size: Size, symbols: bytes = b"") -> bytes:
    def stream(keys: bytes, content: bytes) -> bytes:
        return b"<<%s/Length %d>>stream\n%s\nendstream" % (keys, len(content), content)

    bodies = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/MediaBox[0 0 1 1]/Contents 4 0 R/Resources<</XObject<</I 5 0 R>>>>>>",
        stream(b"", b"/I Do"),
        stream(b"/Subtype/Image/Width %d/Height %d%s" % (*size, entries), data),
        stream(b"", symbols),
    ]
    parts = [b"%PDF-1.5\n"]
    parts += (b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(bodies, 1))
    *offsets, table = accumulate(map(len, parts))
    parts.append(b"xref\n0 7\n0000000000 65535 f \n")
    parts += (b"%010d 00000 n \n" % offset for offset in offsets)
    return b"".join([*parts, b"trailer<</Size 7/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % table])
