"""What belongs to the file as a whole: metadata, PDF/A identity, layers and attachments."""

import re
from contextlib import suppress

from pikepdf import Array, Dictionary, Name, NameTree, Object, Pdf, Stream

from pss_fast.export.pdf_copy.copier import LEFT_OUT, Copier
from pss_fast.pages.pdf_content import decoded, resource
from pss_fast.pages.pdf_file import QPDF_ERRORS

_KEPT = ("/Lang", "/OutputIntents", "/PageLayout", "/Version", "/Extensions", "/MarkInfo")
# XMP can hold pictures of the first pages.
_PREVIEWS = re.compile(rb"<(xmp|xap):(Thumbnails|PageInfo)\b[^>]*(?<!/)>.*?</\1:\2>", re.DOTALL)


def copy_catalog(copier: Copier, catalog: Object, *, is_whole_source: bool) -> None:
    root = copier.source.Root
    for key in (*_KEPT, *(["/AF"] if is_whole_source else [])):
        if key in root and (copy := copier.copy(root[key])) is not LEFT_OUT:
            catalog[key] = copy
    if isinstance(preferences := root.get("/ViewerPreferences"), Dictionary):
        catalog.ViewerPreferences = Dictionary()
        copier.fill(catalog.ViewerPreferences, preferences, without=("/PrintPageRange",))
    if isinstance(metadata := root.get("/Metadata"), Stream):
        _copy_xmp(metadata, copier.target, catalog)
    if is_whole_source and (attachments := _attachments(copier.source)) is not None:
        catalog.Names = Dictionary(EmbeddedFiles=_copy_name_tree(copier, attachments))
    if copier.layers and isinstance(layers := root.get("/OCProperties"), Dictionary):
        # From here on, the layers that no page of the document uses are left out of every list.
        copier.closed_types.add("/OCG")
        catalog.OCProperties = Dictionary(OCGs=Array(copier.layers))
        copier.fill(catalog.OCProperties, layers, without=("/OCGs",))


def losses(pdf: Pdf, is_whole_source: bool) -> list[str]:
    """What the source has and its documents cannot keep."""
    warnings = []
    if not is_whole_source and _attachments(pdf) is not None and len(pdf.attachments):
        warnings.append("attached files belong to no one page, so they stay in the source only")
    flags = resource(pdf.Root, "/AcroForm", Name.SigFlags)
    if isinstance(flags, int) and flags & 1:
        warnings.append("digital signatures are valid for the source only, and are not copied")
    return warnings


def _attachments(pdf: Pdf) -> Object | None:
    tree = resource(pdf.Root, "/Names", Name.EmbeddedFiles)
    return tree if isinstance(tree, Dictionary) else None


def _copy_name_tree(copier: Copier, tree: Object) -> Dictionary:
    pairs = ((name, copier.copy(value)) for name, value in NameTree(tree).items())
    return Dictionary(Names=[part for pair in pairs if pair[1] is not LEFT_OUT for part in pair])


def _copy_xmp(metadata: Object, target: Pdf, catalog: Object) -> None:
    with suppress(*QPDF_ERRORS):  # damaged metadata is no reason to lose the pages
        packet = _PREVIEWS.sub(b"", decoded(metadata))
        catalog.Metadata = target.make_stream(packet, Type=Name.Metadata, Subtype=Name.XML)
