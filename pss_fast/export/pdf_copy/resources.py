"""Which entries of a resource dictionary a content stream uses."""

import re
from collections.abc import Iterator

from pikepdf import Dictionary, Name, Object, Stream

from pss_fast.pages.pdf_content import parse_name, resource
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
_DEFAULT_SPACES = b" /DefaultGray /DefaultRGB /DefaultCMYK"


def used_resources(
    resources: Object | None, content: bytes | None
) -> dict[str, dict[Name, Object]]:
    """By category and name. `content` is None if it cannot be decoded."""
    used: dict[str, dict[Name, Object]] = {}
    if not isinstance(resources, Dictionary):
        return used
    if content is None:
        # A lone image must be this page's own. Of several, any could be another document's.
        images = resources.get("/XObject")
        if isinstance(images, Dictionary) and len(images) == 1:
            used["/XObject"] = {Name(name): image for name, image in images.items()}
        return used

    pending = [content + b"\n" + _DEFAULT_SPACES]
    while pending:
        for token, operator in dict.fromkeys(_NAME_AND_NEXT_WORD.findall(pending.pop())):
            category = _CATEGORY_BY_OPERATOR.get(operator)
            if (name := parse_name(token)) is None:
                continue
            for key in (category,) if category else _OTHER_CATEGORIES:
                entry = resource(resources, key, name)
                if entry is not None and name not in used.setdefault(key, {}):
                    used[key][name] = entry
                    pending += _content_that_borrows_resources(entry)
    return used


def own_content(owner: Object) -> bytes | None:
    """The operators of a form, a tiling pattern or a Type 3 font."""
    glyphs = owner.get("/CharProcs")
    streams = list(glyphs.as_dict().values()) if isinstance(glyphs, Dictionary) else [owner]
    try:
        return b"\n".join(stream.read_bytes() for stream in streams if isinstance(stream, Stream))
    except QPDF_ERRORS:
        return None


def _content_that_borrows_resources(entry: Object) -> Iterator[bytes]:
    if not isinstance(entry, Dictionary | Stream) or "/Resources" in entry:
        return
    if entry.get("/Subtype") in (Name.Form, Name.Type3) or "/PaintType" in entry:
        yield own_content(entry) or b""
    elif isinstance(space := entry.get("/ColorSpace"), Name):
        yield space.unparse()
    elif isinstance(mask := entry.get("/SMask"), Dictionary) and isinstance(mask.get("/G"), Stream):
        yield from _content_that_borrows_resources(mask.G) if "/SMask" not in mask.G else ()
