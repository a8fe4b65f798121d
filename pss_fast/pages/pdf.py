"""Pages of a PDF: scans straight from their image streams, all others through PDFium."""

import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pss_fast.errors import PageError
from pss_fast.pages import pdf_content
from pss_fast.pages.files import FileData
from pss_fast.pages.page import WHOLE, Page, Pixels, Size, Window
from pss_fast.pages.pdf_file import QPDF_ERRORS, ObjectId, PdfFile, qpdf_cause
from pss_fast.pages.pdf_images import StoredImage
from pss_fast.runtime.child import is_child

if TYPE_CHECKING:
    from pss_fast.pages.pdfium import Renderer


class PdfSource:
    """One PDF as qpdf and PDFium see it. It can be sent to a worker process."""

    def __init__(self, file: PdfFile) -> None:
        self.file = file
        self._token = uuid.uuid4().hex
        self._lock = threading.Lock()
        self._renderer: Renderer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        file = self.file
        return _source_in_worker, (file.data, file.password, file.page_count, self._token)

    def renderer(self) -> "Renderer":
        # A scan without a text layer never pays for loading PDFium.
        from pss_fast.pages.pdfium import Renderer

        with self._lock:
            if self._renderer is None:
                self._renderer = Renderer(self.file.data, self.file.password, self.file.page_count)
            return self._renderer

    def close(self) -> None:
        self.file.close()
        if self._renderer is not None:
            self._renderer.close()


_open_in_worker: dict[str, PdfSource] = {}


def _source_in_worker(data: FileData, password: str, page_count: int, token: str) -> PdfSource:
    """A worker process keeps its file open from one batch to the next."""
    if not is_child():  # A stream has come back from one.
        return PdfSource(PdfFile(data, password, page_count))
    if token not in _open_in_worker:
        while _open_in_worker:  # now, since the collector knows nothing of the libraries' memory
            _open_in_worker.popitem()[1].close()
        _open_in_worker[token] = PdfSource(PdfFile(data, password, page_count))
    return _open_in_worker[token]


@dataclass(frozen=True, slots=True)
class PdfPage:
    source: PdfSource
    index: int
    object_id: ObjectId

    def read(self, size: Size, window: Window = WHOLE, *, colour: bool = False) -> Page:
        with self.source.file.use() as pdf:
            page = pdf.get_object(self.object_id)
            try:
                images = [StoredImage.of(image) for image in pdf_content.drawn_images(page)]
                is_candidate = len(images) == 1 and images[0].is_plain
                scan = pdf_content.find_full_page_image(page) if is_candidate else None
            except QPDF_ERRORS as error:
                raise PageError(f"the page's content is damaged: {qpdf_cause(error)}") from error

        thumbnail = scan and images[0].thumbnail(size, scan.placement.narrowed(window), colour)
        if scan and thumbnail is not None:
            with suppress(PageError):  # the picture is enough
                if scan.has_text and window == WHOLE:
                    return Page(thumbnail, self.source.renderer().read_text(self.index))
            return Page(thumbnail)

        thumbnail, lines = self.source.renderer().render(self.index, size, window, colour)
        if _has_flat_edge(thumbnail):
            for image in images:
                image.check()
        if thumbnail.min() == thumbnail.max():
            self._check_really_empty()
        return Page(thumbnail, lines)

    def width_by_height(self) -> float:
        with self.source.file.use(0) as pdf:
            page = pdf.get_object(self.object_id)
            box, turn = pdf_content.visible_box(page), pdf_content.inherited(page, "/Rotate")
            sides = max(box.width, 1), max(box.height, 1)
            is_sideways = isinstance(turn, int) and turn % 180 == 90
        return sides[is_sideways] / sides[not is_sideways]

    def _check_really_empty(self) -> None:
        with self.source.file.use(0) as pdf:
            if pdf_content.draws_missing_object(pdf.get_object(self.object_id)):
                raise PageError("the page's image is missing from the file")
        if self.source.renderer().has_undecodable_image(self.index):
            raise PageError("the page's image cannot be decoded")


def list_pdf_pages(data: FileData, password: str) -> list[PdfPage]:
    file = PdfFile(data, password)
    if password:
        file.drop_needless_password()
    try:
        object_ids = file.page_ids()
    finally:
        file.close()
    file.page_count = len(object_ids)
    source = PdfSource(file)
    return [PdfPage(source, index, object_id) for index, object_id in enumerate(object_ids)]


def _has_flat_edge(pixels: Pixels) -> bool:
    """A decoder that gives up leaves the end of its picture in one colour."""
    edges = pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]
    return any((edge == edge[0]).all() for edge in edges)
