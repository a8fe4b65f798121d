"""Finds which entries of a resource dictionary a content stream uses."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import pikepdf
from pikepdf import Dictionary, Name, Object, Stream

from pss_fast._core import select_operators
from pss_fast.pages.pdf_content import (
    MAX_FORM_DEPTH,
    OperatorBudget,
    annotations_of,
    content_streams,
    mentioned_names,
    resource,
)
from pss_fast.pages.pdf_file import QPDF_ERRORS, ObjectId, PdfFile

Use = tuple[str, Name]  # a category, and a name in it

_CATEGORY_BY_OPERATOR = {
    "Do": "/XObject",
    "gs": "/ExtGState",
    "sh": "/Shading",
    "Tf": "/Font",
    **dict.fromkeys(("scn", "SCN"), "/Pattern"),
    **dict.fromkeys(("cs", "CS"), "/ColorSpace"),
    **dict.fromkeys(("BDC", "DP"), "/Properties"),
}
_CATEGORIES = tuple(dict.fromkeys(_CATEGORY_BY_OPERATOR.values()))
_DEFAULT_SPACES = [("/ColorSpace", Name(f"/Default{space}")) for space in ("Gray", "RGB", "CMYK")]
_INLINE_IMAGE = re.compile(rb"BI[\s\0/]")
_LAST_OPERATOR = "EndOfContent"
_MAX_PARSED_BYTES = 8 << 20


class ResourcePruner:
    def __init__(self, file: PdfFile) -> None:
        self._file = file
        # A file of its own, so that any warning is about the content being parsed.
        self._scratch = pikepdf.new()
        self._content = self._scratch.make_stream(b"")
        self._uses_by_owner: dict[ObjectId, list[Use]] = {}
        self._lacking_by_owner: dict[ObjectId, list[Use]] = {}
        # For each form, what the forms drawn inside it use and lack.
        self._inherited_uses: dict[ObjectId, list[Use]] = defaultdict(list)
        self.begin_page()

    def begin_page(self) -> None:
        # More than for reading, so that a page that is too much for PDFium is still delivered.
        self._budget = OperatorBudget(self._file, scale=4)

    def used(self, owner: Object, resources: Object | None) -> dict[str, dict[Name, Object]]:
        """Returns what a page, form, tiling pattern or Type 3 font uses, by category and name."""
        if not isinstance(resources, Dictionary) or resources.keys().isdisjoint(_CATEGORIES):
            return {}
        uses = [
            *self._uses(owner, resources),
            *(_DEFAULT_SPACES if "/ColorSpace" in resources else ()),
        ]
        uses += self._inherited_uses.get(owner.objgen, ())
        for appearance in _appearances(owner):
            uses += self._lacking(appearance, 0)
        return self._look_up(uses, resources, 0)[0]

    def _look_up(
        self, uses: list[Use], resources: Object | None, depth: int
    ) -> tuple[dict[str, dict[Name, Object]], list[Use]]:
        """Returns the entries for these uses and for what those lack, and the uses not found."""
        found: dict[str, dict[Name, Object]] = {}
        missing: list[Use] = []
        # Each use, with the forms that draw it and could not find it themselves.
        pending: list[tuple[Use, tuple[ObjectId, ...]]] = [(use, ()) for use in uses]
        for (category, name), drawing_forms in pending:  # which grows
            if (entry := resource(resources, category, name)) is None:
                missing.append((category, name))
            elif name not in found.setdefault(category, {}):
                found[category][name] = entry
                if lacking := self._lacking(entry, depth + 1):
                    # Viewers differ in where they look: in those forms, here, or on the page.
                    for form in drawing_forms:
                        self._inherited_uses[form] += lacking
                    pending += ((use, (*drawing_forms, entry.objgen)) for use in lacking)
                    missing += lacking
        return found, list(dict.fromkeys(missing))

    def _lacking(self, entry: Object, depth: int) -> list[Use]:
        """Returns what an entry uses and its own resources lack.

        Viewers look for that further out.
        """
        if isinstance(entry, Dictionary) and isinstance(mask := entry.get("/SMask"), Dictionary):
            entry = mask.get("/G", entry)
        if not isinstance(entry, Dictionary | Stream) or depth > MAX_FORM_DEPTH:
            return []
        if not ("/BBox" in entry or entry.get("/Subtype") in (Name.Form, Name.Type3)):
            space = entry.get("/ColorSpace")
            return [("/ColorSpace", space)] if isinstance(space, Name) else []
        known = self._lacking_by_owner if entry.is_indirect else {}
        if entry.objgen not in known:
            known[entry.objgen] = []  # which ends a loop
            own = entry.get("/Resources")
            known[entry.objgen] = self._look_up(self._uses(entry, own), own, depth)[1]
        return known[entry.objgen]

    def _uses(self, owner: Object, resources: Object | None) -> list[Use]:
        known = self._uses_by_owner if owner.is_indirect else {}
        if owner.objgen not in known:
            if isinstance(glyphs := owner.get("/CharProcs"), Dictionary):
                streams = [
                    glyph for glyph in glyphs.as_dict().values() if isinstance(glyph, Stream)
                ]
            else:
                streams = [owner] if isinstance(owner, Stream) else content_streams(owner)
            content = b"\n".join(self._operators(stream, resources) for stream in streams)
            known[owner.objgen] = self._uses_in(content)
        return known[owner.objgen]

    def _uses_in(self, content: bytes) -> list[Use]:
        uses = self._parse(content) if len(content) <= _MAX_PARSED_BYTES else None
        if uses is None:
            # Viewers read past damage, each in its own way. An entry left out is a lost picture.
            return [
                (category, name) for name in mentioned_names(content) for category in _CATEGORIES
            ]
        if _INLINE_IMAGE.search(content):
            uses += (("/ColorSpace", name) for name in mentioned_names(content))
        return uses

    def _parse(self, content: bytes) -> list[Use] | None:
        """Returns the uses in a content stream, or None if it is malformed.

        qpdf may then stop early, or take the rest for a string.
        """
        if (selected := select_operators(content, list(_CATEGORY_BY_OPERATOR))) is not None:
            content = selected
        self._content.write(b"%s\n%s" % (content, _LAST_OPERATOR.encode()))
        operators = " ".join([*_CATEGORY_BY_OPERATOR, _LAST_OPERATOR])
        try:
            *found, last = pikepdf.parse_content_stream(self._content, operators)
        except (*QPDF_ERRORS, TypeError, ValueError):
            return None
        finally:
            warnings = self._scratch.get_warnings()
        # A stray closing bracket hides nothing.
        if (
            any("unexpected" not in warning for warning in warnings)
            or str(last.operator) != _LAST_OPERATOR
        ):
            return None
        uses: dict[Use, None] = {}
        for instruction in found:
            category = _CATEGORY_BY_OPERATOR.get(str(instruction.operator), "")
            # The first operand of marked content is its tag, and no resource.
            first = 1 if category == "/Properties" else 0
            for operand in list(instruction.operands)[first:]:
                if isinstance(operand, Name):
                    uses[category, operand] = None
        return list(uses)

    def _operators(self, stream: Object, resources: Object | None) -> bytes:
        try:
            return self._budget.read(stream)
        except QPDF_ERRORS:
            content = b"".join(_inflate_partly(stream))
            self._budget.spend(len(content))
            return b"%s\n%s" % (content, _lone_image(resources))


def _appearances(page: Object) -> Iterator[Stream]:
    """Yields the appearance streams of the page's annotations, for each of their states."""
    for annotation in annotations_of(page):
        for kind in (Name.N, Name.R, Name.D):
            look = resource(annotation, "/AP", kind)
            states = look.as_dict().values() if isinstance(look, Dictionary) else [look]
            yield from (state for state in states if isinstance(state, Stream))


def _inflate_partly(stream: Object) -> Iterator[bytes]:
    """Yields a damaged stream's data as far as it inflates, which is what viewers draw."""
    data, inflater = stream.read_raw_bytes(), zlib.decompressobj()
    with suppress(zlib.error):
        for start in range(len(data)):
            yield inflater.decompress(data[start : start + 1])


def _lone_image(resources: Object | None) -> bytes:
    """Returns the operator that draws a damaged page's image, if its resources have just one.

    Of several, any could be another document's.
    """
    images = resources.get("/XObject") if isinstance(resources, Dictionary) else None
    if not isinstance(images, Dictionary) or len(images) != 1:
        return b""
    return Name(*images.keys()).unparse() + b" Do"
