"""A stream and its manifest -> a job for each file, which a worker process can carry out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from pikepdf import String

from pss_fast.errors import OutputError, PssFastError, cause
from pss_fast.export.images_to_pdf import ImagesToPdf
from pss_fast.export.images_to_tiff import ImagesToTiff
from pss_fast.export.layout import Layout
from pss_fast.export.manifests import Manifest
from pss_fast.export.pdf_copy import bookmarks, catalog, encryption
from pss_fast.export.pdf_copy.bookmarks import Bookmark
from pss_fast.export.pdf_copy.document import PdfDocument
from pss_fast.pages import Stream
from pss_fast.pages.images import ImagePage
from pss_fast.pages.pdf import PdfPage, PdfSource
from pss_fast.pages.pdf_file import ObjectId
from pss_fast.runtime.workers import Workers

Job = PdfDocument | ImagesToPdf | ImagesToTiff
# The documents in one file: each one's pages, and its bookmark if it gets one.
_Content = list[tuple[list[int], str | None]]


def plan_jobs(
    stream: Stream, manifest: Manifest, layout: Layout, workers: Workers
) -> Iterator[Job]:
    documents = [(d["pages"], d.get("bookmark")) for d in manifest["documents"]]
    files = [documents] if layout.bookmarked and documents else [[d] for d in documents]
    if isinstance(stream.pages[0], PdfPage):
        yield from _pdf_jobs(stream, manifest, files, workers)
        return
    for content in files:
        numbers = [number for pages, _ in content for number in pages]
        entries = (manifest["pages"][number - 1] for number in numbers)
        yield (ImagesToTiff if layout.format == "tiff" else ImagesToPdf)(
            {number: cast(ImagePage, stream.pages[number - 1]) for number in numbers},
            {e["page"]: e["reasons"][-1] for e in entries if e["role"] == "unreadable"},
            {pages[0]: _encodable(title) for pages, title in content if title},
        )


def _pdf_jobs(
    stream: Stream, manifest: Manifest, files: list[_Content], workers: Workers
) -> Iterator[PdfDocument]:
    refs = cast(list[PdfPage], stream.pages)
    is_whole = len(files) == 1 and sum(len(pages) for pages, _ in files[0]) == len(refs)
    marks, losses, blank = workers.call_again_if_killed(
        _survey, refs[0].source, is_whole, effort=5, file_bytes=stream.largest_file
    )
    manifest["warnings"] += [loss for loss in losses if loss not in manifest["warnings"]]
    for content in files:
        pages, outline = [], []
        # Below zero, so that they come before the source's own bookmarks.
        for order, (numbers, title) in enumerate(content, -len(content)):
            pages += (own_pages := [refs[number - 1] for number in numbers])
            own = [mark for page in own_pages for mark in marks.get(page.object_id, ())]
            if title:
                inside, text = {mark.order for mark in own}, bytes(String(_encodable(title)))
                own = [m if m.parent in inside else m._replace(parent=order) for m in own]
                own.append(Bookmark(order, None, text, own_pages[0].object_id, b"[/Fit]", False))
            outline += own
        yield PdfDocument(pages, outline, blank)


def _survey(
    source: PdfSource, is_whole: bool
) -> tuple[dict[ObjectId, list[Bookmark]], list[str], bytes | None]:
    with failing_clearly(), source.file.use() as pdf:
        marks, losses = bookmarks.bookmarks_by_page(pdf), catalog.losses(pdf, is_whole)
        blank = encryption.encrypted_blank(source.file) if pdf.is_encrypted else None
    source.close()
    return marks, losses, blank


def _encodable(title: str) -> str:
    """A file name's bytes need not be UTF-8."""
    return title.encode(errors="replace").decode()


@contextmanager
def failing_clearly() -> Iterator[None]:
    try:
        yield
    except (PssFastError, OSError):
        raise
    except Exception as error:  # Damaged files break the libraries in many ways.
        raise OutputError(f"the documents cannot be written: {cause(error)}") from error
