"""Reads files, bytes and arrays as pages. It is the only decoder of PDF, TIFF and images."""

from collections.abc import Sequence

from pss_fast.errors import PssFastError, cause
from pss_fast.pages.page import Page, Pixels, Size, TextLine, Word
from pss_fast.pages.stream import PageRef, Source, Stream, open_stream
from pss_fast.runtime.worker_process import heartbeat

__all__ = [
    "Page",
    "PageRef",
    "Pixels",
    "Size",
    "Source",
    "Stream",
    "TextLine",
    "Word",
    "open_stream",
    "read_pages",
    "why_unreadable",
]


def read_pages(refs: Sequence[PageRef], size: Size) -> list[Page]:
    """Decodes each page. One that fails comes back marked, with its cause."""
    pages = []
    for ref in refs:
        heartbeat()
        try:
            pages.append(ref.read(size))
        except Exception as error:  # Decoders raise all kinds of things on damaged data.
            pages.append(Page.unreadable(why_unreadable(error), size))
    return pages


def why_unreadable(error: Exception) -> str:
    """Returns the message for a page whose decoding has raised this error."""
    if isinstance(error, PssFastError):
        return str(error)
    return f"the page cannot be decoded: {cause(error)}"
