"""Decodes a PDF stream only if it stays under a limit. qpdf's own limits are process-wide."""

import math
import zlib
from contextlib import suppress
from typing import Any

import pikepdf
from pikepdf import Array, Dictionary, Object

# The most that one byte can become, by filter.
_FLATE, _LZW, _RUNS = 1032, 2600, 64
_RATIOS = {
    **dict.fromkeys(("/FlateDecode", "/Fl"), _FLATE),
    **dict.fromkeys(("/LZWDecode", "/LZW"), _LZW),
    **dict.fromkeys(("/RunLengthDecode", "/RL"), _RUNS),
    **dict.fromkeys(("/ASCII85Decode", "/A85"), 4),
    **dict.fromkeys(("/ASCIIHexDecode", "/AHx", "/Crypt"), 1),
}
_LEVEL = pikepdf.StreamDecodeLevel.specialized
_BLOCK = 1 << 20


class TooLarge(Exception):
    """The stream decodes to more bytes than its limit."""


def filters_of(stream: Object) -> list[str]:
    return [str(name) for name in as_list(stream.get("/Filter")) if isinstance(name, pikepdf.Name)]


def worst_size(stream: Object) -> int:
    """Returns the most bytes that the stream can decode to, apart from an image codec.

    This follows from its length and filters, so nothing is decoded.
    """
    length = stream.get("/Length")
    stored = length if isinstance(length, int) and length > 0 else len(stream.read_raw_bytes())
    return stored * math.prod(_RATIOS.get(name, 1) for name in filters_of(stream))


def decoded(stream: Object, limit: int) -> bytes:
    """Returns the stream's decoded data. Over `limit`, raises `TooLarge`."""
    if worst_size(stream) > limit:
        decoded_size(stream, limit)
    return stream.read_bytes(_LEVEL)


def decoded_size(stream: Object, limit: int) -> int:
    """Returns the stream's decoded size, apart from an image codec.

    Over `limit`, raises `TooLarge`.
    """
    filters = [name for name in filters_of(stream) if name in _RATIOS]
    data = decode_partly(stream, max(len(filters) - 1, 0), limit)
    return _size_after(filters[-1] if filters else "/Crypt", data, limit)


def decode_partly(stream: Object, count: int, limit: int) -> bytes:
    """Returns the stream's data after its first `count` filters."""
    data, settings = stream.read_raw_bytes(), as_list(stream.get("/DecodeParms"))
    for position, name in enumerate(filters_of(stream)[:count]):
        _size_after(name, data, limit)
        with pikepdf.new() as scratch:
            stage = scratch.make_stream(data, Filter=pikepdf.Name(name))
            if position < len(settings) and isinstance(own := settings[position], Dictionary):
                stage.DecodeParms = Dictionary({k: v for k, v in own.items() if isinstance(v, int)})
            data = stage.read_bytes(_LEVEL)
    return data


def _size_after(name: str, data: bytes, limit: int) -> int:
    """Returns the size of `data` after the filter `name`.

    Damaged data counts as far as it decodes.
    """
    ratio, size = _RATIOS.get(name, 1), len(data)
    if ratio == _FLATE:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0  # whatever its header and checksum
        with suppress(zlib.error):
            for start in range(2, len(data), _BLOCK // 256):
                size += len(inflater.decompress(data[start : start + _BLOCK // 256]))
                if size > limit or inflater.eof:
                    break
    elif ratio in (_LZW, _RUNS) and size * ratio > limit:
        import imagecodecs

        try:
            decode = imagecodecs.lzw_decode if ratio == _LZW else imagecodecs.packbits_decode
            size = len(decode(data, out=limit + 1))
        except RuntimeError as error:
            size = limit + 1 if "TOO_SMALL" in str(error) else size
    if size > limit:
        raise TooLarge
    return size


def as_list(value: Any) -> list[Any]:
    """Returns an array's items, or a single value as a list of one, since PDF allows either."""
    return list(value.as_list()) if isinstance(value, Array) else [value]
