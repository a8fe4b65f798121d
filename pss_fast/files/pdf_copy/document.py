"""Writes one document of a source PDF."""

from dataclasses import dataclass
from typing import IO

from pss_fast.files.finishing import Finish
from pss_fast.files.pdf_copy import encryption
from pss_fast.files.pdf_copy.bookmarks import Bookmark
from pss_fast.files.pdf_copy.copier import Copier
from pss_fast.files.pdf_copy.part import copy_part, make_whole
from pss_fast.files.pdf_copy.saving import save_pdf
from pss_fast.pages.pdf import PdfPage

# A copy holds its pages' data in memory. Past this size it is built inside a handle on the source
# instead, which streams the data but costs a pass over all of the source's objects.
_MAX_BYTES_IN_MEMORY = 48 << 20


@dataclass(frozen=True)
class PdfDocument:
    pages: dict[int, PdfPage]  # by page number
    bookmarks: dict[Bookmark, int]  # each with the number of its page
    encrypted_blank: bytes | None
    finish: Finish

    def write(self, out: IO[bytes]) -> dict[int, str]:
        """Writes the PDF. Returns the cause for each page, by number, that became a placeholder."""
        file = next(iter(self.pages.values())).source.file
        if file.size * len(self.pages) > _MAX_BYTES_IN_MEMORY * file.page_count:
            with file.open() as pdf:
                settings = encryption.settings_for_copies(pdf, file.password)
                failures = self._build(Copier(file, pdf, pdf))
                save_pdf(pdf, out, encryption=settings)
            return failures

        blank = self.encrypted_blank
        with encryption.open_blank(blank, file.password) as target:
            with file.use(len(self.pages)) as source:
                failures = self._build(Copier(file, source, target))
                version = source.pdf_version
            save_pdf(target, out, version=version, encryption=bool(blank))
        return failures

    def _build(self, copier: Copier) -> dict[int, str]:
        part = copy_part(copier, self.pages)
        make_whole(copier.target, part, self.bookmarks, self.finish)
        return part.failures
