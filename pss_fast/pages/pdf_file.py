"""Opens a PDF strictly: a file that is not whole is refused, never read as a shorter stream."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from io import SEEK_CUR, BufferedReader, BytesIO
from typing import IO, Any

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Stream

from pss_fast.errors import InputError, PasswordError, cause
from pss_fast.pages.files import FileData, file_size, open_file
from pss_fast.pages.limits import MAX_PAGES, MAX_XMP_BYTES, too_many_pages
from pss_fast.pages.open_files import OpenFiles
from pss_fast.pages.pdf_bounds import Bounds, is_cut_off, refuse_second_pdf
from pss_fast.pages.pdf_streams import TooLarge, decoded_size, worst_size
from pss_fast.runtime.process import MAX_INFLATED_BYTES

ObjectId = tuple[int, int]

# What qpdf raises on a damaged file.
QPDF_ERRORS = (pikepdf.PdfError, pikepdf.DataDecodingError, RuntimeError)

_REFERENCE = re.compile(rb"(\d+) (\d+) R")
# qpdf keeps every object that it has parsed until the file is closed. Opening takes time in
# proportion to the file's objects, so the pages between two opens grow with those too.
_MIN_PAGES_PER_OPEN, _OPENS_PER_FILE = 500, 24
_OPEN = OpenFiles()


class _IrregularTree(Exception):
    """The page tree breaks the rules in a way that qpdf may be able to repair."""


class PdfFile:
    """A PDF that is opened on first use. Threads take turns with it."""

    def __init__(
        self,
        data: FileData,
        bounds: Bounds,
        password: str,
        page_count: int = 0,
        has_irregular_tree: bool = False,
    ) -> None:
        self.data, self.bounds, self.password = data, bounds, password
        self.page_count, self.has_irregular_tree = page_count, has_irregular_tree
        self._lock = threading.RLock()
        self._pdf: pikepdf.Pdf | None = None
        self._handles = ExitStack()
        self._pages_used = self._users = 0
        self._was_repaired = False

    @cached_property
    def size(self) -> int:
        return file_size(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.data, self.bounds, self.password, self.page_count, self.has_irregular_tree
        return PdfFile, state

    def stored_at(self, data: FileData) -> "PdfFile":
        """Returns the same PDF, to be read from a copy of its file."""
        return PdfFile(data, self.bounds, self.password, self.page_count, self.has_irregular_tree)

    @contextmanager
    def use(self, pages: int = 1) -> Iterator[pikepdf.Pdf]:
        """Yields the shared handle under a lock.

        No object of the file may be kept after the block.
        """
        with self._lock:
            budget = max(_MIN_PAGES_PER_OPEN, self.page_count // _OPENS_PER_FILE)
            if self._pdf is not None and self._pages_used >= budget:
                # A repair reads the whole file, so it is done only once.
                if not self._is_repaired(self._pdf):
                    self.close()
                self._pages_used = 0
            if self._pdf is None:
                self._pdf = self._handles.enter_context(self.open())
            self._pages_used += pages
            self._users += 1
            try:
                _OPEN.note_use(self)
                yield self._pdf
            finally:
                self._users -= 1

    def close(self) -> None:
        with self._lock:
            self._handles.close()
            self._pdf = None
            _OPEN.note_closed(self)

    def close_if_idle(self) -> None:
        if self._lock.acquire(blocking=False):
            try:
                if not self._users:  # This very thread may be one.
                    self.close()
            finally:
                self._lock.release()

    @contextmanager
    def open(self) -> Iterator[pikepdf.Pdf]:
        """Opens a separate handle, which the caller may change."""
        with open_file(self.data, self.bounds.span) as file:
            # qpdf asks for its place at every token. Unlike `tell`, this needs no system call.
            if isinstance(file, BufferedReader):
                file.tell = partial(file.seek, 0, SEEK_CUR)  # type: ignore[method-assign]
            try:
                # Recovery fixes the wrong offsets that scanners write, but also opens half a file.
                pdf = open_with_password(file, self.password, attempt_recovery=self.bounds.has_end)
            except QPDF_ERRORS as error:
                _refuse_inflating([str(error)])
                if is_cut_off(self.data, self.bounds):
                    raise InputError(
                        "the PDF is truncated: its end is missing", code="truncated"
                    ) from error
                raise InputError(
                    f"the PDF is damaged: {qpdf_cause(error)}", code="damaged"
                ) from error
            with pdf:
                if self.has_irregular_tree:
                    len(pdf.pages)  # qpdf repairs the tree as it lists them, each time alike
                yield pdf

    def suits_pdfium(self) -> bool:
        """Whether PDFium may open the file as it is: with a regular page tree and small metadata.

        PDFium inflates the metadata, without any limit, as it opens a file.
        """
        with self.use(0) as pdf, suppress(*QPDF_ERRORS):
            metadata = pdf.Root.get("/Metadata")
            try:
                if isinstance(metadata, Stream) and worst_size(metadata) > MAX_XMP_BYTES:
                    decoded_size(metadata, MAX_XMP_BYTES)
            except TooLarge:
                return False
        return not self.has_irregular_tree

    def rewritten(self) -> bytes:
        """Returns the file as qpdf understands it, without encryption and metadata, for PDFium."""
        with self.open() as pdf:
            pdf.Root.Metadata = Dictionary()
            pages = [page.obj for page in pdf.pages]
            for page in pages:
                for key in ("/MediaBox", "/CropBox", "/Rotate", "/Resources"):
                    if (value := inherited(page, key)) is not None:
                        page[key] = value
            tree = Dictionary(Type=Name.Pages, Kids=pages, Count=len(pages))
            pdf.Root.Pages = pdf.make_indirect(tree)
            for page in pages:
                page.Parent = pdf.Root.Pages
            pdf.save(copy := BytesIO(), compress_streams=False, fix_metadata_version=False)
        return copy.getvalue()

    def drop_needless_password(self) -> None:
        """Forgets the password if the file opens without it, as some files of a batch may."""
        with suppress(PasswordError), PdfFile(self.data, self.bounds, "").open():
            self.password = ""

    def _is_repaired(self, pdf: pikepdf.Pdf) -> bool:
        self._was_repaired |= any("reconstruct" in warning for warning in pdf.get_warnings())
        return self._was_repaired

    def page_ids(self) -> list[ObjectId]:
        """Lists the pages, and refuses a file that has fewer than it declares."""
        try:
            with self.use() as pdf:
                count = pdf.Root.Pages.get("/Count")
                self.page_count = declared = count if isinstance(count, int) else 0
            if declared > MAX_PAGES:
                raise too_many_pages()
            try:
                pages = self._walk_tree()
            except _IrregularTree:
                self.close()
                self.has_irregular_tree = True
                with self.use() as pdf:
                    pages = [page.obj.objgen for page in pdf.pages]
        except (*QPDF_ERRORS, InputError, AttributeError, TypeError, ValueError) as error:
            if self._pdf is not None:
                _refuse_inflating(self._pdf.get_warnings())
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"the PDF's page tree is damaged: {qpdf_cause(error)}", code="damaged"
            ) from error
        if len(pages) < declared:
            raise InputError(
                f"the PDF is damaged: only {len(pages)} of {declared} pages are there",
                code="damaged",
            )
        if not pages:
            raise InputError("the PDF has no pages", code="empty")
        with self.use(0) as pdf:
            is_repaired = self._is_repaired(pdf)
        refuse_second_pdf(self.data, self.bounds.span, is_repaired)
        self.page_count = len(pages)
        return pages

    def _walk_tree(self) -> list[ObjectId]:
        """Lists the page objects in order, by walking the page tree.

        pikepdf's own list keeps every page in memory, and skips missing ones.
        """
        with self.use() as pdf:
            if not pdf.Root.Pages.is_indirect or "/Parent" in pdf.Root.Pages:
                raise _IrregularTree
            pending = [pdf.Root.Pages.objgen]
        pages: list[ObjectId] = []
        branches: set[ObjectId] = set()
        while pending:
            node_id = pending.pop()
            with self.use() as pdf:
                kids = _kids(pdf.get_object(node_id), len(pages) + 1)
            if kids is None:
                pages.append(node_id)
            elif node_id in branches:
                raise InputError("the PDF is damaged: its page tree has a loop", code="damaged")
            else:
                branches.add(node_id)
                pending += reversed(kids)
            # The declared count may be too low.
            self.page_count = max(self.page_count, len(pages) + len(pending))
            if self.page_count > MAX_PAGES:
                raise too_many_pages()
        return pages


def open_with_password(file: IO[bytes], password: str, **options: Any) -> pikepdf.Pdf:
    """Opens a PDF, trying the password in each encoding that writers use."""
    # Passwords are UTF-8 under AES-256 and PDFDocEncoding before it, but some writers take their
    # system's encoding. An accent can be typed as a character of its own.
    keys = []
    for form in (password, unicodedata.normalize("NFKC", password)):
        for encoding in ("utf-8", "pdfdoc_pikepdf", "cp1252", "latin-1"):
            with suppress(UnicodeEncodeError):
                keys.append(form.encode(encoding))
    for key in dict.fromkeys(keys):
        with suppress(pikepdf.PasswordError):
            return pikepdf.open(file, password=key, inherit_page_attributes=False, **options)  # type: ignore[arg-type]
    if password:
        raise PasswordError("the password is wrong")
    raise PasswordError("the PDF needs a password", hint="password")


def inherited(page: Object, key: str) -> Object | None:
    """Returns a page attribute, which may stand on any ancestor in the page tree."""
    node: Object | None = page
    for _ in range(64):
        if not isinstance(node, Dictionary):
            break
        if (value := node.get(key)) is not None:
            return value
        node = node.get("/Parent")
    return None


def _refuse_inflating(messages: list[str]) -> None:
    """Refuses the PDF if qpdf's warnings say that an object stream is over the size limit.

    qpdf itself would go on as if the objects in that stream were missing.
    """
    if any("memory limit exceeded" in message for message in messages):
        raise InputError(
            f"the PDF's objects inflate to over the limit of {MAX_INFLATED_BYTES >> 20} MiB",
            code="limit",
        )


def _kids(node: Object, next_page: int) -> list[ObjectId] | None:
    """Returns the children of a node of the page tree, or None if the node is a page."""
    if isinstance(node, Dictionary):
        kids = node.get("/Kids")
        if isinstance(kids, Array):
            # From the array's text, because iterating over it would parse every page at once.
            text = kids.unparse(resolved=True)
            if b"<<" in text:  # a page that is no object of its own
                raise _IrregularTree
            return [(int(number), int(age)) for number, age in _REFERENCE.findall(text)]
        if node.get("/Type", Name.Page) == Name.Page:
            return None
        if "/Contents" in node:
            raise _IrregularTree
    raise InputError(
        f"the PDF is damaged or truncated: page {next_page} is missing", code="damaged"
    )


def qpdf_cause(error: Exception) -> str:
    """Returns qpdf's message without the path or the stream's address that it begins with."""
    return cause(error).rpartition(": ")[2]
