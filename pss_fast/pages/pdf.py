"""Pages of a PDF: scans straight from their image streams, all others through PDFium."""

import functools
import threading
import uuid
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pikepdf

from pss_fast.errors import InputError, PageError
from pss_fast.pages import pdf_content
from pss_fast.pages.files import FileData
from pss_fast.pages.page import Page, Pixels, Size
from pss_fast.pages.pdf_file import open_pdf, qpdf_cause
from pss_fast.pages.pdf_images import StoredImage

if TYPE_CHECKING:
    from pss_fast.pages.pdfium import Renderer


class PdfSource:
    """One PDF, opened on first use and shared by the threads that read it."""

    def __init__(self, data: FileData, password: str, token: str | None = None) -> None:
        self.data, self.password = data, password
        self._token = token or uuid.uuid4().hex
        self._lock = threading.Lock()
        self._pdf: pikepdf.Pdf | None = None
        self._renderer: Renderer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _source_in_worker, (self.data, self.password, self._token)

    def list_pages(self) -> list["PdfPage"]:
        pdf = self._open()
        try:
            declared = int(pdf.Root.Pages.get("/Count", 0))
            found = len(pdf.pages)
        except (pikepdf.PdfError, RuntimeError, AttributeError, TypeError) as error:
            raise InputError(f"the PDF's page tree is damaged: {qpdf_cause(error)}") from error
        if found < declared:
            raise InputError(f"the PDF is damaged: only {found} of its {declared} pages are there")
        if found == 0:
            raise InputError("the PDF has no pages")
        return [PdfPage(self, index) for index in range(found)]

    def read(self, index: int, size: Size) -> Page:
        with self._lock:
            page = self._open().pages[index].obj
            try:
                images = [StoredImage.of(image) for image in pdf_content.drawn_images(page)]
                is_candidate = len(images) == 1 and images[0].is_plain
                scan = pdf_content.find_full_page_image(page) if is_candidate else None
            except (pikepdf.PdfError, RuntimeError) as error:
                raise PageError(f"the page's content is damaged: {qpdf_cause(error)}") from error

        if scan and (thumbnail := images[0].thumbnail(size, scan.placement)) is not None:
            return Page(thumbnail, self.renderer().read_text(index) if scan.has_text else ())

        thumbnail, lines = self.renderer().render(index, size)
        if _has_flat_edge(thumbnail):
            for image in images:
                image.check()
        if thumbnail.min() == thumbnail.max():
            self._check_empty_page(index, page)
        return Page(thumbnail, lines)

    def renderer(self) -> "Renderer":
        # A scan without a text layer never pays for loading PDFium.
        from pss_fast.pages.pdfium import Renderer

        with self._lock:
            if self._renderer is None:
                self._renderer = Renderer(self.data, self.password, len(self._open().pages))
            return self._renderer

    def close(self) -> None:
        with self._lock:
            for handle in (self._pdf, self._renderer):
                if handle is not None:
                    handle.close()
            self._pdf = self._renderer = None

    def _open(self) -> pikepdf.Pdf:
        if self._pdf is None:
            self._pdf = open_pdf(self.data, self.password)
        return self._pdf

    def _check_empty_page(self, index: int, page: pikepdf.Object) -> None:
        with self._lock:
            if pdf_content.draws_missing_object(page):
                raise PageError("the page's image is missing from the file")
        if self.renderer().has_undecodable_image(index):
            raise PageError("the page's image cannot be decoded")


@dataclass(frozen=True, slots=True)
class PdfPage:
    source: PdfSource
    index: int

    def read(self, size: Size) -> Page:
        return self.source.read(self.index, size)


def _has_flat_edge(pixels: Pixels) -> bool:
    """A decoder that gives up leaves the end of its picture in one colour."""
    edges = pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]
    return any(edge.min() == edge.max() for edge in edges)


@functools.lru_cache(maxsize=1)
def _source_in_worker(data: FileData, password: str, token: str) -> PdfSource:
    """A worker process keeps its file open from one batch to the next."""
    return PdfSource(data, password, token)
