"""Reads a PNG's compressed rows, which PDF can hold as they are."""

import struct
import zlib
from collections import defaultdict
from contextlib import suppress

import numpy as np
from PIL import Image

from pss_fast.pages.page import Pixels
from pss_fast.pages.strips import DEFLATE, decompress


def chunks_of(data: bytes) -> dict[bytes, bytes]:
    """Returns the contents of the chunks, with those of one kind joined."""
    chunks: dict[bytes, list[bytes]] = defaultdict(list)
    position = 8
    while position + 8 <= len(data) and b"IEND" not in chunks:
        length, kind = struct.unpack_from(">I4s", data, position)
        chunks[kind].append(data[position + 8 : position + 8 + length])
        position += 12 + length
    return {kind: b"".join(parts) for kind, parts in chunks.items()}


def may_state_orientation(data: bytes) -> bool:
    return any(name in data for name in (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp"))


def decompress_rows(data: bytes, row_bytes: int, height: int, colours: int = 1) -> Pixels | None:
    """Inflates rows and undoes their filters, without unpacking bits. None if they are damaged."""
    # Pillow alone would take rows that end early for black ones. Each begins with its filter.
    if (filtered := decompress([data], DEFLATE, row_bytes + 1, height, height)) is None:
        return None
    mode, stored = "RGB" if colours == 3 else "L", zlib.compress(filtered.data, 0)
    with suppress(ValueError):
        image = Image.frombytes(mode, (row_bytes // colours, height), stored, "zip", mode)
        return np.asarray(image).reshape(height, -1)
    return None
