"""Opens paths, bytes and arrays as a stream: the list of its pages, none of them decoded yet."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray
from PIL import Image

from pss_fast.errors import InputError, PageError, cause
from pss_fast.pages import folders
from pss_fast.pages.file_objects import BinaryFile, content_of, is_open_file, path_of
from pss_fast.pages.files import FileData, open_file, read_file
from pss_fast.pages.formats import HEAD_BYTES, IMAGE_FORMATS, format_of
from pss_fast.pages.image_files import lacks_its_end, list_parts
from pss_fast.pages.images import NO_IMAGE, ImagePage, array_page, is_one_page
from pss_fast.pages.limits import MAX_PAGES, too_many_pages
from pss_fast.pages.page import Size
from pss_fast.pages.pdf import PdfPage, list_pdf_pages
from pss_fast.pages.pdf_bounds import find_header
from pss_fast.pages.tiff_frames import list_frames

PathLike = str | os.PathLike[str]
Buffer = bytes | bytearray | memoryview
Item = PathLike | Buffer | NDArray[Any] | Image.Image
Source = Item | BinaryFile | Iterable[Item | BinaryFile]
PageRef = PdfPage | ImagePage


class Member(NamedTuple):
    """One of the files of a joined stream."""

    name: str
    first_page: int  # its number in the stream
    page_count: int
    fingerprint: str | None  # A page that was given as an array has none.
    path: Path | None
    folder: Path | None  # the input that it was found in


@dataclass(slots=True)
class Stream:
    """The pages of one scan, with its name and the state of its files."""

    name: str  # the file's or folder's name, for the manifest
    stem: str  # what output names begin with
    pages: Sequence[PageRef]
    path: Path | None = None  # of a joined stream, its first input
    warnings: list[str] = field(default_factory=list)
    # Each file's size and time of change, taken before it was read.
    files: dict[Path, tuple[int, int]] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)  # the inputs whose files are its pages
    members: list[Member] = field(default_factory=list)  # only if it is joined
    copied: list[Path] = field(default_factory=list)  # the open files that were read into memory
    numbers: list[int] | None = None  # of its pages in a longer stream, if it is a part of one

    @property
    def on_disk(self) -> bool:
        return self.path is not None

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        return [*self.files, *self.copied]

    @property
    def size(self) -> int:
        """The size in bytes of all the stream's files."""
        return sum(size for size, _ in self.files.values())

    @property
    def largest_file(self) -> int:
        """The size in bytes of the stream's largest file."""
        return max((size for size, _ in self.files.values()), default=0)

    def numbers_in_source(self, pages: Sequence[int]) -> list[int]:
        return [self.numbers[page - 1] for page in pages] if self.numbers else list(pages)

    def image_names(self) -> Iterator[str | None]:
        """Yields for each page the name of its own file, or None if it has none."""
        for page in self.pages:
            data = getattr(page, "data", None)
            yield data.name if isinstance(data, Path) and data != self.path else None

    def check_unchanged(self) -> None:
        """Raises `InputError` if a file has changed, or was added, since the stream was opened."""
        for path, version in self.files.items():
            if version_of(path) != version:
                raise InputError(f"{path.name} has changed since it was read", code="changed")
        for folder in self.folders:
            with suppress(OSError):
                if added := folders.added_pages(folder, self.files):
                    raise InputError(
                        f"{added[0].name} was added to the folder after it was read", code="changed"
                    )

    def stored_files(self) -> list[FileData] | None:
        """Returns the files that hold the pages, in order. None if a page is an array."""
        held = [p.source.file.data if isinstance(p, PdfPage) else p.data for p in self.pages]
        files = [data for data in held if not isinstance(data, np.ndarray)]
        if len(files) < len(held):
            return None
        return [next(same) for _, same in groupby(files, id)]

    def fingerprint(self) -> str | None:
        """Returns a hash of the content, whatever its name and date. Arrays have none."""
        if self.members:
            return joined_fingerprint([member.fingerprint for member in self.members])
        return fingerprint_files(files) if (files := self.stored_files()) else None

    def close(self) -> None:
        """Closes the open files. A later read opens them again."""
        close_files(self.pages if self.members else self.pages[:1])


def fingerprint_of(path: Path) -> str:
    """Returns the fingerprint of the stream in this file or folder, without parsing it."""
    return fingerprint_files(folders.list_folder(path)[0] if path.is_dir() else [path])


def fingerprint_files(files: Iterable[FileData]) -> str:
    digest = xxhash.xxh3_128()
    for data in files:
        # A file that cannot be read is an unreadable page, and counts as empty.
        with suppress(OSError), open_file(data) as file:
            while block := file.read(1 << 20):
                digest.update(block)
        digest.update(b"\0")
    return digest.hexdigest()


def joined_fingerprint(fingerprints: Sequence[str | None]) -> str | None:
    """Returns the fingerprint of a joined stream from those of its files, so each is read once."""
    known = [fingerprint.encode() for fingerprint in fingerprints if fingerprint]
    return fingerprint_files(known) if len(known) == len(fingerprints) else None


def close_files(refs: Iterable[PageRef], keep: Iterable[PageRef] = ()) -> None:
    """Closes the files of these pages, but not those of the pages in `keep`."""
    done, needed = ({r.source for r in some if isinstance(r, PdfPage)} for some in (refs, keep))
    for source in done - needed:
        source.close()


def open_stream(source: Source, password: str | None = None, *, probe: bool = True) -> Stream:
    """Lists the pages of a file, a folder, bytes, an open file or a sequence of pages.

    With `probe`, a file that is a single image is decoded, to refuse it now if it is damaged.
    """
    try:
        if isinstance(source, str | os.PathLike):
            stream = _open_path(source, password or "", probe)
        elif isinstance(source, bytes | bytearray | memoryview):
            stream = Stream("stream", "stream", pages_of_file(bytes(source), password or "", probe))
        elif is_open_file(source):
            stream = Stream(
                "stream", "stream", pages_of_file(content_of(source), password or "", probe)
            )
            if path := path_of(source):
                stream.name, stream.stem, stream.copied = path.name, path.stem, [path]
        else:
            stream = _open_sequence(source)
    except OSError as error:
        raise InputError(cause(error), code="unreadable") from error
    if len(stream.pages) > MAX_PAGES:
        raise too_many_pages()
    return stream


def open_item(item: Item | BinaryFile, number: int, password: str | None, *, copy: bool) -> Stream:
    """Opens one array, image or file of a stream that is still coming in.

    `number` is that of its first page in that stream.
    """
    if item is None:
        raise InputError("expected a page, a path, bytes or an open file, not None")
    if is_open_file(item):
        item = content_of(item)
    if not isinstance(item, str | os.PathLike | Buffer):
        return Stream("stream", "stream", [array_page(item, number, copy=copy)])
    data = bytes(item) if isinstance(item, Buffer) else Path(item)
    try:
        data = read_file(data) if copy else data
        is_pdf = file_format(data) == "PDF"
    except OSError as error:
        raise InputError(f"{item!s}: {cause(error)}", code="unreadable") from error
    return open_stream(data if is_pdf else [data], password)


def version_of(path: Path) -> tuple[int, int]:
    """Returns a file's size and time of change."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return -1, -1
    return status.st_size, status.st_mtime_ns


def _open_path(source: PathLike, password: str, probe: bool) -> Stream:
    if not os.fspath(source):
        raise InputError("the path is empty", code="unreadable")
    path = Path(source).absolute()
    if path.is_dir():
        files, skipped = folders.list_folder(path)
        versions = {file: version_of(file) for file in files}
        pages = [page for file in files for page in _pages_of_member(file)]
        name = (path.resolve() if path.name == ".." else path).name or "stream"
        warnings = [f"skipped {entry}, which is not a page image" for entry in skipped]
        return Stream(name, name, pages, path, warnings, versions, [path])
    versions = {path: version_of(path)}
    return Stream(path.name, path.stem, pages_of_file(path, password, probe), path, files=versions)


def _open_sequence(source: Any) -> Stream:
    is_array = isinstance(source, np.ndarray)
    if isinstance(source, Image.Image) or (is_array and is_one_page(source)):
        source = [source]
    if not isinstance(source, Iterable):
        raise InputError(
            f"expected a path, bytes, an open file or a list of pages, not {type(source).__name__}"
        )
    pages: list[PageRef] = []
    versions, copied = {}, list[Path]()
    for number, item in enumerate(source, 1):
        if is_open_file(item):
            copied += filter(None, [path_of(item)])
            item = content_of(item)
        if not isinstance(item, str | os.PathLike | Buffer):
            # A generator may fill one buffer again for each page.
            pages.append(
                array_page(item, number, copy=not (is_array or isinstance(source, Sequence)))
            )
            continue
        data = bytes(item) if isinstance(item, Buffer) else Path(item).absolute()
        if isinstance(data, Path):
            if not data.is_file():
                raise InputError(f"{item!s}: no such file", code="unreadable")
            versions[data] = version_of(data)
        if file_format(data) == "PDF":
            raise InputError(
                f"item {number} is a PDF, and a list holds page images; split it alone, or join"
            )
        pages += _pages_of_member(data)
    if not pages:
        raise InputError("there are no pages", code="empty")
    return Stream("stream", "stream", pages, files=versions, copied=copied)


def file_format(data: FileData) -> str | None:
    """Returns the format by the file's first bytes. A PDF may also begin further on."""
    if kind := format_of(read_file(data, size=HEAD_BYTES)):
        return kind
    return None if find_header(data) is None else "PDF"


def _pages_of_member(data: FileData) -> list[ImagePage]:
    """Lists the pages of one file among many.

    A broken one is an unreadable page, unless it may hold several.
    """
    try:
        return image_pages(data, format_of(read_file(data, size=HEAD_BYTES)))
    except OSError:
        return [ImagePage(data)]
    except InputError as error:
        prefix = f"{data.name}: " if isinstance(data, Path) else ""
        raise error.reworded(f"{prefix}{error}") from error


def image_pages(data: FileData, kind: str | None) -> list[ImagePage]:
    """Lists the pages of an image file, without decoding any."""
    if kind == "TIFF":
        return [ImagePage(data, frame) for frame in list_frames(data)]
    if kind not in IMAGE_FORMATS:
        return [ImagePage(data)]
    return [ImagePage(data, part=part) for part in list_parts(read_file(data))]


def pages_of_file(data: FileData, password: str, probe: bool) -> Sequence[PageRef]:
    """Lists the pages of a file that is a whole stream."""
    kind = file_format(data)
    if kind == "archive":
        # One that is not compressed would pass for one of the PDFs in it.
        raise InputError("the file is an archive; unpack it first", code="unsupported")
    if kind == "PDF":
        return list_pdf_pages(data, password)
    pages = image_pages(data, kind)
    try:
        if probe and not pages[-1].frame:  # If the file is truncated, its last page shows it.
            pages[-1].read(Size(8, 8))
        elif not pages[-1].frame:
            with pages[-1].open(to_decode=False):
                pass
    except PageError as error:
        message = "the file is not a PDF, TIFF or image" if str(error) == NO_IMAGE else str(error)
        is_cut_off = error.code == "damaged" and lacks_its_end(read_file(data))
        raise InputError(message, code="truncated" if is_cut_off else error.code) from error
    return pages
