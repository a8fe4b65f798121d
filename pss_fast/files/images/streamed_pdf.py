"""Writes a PDF one page at a time. qpdf would hold all its images until the last is there."""

from typing import IO, Any

from pikepdf import Array, Dictionary, Name, Stream

from pss_fast.errors import OutputError

_CATALOG, _PAGES, _OUTLINE = 1, 2, 3
_MAX_BYTES = 10**10  # an offset has ten digits


class StreamedPdf:
    def __init__(self, out: IO[bytes]) -> None:
        self._out = out
        self._offsets = [0] * _OUTLINE
        self._pages: list[int] = []
        self._bookmarks: list[tuple[str, int]] = []
        out.write(b"%PDF-1.6\n%\xe2\xe3\xcf\xd3\n")

    def add_page(self, page: Dictionary, bookmark: str | None) -> None:
        """Nothing in the page may refer to the page again."""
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
            links = b" /Prev %d 0 R" % (number - 1) * (number > first)
            links += b" /Next %d 0 R" % (number + 1) * (number < last)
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
