"""Takes out the metadata that can tell where a photo was taken, or show other pages.

The pictures' own data is never touched.
"""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from pss_fast.pages import jpeg

if TYPE_CHECKING:
    from xml.dom import minidom

_JPEG_METADATA = frozenset({*range(0xE0, 0xF0), 0xFE})
# What decoders need of that: the colour space and its profile.
_JPEG_NEEDED = b"JFIF\0", b"ICC_PROFILE\0", b"Adobe"
_JPEG_LEAD = 1024  # Viewers pass over stray bytes before its start.
_JP2_METADATA = b"uuid", b"xml "
# Previews of pages, the text and metadata of placed files, and places. Any prefix may stand for a
# namespace, so properties are known by their own names.
_XMP_PRIVATE = re.compile(r"Thumbnails|PageInfo|TextLayers|Pantry|(?i:GPS)")
_XMP_PREVIEW = "http://ns.adobe.com/xap/1.0/g/img/"


def clean_jpeg(data: bytes) -> bytes:
    """Removes EXIF, XMP, comments and whatever follows the picture.

    EXIF's preview may show the photo from before it was cropped, and a maker's notes its place.
    """
    if (first := data.find(jpeg.START, 0, _JPEG_LEAD)) < 0:
        return data
    parts, position, end = [], 0, len(data)
    for marker, start, after in jpeg.segments(data, first):
        if marker in _JPEG_METADATA and not data.startswith(_JPEG_NEEDED, start + 4):
            parts.append(data[position:start])
            position = after
        elif marker == jpeg.END and data[after:].strip(b"\0\r\n "):
            end = after
    return b"".join([*parts, data[position:end]])


def clean_jpeg_2000(data: bytes) -> bytes:
    """Removes the boxes that hold EXIF and XMP."""
    if not data.startswith(b"jP  ", 4):
        return data
    kept, position = [], 0
    while (length := int.from_bytes(data[position : position + 4])) >= 8:
        if data[position + 4 : position + 8] not in _JP2_METADATA:
            kept.append(data[position : position + length])
        position += length
    return b"".join([*kept, data[position:]])


@lru_cache(1)  # Every document of a scan gets the same packet.
def clean_xmp(packet: bytes) -> bytes | None:
    """Removes the private properties of an XMP packet.

    None if it has some, and cannot be parsed.
    """
    text = packet.replace(b"\0", b"").decode("latin-1")  # of which only ASCII matters
    if not (_XMP_PRIVATE.search(text) or _XMP_PREVIEW in text):
        return packet
    if "<!DOCTYPE" in text:  # XMP has none, and its entities could inflate
        return None
    from xml.dom import minidom
    from xml.parsers.expat import ExpatError

    try:
        document = minidom.parseString(packet)
        for element in document.getElementsByTagName("*"):
            if _is_private(element) and element.parentNode:
                element.parentNode.removeChild(element)
            for attribute in filter(_is_private, list(element.attributes.values())):
                element.removeAttribute(attribute.name)
        return "".join(node.toxml() for node in document.childNodes).encode()
    except (ExpatError, LookupError, RecursionError, ValueError):
        return None


def _is_private(node: "minidom.Element | minidom.Attr") -> bool:
    is_declaration = node.prefix == "xmlns"
    is_named_so = not is_declaration and _XMP_PRIVATE.match(node.localName or "")
    return bool(is_named_so or node.namespaceURI == _XMP_PREVIEW)
