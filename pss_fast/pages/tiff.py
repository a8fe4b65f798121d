"""The frames of a TIFF file, each reachable without reading the ones before it."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from PIL import TiffImagePlugin as Tiff

from pss_fast.errors import InputError
from pss_fast.pages.files import FileData, file_size, open_file

Tags = Tiff.ImageFileDirectory_v2

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
NEW_SUBFILE_TYPE, ORIENTATION, T6_OPTIONS = 254, 274, 293
GROUP_4, OLD_JPEG, JPEG = 4, 6, 7
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _WholeReads:
    """Raises at the end of the file, where Pillow would warn and end the list of frames."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        if len(data) < size:
            raise EOFError
        return data


class _StartingAt:
    """The file with a header that points at another frame. Pillow's `seek` is linear."""

    def __init__(self, file: IO[bytes], offset: int) -> None:
        self._file = file
        header = _read_header(file)
        pointer = ("<" if header[:2] == b"II" else ">") + ("Q" if len(header) == 16 else "L")
        self._header = header[: len(header) // 2] + struct.pack(pointer, offset)
        file.seek(0)

    def read(self, size: int = -1) -> bytes:
        start = self._file.tell()
        data = self._file.read(size)
        patch = self._header[start : start + len(data)]
        return patch + data[len(patch) :]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _read_header(file: IO[bytes]) -> bytes:
    file.seek(0)
    header = file.read(16)
    return header if b"+" in header[2:4] else header[:8]


def read_tags(file: IO[bytes], offset: int) -> Tags:
    tags = Tags(_read_header(file))
    file.seek(offset)
    tags.load(cast(IO[bytes], _WholeReads(file)))
    return tags


def block_ranges(tags: Tags) -> list[tuple[int, int]]:
    """Offset and length of each strip or tile."""
    offsets = tags.get(Tiff.STRIPOFFSETS) or tags.get(Tiff.TILEOFFSETS, ())
    lengths = tags.get(Tiff.STRIPBYTECOUNTS) or tags.get(Tiff.TILEBYTECOUNTS, ())
    return list(zip(offsets, lengths, strict=False))


def read_blocks(file: IO[bytes], tags: Tags) -> list[bytes]:
    blocks = []
    for offset, length in block_ranges(tags):
        file.seek(offset)
        blocks.append(file.read(length))
    return blocks


def read_fax_strips(file: IO[bytes], tags: Tags) -> list[bytes]:
    """The strips with the first bit on top, as PDF and the G4 kernel take them."""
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
    """The bytes of a text tag, which Pillow reads as Latin-1 and writes as ASCII."""
    return value.encode("latin-1")


def strip_rows(tags: Tags) -> int:
    height = int(tags[Tiff.IMAGELENGTH])
    return min(int(tags.get(Tiff.ROWSPERSTRIP) or height), height)


def page_offsets(data: FileData) -> list[int]:
    """Where each page's tags begin. Refuses a file that ends before its last page does."""
    size = file_size(data)
    offsets: dict[int, None] = {}
    pages: list[int] = []
    page_width = 0
    with open_file(data) as file:
        if file.read(4) == b"MM\0+":
            raise InputError("big-endian BigTIFF is not supported; `tiffcp -L` converts it")
        try:
            offset = Tags(_read_header(file)).next
            while offset and offset not in offsets:
                offsets[offset] = None
                tags = read_tags(file, offset)
                if any(start + length > size for start, length in block_ranges(tags)):
                    raise EOFError
                width = tags[Tiff.IMAGEWIDTH]
                is_reduced = tags.get(NEW_SUBFILE_TYPE, 0) & 1
                # Some writers set that flag on every frame, so the size must bear it out.
                if not (is_reduced and 2 * width <= page_width):
                    pages.append(offset)
                    page_width = 0 if is_reduced else width
                offset = tags.next
        except (EOFError, struct.error) as error:
            raise InputError(f"the TIFF is truncated at page {len(pages) + 1}") from error
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise InputError(
                f"the TIFF is damaged or truncated at page {len(pages) + 1}"
            ) from error
    if not pages:
        raise InputError("the TIFF has no pages, so it is probably truncated")
    return pages


@contextmanager
def frame_file(data: FileData, offset: int) -> Iterator[IO[bytes]]:
    """A file that Pillow opens at this frame."""
    with open_file(data) as file:
        yield cast(IO[bytes], _StartingAt(file, offset))
