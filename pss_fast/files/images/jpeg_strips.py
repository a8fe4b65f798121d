"""Joins the JPEG strips of a TIFF page into one JPEG, without decoding them.

Each strip begins its coding afresh, exactly as a JPEG does after a restart marker.
"""

import struct

_START, _END = b"\xff\xd8", b"\xff\xd9"
_BASELINE_FRAME, _RESTART_INTERVAL, _SCAN = 0xC0, 0xDD, 0xDA


def join_strips(tables: bytes, strips: list[bytes], strip_rows: int, height: int) -> bytes | None:
    """None if the strips are not coded alike, or have restart markers of their own."""
    tables = tables.removeprefix(_START).removesuffix(_END)
    parts = [_split(strip, height) for strip in strips]
    if parts[0] is None or len(strips) != -(-height // strip_rows):
        return None
    header, scan_header, frame, _ = parts[0]
    if len(parts) == 1:
        return _START + tables + strips[0][2:]
    if any(part is None or part[:2] != (header, scan_header) for part in parts):
        return None

    width, sampling = struct.unpack_from(">H", frame, 7)[0], frame[11::3]
    single = len(sampling) == 1
    block_width = 8 if single else 8 * max(factors >> 4 for factors in sampling)
    block_height = 8 if single else 8 * max(factors & 15 for factors in sampling)
    interval = -(-width // block_width) * (strip_rows // block_height)
    if strip_rows % block_height or interval > 0xFFFF or b"\xff\xdd\0\4" in tables + header:
        return None
    joined = [_START, tables, header, struct.pack(">BBHH", 0xFF, _RESTART_INTERVAL, 4, interval)]
    joined.append(scan_header)
    for index, part in enumerate(parts):
        assert part is not None
        joined += [part[3], bytes([0xFF, 0xD0 + index % 8])]
    return b"".join([*joined[:-1], _END])


def _split(strip: bytes, height: int) -> tuple[bytes, bytes, bytes, bytes] | None:
    """The segments before the scan with `height` put in, the scan's header, the frame, the data."""
    header, frame, position = b"", b"", 2
    while height <= 0xFFFF and position + 4 <= len(strip) and strip[position] == 0xFF:
        marker, length = struct.unpack_from(">BH", strip, position + 1)
        segment = strip[position : position + 2 + length]
        position += len(segment)
        if marker == _BASELINE_FRAME:
            segment = frame = segment[:5] + struct.pack(">H", height) + segment[7:]
        elif marker == _SCAN:
            data, end, _ = strip[position:].rpartition(_END)
            has_all_components = len(frame) > 11 and segment[4:5] == frame[9:10]
            return (header, segment, frame, data) if end and has_all_components else None
        header += segment
    return None
