"""The form fields of a document's widgets, without their siblings on other pages."""

from pikepdf import Array, Dictionary, Object

from pss_fast.export.pdf_copy.copier import Copier
from pss_fast.pages.pdf_file import ObjectId

_MAX_DEPTH = 64


def copy_form(copier: Copier, widgets: list[tuple[Object, Object]]) -> Object | None:
    """`widgets` are pairs of an original and its copy, which has no parent yet."""
    form = copier.source.Root.get("/AcroForm")
    if not widgets:
        return None
    roots: list[Object] = []
    parents: dict[ObjectId, tuple[Object, Object]] = {}
    for original, copy in widgets:
        for _ in range(_MAX_DEPTH):
            parent = original.get("/Parent")
            if not isinstance(parent, Dictionary):
                roots.append(copy)
                break
            is_known = parent.objgen in parents
            if not is_known:
                parents[parent.objgen] = parent, copier.claim(parent)
                parents[parent.objgen][1].Kids = Array()
            copy.Parent = parents[parent.objgen][1]
            copy.Parent.Kids.append(copy)
            if is_known:
                break
            original, copy = parent, copy.Parent
    for parent, copy in parents.values():
        copier.fill(copy, parent, without=("/Parent", "/Kids"))

    result = copier.target.make_indirect(Dictionary(Fields=roots))
    if isinstance(form, Dictionary):
        # XFA holds the values of every page, and the default resources may hold their pictures.
        copier.fill(result, form, without=("/Fields", "/XFA", "/SigFlags", "/DR"))
        if isinstance(defaults := form.get("/DR"), Dictionary):
            result.DR = Dictionary()
            copier.fill(result.DR, defaults, without=("/XObject", "/Pattern", "/ExtGState"))
    return result
