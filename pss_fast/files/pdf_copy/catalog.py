"""Copies what belongs to the file as a whole: metadata, PDF/A identity, layers and attachments."""

from typing import Any

from pikepdf import Array, Dictionary, Name, NameTree, Object, Pdf, String

from pss_fast.files.pdf_copy.copier import LEFT_OUT, Copier
from pss_fast.files.pdf_copy.metadata import copy_xmp, xmp_packet
from pss_fast.pages.limits import MAX_XMP_BYTES
from pss_fast.pages.pdf_content import resource

_KEPT = ("/Lang", "/OutputIntents", "/PageLayout", "/Version", "/Extensions", "/MarkInfo")
_MAX_LAYER_DEPTH = 32


def copy_catalog(copier: Copier, catalog: Object, *, is_whole_source: bool) -> None:
    root = copier.source.Root
    for key in (*_KEPT, *(["/AF"] if is_whole_source else [])):
        if key in root and (copy := copier.copy(root[key])) is not LEFT_OUT:
            catalog[key] = copy
    if isinstance(preferences := root.get("/ViewerPreferences"), Dictionary):
        catalog.ViewerPreferences = Dictionary()
        copier.fill(catalog.ViewerPreferences, preferences, without=("/PrintPageRange",))
    if (metadata := copy_xmp(root.get("/Metadata"), copier.target)) is not None:
        catalog.Metadata = metadata
    if is_whole_source and (attachments := _attachments(copier.source)) is not None:
        catalog.Names = Dictionary(EmbeddedFiles=_copy_name_tree(copier, attachments))
    # From here on, the layers that no page of the document uses are left out of every list.
    copier.closed_types.add("/OCG")
    for action, layers in copier.layer_switches:
        action.State = copier.copy(layers)
    if copier.layers and isinstance(properties := root.get("/OCProperties"), Dictionary):
        catalog.OCProperties = _copy_layers(copier, properties, is_whole_source)


def _copy_layers(copier: Copier, properties: Object, is_whole_source: bool) -> Dictionary:
    """Copies the layers' properties.

    A part of the source gets only the default view, since the others may be named after other
    pages.
    """
    copy = Dictionary(OCGs=Array(copier.layers))
    if is_whole_source:
        copier.fill(copy, properties, without=("/OCGs",))
        return copy
    copy.D = Dictionary(Name="Default")  # PDF/A asks for a name
    if isinstance(default := properties.get("/D"), Dictionary):
        copier.fill(copy.D, default, without=("/Name",))
        if "/Order" in copy.D:
            copy.D.Order = _without_empty_groups(copy.D.Order)
    return copy


def _without_empty_groups(order: Any, depth: int = 0) -> Array:
    """Removes the groups that have no layer left.

    A group is a list, which may begin with its label.
    """
    items = list(order.as_list()) if isinstance(order, Array) and depth < _MAX_LAYER_DEPTH else []
    items = [_without_empty_groups(i, depth + 1) if isinstance(i, Array) else i for i in items]
    items = [item for item in items if not isinstance(item, Array) or len(item)]
    return Array(items if any(not isinstance(item, String) for item in items) else [])


def losses_in_parts(pdf: Pdf) -> list[str]:
    """Returns a warning for each thing that only a document with all the source's pages keeps."""
    if _attachments(pdf) is not None and len(pdf.attachments):
        return ["attached files belong to no one page, so they stay in the source only"]
    return []


def losses(pdf: Pdf) -> list[str]:
    """Returns a warning for each thing that the source has and its documents cannot keep."""
    warnings = []
    flags = resource(pdf.Root, "/AcroForm", Name.SigFlags)
    if isinstance(flags, int) and flags & 1:
        warnings.append("digital signatures are valid for the source only, and are not copied")
    if "/Metadata" in pdf.Root and xmp_packet(pdf.Root.Metadata) is None:
        limit = f"the limit of {MAX_XMP_BYTES >> 20} MiB"
        warnings.append(f"the XMP metadata is damaged or over {limit}, and is not copied")
    return warnings


def _attachments(pdf: Pdf) -> Object | None:
    tree = resource(pdf.Root, "/Names", Name.EmbeddedFiles)
    return tree if isinstance(tree, Dictionary) else None


def _copy_name_tree(copier: Copier, tree: Object) -> Dictionary:
    pairs = ((name, copier.copy(value)) for name, value in NameTree(tree).items())
    return Dictionary(Names=[part for pair in pairs if pair[1] is not LEFT_OUT for part in pair])
