"""Copies PDF objects, and stops wherever a reference leads out of the document."""

from collections import deque
from collections.abc import Collection
from typing import Any

from pikepdf import Array, Dictionary, Name, Object, Pdf, Stream

from pss_fast.files.pdf_copy.destinations import explicit_destination
from pss_fast.files.pdf_copy.metadata import clean_data, clean_image, copy_xmp
from pss_fast.files.pdf_copy.resources import ResourcePruner
from pss_fast.pages.pdf_file import ObjectId, PdfFile

# Objects of these types tie pages together. Only those that were claimed are copied.
_STRUCTURAL_TYPES = frozenset(
    {
        "/Catalog",
        "/Pages",
        "/Page",
        "/Template",
        "/Annot",
        "/StructTreeRoot",
        "/StructElem",
        "/Outlines",
        "/Thread",
        "/Bead",
        "/DPart",
        "/Sig",
        "/DocTimeStamp",
    }
)
_STRUCTURAL_KEYS = ("/Parent", "/Kids", "/Rect", "/FT", "/MediaBox", "/ByteRange")
# Editors keep a private copy of the whole file in /PieceInfo.
_PRIVATE_DATA = "/PieceInfo"

LEFT_OUT: Any = object()


class Copier:
    """Copies the objects of one document from `source` to `target`.

    If `target` is `source`, fonts and streams of plain data are not loaded and copied. They serve
    as their own copies, and are pruned where they stand.
    """

    def __init__(self, file: PdfFile, source: Pdf, target: Pdf, key_offset: int = 0) -> None:
        self.source, self.target = source, target
        self.key_offset = key_offset  # for keys into the parent tree, after another file's
        self.copies: dict[ObjectId, Object] = {}
        self.layers: list[Object] = []
        # Actions that switch layers, with their lists of those. They may name other pages' too.
        self.layer_switches: list[tuple[Object, Object]] = []
        self.pruner = ResourcePruner(file)
        self.structure_keys: list[int] = []  # into the parent tree, in the order met
        self.closed_types = set(_STRUCTURAL_TYPES)
        self._unfilled: deque[tuple[Object, Object]] = deque()

    def claim(self, original: Object) -> Object:
        """Marks a page, annotation or field as the document's, and returns its still empty copy."""
        copy = self.target.make_indirect(Dictionary())
        if original.is_indirect:
            self.copies.setdefault(original.objgen, copy)
        return copy

    def copy(self, value: Any) -> Any:
        """Returns a deep copy of the value, or `LEFT_OUT` if it leads out of the document."""
        copy = self._begin(value)
        self._finish()
        return copy

    def fill(self, copy: Object, original: Object, without: Collection[str] = ()) -> None:
        """Copies the entries of `original` into `copy`, except the keys in `without`."""
        self._fill(copy, original, without)
        self._finish()

    def resources(self, owner: Object, resources: Object | None) -> Dictionary:
        """Copies those of the resources that `owner` uses."""
        copy = self._resources(owner, resources)
        self._finish()
        return copy

    def abandon(self) -> None:
        """Forgets the half-made copies after a failure, so that no other page refers to them."""
        for _, original in self._unfilled:
            del self.copies[original.objgen]
        self._unfilled.clear()

    def _finish(self) -> None:
        # A list of work and not recursion, because chains of references can be of any length.
        while self._unfilled:
            self._fill(*self._unfilled[0])
            self._unfilled.popleft()

    def _begin(self, value: Any) -> Any:
        if not isinstance(value, Array | Dictionary | Stream):
            is_foreign = isinstance(value, Object) and value.is_indirect
            return Object.parse(value.unparse(resolved=True)) if is_foreign else value
        if value.is_indirect and value.objgen in self.copies:
            return self.copies[value.objgen]

        copy: Object
        if isinstance(value, Array):
            copy = Array()
        elif isinstance(value, Stream):
            is_data = self.source is self.target and "/Resources" not in value
            copy = value if is_data else self.target.make_stream(clean_data(value))
        elif self._leads_out(value):
            return LEFT_OUT
        elif value.is_indirect and _is_plain_font(value):
            # A font leads nowhere else, and qpdf copies its long arrays much faster.
            copy = value if self.source is self.target else self.target.copy_foreign(value)
            self.copies[value.objgen] = copy
            return copy
        else:
            copy = Dictionary()

        if value.is_indirect:
            copy = copy if copy.is_indirect else self.target.make_indirect(copy)
            self.copies[value.objgen] = copy
            self._unfilled.append((copy, value))
            if isinstance(value, Dictionary) and value.get("/Type") == Name.OCG:
                self.layers.append(copy)
        else:
            self._fill(copy, value)
        return copy

    def _leads_out(self, value: Object) -> bool:
        if value.get("/S") == Name.GoTo:
            return self._destination(value.get("/D")) is LEFT_OUT
        kind = value.get("/Type")
        if isinstance(kind, Name) and kind.unparse().decode() in self.closed_types:
            return True
        is_structure_element = "/S" in value and "/P" in value and isinstance(value.P, Dictionary)
        return is_structure_element or any(key in value for key in _STRUCTURAL_KEYS)

    def _fill(self, copy: Object, original: Object, without: Collection[str] = ()) -> None:
        if isinstance(original, Array):
            items = (self._begin(item) for item in original.as_list())
            copy.extend(item for item in items if item is not LEFT_OUT)
            return
        value: Any
        for key, value in list(original.items()):
            if key in without or (key == "/Length" and isinstance(original, Stream)):
                continue
            if key == _PRIVATE_DATA:
                value = LEFT_OUT
            elif key == "/Metadata":
                value = copy_xmp(value, self.target)
            elif key == "/State" and original.get("/S") == Name.SetOCGState:
                self.layer_switches.append((copy, value))
                value = Array()
            elif key == "/DR" and isinstance(value, Dictionary):
                # A field's default resources may list other pages' pictures. It needs only fonts.
                defaults, value = value, Dictionary()
                self._fill(value, defaults, without=defaults.keys() - {"/Font", "/Encoding"})
            elif key == "/Resources":
                value = self._resources(original, value)
            elif key == "/Dest" or (key == "/D" and original.get("/S") == Name.GoTo):
                value = self._destination(value)
            else:
                value = self._begin(value)
            if key in ("/StructParent", "/StructParents") and isinstance(value, int):
                self.structure_keys.append(value)
                value += self.key_offset
            if value is not LEFT_OUT and value is not None:
                copy[key] = value
            elif copy is original:
                del copy[key]
        if isinstance(original, Stream):
            clean_image(copy, original)

    def _resources(self, owner: Object, resources: Object | None) -> Dictionary:
        copy = Dictionary()
        for category, entries in self.pruner.used(owner, resources).items():
            copy[category] = Dictionary()
            for name, entry in entries.items():
                if (value := self._begin(entry)) is not LEFT_OUT:
                    copy[category][name] = value
        return copy

    def _destination(self, destination: Object | None) -> Any:
        explicit = explicit_destination(self.source, destination)
        if explicit is None or explicit[0].objgen not in self.copies:
            return LEFT_OUT
        return Array(
            [item for item in map(self._begin, explicit.as_list()) if item is not LEFT_OUT]
        )


def _is_plain_font(value: Object) -> bool:
    is_font = value.get("/Type") == Name.Font and value.get("/Subtype") != Name.Type3
    return is_font and "/Resources" not in value
