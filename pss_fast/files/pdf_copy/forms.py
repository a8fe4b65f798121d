"""Copies the form fields of a document's widgets, without their siblings on other pages."""

from collections.abc import Iterator

from pikepdf import Array, Dictionary, Name, Object

from pss_fast.files.pdf_copy.copier import Copier
from pss_fast.pages.pdf_content import resource
from pss_fast.pages.pdf_file import ObjectId, inherited

_MAX_DEPTH = 64
_VALUES = ("/V", "/DV", "/RV")


def copy_form(copier: Copier, widgets: list[tuple[Object, Object]]) -> Object | None:
    """Builds the document's form, or returns None if it has no widgets.

    `widgets` are pairs of an original and its copy, which has no parent yet.
    """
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
    for parent, copy in parents.values():
        _drop_values_of_others(copier, parent, copy)

    result = copier.target.make_indirect(Dictionary(Fields=roots))
    if isinstance(form, Dictionary):
        # XFA holds the values of every page.
        copier.fill(result, form, without=("/Fields", "/XFA", "/SigFlags"))
    return result


def _drop_values_of_others(copier: Copier, field: Object, copy: Object) -> None:
    """Removes from a copied field the values that are meant for widgets on other pages."""
    if inherited(field, "/FT") != Name.Btn:
        for key in _VALUES:
            if key in copy and next(_widgets(copy, without=key), None) is None:
                del copy[key]
        return
    kids = field.get("/Kids")
    if not isinstance(kids, Array) or len(kids) <= len(copy.Kids):
        return
    # The value of a group of buttons names the chosen one.
    widgets = list(_widgets(copy))
    states = {str(widget.get("/AS")) for widget in widgets}
    for widget in widgets:
        if isinstance(looks := resource(widget, "/AP", Name.N), Dictionary):
            states |= looks.keys()
    for key in _VALUES:
        if key in copy and str(copy[key]) not in states:
            copy[key] = Name.Off
    if isinstance(options := copy.get("/Opt"), Array):  # one for each button, in order
        pairs = zip(kids.as_list(), options.as_list(), strict=False)
        copy.Opt = [
            o if isinstance(k, Dictionary) and k.objgen in copier.copies else "" for k, o in pairs
        ]


def _widgets(field: Object, without: str | None = None) -> Iterator[Object]:
    """Yields the widgets below a field, but none below a descendant that has the key `without`."""
    pending, seen = list(field.Kids.as_list()), {field.objgen}
    while pending:
        if (kid := pending.pop()).objgen not in seen and not (without and without in kid):
            seen.add(kid.objgen)
            if "/Kids" in kid:
                pending += kid.Kids.as_list()
            else:
                yield kid
