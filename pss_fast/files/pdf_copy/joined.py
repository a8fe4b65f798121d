"""Writes one document whose pages come from several files, of which at least one is a PDF."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import IO

import pikepdf
from pikepdf import Dictionary, Name, Pdf

from pss_fast.files.finishing import Finish
from pss_fast.files.images.to_pdf import ImagesToPdf
from pss_fast.files.pdf_copy import encryption
from pss_fast.files.pdf_copy.bookmarks import Bookmark
from pss_fast.files.pdf_copy.copier import Copier
from pss_fast.files.pdf_copy.encryption import Protection
from pss_fast.files.pdf_copy.merging import lost_information, merge_catalogs
from pss_fast.files.pdf_copy.part import Part, copy_part, make_whole
from pss_fast.files.pdf_copy.saving import save_pdf
from pss_fast.pages import PageRef
from pss_fast.pages.images import ImagePage
from pss_fast.pages.pdf import PdfPage, PdfSource
from pss_fast.runtime.worker_process import heartbeat

_VERSION_FOR_IMAGES = "1.6"
_NEW_OWNER_PASSWORD = (
    "a document from PDFs with different permissions allows only what all of them allow, "
    "and has a random owner password"
)


@dataclass(frozen=True)
class JoinedDocument:
    """The pages of one document, which is built in memory from one file after the other."""

    pages: dict[int, PageRef]  # by page number
    bookmarks: dict[Bookmark, int]  # each with the number of its page
    unreadable: dict[int, str]  # the causes, by page number
    protections: list[Protection]  # of those of its PDFs that are encrypted
    finish: Finish
    warnings: list[str] = field(default_factory=list)  # `write` adds what it cannot keep

    def write(self, out: IO[bytes]) -> dict[int, str]:
        """Writes the PDF. Returns the cause for each page, by number, that became a placeholder."""
        blank, password = None, ""
        settings: pikepdf.Encryption | bool = False
        if self.protections:
            if isinstance(found := encryption.strictest(self.protections), Protection):
                blank, password, settings = found.blank, found.password, True
            else:
                settings = found
                self.warnings.append(_NEW_OWNER_PASSWORD)
        with encryption.open_blank(blank, password) as pdf:
            parts, version = self._copy_parts(pdf)
            catalog, warnings = merge_catalogs([part.catalog for part in parts])
            warnings += lost_information([part.info for part in parts])
            copies = {number: page for part in parts for number, page in part.pages.items()}
            failures = {number: why for part in parts for number, why in part.failures.items()}
            whole = Part({n: copies[n] for n in self.pages}, catalog, parts[0].info, failures)
            make_whole(pdf, whole, self.bookmarks, self.finish)
            save_pdf(pdf, out, version=version, encryption=settings)
        self.warnings.extend(warnings)
        return failures

    def _copy_parts(self, pdf: Pdf) -> tuple[list[Part], str]:
        """Returns a part for each PDF, then one for all images, and the version that they need."""
        by_source: dict[PdfSource, dict[int, PdfPage]] = defaultdict(dict)
        images: dict[int, ImagePage] = {}
        for number, page in self.pages.items():
            if isinstance(page, PdfPage):
                by_source[page.source][number] = page
            else:
                images[number] = page
        parts, versions, key_offset = [], [], 0
        for source, pages in by_source.items():
            heartbeat()
            with source.file.use(len(pages)) as original:
                copier = Copier(source.file, original, pdf, key_offset)
                parts.append(copy_part(copier, pages))
                versions.append(original.pdf_version)
            key_offset += max(copier.structure_keys, default=-1) + 1
        if images:
            parts.append(self._image_part(pdf, images))
            versions.append(_VERSION_FOR_IMAGES)
        return parts, max(versions)

    def _image_part(self, pdf: Pdf, images: dict[int, ImagePage]) -> Part:
        document, failures = ImagesToPdf(images, self.unreadable, {}), dict[int, str]()
        pages = {n: pdf.make_indirect(document.page(pdf, n, failures)) for n in images}
        return Part(dict(pages), Dictionary(Type=Name.Catalog), Dictionary(), failures)
