"""Renders PDF pages and reads their text layers, with PDFium."""

import ctypes
import math
import os
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from pss_fast.errors import PageError, cause
from pss_fast.pages.files import open_file
from pss_fast.pages.open_files import OpenFiles
from pss_fast.pages.page import WHOLE, Pixels, Size, TextLayer, TextLine, Window, Word
from pss_fast.pages.pdf_file import QPDF_ERRORS, PdfFile
from pss_fast.runtime.worker_process import time_limit

# Only one thread may be inside PDFium, even for different files.
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):  # A fork must not catch another thread half way.
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )
# PDFium keeps all that it has read until the file is closed.
_BYTES_BETWEEN_REOPENS = 24 << 20
# It walks the page tree again after each open, so a longer file gets more pages between two.
_MIN_PAGES_PER_OPEN, _OPENS_PER_FILE = 250, 40
# Type drawn at thumbnail size is hinted, and darker than a scan of it.
_MIN_RENDER_PIXELS = 150_000
_MAX_WORDS = 3000  # more than a newspaper's page has
_CLEAR_MAJORITY = 0.7
_GRID = 10_000  # PDFium gives places on a device in whole pixels
_OPEN = OpenFiles()


class Renderer:
    """One PDF in PDFium, which is opened again now and then to free its memory."""

    def __init__(self, file: PdfFile) -> None:
        self._file = file
        self._document: pdfium.PdfDocument | None = None
        self._takes_original = file.suits_pdfium()
        self._rewritten: bytes | None = None
        pages_in_budget = _BYTES_BETWEEN_REOPENS * file.page_count // file.size
        most_pages = max(_MIN_PAGES_PER_OPEN, file.page_count // _OPENS_PER_FILE)
        self._pages_per_open = min(max(pages_in_budget, 8), most_pages)
        self._pages_left = 0

    def read_text(self, index: int) -> tuple[TextLine, ...]:
        with self._page(index) as page:
            return _text_lines(page)

    def read_words(self, index: int) -> TextLayer:
        with self._page(index) as page:
            return _words(page)

    def render(
        self, index: int, size: Size, window: Window = WHOLE, colour: bool = False
    ) -> tuple[Pixels, tuple[TextLine, ...]]:
        """Renders the page, or a window of it, and reads its lines of text."""
        with self._page(index) as page:
            return _render(page, size, window, "RGB" if colour else "L"), _text_lines(page)

    def has_undecodable_image(self, index: int) -> bool:
        with self._page(index) as page:
            for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
                bitmap = raw.FPDFImageObj_GetBitmap(image)
                if not bitmap:
                    return True
                raw.FPDFBitmap_Destroy(bitmap)
        return False

    def close(self) -> None:
        with LOCK:
            if self._document is not None:
                self._document.close()
            self._document, self._pages_left = None, 0
            _OPEN.note_closed(self)

    close_if_idle = close  # Under the lock, only the renderer that asks for this is in use.

    @contextmanager
    def _page(self, index: int) -> Iterator[pdfium.PdfPage]:
        with LOCK:
            try:
                with closing(self._load(index)) as page, time_limit():
                    yield page
            except (pdfium.PdfiumError, *QPDF_ERRORS) as error:
                raise PageError(f"PDFium cannot read the page: {cause(error)}") from error

    def _load(self, index: int) -> pdfium.PdfPage:
        """Loads a page, from qpdf's rewritten copy if PDFium cannot read the file itself."""
        if self._rewritten is None:
            if self._takes_original:
                with suppress(pdfium.PdfiumError):
                    return self._load_from_open(index)
            self.close()
            self._rewritten = self._file.rewritten()
        return self._load_from_open(index)

    def _load_from_open(self, index: int) -> pdfium.PdfPage:
        if self._document is None or self._pages_left == 0:
            self.close()
            file = self._file
            source = self._rewritten or (
                open_file(file.data, file.bounds.span) if file.bounds.span else file.data
            )
            self._document = pdfium.PdfDocument(source, file.password or None, autoclose=True)
            self._document.init_forms()
            self._pages_left = self._pages_per_open
        _OPEN.note_use(self)
        if len(self._document) != self._file.page_count:
            raise pdfium.PdfiumError("it finds another number of pages")
        self._pages_left -= 1
        with time_limit():
            return self._document[index]


def _render(page: pdfium.PdfPage, size: Size, window: Window, mode: str = "L") -> Pixels:
    # A pixel size, not a resolution: PDFium ignores UserUnit.
    oversample = math.ceil(math.sqrt(_MIN_RENDER_PIXELS / (size.width * size.height)))
    large = Size(size.width * oversample, size.height * oversample)
    if oversample == 1:
        return np.asarray(draw_page(page, size, window, mode))
    # Through colour, as the thumbnails that the models know. PDFium's own grey differs slightly.
    return np.asarray(draw_page(page, large, window, "RGB").convert(mode).reduce(oversample))


def draw_page(
    page: pdfium.PdfPage, size: Size, window: Window = WHOLE, mode: str = "L"
) -> Image.Image:
    """Draws a window of the page on white, stretched to this size."""
    width, height = size
    kind = raw.FPDFBitmap_Gray if mode == "L" else raw.FPDFBitmap_BGRx
    with closing(pdfium.PdfBitmap.new_native(width, height, kind)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        across, down = width / (window.right - window.left), height / (window.bottom - window.top)
        place = map(round, (-window.left * across, -window.top * down, across, down))
        arguments = (bitmap, page, *place, 0, raw.FPDF_ANNOT)
        raw.FPDF_RenderPageBitmap(*arguments)
        if page.formenv:
            raw.FPDF_FFLDraw(page.formenv, *arguments)
        image: Image.Image = bitmap.to_pil().convert(mode)
        return image


def _text_lines(page: pdfium.PdfPage) -> tuple[TextLine, ...]:
    with closing(page.get_textpage()) as text_page:
        char_count = text_page.count_chars()
        if char_count == 0:
            return ()
        # PDFium joins a line that ends in a hyphen to the next, and marks the place.
        text = text_page.get_text_range().replace("\ufffe", "-")
        x, y = ctypes.c_double(), ctypes.c_double()
        found, offset, turns = [], 0, [0, 0, 0, 0]
        for line in text.split("\r\n"):
            words = line.split()
            if words:
                char = raw.FPDFText_GetCharIndexFromTextIndex(
                    text_page, offset + line.find(words[0])
                )
                raw.FPDFText_GetCharOrigin(text_page, char, x, y)
                angle = raw.FPDFText_GetCharAngle(text_page, char)
                turns[round(angle / (math.pi / 2)) % 4] += len(line)
                found.append((x.value, y.value, " ".join(words)))
            offset += len(line) + 2

    # Most of the text, not /Rotate, says where the top is: sheets get fed upside down.
    left, bottom, right, top = page.get_bbox()
    turn = turns.index(max(turns))
    start, end = ((top, bottom), (right, left), (bottom, top), (left, right))[turn]
    lines = (TextLine(((y, x)[turn % 2] - start) / (end - start or 1), s) for x, y, s in found)
    return tuple(line for line in lines if -0.05 <= line.top <= 1.05)


def _words(page: pdfium.PdfPage) -> TextLayer:
    box, x, y = raw.FS_RECTF(), ctypes.c_int(), ctypes.c_int()
    words, votes, rotation = [], [0, 0, 0, 0], page.get_rotation() // 90
    with closing(page.get_textpage()) as text_page:
        for word in islice(re.finditer(r"[^\s\ufffe]+", text_page.get_text_range()), _MAX_WORDS):
            corners = []
            for offset in word.start(), word.end() - 1:
                char = raw.FPDFText_GetCharIndexFromTextIndex(text_page, offset)
                raw.FPDFText_GetLooseCharBox(text_page, char, box)
                for corner in (box.left, box.top), (box.right, box.bottom):
                    raw.FPDF_PageToDevice(page, 0, 0, _GRID, _GRID, 0, *corner, x, y)
                    corners.append((x.value / _GRID, y.value / _GRID))
            xs, ys = zip(*corners, strict=True)
            if min(*xs, *ys) > -0.05 and max(*xs, *ys) < 1.05:
                words.append(Word(word[0], min(xs), min(ys), max(xs), max(ys)))
                # Not by the order of the words, which PDFium sorts as the page is shown.
                angle = raw.FPDFText_GetCharAngle(text_page, char)
                votes[(round(angle / (math.pi / 2)) + rotation) % 4] += 1
    is_clear = max(votes) > _CLEAR_MAJORITY * len(words)
    return TextLayer(tuple(words), votes.index(max(votes)) if is_clear else None)
