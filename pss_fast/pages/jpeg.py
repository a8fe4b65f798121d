"""Walks the segments of a JPEG, to find where it ends and what its height is."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

START = b"\xff\xd8"
END, SCAN, HEIGHT = 0xD9, 0xDA, 0xDC  # the last is DNL, which gives the height after the data
_PROGRESSIVE_FRAME = 0xC2
_LAST_BIT, _EMPTY_SCAN = 0x10, b"\xff\xda\0\x08\x01%c%c\x01\x3f\0"
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}

# Not a stuffed byte, a restart, padding, or a marker without a length.
_MARKER = re.compile(rb"\xff[^\0\x01\xd0-\xd8\xff]")
_IS_MARKER = np.array([bool(_MARKER.match(bytes([0xFF, byte]))) for byte in range(256)])
_BLOCK = 1 << 17


class Segment(NamedTuple):
    marker: int
    start: int
    end: int  # A scan's data follows it, and belongs to no segment.


def segments(data: bytes, start: int = 0) -> Iterator[Segment]:
    """Yields the segments of the JPEG at `start`, up to its end marker if it has one."""
    position = start + len(START)
    while found := _MARKER.match(data, position) or _next_marker(data, position):
        marker, position = found[0][1], found.end()
        if marker != END:
            position += max(int.from_bytes(data[position : position + 2]), 2)
        yield Segment(marker, found.start(), position)
        if marker == END:
            return


def _next_marker(data: bytes, position: int) -> re.Match[bytes] | None:
    """Finds the next marker.

    NumPy gets through a scan's data several times faster than a regular expression.
    """
    for start in range(position, len(data) - 1, _BLOCK):
        block = np.frombuffer(data, np.uint8, min(_BLOCK + 1, len(data) - start), start)
        places = np.flatnonzero(block[:-1] == 0xFF)
        if len(places := places[_IS_MARKER[block[places + 1]]]):
            return _MARKER.match(data, start + int(places[0]))
    return None


def with_height_in_front(data: bytes) -> bytes:
    """Moves the height to the header. A feeder knows it only when the sheet has passed."""
    found = list(segments(data))
    frame = next((segment for segment in found if segment.marker in _FRAMES), None)
    late = next((segment for segment in found if segment.marker == HEIGHT), None)
    if frame is None or late is None or late.start < frame.end:
        return data
    at, height = frame.start + 5, data[late.start + 4 : late.start + 6]
    return data[:at] + height + data[at + 2 : late.start] + data[late.end :]


def without_detail(data: bytes, *, only_means: bool) -> bytes | None:
    """Returns a progressive JPEG without the scans of detail that grey print does not need.

    The colours lose all their detail, and the brightness loses the last bit of its own. With
    `only_means`, just the mean of each block is left. None for any other JPEG, and for one that is
    cut off.
    """
    if not data.startswith(START):
        return None
    found = list(segments(data))
    frame = next((s for s in found if s.marker == _PROGRESSIVE_FRAME), None)
    if frame is None or found[-1].marker != END:
        return None
    components = data[frame.start + 10 : frame.end : 3]
    # In YCbCr the first component is the brightness. A file in RGB names them R, G and B.
    is_in_colours = not components.startswith(b"R") and len(components) == 3
    kept, empty = [START], {}
    for segment, following in pairwise(found):
        # A scan's header ends with its last component and that one's tables, its first and its last
        # coefficient, and the bit above and the lowest bit that it holds of them. Other
        # segments may be shorter, and are padded.
        component, tables, first, _, bits = data[segment.end - 5 : segment.end].rjust(5)
        if segment.marker == SCAN and first > 0:
            is_colour = is_in_colours and component != components[0]
            if only_means or is_colour or bits == _LAST_BIT:
                empty[component] = _EMPTY_SCAN % (component, tables)
                continue
        kept.append(data[segment.start : following.start])
    # While any detail is missing, libjpeg guesses it from the blocks around, which takes longer
    # than all else. A scan without data tells it that no more is to come. It still decodes
    # one block from such a scan, so the top left corner can be a little off.
    return b"".join([*kept, *empty.values(), bytes([0xFF, END])])
