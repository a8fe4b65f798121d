"""Decodes the pages of a PDF: scans straight from their image streams, others with PDFium."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from pikepdf import Object, Pdf, Stream

from pss_fast.errors import PageError
from pss_fast.pages import pdf_content
from pss_fast.pages.files import FileData
from pss_fast.pages.page import WHOLE, Page, Pixels, Size, TextLayer, Window
from pss_fast.pages.pdf_bounds import find_bounds
from pss_fast.pages.pdf_cost import PageCost
from pss_fast.pages.pdf_file import QPDF_ERRORS, ObjectId, PdfFile, inherited, qpdf_cause
from pss_fast.pages.pdf_images import StoredImage, decoding_jpeg
from pss_fast.pages.pdf_layers import StoredScan, find_scan
from pss_fast.pages.scan import Kept, Scan
from pss_fast.runtime.worker_process import keep_open, time_limit

if TYPE_CHECKING:
    from pss_fast.pages.pdfium import Renderer

# More than any text layer has. Following so many operators in Python would take seconds.
_MAX_SCAN_OPERATORS = 1 << 19
_FEW_OPERATORS, _LEAST_SCAN_HEIGHT = 2048, 700  # bytes, and pixels


class PdfSource:
    """One PDF as qpdf and PDFium see it. It can be sent to a worker process."""

    def __init__(self, file: PdfFile) -> None:
        self.file = file
        self._token = uuid.uuid4().hex
        self._lock = threading.Lock()
        self._renderer: Renderer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled_source, (self.file, self._token)

    def renderer(self) -> "Renderer":
        # A scan without a text layer never pays for loading PDFium.
        from pss_fast.pages.pdfium import Renderer

        with self._lock:
            if self._renderer is None:
                self._renderer = Renderer(self.file)
            return self._renderer

    def close(self) -> None:
        self.file.close()
        if self._renderer is not None:
            self._renderer.close()


def _unpickled_source(file: PdfFile, token: str) -> PdfSource:
    """Returns the worker's own source, which stays open from one task to the next."""
    return keep_open(token, PdfSource(file))


@dataclass(frozen=True, slots=True)
class PdfPage:
    """A reference to one page of a PDF. It is decoded only when it is read."""

    source: PdfSource
    index: int
    object_id: ObjectId
    kept: Kept | None = field(default=None, compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles several times as fast as a frozen dataclass does by itself."""
        return PdfPage, (self.source, self.index, self.object_id)

    def read(self, size: Size, window: Window = WHOLE, *, colour: bool = False) -> Page:
        """Decodes the page, or a window of it, to a thumbnail of this size.

        The whole page comes with its text layer, unless it is kept from an earlier read.
        """
        if self.kept and self.kept.scan:
            with time_limit(), decoding_jpeg():
                return Page(self.kept.scan.picture(size, window, colour))
        with self._object() as page:
            cost = PageCost(self.source.file, page)
            image_ids = [stream.objgen for stream in cost.images]
            stored = self._find_scan(page, cost)
            reads_text = (
                bool(stored and stored.has_text) and window == WHOLE and _may_read_text(cost)
            )
            if stored is None:
                cost.check_for_pdfium()

        if stored:
            with self._opened(stored) as scan:
                thumbnail = scan.picture(size, window, colour) if scan else None
            if thumbnail is not None:
                with suppress(PageError):  # the picture is enough
                    if reads_text:
                        return Page(thumbnail, self.source.renderer().read_text(self.index))
                return Page(thumbnail)
            self.check_cost()

        thumbnail, lines = self.source.renderer().render(self.index, size, window, colour)
        if _has_flat_edge(thumbnail):
            for image in self._stored_images(image_ids):
                image.check()
        if thumbnail.min() == thumbnail.max():
            self._check_really_empty()
        return Page(thumbnail, lines)

    def read_words(self) -> TextLayer:
        """Returns the words of the page's text layer. A scan without one does not open PDFium."""
        with self._object(0) as page:
            cost = PageCost(self.source.file, page)
            if not (stored := self._find_scan(page, cost)):
                cost.check_for_pdfium()
            elif not (stored.has_text and _may_read_text(cost)):
                return TextLayer()
        return self.source.renderer().read_words(self.index)

    def keeping(self, dpi: float) -> "PdfPage":
        """Returns the same page, which now keeps what it decodes for reads at up to `dpi`."""
        return PdfPage(self.source, self.index, self.object_id, Kept(dpi))

    @contextmanager
    def as_scan(self) -> Iterator[Scan | None]:
        """Yields the images of a scanned page, or None for a page that must be rendered."""
        stored = None
        if not (self.kept and self.kept.scan):
            with self._object(0) as page:
                stored = self._find_scan(page, PageCost(self.source.file, page))
        with self._opened(stored) as scan:
            yield scan

    def _find_scan(self, page: Object, cost: PageCost) -> StoredScan | None:
        if self.kept and self.kept.dpi:
            self.kept.width_by_height = _width_by_height(page)
        operators = cost.operators.spent
        if operators > _FEW_OPERATORS and not any(map(_is_page_sized, cost.images)):
            return None  # a digital page with a logo
        return find_scan(page, cost.images) if operators < _MAX_SCAN_OPERATORS else None

    @contextmanager
    def _opened(self, stored: StoredScan | None) -> Iterator[Scan | None]:
        with time_limit(), decoding_jpeg():
            scan = stored.open(self.kept) if stored else self.kept.scan if self.kept else None
            yield scan
        if self.kept:
            self.kept.keep(scan)

    def check_cost(self) -> None:
        """Raises `PageError` if the page is too much to hand to PDFium."""
        with self._object(0) as page:
            PageCost(self.source.file, page).check_for_pdfium()

    def width_by_height(self) -> float:
        with self._object(0) as page:
            return _width_by_height(page)

    @contextmanager
    def _object(self, pages: int = 1) -> Iterator[Object]:
        with self._using_file(pages) as pdf:
            yield pdf.get_object(self.object_id)

    @contextmanager
    def _using_file(self, pages: int) -> Iterator[Pdf]:
        """Yields the open file, and turns qpdf's errors in the block into a `PageError`."""
        with self.source.file.use(pages) as pdf:
            try:
                yield pdf
            except QPDF_ERRORS as error:
                raise PageError(f"the page's content is damaged: {qpdf_cause(error)}") from error

    def _stored_images(self, image_ids: list[ObjectId]) -> list[StoredImage]:
        with self._using_file(0) as pdf:
            return [StoredImage.of(cast(Stream, pdf.get_object(key))) for key in image_ids]

    def _check_really_empty(self) -> None:
        """Raises `PageError` if the page came out empty because its image is missing or broken."""
        with self._object(0) as page:
            if pdf_content.draws_missing_object(page):
                raise PageError("the page's image is missing from the file")
        if self.source.renderer().has_undecodable_image(self.index):
            raise PageError("the page's image cannot be decoded")


def _is_page_sized(image: Stream) -> bool:
    return isinstance(height := image.get("/Height"), int) and height >= _LEAST_SCAN_HEIGHT


def _width_by_height(page: Object) -> float:
    box, turn = pdf_content.visible_box(page), inherited(page, "/Rotate")
    width, height = max(box.width, 1), max(box.height, 1)
    return height / width if isinstance(turn, int) and turn % 180 == 90 else width / height


def _may_read_text(cost: PageCost) -> bool:
    with suppress(PageError):
        cost.check_for_pdfium(text_only=True)
        return True
    return False


def list_pdf_pages(data: FileData, password: str) -> list[PdfPage]:
    """Lists the pages of a PDF, and refuses a file that is not whole."""
    file = PdfFile(data, find_bounds(data), password)
    if password:
        file.drop_needless_password()
    try:
        object_ids = file.page_ids()
    finally:
        file.close()
    source = PdfSource(file)
    return [PdfPage(source, index, object_id) for index, object_id in enumerate(object_ids)]


def _has_flat_edge(pixels: Pixels) -> bool:
    """Whether an edge of the picture is of one colour, as a decoder that gives up leaves it."""
    edges = pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]
    return any((edge == edge[0]).all() for edge in edges)
