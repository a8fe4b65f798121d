"""Which entries of a resource dictionary a content stream uses."""

import re
import zlib
from contextlib import suppress

from pikepdf import Dictionary, Name, Object, Stream

from pss_fast.pages.pdf_content import content_streams, decoded, parse_name, resource
from pss_fast.pages.pdf_file import QPDF_ERRORS

# A scan for names, not a parse: qpdf's parser gives up silently on damaged content, and an entry
# left out by mistake is a lost picture.
_NAME_AND_NEXT_WORD = re.compile(rb"(/[^\s\0/<>\[\](){}%]*)(?:[\s\0]|%[^\r\n]*)*([A-Za-z]*)")
_CATEGORY_BY_OPERATOR = {
    b"Do": "/XObject",
    b"gs": "/ExtGState",
    b"sh": "/Shading",
    b"scn": "/Pattern",
    b"SCN": "/Pattern",
}
_OTHER_CATEGORIES = ("/Font", "/ColorSpace", "/Properties")
_DEFAULT_SPACES = b"/DefaultGray /DefaultRGB /DefaultCMYK"
_MAX_SALVAGED_BYTES = 64 << 20


def used_resources(owner: Object, resources: Object | None) -> dict[str, dict[Name, Object]]:
    """What a page, a form, a tiling pattern or a Type 3 font uses, by category and name."""
    used: dict[str, dict[Name, Object]] = {}
    if not isinstance(resources, Dictionary):
        return used
    pending = [_DEFAULT_SPACES] * ("/ColorSpace" in resources) + [_operators(owner, resources)]
    while pending:
        for token, operator in dict.fromkeys(_NAME_AND_NEXT_WORD.findall(pending.pop())):
            category = _CATEGORY_BY_OPERATOR.get(operator)
            if (name := parse_name(token)) is None:
                continue
            for key in (category,) if category else _OTHER_CATEGORIES:
                entry = resource(resources, key, name)
                if entry is not None and name not in used.setdefault(key, {}):
                    used[key][name] = entry
                    pending.append(_borrowed_names(entry, resources))
    return used


def _operators(owner: Object, resources: Object) -> bytes:
    if isinstance(glyphs := owner.get("/CharProcs"), Dictionary):
        streams = [glyph for glyph in glyphs.as_dict().values() if isinstance(glyph, Stream)]
    else:
        streams = [owner] if isinstance(owner, Stream) else content_streams(owner)
    parts = []
    for stream in streams:
        try:
            parts.append(decoded(stream))
        except QPDF_ERRORS:
            parts += [_before_the_damage(stream), _lone_image(resources)]
    return b"\n".join(parts)


def _before_the_damage(stream: Object) -> bytes:
    """Viewers draw as much as inflates."""
    data, inflater, salvaged = stream.read_raw_bytes(), zlib.decompressobj(), bytearray()
    with suppress(zlib.error):
        for start in range(len(data)):
            salvaged += inflater.decompress(data[start : start + 1])
            if len(salvaged) > _MAX_SALVAGED_BYTES:
                break
    return bytes(salvaged)


def _lone_image(resources: Object) -> bytes:
    """A lone image must be the damaged page's own. Of several, any could be another document's."""
    images = resources.get("/XObject")
    if not isinstance(images, Dictionary) or len(images) != 1:
        return b""
    return Name(*images.keys()).unparse() + b" Do"


def _borrowed_names(entry: Object, resources: Object) -> bytes:
    """An entry without resources of its own uses those that it is listed in."""
    if isinstance(entry, Dictionary) and isinstance(mask := entry.get("/SMask"), Dictionary):
        entry = mask.get("/G", entry)
    if not isinstance(entry, Dictionary | Stream) or "/Resources" in entry:
        return b""
    if entry.get("/Subtype") in (Name.Form, Name.Type3) or "/PaintType" in entry:
        return _operators(entry, resources)
    space = entry.get("/ColorSpace")
    return space.unparse() if isinstance(space, Name) else b""
