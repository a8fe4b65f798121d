"""Writes one document of a source PDF."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import pikepdf
from pikepdf import Array, Dictionary, Name, Object

from pss_fast.errors import PageError
from pss_fast.files import placeholder
from pss_fast.files.pdf_copy import bookmarks, catalog, encryption, forms, structure
from pss_fast.files.pdf_copy.bookmarks import Bookmark
from pss_fast.files.pdf_copy.copier import Copier
from pss_fast.files.pdf_copy.saving import save_pdf
from pss_fast.pages.pdf import PdfPage
from pss_fast.pages.pdf_content import annotations_of
from pss_fast.pages.pdf_file import QPDF_ERRORS, inherited, open_with_password, qpdf_cause

# A copy holds its pages' data in memory. Past this size it is built inside a handle on the source
# instead, which streams the data but costs a pass over all of the source's objects.
_MAX_BYTES_IN_MEMORY = 48 << 20
_INHERITED = ("/MediaBox", "/CropBox", "/Rotate")
_REBUILT = ("/Parent", "/Resources", "/Annots", "/B", "/SeparationInfo", "/DPart", *_INHERITED)


@dataclass(frozen=True)
class PdfDocument:
    pages: Sequence[PdfPage]
    bookmarks: list[Bookmark]
    encrypted_blank: bytes | None

    def write(self, out: IO[bytes]) -> dict[int, str]:
        """Writes the PDF. Returns the cause for each page, by number, that became a placeholder."""
        file = self.pages[0].source.file
        if file.size * len(self.pages) > _MAX_BYTES_IN_MEMORY * file.page_count:
            with file.open() as pdf:
                settings = encryption.settings_for_copies(pdf, file.password)
                failures = self._build(Copier(file, pdf, pdf))
                save_pdf(pdf, out, encryption=settings)
            return failures

        blank = self.encrypted_blank
        target = open_with_password(io.BytesIO(blank), file.password) if blank else pikepdf.new()
        with target:
            with file.use(len(self.pages)) as source:
                failures = self._build(Copier(file, source, target))
                version = source.pdf_version
            save_pdf(target, out, version=version, encryption=bool(blank))
        return failures

    def _build(self, copier: Copier) -> dict[int, str]:
        source, target = copier.source, copier.target
        originals = [source.get_object(page.object_id) for page in self.pages]
        # All is claimed before anything is filled, so that references within the document hold.
        copies = [copier.claim(page) for page in originals]
        annotations = [[(a, copier.claim(a)) for a in annotations_of(page)] for page in originals]
        tree = target.make_indirect(Dictionary(Type=Name.Pages, Kids=copies, Count=len(copies)))

        failures, widgets = {}, []
        for ref, original, copy, pairs in zip(
            self.pages, originals, copies, annotations, strict=True
        ):
            try:
                _copy_page(copier, original, copy)
                widgets += _copy_annotations(copier, pairs, copy)
            except (*QPDF_ERRORS, PageError, TypeError, ValueError) as error:
                reason = failures[ref.index + 1] = f"the page cannot be copied: {qpdf_cause(error)}"
                copier.abandon()
                stand_in = placeholder.pdf_page(
                    target, placeholder.label(ref.index + 1, None, reason)
                )
                copy.emplace(target.make_indirect(stand_in))
            copy.Type, copy.Parent = Name.Page, tree

        root = target.make_indirect(Dictionary(Type=Name.Catalog, Pages=tree))
        if (form := forms.copy_form(copier, widgets)) is not None:
            root.AcroForm = form
        if (tags := structure.copy_structure(copier)) is not None:
            root.StructTreeRoot = tags
        if self.bookmarks:
            root.Outlines = bookmarks.build_outline(target, self.bookmarks, copier.copies)
        is_whole_source = len(self.pages) == self.pages[0].source.file.page_count
        catalog.copy_catalog(copier, root, is_whole_source=is_whole_source)

        info = target.make_indirect(Dictionary())
        if isinstance(original_info := source.trailer.get("/Info"), Dictionary):
            copier.fill(info, original_info)
        encryption.replace_catalog(target, root)
        if len(info):
            target.trailer.Info = info
        return failures


def _copy_page(copier: Copier, original: Object, copy: Object) -> None:
    copier.pruner.begin_page()
    copier.fill(copy, original, without=_REBUILT)
    for key in _INHERITED:
        if (value := inherited(original, key)) is not None:
            copy[key] = copier.copy(value)
    if "/MediaBox" not in copy:
        copy.MediaBox = [0, 0, 612, 792]  # what viewers assume
    copy.Resources = copier.resources(original, inherited(original, "/Resources"))


def _copy_annotations(
    copier: Copier, pairs: list[tuple[Object, Object]], page: Object
) -> list[tuple[Object, Object]]:
    """Copies a page's annotations, and returns the pairs that are form widgets."""
    kept, widgets = [], []
    for original, copy in pairs:
        is_widget = original.get("/Subtype") == Name.Widget
        copier.fill(copy, original, without=("/Parent", "/Kids") if is_widget else ())
        lost_target = any(key in original and key not in copy for key in ("/Dest", "/A"))
        if not (original.get("/Subtype") == Name.Link and lost_target):
            kept.append(copy)
        if is_widget:
            widgets.append((original, copy))
    if kept:
        page.Annots = Array(kept)
    return widgets
