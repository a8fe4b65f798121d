"""Keeps pages in temporary files, each of which is removed when its last page is let go."""

import os
import tempfile
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from pss_fast.errors import OutputError, cause
from pss_fast.pages.files import read_file
from pss_fast.pages.images import ImagePage
from pss_fast.pages.pdf import PdfPage, PdfSource
from pss_fast.pages.resolution import plausible_dpi
from pss_fast.pages.stream import PageRef, Stream, image_pages, version_of


class _TemporaryFile:
    """A file that only this user can read, and that lasts as long as this object."""

    def __init__(self, write: Callable[[IO[bytes]], object]) -> None:
        descriptor, name = tempfile.mkstemp(prefix="pss-fast-page-")
        self.path = Path(name)
        weakref.finalize(self, _remove, self.path, os.getpid())
        with os.fdopen(descriptor, "w+b") as file:
            write(file)
        self.version = version_of(self.path)


class SpooledPage(NamedTuple):
    ref: PageRef
    file: _TemporaryFile


def spool(stream: Stream) -> list[SpooledPage]:
    """Copies a stream of one file or one array to the disk, and returns the copy's pages."""
    try:
        if (files := stream.stored_files()) is None:
            return [_spool_array(page) for page in stream.pages if isinstance(page, ImagePage)]
        (data,) = files
        copy = _TemporaryFile(lambda file: file.write(read_file(data)))
    except OSError as error:
        raise OutputError(f"the pages cannot be kept; set TMPDIR: {cause(error)}") from error
    sources: dict[PdfSource, PdfSource] = {}

    def in_copy(page: PageRef) -> PageRef:
        if isinstance(page, ImagePage):
            return replace(page, data=copy.path)
        if page.source not in sources:
            sources[page.source] = PdfSource(page.source.file.stored_at(copy.path))
        return PdfPage(sources[page.source], page.index, page.object_id)

    return [SpooledPage(in_copy(page), copy) for page in stream.pages]


def stream_of(pages: Sequence[SpooledPage], numbers: Sequence[int]) -> Stream:
    """Returns these pages as a stream. `numbers` are those that they had where they came from."""
    versions = {page.file.path: page.file.version for page in pages}
    refs = [page.ref for page in pages]
    return Stream("stream", "stream", refs, files=versions, numbers=list(numbers))


def _spool_array(page: ImagePage) -> SpooledPage:
    """Stores the pixels as they are, in a TIFF without compression."""
    with page.open() as image:
        dpi = plausible_dpi(page.array_dpi)
        image.info.pop("dpi")
        copy = _TemporaryFile(
            lambda file: image.save(file, "TIFF", **({"dpi": dpi} if dpi else {}))
        )
    return SpooledPage(image_pages(copy.path, "TIFF")[0], copy)


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # A fork lets go of its own copy of the object.
        with suppress(OSError):
            path.unlink()
