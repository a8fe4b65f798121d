"""Decompresses the lossless codecs that TIFF and PDF share, to the bytes of an image's rows."""

import struct
from itertools import accumulate

import numpy as np

from pss_fast.pages.page import Pixels

# As TIFF numbers them.
UNCOMPRESSED, LZW, DEFLATE, PACKBITS = 1, 5, 8, 32773


def decompress(
    strips: list[bytes], compression: int, row_bytes: int, height: int, strip_rows: int
) -> Pixels | None:
    """Returns the rows, or None if the data does not give exactly those."""
    sizes = [row_bytes * min(strip_rows, height - top) for top in range(0, height, strip_rows)]
    if len(strips) < len(sizes):
        return None
    rows = np.empty((height, row_bytes), np.uint8)
    parts = zip(strips, np.split(rows.reshape(-1), list(accumulate(sizes[:-1]))), strict=False)
    try:
        if compression == LZW:
            return _by_libtiff(strips[: len(sizes)], strip_rows, rows)
        is_whole = all(_decode(data, compression, out) == len(out) for data, out in parts)
    except (RuntimeError, ValueError, IndexError):
        return None
    return rows if is_whole else None


def _decode(data: bytes, compression: int, out: Pixels) -> int:
    if compression == UNCOMPRESSED:
        out[:] = np.frombuffer(data, np.uint8, len(out))
        return len(out)
    import imagecodecs

    decode = imagecodecs.deflate_decode if compression == DEFLATE else imagecodecs.packbits_decode
    return len(decode(data, out=out))


def _by_libtiff(strips: list[bytes], strip_rows: int, out: Pixels) -> Pixels:
    """Hands libtiff the strips as an 8-bit image, so that it unpacks no bits.

    Its LZW is twice as fast as that of imagecodecs.
    """
    import imagecodecs

    lengths = [len(strip) for strip in strips]
    *offsets, end = accumulate(lengths, initial=8)
    count, (height, width) = len(strips), out.shape
    # A single value stands in its tag, and a list behind the strips.
    places = (offsets[0], lengths[0]) if count == 1 else (end, end + 4 * count)
    tags = [(256, 1, width), (257, 1, height), (258, 1, 8), (259, 1, LZW), (262, 1, 1)]
    tags += (273, count, places[0]), (278, 1, strip_rows), (279, count, places[1])
    file = [
        struct.pack("<2sHI", b"II", 42, end + 8 * count),
        *strips,
        struct.pack(f"<{2 * count}IH", *offsets, *lengths, len(tags)),
        *(struct.pack("<HHII", tag, 4, length, value) for tag, length, value in tags),
        bytes(4),
    ]
    imagecodecs.tiff_decode(b"".join(file), out=out)
    return out
