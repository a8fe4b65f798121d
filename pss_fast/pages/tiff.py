"""Reads the tags and the data of a TIFF frame, without reading the frames before it."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import IO, Any, cast

from PIL import TiffImagePlugin as Tiff

from pss_fast.pages.files import FileData, open_file

Tags = Tiff.ImageFileDirectory_v2

NEW_SUBFILE_TYPE, ORIENTATION, T6_OPTIONS = 254, 274, 293
UNCOMPRESSED, GROUP_4, OLD_JPEG, JPEG = 1, 4, 6, 7
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class StrictReader:
    """A file whose short reads raise `EOFError`.

    Pillow would only warn, and end the list of frames there.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek, self.tell = file.seek, file.tell
        self.furthest = 0  # the end of all that has been read

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        if len(data) < size:
            raise EOFError
        self.furthest = max(self.furthest, self.tell())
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
    tags = empty_tags(file)
    file.seek(offset)
    tags.load(cast(IO[bytes], file if isinstance(file, StrictReader) else StrictReader(file)))
    return tags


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


def read_fax_strips(file: IO[bytes], tags: Tags) -> list[bytes]:
    """Reads the strips with the first pixel in the top bit, as PDF and the G4 kernel take them."""
    strips = read_blocks(file, tags)
    if tags.get(Tiff.FILLORDER) == 2:
        return [strip.translate(REVERSED_BITS) for strip in strips]
    return strips


def is_plain_g4(tags: Tags) -> bool:
    """Whether the frame is G4 strips of black and white, with nothing unusual."""
    uncompressed_mode = tags.get(T6_OPTIONS, 0) & 2
    return (
        tags.get(Tiff.COMPRESSION) == GROUP_4
        and tags.get(Tiff.PHOTOMETRIC_INTERPRETATION, 0) in (0, 1)
        and all(tags.get(tag) for tag in (Tiff.STRIPOFFSETS, Tiff.STRIPBYTECOUNTS))
        and not uncompressed_mode
    )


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
