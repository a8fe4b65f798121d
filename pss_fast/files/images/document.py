"""What the writers of PDF and TIFF share: a document whose pages are images."""

import struct
from dataclasses import dataclass, field

from pss_fast.errors import PageError, cause
from pss_fast.files.finishing import Finish
from pss_fast.pages.images import ImagePage

# What a broken image raises. Only reading may be guarded with this, or it would hide a full disk.
UNCOPYABLE = (PageError, OSError, EOFError, LookupError, TypeError, struct.error)


@dataclass(frozen=True)
class ImageDocument:
    """The image pages of one document, and what is known of them before they are written."""

    pages: dict[int, ImagePage]  # by page number
    unreadable: dict[int, str]  # the causes; such a page is not decoded again
    bookmarks: dict[int, str]  # titles by page number, for a PDF
    finish: Finish = field(default_factory=Finish)

    def reason(self, number: int, error: Exception) -> str:
        """Returns why this page becomes a placeholder."""
        return self.unreadable.get(number) or f"the page cannot be copied: {cause(error)}"
