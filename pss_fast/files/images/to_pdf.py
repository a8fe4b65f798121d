"""Image pages -> one PDF."""

import math
from contextlib import suppress
from datetime import datetime
from typing import IO

import pikepdf
from pikepdf import Dictionary, Name, Pdf
from pikepdf.models.metadata import encode_pdf_date
from PIL import TiffImagePlugin as Tiff

from pss_fast.errors import PageError
from pss_fast.files import placeholder
from pss_fast.files.images.document import UNCOPYABLE, ImageJob
from pss_fast.files.images.pdf_image import encoded_image, stored_image
from pss_fast.files.images.streamed_pdf import StreamedPdf
from pss_fast.pages import tiff
from pss_fast.pages.image_facts import read_facts
from pss_fast.pages.images import ImagePage

_MAX_PAGE_UNITS = 14_400
# By Orientation tag: the matrix that puts the stored image upright on a unit page.
_MATRICES = {
    1: (1, 0, 0, 1, 0, 0),
    2: (-1, 0, 0, 1, 1, 0),
    3: (-1, 0, 0, -1, 1, 1),
    4: (1, 0, 0, -1, 0, 1),
    5: (0, -1, -1, 0, 1, 1),
    6: (0, -1, 1, 0, 0, 1),
    7: (0, 1, 1, 0, 0, 0),
    8: (0, 1, -1, 0, 1, 0),
}
_INFO_BY_TAG = {
    269: "/Title",
    Tiff.IMAGEDESCRIPTION: "/Subject",
    Tiff.ARTIST: "/Author",
    Tiff.SOFTWARE: "/Creator",
}


class ImagesToPdf(ImageJob):
    def write(self, out: IO[bytes]) -> dict[int, str]:
        file, failures = StreamedPdf(out), {}
        for number, page in self.pages.items():
            with pikepdf.new() as pdf:
                try:
                    sheet = _pdf_page(pdf, page, may_decode=number not in self.unreadable)
                except UNCOPYABLE as error:
                    failures[number] = self.reason(number, error)
                    lines = placeholder.label(number, page.file_name, failures[number])
                    sheet = placeholder.pdf_page(pdf, lines)
                file.add_page(sheet, self.bookmarks.get(number))
        file.finish(Dictionary() if failures else _tiff_metadata(next(iter(self.pages.values()))))
        return failures


def _pdf_page(pdf: Pdf, page: ImagePage, *, may_decode: bool) -> Dictionary:
    facts = read_facts(page)
    image = stored_image(pdf, page, facts)
    if image is None:
        if not may_decode:
            raise PageError("the page cannot be decoded")
        if page.frame is not None:
            facts = facts.upright()  # Pillow turns a TIFF as it decodes it
        image = encoded_image(pdf, page, facts)

    shown = facts.upright()
    width, height = shown.width * 72 / shown.dpi[0], shown.height * 72 / shown.dpi[1]
    unit = math.ceil(max(width, height) / _MAX_PAGE_UNITS)
    width, height = round(width / unit, 4), round(height / unit, 4)
    matrix = pikepdf.Matrix(*_MATRICES[facts.orientation]) @ pikepdf.Matrix().scaled(width, height)
    result = Dictionary(
        Type=Name.Page,
        MediaBox=[0, 0, width, height],
        Resources=Dictionary(XObject=Dictionary(Im0=image)),
        Contents=pdf.make_stream(b"q %s cm /Im0 Do Q" % matrix.encode()),
    )
    if unit > 1:
        result.UserUnit = unit
    return result


def _tiff_metadata(page: ImagePage) -> Dictionary:
    info = Dictionary()
    if (tags := page.tiff_tags()) is None:
        return info
    for tag, key in _INFO_BY_TAG.items():
        if isinstance(value := tags.get(tag), str) and value.strip():
            info[key] = tiff.stored_text(value).decode(errors="replace")
    with suppress(TypeError, ValueError):
        scanned = datetime.strptime(tags.get(Tiff.DATE_TIME, ""), "%Y:%m:%d %H:%M:%S")
        info.CreationDate = encode_pdf_date(scanned)
    return info
