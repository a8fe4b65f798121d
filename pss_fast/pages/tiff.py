"""Reads the tags and the data of a TIFF frame, without reading the frames before it."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import IO, Any, cast

from PIL import TiffImagePlugin as Tiff

from pss_fast.pages.bitonal import K_OF_G4, Fax
from pss_fast.pages.files import FileData, open_file
from pss_fast.pages.strips import DEFLATE, LZW, PACKBITS, UNCOMPRESSED

Tags = Tiff.ImageFileDirectory_v2

NEW_SUBFILE_TYPE, ORIENTATION, _T4_OPTIONS, _T6_OPTIONS = 254, 274, 292, 293
_HUFFMAN, GROUP_3, GROUP_4 = FAX = 2, 3, 4
OLD_JPEG, JPEG, _OLD_DEFLATE = 6, 7, 32946
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
# The bytes of one value, by the number of its type.
_TYPE_SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), 1)) | {16: 8}


class StrictReader:
    """A file whose short reads raise `EOFError`.

    Pillow would only warn, and end the list of frames there.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.seek = file, file.seek
        self.size = file.seek(0, io.SEEK_END)
        self.furthest = 0  # the end of all that has been read

    def read(self, size: int) -> bytes:
        end = self._file.tell() + size
        if end > self.size or len(data := self._file.read(size)) < size:
            raise EOFError
        self.furthest = max(self.furthest, end)
        return data


class _StartingAt:
    """The file with a header that points at another frame. Pillow's `seek` is linear."""

    def __init__(self, file: IO[bytes], offset: int) -> None:
        self._file, self._header = file, header_for(file, offset)
        file.seek(0)

    def read(self, size: int = -1) -> bytes:
        start = self._file.tell()
        data = self._file.read(size)
        patch = self._header[start : start + len(data)]
        return patch + data[len(patch) :]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _read_header(file: IO[bytes] | StrictReader) -> bytes:
    file.seek(0)
    header = file.read(8)
    return header + file.read(8) if b"+" in header[2:4] else header


def header_for(file: IO[bytes], offset: int) -> bytes:
    """Returns the file's header as it would be if the frame at `offset` were its first."""
    header = _read_header(file)
    pointer = ("<" if header[:2] == b"II" else ">") + ("Q" if len(header) == 16 else "L")
    return header[: len(header) // 2] + struct.pack(pointer, offset)


def empty_tags(file: IO[bytes] | StrictReader) -> Tags:
    """Returns an empty tag directory in the file's format.

    Its `next` is the first frame's offset.
    """
    header = _read_header(file)
    # Pillow knows a BigTIFF only by the little-endian signature.
    return Tags(b"II+\0" + header[4:] if len(header) == 16 else header, header[:2])


def read_tags(file: IO[bytes] | StrictReader, offset: int) -> Tags:
    """Reads the frame's tags with all their values, so that they outlive the open file."""
    reader = file if isinstance(file, StrictReader) else StrictReader(file)
    tags = empty_tags(reader)
    # Pillow would read each value on first use, and skip those that are cut off or overlap.
    tags.load(io.BytesIO(_copy_of_directory(reader, offset)))
    return tags


def _copy_of_directory(reader: StrictReader, offset: int) -> bytes:
    """Returns a tag directory followed by its values, with offsets that count from its start."""
    header = _read_header(reader)
    order, is_big = "<" if header[:2] == b"II" else ">", len(header) == 16
    formats = ("Q", "HHQQ", "Q") if is_big else ("H", "HHLL", "L")
    count, entry, pointer = (struct.Struct(order + form) for form in formats)
    reader.seek(offset)
    head = reader.read(count.size)
    entries, tail = reader.read(count.unpack(head)[0] * entry.size), reader.read(pointer.size)
    table, values = [], bytearray()
    for tag, kind, length, value in entry.iter_unpack(entries):
        if (size := length * _TYPE_SIZES.get(kind, 0)) > pointer.size:
            reader.seek(min(value, reader.size))
            value = len(head) + len(entries) + len(tail) + len(values)
            values += reader.read(size)
            if len(values) > 2 * reader.size:
                raise ValueError("many tags point at the same data")
        table.append(entry.pack(tag, kind, length, value))
    return b"".join((head, *table, tail, values))


def block_ranges(tags: Tags) -> list[tuple[int, int]]:
    """Returns the offset and length of each strip or tile. A length that is not stated is 0."""
    offsets = tags.get(Tiff.STRIPOFFSETS) or tags.get(Tiff.TILEOFFSETS, ())
    lengths = tags.get(Tiff.STRIPBYTECOUNTS) or tags.get(Tiff.TILEBYTECOUNTS, ())
    return list(zip(offsets, chain(lengths, repeat(0)), strict=False))


def read_blocks(file: IO[bytes], tags: Tags) -> list[bytes]:
    blocks = []
    for offset, length in block_ranges(tags):
        file.seek(offset)
        blocks.append(file.read(length))
    return blocks


def read_strips(file: IO[bytes], tags: Tags) -> list[bytes]:
    """Reads the strips with the first bit at the top of each byte, as PDF has it."""
    strips = read_blocks(file, tags)
    if tags.get(Tiff.FILLORDER) == 2:
        return [strip.translate(REVERSED_BITS) for strip in strips]
    return strips


def compression_of(tags: Tags) -> int:
    compression = int(tags.get(Tiff.COMPRESSION, UNCOMPRESSED))
    return DEFLATE if compression == _OLD_DEFLATE else compression


def is_plain_bitonal(tags: Tags) -> bool:
    """Whether the frame is strips of black and white, with nothing unusual."""
    compression = compression_of(tags)
    if compression in FAX:
        has_uncompressed_mode = (
            tags.get(_T6_OPTIONS if compression == GROUP_4 else _T4_OPTIONS, 0) & 2
        )
        is_plain = (
            tags.get(Tiff.PHOTOMETRIC_INTERPRETATION, 0) in (0, 1) and not has_uncompressed_mode
        )
    else:
        is_plain = (
            compression in (UNCOMPRESSED, LZW, DEFLATE, PACKBITS)
            and tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) in (0, 1)
            and tags.get(Tiff.BITSPERSAMPLE, (1,)) == (1,)
            and tags.get(Tiff.SAMPLESPERPIXEL, 1) == tags.get(Tiff.PREDICTOR, 1) == 1
        )
    has_strips = all(tags.get(tag) for tag in (Tiff.STRIPOFFSETS, Tiff.STRIPBYTECOUNTS))
    return is_plain and has_strips and Tiff.TILEWIDTH not in tags


def fax_of(strips: list[bytes], tags: Tags) -> Fax:
    compression = compression_of(tags)
    refers_up = compression == GROUP_3 and tags.get(_T4_OPTIONS, 0) & 1
    k = K_OF_G4 if compression == GROUP_4 else int(refers_up)
    size = tags[Tiff.IMAGEWIDTH], tags[Tiff.IMAGELENGTH]
    return Fax(strips, *size, strip_rows(tags), k, byte_aligned=compression == _HUFFMAN)


def stored_text(value: str) -> bytes:
    """Returns the bytes of a text tag, which Pillow reads as Latin-1 and writes as ASCII."""
    return value.encode("latin-1")


def strip_rows(tags: Tags) -> int:
    height = int(tags[Tiff.IMAGELENGTH])
    return min(int(tags.get(Tiff.ROWSPERSTRIP) or height), height)


@contextmanager
def frame_file(data: FileData, offset: int) -> Iterator[IO[bytes]]:
    """Opens the file so that Pillow takes the frame at `offset` for its first."""
    with open_file(data) as file:
        yield cast(IO[bytes], _StartingAt(file, offset))
