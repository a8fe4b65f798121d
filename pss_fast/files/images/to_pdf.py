"""Writes image pages as one PDF."""

import math
from contextlib import suppress
from datetime import datetime
from typing import IO, Any

import pikepdf
from pikepdf import Array, Dictionary, Name, Pdf, Stream
from pikepdf.models.metadata import encode_pdf_date
from PIL import TiffImagePlugin as Tiff

from pss_fast.errors import OutputError, PageError
from pss_fast.files import placeholder
from pss_fast.files.images.document import UNCOPYABLE, ImageDocument
from pss_fast.files.images.pdf_image import encoded_image, stored_image
from pss_fast.pages import tiff
from pss_fast.pages.image_facts import read_facts
from pss_fast.pages.images import ImagePage

_CATALOG, _PAGES, _OUTLINE = 1, 2, 3  # object numbers
_MAX_BYTES = 10**10  # an offset has ten digits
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


class ImagesToPdf(ImageDocument):
    def write(self, out: IO[bytes]) -> dict[int, str]:
        """Writes the PDF. Returns the cause for each page, by number, that became a placeholder."""
        file, failures = _StreamedPdf(out), dict[int, str]()
        for number in self.pages:
            with pikepdf.new() as pdf:
                page = self.page(pdf, number, failures)
                if number not in failures:
                    self.finish.apply_to_page(pdf, number, page)
                file.add_page(page, self.bookmarks.get(number))
        info = Dictionary() if failures else _tiff_metadata(next(iter(self.pages.values())))
        self.finish.apply_to_info(info)
        file.finish(info)
        return failures

    def page(self, pdf: Pdf, number: int, failures: dict[int, str]) -> Dictionary:
        """Builds one page in `pdf`, or else a placeholder, whose cause it adds to `failures`."""
        page = self.pages[number]
        try:
            return _pdf_page(pdf, page.keeping(0), may_decode=number not in self.unreadable)
        except UNCOPYABLE as error:
            failures[number] = self.reason(number, error)
            lines = placeholder.label(number, page.file_name, failures[number])
            return placeholder.pdf_page(pdf, lines)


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


class _StreamedPdf:
    """Writes a PDF one page at a time. qpdf would hold all its images until the last is there."""

    def __init__(self, out: IO[bytes]) -> None:
        self._out = out
        self._offsets = [0] * _OUTLINE
        self._pages: list[int] = []
        self._bookmarks: list[tuple[str, int]] = []
        out.write(b"%PDF-1.6\n%\xe2\xe3\xcf\xd3\n")

    def add_page(self, page: Dictionary, bookmark: str | None) -> None:
        """Writes a page and all that it refers to, which must not include the page itself."""
        self._pages.append(self._add(b"<<%s /Parent %d 0 R>>" % (self._entries(page), _PAGES)))
        if bookmark is not None:
            self._bookmarks.append((bookmark, self._pages[-1]))

    def finish(self, info: Dictionary) -> None:
        kids = b" ".join(b"%d 0 R" % page for page in self._pages)
        self._write(_PAGES, b"<</Type /Pages /Count %d /Kids [%s]>>" % (len(self._pages), kids))
        self._write_outline()
        shown = b" /Outlines %d 0 R /PageMode /UseOutlines" % _OUTLINE if self._bookmarks else b""
        self._write(_CATALOG, b"<</Type /Catalog /Pages %d 0 R%s>>" % (_PAGES, shown))
        facts = b" /Info %d 0 R" % self._add(self._text(info)) if len(info) else b""
        table, size = self._out.tell(), len(self._offsets) + 1
        self._out.write(b"xref\n0 %d\n0000000000 65535 f \n" % size)
        self._out.writelines(b"%010d 00000 n \n" % offset for offset in self._offsets)
        self._out.write(b"trailer\n<</Size %d /Root %d 0 R%s>>\n" % (size, _CATALOG, facts))
        self._out.write(b"startxref\n%d\n%%%%EOF\n" % table)

    def _write_outline(self) -> None:
        first, last = len(self._offsets) + 1, len(self._offsets) + len(self._bookmarks)
        for number, (title, page) in enumerate(self._bookmarks, first):
            links = b""
            if number > first:
                links += b" /Prev %d 0 R" % (number - 1)
            if number < last:
                links += b" /Next %d 0 R" % (number + 1)
            values = self._text(title), page, _OUTLINE, links
            self._add(b"<</Title %s /Dest [%d 0 R /Fit] /Parent %d 0 R%s>>" % values)
        ends = b" /First %d 0 R /Last %d 0 R /Count %d" % (first, last, len(self._bookmarks))
        self._write(_OUTLINE, b"<</Type /Outlines%s>>" % (ends if self._bookmarks else b""))

    def _text(self, value: Any) -> bytes:
        if isinstance(value, Stream):
            data = value.read_raw_bytes()
            head = b"<<%s /Length %d>>\nstream\n" % (self._entries(value), len(data))
            return b"%d 0 R" % self._add(head, data, b"\nendstream")
        if isinstance(value, Dictionary):
            return b"<<%s>>" % self._entries(value)
        if isinstance(value, Array):
            return b"[%s]" % b" ".join(map(self._text, value.as_list()))
        return Array([value]).unparse()[1:-1].strip()

    def _entries(self, dictionary: Dictionary | Stream) -> bytes:
        pairs = ((Name(key), value) for key, value in dictionary.items() if key != "/Length")
        return b" ".join(b"%s %s" % (key.unparse(), self._text(value)) for key, value in pairs)

    def _add(self, *parts: bytes) -> int:
        self._offsets.append(0)
        self._write(len(self._offsets), *parts)
        return len(self._offsets)

    def _write(self, number: int, *parts: bytes) -> None:
        self._offsets[number - 1] = self._out.tell()
        if self._offsets[number - 1] >= _MAX_BYTES:
            raise OutputError("a PDF made of images is limited to 10 GB")
        self._out.writelines([b"%d 0 obj\n" % number, *parts, b"\nendobj\n"])
