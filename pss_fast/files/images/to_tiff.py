"""Writes image pages as one TIFF. Pillow's own writer would decode and recompress them."""

import re
import struct
import zlib
from itertools import accumulate
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import JpegImagePlugin, TiffTags
from PIL import TiffImagePlugin as Tiff

from pss_fast.errors import OutputError, PageError
from pss_fast.files import placeholder
from pss_fast.files.images.document import UNCOPYABLE, ImageDocument
from pss_fast.files.images.samples import Samples, decode_samples, encode_g4
from pss_fast.files.private_metadata import clean_jpeg
from pss_fast.pages import tiff
from pss_fast.pages.image_facts import ImageFacts, read_facts
from pss_fast.pages.images import ImagePage

_PAGE_NUMBER, _DEFLATE = 297, 8
# These point into the source file: free space, sub-directories, EXIF, GPS, old-style JPEG.
_POINTERS = frozenset({288, 289, 330, 400, 513, 514, 34665, 34853, 40965})
# XMP and Photoshop's resources, which may repeat the GPS data as text or as a block of EXIF.
_PACKETS, _PLACE = frozenset({700, 34377}), re.compile(rb"GPS|8BIM\x04\x22")
_MAX_BYTES = 2**32 - 2**24


class _Frame(NamedTuple):
    tags: dict[int, Any]
    types: dict[int, int]
    blocks: list[bytes]


class ImagesToTiff(ImageDocument):
    def write(self, out: IO[bytes]) -> dict[int, str]:
        """Writes the TIFF.

        Returns the cause for each page, by number, that became a placeholder.
        """
        # Samples wider than a byte can be copied only into a file of their own byte order.
        first = next(iter(self.pages.values())).tiff_tags()
        prefix = first.prefix if first is not None else b"II"
        order = "<" if prefix == b"II" else ">"
        out.write(prefix + struct.pack(order + "HL", 42, 0))
        pointer_at, failures = 4, {}
        for position, (number, page) in enumerate(self.pages.items()):
            try:
                frame = _frame(page.keeping(0), prefix, may_decode=number not in self.unreadable)
                if turned := self.finish.tiff_orientation(number, frame.tags.get(tiff.ORIENTATION)):
                    frame.tags[tiff.ORIENTATION] = turned
            except UNCOPYABLE as error:
                failures[number] = self.reason(number, error)
                frame = _placeholder(placeholder.label(number, page.file_name, failures[number]))
            frame.tags[tiff.NEW_SUBFILE_TYPE] = 2  # one page of several
            if len(self.pages) <= 0xFFFF:
                frame.tags[_PAGE_NUMBER] = position, len(self.pages)
            pointer_at = _append(out, frame, prefix, pointer_at)
        return failures


def _append(out: IO[bytes], frame: _Frame, prefix: bytes, pointer_at: int) -> int:
    """Writes the tags, then the data. Returns where the pointer to the next frame goes."""
    order = "<" if prefix == b"II" else ">"
    start, lengths = out.tell(), [len(block) for block in frame.blocks]
    if start + sum(lengths) > _MAX_BYTES:
        raise OutputError("a document is over the 4 GB that a TIFF can hold", hint="format-pdf")
    is_tiled = Tiff.TILEWIDTH in frame.tags
    offsets_tag = Tiff.TILEOFFSETS if is_tiled else Tiff.STRIPOFFSETS
    lengths_tag = Tiff.TILEBYTECOUNTS if is_tiled else Tiff.STRIPBYTECOUNTS
    offsets = tuple(accumulate([0, *lengths[:-1]]))

    tags = tiff.Tags(prefix=prefix)
    tags.tagtype.update(frame.types | {offsets_tag: TiffTags.LONG, lengths_tag: TiffTags.LONG})
    tags.update(frame.tags | {offsets_tag: offsets, lengths_tag: tuple(lengths)})
    if is_tiled:  # Pillow moves the offsets past the tags for strips only.
        data_start = start + len(tags.tobytes(start))
        tags[offsets_tag] = tuple(data_start + offset for offset in offsets)
    out.write(tags.tobytes(start))
    out.writelines([*frame.blocks, b"\0" * (sum(lengths) % 2)])
    end = out.tell()
    out.seek(pointer_at)
    out.write(struct.pack(order + "L", start))
    out.seek(end)
    return start + 2 + 12 * len(tags)


def _frame(page: ImagePage, prefix: bytes, *, may_decode: bool) -> _Frame:
    facts, tags = read_facts(page), page.tiff_tags()
    frame = _copied_frame(page, tags, prefix) if tags is not None else _jpeg_frame(page, facts)
    if frame is not None:
        return frame
    if not may_decode:
        raise PageError("the page cannot be decoded")
    # Pillow turns a TIFF as it decodes it.
    return _encoded_frame(decode_samples(page), facts if tags is None else facts.upright(), prefix)


def _copied_frame(page: ImagePage, tags: tiff.Tags, prefix: bytes) -> _Frame | None:
    """Copies a TIFF frame's data and tags as they are stored. None if it must be decoded."""
    is_wide = max(tags.get(Tiff.BITSPERSAMPLE, (1,))) > 8
    if tags.get(Tiff.COMPRESSION) == tiff.OLD_JPEG or (is_wide and tags.prefix != prefix):
        return None
    if page.frame and page.frame.lengths is not None:  # Where its data ends is not known.
        return None
    with page.open_file() as file:
        blocks = tiff.read_blocks(file, tags)
    if tags.get(Tiff.COMPRESSION) == tiff.JPEG:
        blocks = list(map(clean_jpeg, blocks))
    layout = {Tiff.STRIPOFFSETS, Tiff.STRIPBYTECOUNTS, _PAGE_NUMBER, tiff.NEW_SUBFILE_TYPE}
    kept = [
        tag for tag in tags if tag not in _POINTERS | layout and tags.tagtype[tag] != TiffTags.IFD
    ]
    # BigTIFF's 64-bit type has no place in a plain TIFF.
    types = {
        tag: TiffTags.LONG if tags.tagtype[tag] > TiffTags.IFD else tags.tagtype[tag]
        for tag in kept
    }
    values = {t: tiff.stored_text(v) if isinstance(v := tags[t], str) else v for t in kept}
    for tag in _PACKETS & values.keys():
        packet = values[tag][0] if isinstance(values[tag], tuple) else values[tag]
        if not isinstance(packet, bytes) or _PLACE.search(packet):
            del values[tag], types[tag]
    return _Frame(values, types, blocks) if blocks else None


def _jpeg_frame(page: ImagePage, facts: ImageFacts) -> _Frame | None:
    """Wraps a JPEG file's data in a frame. None for any page that TIFF cannot hold so."""
    with page.open(to_decode=False) as image:
        if not isinstance(image, JpegImagePlugin.JpegImageFile) or "progressive" in image.info:
            return None
        factors = [layer[1:3] for layer in image.layer]
        is_rgb = (
            image.info.get("adobe_transform") == 0 or bytes(c[0] for c in image.layer) == b"RGB"
        )
    tags = _basic_tags(facts, tiff.JPEG, len(factors), 8)
    if (
        len(factors) == 3
        and not is_rgb
        and factors[1:] == [(1, 1)] * 2
        and factors[0][0] >= factors[0][1]
    ):
        tags |= {Tiff.PHOTOMETRIC_INTERPRETATION: 6, Tiff.YCBCRSUBSAMPLING: factors[0]}
    elif factors != [(1, 1)]:
        return None
    with page.open_file() as file:
        return _Frame(tags, {}, [clean_jpeg(file.read())])


def _encoded_frame(samples: Samples, facts: ImageFacts, prefix: bytes) -> _Frame:
    values = samples.values
    if values.dtype == bool:
        tags = _basic_tags(facts, tiff.GROUP_4, 1, 1) | {Tiff.PHOTOMETRIC_INTERPRETATION: 0}
        return _Frame(tags, {}, [encode_g4(values[:, :, 0])])
    channels, bits = values.shape[2], 8 * values.itemsize
    tags = _basic_tags(facts, _DEFLATE, samples.colours, bits) | {Tiff.PREDICTOR: 2}
    if channels > samples.colours:
        tags |= {Tiff.SAMPLESPERPIXEL: channels, Tiff.BITSPERSAMPLE: (bits,) * channels}
        tags[Tiff.EXTRASAMPLES] = 2  # alpha
    steps = np.diff(values, axis=1, prepend=np.zeros_like(values[:, :1]))
    data = steps.astype(steps.dtype.newbyteorder("<" if prefix == b"II" else ">")).tobytes()
    return _Frame(tags, {}, [zlib.compress(data, 3)])


def _basic_tags(facts: ImageFacts, compression: int, colours: int, bits: int) -> dict[int, Any]:
    tags: dict[int, Any] = {
        Tiff.IMAGEWIDTH: facts.width,
        Tiff.IMAGELENGTH: facts.height,
        Tiff.ROWSPERSTRIP: facts.height,
        Tiff.COMPRESSION: compression,
        Tiff.PHOTOMETRIC_INTERPRETATION: {1: 1, 3: 2, 4: 5}[colours],
        Tiff.SAMPLESPERPIXEL: colours,
        Tiff.BITSPERSAMPLE: (bits,) * colours,
        Tiff.X_RESOLUTION: facts.dpi[0],
        Tiff.Y_RESOLUTION: facts.dpi[1],
        Tiff.RESOLUTION_UNIT: 2,
        tiff.ORIENTATION: facts.orientation,
    }
    return tags | ({Tiff.ICCPROFILE: facts.profile} if facts.profile else {})


def _placeholder(lines: list[str]) -> _Frame:
    picture = placeholder.picture(lines)
    facts = ImageFacts(*picture.size, (placeholder.TIFF_DPI, placeholder.TIFF_DPI), 1, None)
    return _encoded_frame(Samples(np.atleast_3d(np.asarray(picture)), 1), facts, b"II")
