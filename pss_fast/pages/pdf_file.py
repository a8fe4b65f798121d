"""Opening a PDF strictly: a file that is not whole is refused, never read as a shorter stream."""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import SEEK_CUR, BufferedReader
from typing import IO, Any

import pikepdf
from pikepdf import Array, Dictionary, Name

from pss_fast.errors import InputError, PasswordError, cause
from pss_fast.pages.files import FileData, file_size, open_file

ObjectId = tuple[int, int]

# What qpdf raises on a damaged file.
QPDF_ERRORS = (pikepdf.PdfError, pikepdf.DataDecodingError, RuntimeError)

_TAIL_BYTES = 1 << 16
_OBJECT_START = re.compile(rb"\d{1,10}\s+\d{1,5}\s+obj\b")
_END_OR_START = re.compile(rb"%(?:%EOF|PDF-\d\.\d)")
_TABLE_PLACE = re.compile(rb"startxref\s+(\d{1,18})")
_LINEARISED_LENGTH = re.compile(rb"/Linearized[^>]*?/L\s+(\d+)")
_REFERENCE = re.compile(rb"(\d+) (\d+) R")
# qpdf keeps every object that it has parsed until the file is closed. Opening takes time in
# proportion to the file's objects, so the pages between two opens grow with those too.
_MIN_PAGES_PER_OPEN, _OPENS_PER_FILE = 2000, 32


class PdfFile:
    """A PDF that is opened on first use. Threads take turns with it."""

    def __init__(self, data: FileData, password: str, page_count: int = 0) -> None:
        self.data, self.password, self.page_count = data, password, page_count
        self._lock = threading.RLock()
        self._pdf: pikepdf.Pdf | None = None
        self._handles = ExitStack()
        self._pages_used = 0
        self._was_repaired = False

    @contextmanager
    def use(self, pages: int = 1) -> Iterator[pikepdf.Pdf]:
        """No object of the file may be kept after the block."""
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
            yield self._pdf

    def close(self) -> None:
        with self._lock:
            self._handles.close()
            self._pdf = None

    @contextmanager
    def open(self) -> Iterator[pikepdf.Pdf]:
        """A handle of the caller's own."""
        with open_file(self.data) as file:
            # qpdf asks for its place at every token. Unlike `tell`, this needs no system call.
            if isinstance(file, BufferedReader):
                file.tell = partial(file.seek, 0, SEEK_CUR)  # type: ignore[method-assign]
            file.seek(max(file_size(self.data) - _TAIL_BYTES, 0))
            _, end_marker, after_end = file.read().rpartition(b"%%EOF")
            if end_marker and _OBJECT_START.search(after_end):
                raise InputError("the PDF is truncated: it ends in the middle of an update")
            try:
                # Recovery mends the wrong offsets that scanners write, but also opens half a file.
                pdf = open_with_password(file, self.password, attempt_recovery=bool(end_marker))
            except QPDF_ERRORS as error:
                if not end_marker:
                    raise InputError("the PDF is truncated: its end is missing") from error
                raise InputError(f"the PDF is damaged: {qpdf_cause(error)}") from error
            with pdf:
                yield pdf

    def drop_needless_password(self) -> None:
        """One password serves a whole batch, in which some files open without it."""
        with suppress(PasswordError), PdfFile(self.data, "").open():
            self.password = ""

    def _is_repaired(self, pdf: pikepdf.Pdf) -> bool:
        self._was_repaired |= any("reconstruct" in warning for warning in pdf.get_warnings())
        return self._was_repaired

    def page_ids(self) -> list[ObjectId]:
        """Walks the page tree. pikepdf's own list keeps every page, and skips missing ones."""
        try:
            with self.use() as pdf:
                declared = int(pdf.Root.Pages.get("/Count", 0))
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
                    raise InputError("the PDF is damaged: its page tree has a loop")
                else:
                    branches.add(node_id)
                    pending += reversed(kids)
        except (*QPDF_ERRORS, AttributeError, TypeError, ValueError) as error:
            raise InputError(f"the PDF's page tree is damaged: {qpdf_cause(error)}") from error
        if len(pages) < declared:
            raise InputError(f"the PDF is damaged: only {len(pages)} of {declared} pages are there")
        if not pages:
            raise InputError("the PDF has no pages")
        with self.use(0) as pdf:
            is_repaired = self._is_repaired(pdf)
        _refuse_second_file(self.data, is_repaired)
        return pages


def open_with_password(file: IO[bytes], password: str, **options: Any) -> pikepdf.Pdf:
    # Passwords are UTF-8 under AES-256, and Latin-1 under the older schemes.
    for encoding in ("utf-8", "latin-1"):
        with suppress(pikepdf.PasswordError, UnicodeEncodeError):
            key = password.encode(encoding)
            return pikepdf.open(file, password=key, inherit_page_attributes=False, **options)  # type: ignore[arg-type]
    raise PasswordError("the password is wrong" if password else "the PDF needs a password")


def _refuse_second_file(data: FileData, is_repaired: bool) -> None:
    """Two files need no repair if the last one's table lies where the first one's does."""
    size = file_size(data)
    with open_file(data) as file:
        if b"%d" % size in _LINEARISED_LENGTH.findall(file.read(1024)):
            return  # Its table is at the front, but it says that this is its whole length.
        file.seek(max(size - _TAIL_BYTES, 0))
        table = int([b"0", *_TABLE_PLACE.findall(file.read())][-1])
        file.seek(0 if is_repaired else min(table, size))
        block, has_ended = b"", False
        while more := file.read(1 << 20):
            block = block[-32:] + more
            for mark in _END_OR_START.finditer(block):
                if mark[0] == b"%%EOF":
                    has_ended = True
                elif mark.end() <= len(block) - len(more):
                    continue  # seen in the last block
                elif block.endswith((b"stream\n", b"stream\r\n"), 0, mark.start()):
                    if is_repaired:  # The repair takes an attachment's objects for the file's own.
                        raise InputError("the PDF is damaged, and mixed up with one attached to it")
                elif has_ended:
                    raise InputError(
                        "the file is several PDFs end to end; a viewer shows only one of them"
                    )


def _kids(node: pikepdf.Object, next_page: int) -> list[ObjectId] | None:
    """None for a page."""
    if isinstance(node, Dictionary):
        kids = node.get("/Kids")
        if isinstance(kids, Array):
            # From the array's text, because iterating over it would parse every page at once.
            text = kids.unparse(resolved=True)
            if b"<<" not in text:
                return [(int(number), int(age)) for number, age in _REFERENCE.findall(text)]
        elif node.get("/Type", Name.Page) == Name.Page:
            return None
    raise InputError(f"the PDF is damaged or truncated: page {next_page} is missing")


def qpdf_cause(error: Exception) -> str:
    """qpdf begins its messages with the file's path, or with the address of a stream."""
    return cause(error).rpartition(": ")[2]
