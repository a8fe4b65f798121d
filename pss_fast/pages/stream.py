"""Paths, bytes and arrays -> a stream: the list of its pages, none of them decoded yet."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.errors import InputError, PageError, cause
from pss_fast.pages import folders, tiff
from pss_fast.pages.files import FileData, open_file
from pss_fast.pages.images import ImagePage
from pss_fast.pages.page import Size
from pss_fast.pages.pdf import PdfPage, list_pdf_pages

MAX_PAGES = 200_000

PathLike = str | os.PathLike[str]
Buffer = bytes | bytearray | memoryview
Source = PathLike | Buffer | NDArray[Any] | Iterable[NDArray[Any] | PathLike | Buffer]
PageRef = PdfPage | ImagePage


@dataclass(slots=True)
class Stream:
    name: str  # the file's or folder's name, for the manifest
    stem: str  # what output names begin with
    pages: Sequence[PageRef]
    path: Path | None = None
    warnings: list[str] = field(default_factory=list)
    # Each file's size and time of change, taken before it was read.
    files: dict[Path, tuple[int, int]] = field(default_factory=dict)

    @property
    def on_disk(self) -> bool:
        return self.path is not None

    def check_unchanged(self) -> None:
        for path, version in self.files.items():
            if _version(path) != version:
                raise InputError(f"{path.name} has changed since it was read")

    def close(self) -> None:
        """Gives up the open file. A later read opens it again."""
        if isinstance(self.pages[0], PdfPage):
            self.pages[0].source.close()


def open_stream(source: Source, password: str | None = None) -> Stream:
    try:
        if isinstance(source, str | os.PathLike):
            stream = _open_path(source, password or "")
        elif isinstance(source, bytes | bytearray | memoryview):
            stream = Stream("stream", "stream", _pages_of_file(bytes(source), password or ""))
        else:
            stream = _open_sequence(source)
    except OSError as error:
        raise InputError(cause(error)) from error
    if len(stream.pages) > MAX_PAGES:
        raise InputError(f"{len(stream.pages):,} pages are over the limit of {MAX_PAGES:,}")
    return stream


def _version(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError:
        return -1, -1
    return status.st_size, status.st_mtime_ns


def _open_path(source: PathLike, password: str) -> Stream:
    if not os.fspath(source):
        raise InputError("the path is empty")
    path = Path(source).absolute()
    if path.is_dir():
        files, skipped = folders.list_folder(path)
        versions = {file: _version(file) for file in files}
        pages = [page for file in files for page in _pages_of_member(file)]
        name = (path.resolve() if path.name == ".." else path).name or "stream"
        warnings = [f"skipped {entry}, which is not a page image" for entry in skipped]
        return Stream(name, name, pages, path, warnings, versions)
    if path.exists() and not path.is_file():
        raise InputError("not a regular file or a folder")
    versions = {path: _version(path)}
    return Stream(path.name, path.stem, _pages_of_file(path, password), path, files=versions)


def _open_sequence(source: Iterable[Any]) -> Stream:
    if not isinstance(source, Iterable) or hasattr(source, "read"):
        raise InputError(f"expected a path, bytes or a list of pages, not {type(source).__name__}")
    is_one_page = isinstance(source, np.ndarray) and (
        source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4)
    )
    stream = Stream("stream", "stream", pages := list[PageRef]())
    for number, item in enumerate([source] if is_one_page else source, 1):
        if isinstance(item, str | os.PathLike):
            path = Path(item).absolute()
            stream.files[path] = _version(path)
            pages += _pages_of_member(path)
        elif isinstance(item, bytes | bytearray | memoryview):
            pages += _pages_of_member(bytes(item))
        else:
            pages.append(ImagePage(_checked_array(item, number)))
    if not pages:
        raise InputError("there are no pages")
    return stream


def _checked_array(item: Any, number: int) -> NDArray[Any]:
    if isinstance(item, Image.Image) and item.mode not in ("1", "L", "I;16", "RGB", "RGBA"):
        item = item.convert("RGBA" if item.has_transparency_data else "RGB")
    array = np.asarray(item)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    is_grey = array.ndim == 2 and array.dtype in (np.bool_, np.uint8, np.uint16)
    is_colour = array.ndim == 3 and array.dtype == np.uint8 and array.shape[2] in (3, 4)
    if not (is_grey or is_colour) or array.size == 0:
        raise InputError(
            f"page {number} is {array.dtype} of shape {array.shape}; a page is (height, width) "
            "of bool, uint8 or uint16, or (height, width, 3 or 4) of uint8"
        )
    return array


def _head(data: FileData) -> bytes:
    with open_file(data) as file:
        return file.read(1024)


def _pages_of_member(data: FileData) -> list[ImagePage]:
    """One file among many. A broken one is an unreadable page, unless it may hold several."""
    try:
        is_tiff = (not isinstance(data, Path) or data.is_file()) and _head(data).startswith(
            tiff.SIGNATURES
        )
    except OSError:
        is_tiff = False
    if not is_tiff:
        return [ImagePage(data)]
    try:
        return [ImagePage(data, offset) for offset in tiff.page_offsets(data)]
    except InputError as error:
        raise InputError(f"{data.name}: {error}" if isinstance(data, Path) else error) from error


def _pages_of_file(data: FileData, password: str) -> Sequence[PageRef]:
    head = _head(data)
    if not head:
        raise InputError("the file is empty")
    if head.startswith(tiff.SIGNATURES):
        return [ImagePage(data, offset) for offset in tiff.page_offsets(data)]
    if b"%PDF-" in head:
        return list_pdf_pages(data, password)
    page = ImagePage(data)
    try:
        page.read(Size(8, 8))
    except PageError as error:
        message = str(error).replace("in a supported image format", "a PDF, TIFF or image")
        raise InputError(message) from error
    return [page]
