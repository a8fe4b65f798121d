"""Finds every page in an image file that is no TIFF.

MPO and PNM can hold several, and files of any format get joined end to end. A decoder gives the
first picture and says nothing of the others.
"""

import io
import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from pss_fast.errors import InputError
from pss_fast.pages import jpeg
from pss_fast.pages.files import Span
from pss_fast.pages.formats import HEAD_BYTES, IMAGE_FORMATS, JOINED_FILES, format_of
from pss_fast.pages.limits import MAX_PAGES, MAX_SCANS, too_many_pages

_PADDING = re.compile(rb"[\0\s\x1a]*")
_AFTER_A_GAP = re.compile(
    rb"\xff\xd8\xff(?:\xdb\0|\xe0..JFIF|\xe1..Exif)|\x89PNG\r\n\x1a\n", re.DOTALL
)
_LONGEST_GAP = 1 << 16
_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
_PNM_HEADER = re.compile(
    rb"P([56])%s(\d{1,9})%s(\d{1,9})%s(\d{1,5})\s|P4%s(\d{1,9})%s(\d{1,9})\s" % ((_GAP,) * 5)
)
_PLAIN_PNM = re.compile(rb"P[1-3](?:[\d\s]++|#[^\r\n]*+)*+")
_VIEW_WIDTH, _SAME_SHADE = 400, 40  # at which one word is enough to tell two pages apart
_MP_ENTRIES = 0xB002
# What a camera adds to a photo: a gain map, a depth map, a matte, or the photo before its effects.
_CAMERA_EXTRA = re.compile(
    rb"hdr-gain-map|HDRGainMap|iso:ts:21496|apple:photo|ns\.apple\.com/(?:pixeldata|depth)"
    rb"|ns\.google\.com/photos/dd/"
)


class FilePart(NamedTuple):
    """The bytes of an image file that hold one page."""

    span: Span | None = None  # None: it is the whole file
    has_late_height: bool = False  # a JPEG with a DNL marker


def list_parts(data: bytes) -> list[FilePart]:
    """Returns the part of the file for each page, without previews and depth maps."""
    pages: list[tuple[Span, bool]] = []
    start, kind = 0, format_of(data[:HEAD_BYTES])
    while kind in IMAGE_FORMATS and kind != "TIFF":
        end, is_late = (
            _end_of_jpeg(data, start) if kind == "JPEG" else (_end(data, start, kind), False)
        )
        if not (pages and kind == "JPEG" and _is_preview(data, Span(start, end), pages[-1][0])):
            pages.append((Span(start, end), is_late))
        if len(pages) > MAX_PAGES:
            raise too_many_pages()
        start, kind = _next_file(data, end, may_have_gap=kind in ("JPEG", "PNG"))
    if pages and kind in ("TIFF", "PDF", "HEIC", "JPEG XL"):
        raise InputError(JOINED_FILES, code="unsupported")
    # What follows a JPEG may be private. The stated length of other formats is often wrong.
    if len(pages) == 1 and (pages[0][0].end == len(data) or not data.startswith(jpeg.START)):
        return [FilePart(None, pages[0][1])]
    return [FilePart(*page) for page in pages] or [FilePart()]


def lacks_its_end(data: bytes) -> bool:
    """Whether the file is a JPEG or a PNG without the mark that ends one."""
    kind = format_of(data[:HEAD_BYTES])
    if kind == "JPEG":
        return all(segment.marker != jpeg.END for segment in jpeg.segments(data, 0))
    return kind == "PNG" and b"\0\0\0\0IEND" not in data


def _next_file(data: bytes, end: int, *, may_have_gap: bool) -> tuple[int, str | None]:
    """Returns where another file begins after padding, and its format.

    Some formats begin with zeros themselves.
    """
    padding = _PADDING.match(data, end)
    after = padding.end() if padding else end
    for start in range(after, max(after - 5, end - 1), -1):
        if kind := format_of(data[start : start + HEAD_BYTES]):
            return start, kind
    # A camera's stream of JPEGs has a line of text, or other padding, before each.
    if may_have_gap and (found := _AFTER_A_GAP.search(data, after, after + _LONGEST_GAP)):
        return found.start(), format_of(data[found.start() : found.start() + HEAD_BYTES])
    return after, None


def _end_of_jpeg(data: bytes, start: int) -> tuple[int, bool]:
    """Returns where the JPEG at `start` ends, and whether its height comes only after its data."""
    end, scans, has_late_height = len(data), 0, False
    for segment in jpeg.segments(data, start):
        scans += segment.marker == jpeg.SCAN
        has_late_height |= segment.marker == jpeg.HEIGHT
        if segment.marker == jpeg.END:
            end = segment.end
        if scans > MAX_SCANS:
            raise InputError(f"the JPEG is over the limit of {MAX_SCANS} scans", code="limit")
    return end, has_late_height


def _end(data: bytes, start: int, kind: str) -> int:
    """Returns where the image at `start` ends.

    A damaged one is taken to reach the end of the file, and its decoder reports the damage.
    """
    end = start
    if kind in ("BMP", "WEBP"):
        at, header = (2, 0) if kind == "BMP" else (4, 8)
        end = start + header + int.from_bytes(data[start + at : start + at + 4], "little")
    elif kind == "PNG":
        end, name = start + 8, b""
        while end < len(data) and name != b"IEND":
            end, name = end + 12 + int.from_bytes(data[end : end + 4]), data[end + 4 : end + 8]
    elif kind == "PPM":
        end = _end_of_pnm(data, start)
    elif kind == "GIF":
        end = data.find(b"\0;GIF8", start) + 2
    elif data.startswith(b"\xff\x4f", start):  # JPEG 2000 without its boxes
        end = data.find(b"\xff\xd9\xff\x4f\xff\x51", start) + 2
    else:
        end = _end_of_boxes(data, start)
    return end if start + 2 < end <= len(data) else len(data)


def _end_of_pnm(data: bytes, start: int) -> int:
    if plain := _PLAIN_PNM.match(data, start):
        return plain.end()
    if (header := _PNM_HEADER.match(data, start)) is None:
        return len(data)
    if header[1] is None:
        return header.end() + -(-int(header[5]) // 8) * int(header[6])
    sample_bytes = (3 if header[1] == b"6" else 1) * (2 if int(header[4]) > 255 else 1)
    return header.end() + int(header[2]) * int(header[3]) * sample_bytes


def _end_of_boxes(data: bytes, start: int) -> int:
    """Returns where a JPEG 2000 or AVIF ends.

    Both are lists of boxes, of which the first names the format.
    """
    end, codestreams = start, 0
    while (length := int.from_bytes(data[end : end + 4])) >= 8 and end + length <= len(data):
        codestreams += data[end + 4 : end + 8] == b"jp2c"
        end += length
        if format_of(data[end : end + 64]):
            break
    if codestreams > 1:
        raise InputError(
            "the JPEG 2000 has several images; save them as a TIFF", code="unsupported"
        )
    return end


def _is_preview(data: bytes, extra: Span, page: Span) -> bool:
    """Whether the JPEG at `extra` is only a preview, gain map or depth map of the one at `page`.

    A damaged one counts as a page, so that it is reported.
    """
    with suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        large, small = (_open_jpeg(data[start:end]) for start, end in (page, extra))
        # The photo itself names its gain map too.
        is_less = small.width < large.width or len(small.mode) < len(large.mode)
        if is_less and any(_CAMERA_EXTRA.search(body) for _, body in small.applist):
            return True
        offset = extra.start - (data.find(b"MPF\0", *page) + 4)  # as an MPO's index counts
        for entry in getattr(large, "mpinfo", {}).get(_MP_ENTRIES, ()):
            if entry["DataOffset"] == offset and "Thumbnail" in entry["Attribute"]["MPType"]:
                return True
        if 2 * small.width <= large.width:  # A receipt is smaller too, but shows something else.
            return _shows_the_same(large, small)
    return False


def _shows_the_same(large: Image.Image, small: Image.Image) -> bool:
    """Whether `small` is a reduced copy of `large`."""
    width = min(small.width // 2 + 1, _VIEW_WIDTH)
    size = width, width * large.height // large.width + 1
    # Shrinking by a whole factor may leave a part of a pixel over.
    factor = round(large.width / small.width)
    extents = small.size, np.minimum(small.size, np.divide(large.size, factor))
    drafted = large.draft("L", (2 * size[0], 2 * size[1]))
    view = np.asarray(large.convert("L").resize(size, box=drafted[1] if drafted else None), float)
    others = (small.convert("L").resize(size, box=(0, 0, x, y)) for x, y in extents)
    slack = _SAME_SHADE + view.std() / 2  # Cameras sharpen their previews.
    return any(np.abs(view - np.asarray(other)).max() <= slack for other in others)


def _open_jpeg(data: bytes) -> Any:
    return Image.open(io.BytesIO(data), formats=["JPEG"])
