"""Merges the catalogs that the parts of one document bring from their different PDFs."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pikepdf import Array, Dictionary, Name, Object, Stream, String

from pss_fast.files.names import free_name
from pss_fast.pages.pdf_streams import as_list

# As an attribute or as an element.
_PDFA_CLAIM = re.compile(rb"[<\s]pdfaid:(?:part|conformance)(?:\s*=\s*[\"']|[^<>]{0,200}>)\s*(\w+)")
_DESCRIPTIONS = ("/Title", "/Author", "/Subject", "/Keywords")
_LAYER_LISTS = ("/ON", "/OFF", "/Order", "/AS", "/RBGroups", "/Locked")


def merge_catalogs(catalogs: Sequence[Object]) -> tuple[Object, list[str]]:
    """Returns the document's catalog, and a warning for each thing that it cannot keep.

    Forms, tags, layers and attachments are united. All else is the first part's.
    """
    root, warnings = catalogs[0], []

    def entries(key: str) -> list[Object]:
        return [catalog[key] for catalog in catalogs if key in catalog]

    if len(set(standards := [_standard(catalog) for catalog in catalogs])) > 1:
        if any(claim for claim, _ in standards):
            warnings.append("a document from files of unlike PDF/A kinds or colours is no PDF/A")
        if standards[0][0]:
            del root.Metadata
        if len({profiles for _, profiles in standards if profiles}) > 1:
            warnings.append("a document from several files keeps only its first output intent")
    if intents := entries("/OutputIntents"):
        root.OutputIntents = intents[0]
    if "/MarkInfo" in root and len(entries("/MarkInfo")) < len(catalogs):
        del root.MarkInfo  # which says that every page is tagged
    if forms := entries("/AcroForm"):
        if _rename_shared_fields(forms):
            warnings.append("form fields of one name from several files get _2, _3 and so on")
        root.AcroForm = _merge_forms(forms)
    if trees := entries("/StructTreeRoot"):
        root.StructTreeRoot = _merge_structure(trees)
    if layers := entries("/OCProperties"):
        root.OCProperties = _merge_layers(layers)
    if names := entries("/Names"):
        root.Names = Dictionary(EmbeddedFiles=_merge_attachments(names))
    if associated := entries("/AF"):
        root.AF = Array([file for files in associated for file in _listed(files)])
    return root, warnings


def lost_information(infos: Sequence[Object]) -> list[str]:
    """Returns a warning if a later part has a title, an author or the like that the first lacks."""
    first, *others = (
        {(key, bytes(text)) for key in _DESCRIPTIONS if isinstance(text := info.get(key), String)}
        for info in infos
    )
    if any(text for own in others for _, text in own - first):
        return ["a document from several PDFs has the title, author and so on of the first"]
    return []


def _standard(catalog: Object) -> tuple[tuple[bytes, ...], tuple[bytes, ...]]:
    """Returns the part and level of PDF/A that a catalog claims, and its output intents."""
    packet = catalog.Metadata.read_raw_bytes() if "/Metadata" in catalog else b""
    intents = (i for i in _listed(catalog.get("/OutputIntents")) if isinstance(i, Dictionary))
    profiles = (intent.get("/DestOutputProfile") for intent in intents)
    return (
        tuple(sorted(_PDFA_CLAIM.findall(packet))),
        tuple(profile.read_raw_bytes() for profile in profiles if isinstance(profile, Stream)),
    )


def _rename_shared_fields(forms: Sequence[Object]) -> bool:
    """Renames the fields whose names an earlier form has, or they would share one value."""
    fields = [list(_top_named_fields(form)) for form in forms]
    taken = {str(field.T) for own in fields for field in own}
    earlier: set[str] = set()
    has_renamed = False
    for own in fields:
        names, new = [str(field.T) for field in own], dict[str, str]()
        for field, name in zip(own, names, strict=True):
            if name in earlier:
                if name not in new:
                    new[name] = free_name(name, taken.__contains__)
                    taken.add(new[name])
                field.T, has_renamed = String(new[name]), True
        earlier.update(names)
    return has_renamed


def _top_named_fields(form: Object) -> Iterator[Object]:
    pending = _listed(form.Fields)
    while pending:
        if isinstance((field := pending.pop()).get("/T"), String):
            yield field
        else:
            pending += _listed(field.get("/Kids"))


def _merge_forms(forms: Sequence[Object]) -> Object:
    merged, *others = forms
    for form in others:
        for field in _listed(form.Fields):
            # The defaults of the merged form are another file's.
            for key, default in (("/DA", form.get("/DA")), ("/Q", form.get("/Q", 0))):
                if key not in field and default is not None:
                    field[key] = default
        for key in ("/Fields", "/CO"):
            _extend(merged, form, key)
        if isinstance(resources := form.get("/DR"), Dictionary):
            if not isinstance(merged.get("/DR"), Dictionary):
                merged.DR = Dictionary()
            _add_missing(merged.DR, resources, "/Font")
        if form.get("/NeedAppearances"):
            merged.NeedAppearances = True
    return merged


def _merge_structure(trees: Sequence[Object]) -> Object:
    """Unites structure trees, whose keys into their parent trees rise from each to the next."""
    merged, *others = trees
    for tree in others:
        for element in _listed(tree.K):
            if isinstance(element, Dictionary):
                element.P = merged
        _extend(merged, tree, "/K")
        _extend(merged, tree, "/Namespaces")
        _extend(merged.ParentTree, tree.ParentTree, "/Nums")
        _add_missing(merged, tree, "/RoleMap")
        _add_missing(merged, tree, "/ClassMap")
    if others and "/ParentTreeNextKey" in merged:
        del merged.ParentTreeNextKey
    return merged


def _merge_layers(properties: Sequence[Object]) -> Object:
    """Unites layers, each shown or hidden as in its own file's default view."""
    if len(properties) == 1:
        return properties[0]
    merged = Dictionary(OCGs=Array(), D=Dictionary(Name="Default"))
    for own in properties:
        _extend(merged, own, "/OCGs")
        if not isinstance(view := own.get("/D"), Dictionary):
            continue
        if view.get("/BaseState") == Name.OFF:
            shown = {
                layer.objgen for layer in _listed(view.get("/ON")) if isinstance(layer, Object)
            }
            view.OFF = Array([layer for layer in _listed(own.OCGs) if layer.objgen not in shown])
        for key in _LAYER_LISTS:
            _extend(merged.D, view, key)
    return merged


def _merge_attachments(name_dictionaries: Sequence[Object]) -> Dictionary:
    files: dict[str, Any] = {}
    for names in name_dictionaries:
        pairs = _listed(names.EmbeddedFiles.Names)
        for name, file in zip(pairs[::2], pairs[1::2], strict=True):
            files[free_name(str(name), files.__contains__)] = file
    ordered = sorted(files, key=lambda name: bytes(String(name)))
    return Dictionary(Names=[part for name in ordered for part in (name, files[name])])


def _extend(merged: Object, other: Object, key: str) -> None:
    """Appends the array that `other` has under the key to that of `merged`."""
    if key in other:
        if not isinstance(merged.get(key), Array):
            merged[key] = Array(_listed(merged.get(key)))
        merged[key].extend(_listed(other[key]))


def _add_missing(merged: Object, other: Object, key: str) -> None:
    """Adds the entries of the dictionary that `other` has under the key, but replaces none."""
    if isinstance(entries := other.get(key), Dictionary):
        if not isinstance(merged.get(key), Dictionary):
            merged[key] = Dictionary()
        for name in entries.keys() - merged[key].keys():
            merged[key][name] = entries[name]


def _listed(value: Any) -> list[Any]:
    return [] if value is None else as_list(value)
