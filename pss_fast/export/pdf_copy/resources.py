"""Which entries of a resource dictionary a content stream uses."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

import pikepdf
from pikepdf import Dictionary, Name, Object, Stream

from pss_fast.errors import PageError
from pss_fast.pages.pdf_content import content_streams, mentioned_names, resource
from pss_fast.pages.pdf_file import QPDF_ERRORS
from pss_fast.pages.pdf_streams import TooLarge, decoded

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
_MAX_PARSED_BYTES, _MAX_BYTES = 8 << 20, 128 << 20


class ResourcePruner:
    def __init__(self) -> None:
        # A file of its own, so that any warning is about the content in hand.
        self._scratch = pikepdf.new()
        self._content = self._scratch.make_stream(b"")
        self._bytes_left = _MAX_BYTES

    def begin_page(self) -> None:
        self._bytes_left = _MAX_BYTES

    def used(self, owner: Object, resources: Object | None) -> dict[str, dict[Name, Object]]:
        """What a page, a form, a tiling pattern or a Type 3 font uses, by category and name."""
        used: dict[str, dict[Name, Object]] = {}
        if not isinstance(resources, Dictionary) or resources.keys().isdisjoint(_CATEGORIES):
            return used
        pending = self._uses(owner, resources) + (
            _DEFAULT_SPACES if "/ColorSpace" in resources else []
        )
        for category, name in pending:  # which grows
            entry = resource(resources, category, name)
            if entry is not None and name not in used.setdefault(category, {}):
                used[category][name] = entry
                pending += self._borrowed(entry, resources)
        return used

    def _uses(self, owner: Object, resources: Object) -> list[Use]:
        if isinstance(glyphs := owner.get("/CharProcs"), Dictionary):
            streams = [glyph for glyph in glyphs.as_dict().values() if isinstance(glyph, Stream)]
        else:
            streams = [owner] if isinstance(owner, Stream) else content_streams(owner)
        content = b"\n".join(self._operators(stream, resources) for stream in streams)
        uses = self._parse(content) if len(content) <= _MAX_PARSED_BYTES else None
        if uses is None:
            # Viewers read past damage, each in its own way. An entry left out is a lost picture.
            return [
                (category, name) for name in mentioned_names(content) for category in _CATEGORIES
            ]
        if "/ColorSpace" in resources and _INLINE_IMAGE.search(content):
            uses += (("/ColorSpace", name) for name in mentioned_names(content))
        return uses

    def _parse(self, content: bytes) -> list[Use] | None:
        """None if it is malformed. qpdf may then stop early, or take the rest for a string."""
        self._content.write(b"%s\n%s" % (content, _LAST_OPERATOR.encode()))
        operators = " ".join([*_CATEGORY_BY_OPERATOR, _LAST_OPERATOR])
        try:
            *found, last = pikepdf.parse_content_stream(self._content, operators)
        except (*QPDF_ERRORS, TypeError, ValueError):
            return None
        finally:
            warnings = self._scratch.get_warnings()
        if warnings or str(last.operator) != _LAST_OPERATOR:
            return None
        uses: dict[Use, None] = {}
        for instruction in found:
            category = _CATEGORY_BY_OPERATOR.get(str(instruction.operator), "")
            # The first operand of marked content is its tag, and no resource.
            for operand in list(instruction.operands)[category == "/Properties" :]:
                if isinstance(operand, Name):
                    uses[category, operand] = None
        return list(uses)

    def _operators(self, stream: Object, resources: Object) -> bytes:
        try:
            content = decoded(stream, self._bytes_left)
        except TooLarge:
            raise PageError(f"its operators are over the limit of {_MAX_BYTES >> 20} MiB") from None
        except QPDF_ERRORS:
            content = b"%s\n%s" % (b"".join(_before_the_damage(stream)), _lone_image(resources))
        self._bytes_left -= len(content)
        return content

    def _borrowed(self, entry: Object, resources: Object) -> list[Use]:
        """An entry without resources of its own uses those that it is listed in."""
        if isinstance(entry, Dictionary) and isinstance(mask := entry.get("/SMask"), Dictionary):
            entry = mask.get("/G", entry)
        if not isinstance(entry, Dictionary | Stream) or "/Resources" in entry:
            return []
        if entry.get("/Subtype") in (Name.Form, Name.Type3) or "/PaintType" in entry:
            return self._uses(entry, resources)
        space = entry.get("/ColorSpace")
        return [("/ColorSpace", space)] if isinstance(space, Name) else []


def _before_the_damage(stream: Object) -> Iterator[bytes]:
    """Viewers draw as much as inflates."""
    data, inflater = stream.read_raw_bytes(), zlib.decompressobj()
    with suppress(zlib.error):
        for start in range(len(data)):
            yield inflater.decompress(data[start : start + 1])


def _lone_image(resources: Object) -> bytes:
    """A lone image must be the damaged page's own. Of several, any could be another document's."""
    images = resources.get("/XObject")
    if not isinstance(images, Dictionary) or len(images) != 1:
        return b""
    return Name(*images.keys()).unparse() + b" Do"
