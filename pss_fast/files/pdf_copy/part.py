"""Copies the pages that a document has from one PDF, with all that belongs to them."""

from typing import NamedTuple

from pikepdf import Array, Dictionary, Name, Object, Pdf

from pss_fast.errors import PageError
from pss_fast.files import placeholder
from pss_fast.files.finishing import Finish
from pss_fast.files.pdf_copy import catalog, encryption, forms, structure
from pss_fast.files.pdf_copy.bookmarks import Bookmark, build_outline
from pss_fast.files.pdf_copy.copier import Copier
from pss_fast.pages.pdf import PdfPage
from pss_fast.pages.pdf_content import annotations_of
from pss_fast.pages.pdf_file import QPDF_ERRORS, inherited, qpdf_cause

_INHERITED = ("/MediaBox", "/CropBox", "/Rotate")
_REBUILT = ("/Parent", "/Resources", "/Annots", "/B", "/SeparationInfo", "/DPart", *_INHERITED)


class Part(NamedTuple):
    """Pages in the new PDF that are not yet in its page tree."""

    pages: dict[int, Object]  # by their numbers in the stream
    catalog: Object  # without pages and bookmarks
    info: Object
    failures: dict[int, str]  # the cause for each page that became a placeholder


def copy_part(copier: Copier, pages: dict[int, PdfPage]) -> Part:
    source, target = copier.source, copier.target
    originals = [source.get_object(page.object_id) for page in pages.values()]
    # All is claimed before anything is filled, so that references within the document hold.
    copies = dict(zip(pages, map(copier.claim, originals), strict=True))
    annotations = [[(a, copier.claim(a)) for a in annotations_of(page)] for page in originals]

    failures, widgets = {}, []
    for (number, copy), original, pairs in zip(copies.items(), originals, annotations, strict=True):
        try:
            _copy_page(copier, original, copy)
            widgets += _copy_annotations(copier, pairs, copy)
        except (*QPDF_ERRORS, PageError, TypeError, ValueError) as error:
            reason = failures[number] = f"the page cannot be copied: {qpdf_cause(error)}"
            copier.abandon()
            stand_in = placeholder.pdf_page(target, placeholder.label(number, None, reason))
            copy.emplace(target.make_indirect(stand_in))
        copy.Type = Name.Page

    root = target.make_indirect(Dictionary(Type=Name.Catalog))
    if (form := forms.copy_form(copier, widgets)) is not None:
        root.AcroForm = form
    if (tags := structure.copy_structure(copier)) is not None:
        root.StructTreeRoot = tags
    is_whole_source = len(pages) == next(iter(pages.values())).source.file.page_count
    catalog.copy_catalog(copier, root, is_whole_source=is_whole_source)

    info = target.make_indirect(Dictionary())
    if isinstance(original_info := source.trailer.get("/Info"), Dictionary):
        copier.fill(info, original_info)
    return Part(copies, root, info, failures)


def make_whole(pdf: Pdf, part: Part, outline: dict[Bookmark, int], finish: Finish) -> None:
    """Makes the part all that the PDF holds, with its pages in their order."""
    pages = list(part.pages.values())
    tree = pdf.make_indirect(Dictionary(Type=Name.Pages, Kids=pages, Count=len(pages)))
    for number, page in part.pages.items():
        page.Parent = tree
        if number not in part.failures:
            finish.apply_to_page(pdf, number, page)
    part.catalog.Pages = tree
    if outline:
        part.catalog.Outlines = build_outline(pdf, outline, part.pages)
    encryption.replace_catalog(pdf, part.catalog)
    pdf.trailer.Info = part.info if part.info.is_indirect else pdf.make_indirect(part.info)
    finish.apply_to_file(pdf)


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
