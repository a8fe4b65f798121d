"""Copies the part of a tagged PDF's structure tree that describes a document's pages.

Screen readers need it, and without it a claim of PDF/A level A would be false.
"""

from collections.abc import Iterator
from typing import Any

from pikepdf import Array, Dictionary, Name, NumberTree, Object

from pss_fast.files.pdf_copy.copier import LEFT_OUT, Copier
from pss_fast.pages.pdf_file import ObjectId
from pss_fast.pages.pdf_streams import as_list

# Reading a longer list of children again for every document would take quadratic time.
_MAX_CHILDREN_SCANNED = 500
# All that is kept of an element that reaches into other documents, or of the root.
_NEUTRAL_KEYS = {
    "/Type",
    "/S",
    "/P",
    "/K",
    "/Pg",
    "/Lang",
    "/NS",
    "/Namespaces",
    "/RoleMap",
    "/ClassMap",
}


def copy_structure(copier: Copier) -> Object | None:
    root = copier.source.Root.get("/StructTreeRoot")
    if not isinstance(root, Dictionary):
        return None
    entries = {}
    if isinstance(root.get("/ParentTree"), Dictionary):  # The tree of a scan may be empty.
        parent_tree = NumberTree(root.ParentTree)
        entries = {key: parent_tree[key] for key in copier.structure_keys if key in parent_tree}

    # Every element that holds marked content of these pages, and the ancestors of those.
    result = copier.claim(root)
    elements: dict[ObjectId, Object] = {root.objgen: root}
    children: dict[ObjectId, list[Object]] = {}
    for entry in entries.values():
        for element in as_list(entry):
            while isinstance(element, Dictionary) and element.objgen not in copier.copies:
                if not element.is_indirect or not isinstance(element.get("/P"), Dictionary):
                    break
                elements[element.objgen] = element
                copier.claim(element)
                children.setdefault(element.P.objgen, []).append(element)
                element = element.P

    partial: list[Object] = []
    for object_id, element in elements.items():
        copy = result if element is root else copier.copies[object_id]
        kids = element.get("/K")
        copier.fill(copy, element, without=("/K", "/ParentTree", "/IDTree", "/ID"))
        count = len(kids) if isinstance(kids, Array) else int(kids is not None)
        is_long = count > _MAX_CHILDREN_SCANNED and object_id in children
        copy.K = Array(_kept(copier, children[object_id] if is_long else as_list(kids), copy))
        if len(copy.K) < count:
            partial.append(copy)
    if partial:
        _drop_shared_text(partial)
        _prune_maps(result, [copier.copies[key] for key in elements if key != root.objgen])

    numbers: list[Any] = []
    for key, entry in sorted(entries.items()):
        copies = [_copy_of(copier, element) for element in as_list(entry)]
        numbers += [
            key + copier.key_offset,
            Array(copies) if isinstance(entry, Array) else copies[0],
        ]
    result.ParentTree = copier.target.make_indirect(Dictionary(Nums=numbers))
    return result


def _copy_of(copier: Copier, value: Any) -> Object | None:
    return copier.copies.get(value.objgen) if isinstance(value, Dictionary) else None


def _kept(copier: Copier, kids: list[Any], parent_copy: Object) -> Iterator[Any]:
    """Yields the copies of those of an element's children that belong to the document."""
    on_our_page = "/Pg" in parent_copy
    for kid in kids:
        if isinstance(kid, int):
            if on_our_page:
                yield kid
        elif not isinstance(kid, Dictionary):
            continue
        elif kid.get("/Type") in (Name.MCR, Name.OBJR):
            is_ours = _copy_of(copier, kid.Pg) is not None if "/Pg" in kid else on_our_page
            if "/Obj" in kid:
                is_ours = isinstance(kid.Obj, Object) and kid.Obj.objgen in copier.copies
            if is_ours and (copy := copier.copy(kid)) is not LEFT_OUT:
                yield copy
        elif (copy := _copy_of(copier, kid)) is not None:
            yield copy


def _drop_shared_text(partial: list[Object]) -> None:
    """Removes the titles and attributes of elements that reach into other documents too."""
    done: set[ObjectId] = set()
    while partial:
        element = partial.pop()
        if element.objgen not in done:
            done.add(element.objgen)
            for key in element.keys() - _NEUTRAL_KEYS:
                del element[key]
            if "/P" in element:
                partial.append(element.P)


def _prune_maps(root: Object, elements: list[Object]) -> None:
    """Keeps the classes of attributes, and the roles, that these elements name."""
    for map_key, key in ("/ClassMap", "/C"), ("/RoleMap", "/S"):
        if isinstance(entries := root.get(map_key), Dictionary):
            pending = [name for element in elements for name in as_list(element.get(key))]
            root[map_key] = Dictionary()
            while pending:
                name = pending.pop()
                if isinstance(name, Name) and name in entries and name not in root[map_key]:
                    root[map_key][name] = entries[name]
                    pending.append(entries[name])  # A role may stand for another.
