"""Lists the pages of a TIFF file, and refuses one that lacks or hides any."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from PIL import TiffImagePlugin as Tiff

from pss_fast.errors import InputError
from pss_fast.pages import tiff
from pss_fast.pages.files import FileData, Span, file_size, open_file, read_file
from pss_fast.pages.formats import JOINED_FILES, SIGNATURES, format_of
from pss_fast.pages.limits import MAX_PAGES, too_many_pages
from pss_fast.pages.strips import UNCOMPRESSED

_REDUCED, _MASK = 1, 4  # bits of NewSubfileType
_DAMAGE = (AttributeError, KeyError, OverflowError, TypeError, ValueError)
_TAIL_BYTES = 1 << 20


class Frame(NamedTuple):
    offset: int  # where its tags begin
    # Where the stated lengths of its strips are missing or too long: the room that each has.
    lengths: tuple[int, ...] | None = None


def list_frames(data: FileData) -> list[Frame]:
    """Returns the frames that are pages, without previews."""
    size = file_size(data)
    blocks: dict[int, list[tuple[int, int]]] = {}  # by the offset of their frame
    pages: list[int] = []
    others: list[tuple[int, int]] = []
    page_width = 0
    with open_file(data) as file:
        reader = tiff.StrictReader(file)
        try:
            offset = tiff.empty_tags(reader).next
            while offset and offset not in blocks:
                tags = tiff.read_tags(reader, offset)
                blocks[offset] = tiff.block_ranges(tags)
                if _is_cut_off(tags, blocks[offset], size):
                    raise EOFError
                others += _blocks_of_subframes(reader, tags)
                width = tags[Tiff.IMAGEWIDTH]
                is_reduced = tags.get(tiff.NEW_SUBFILE_TYPE, 0) & _REDUCED
                # Some writers set that flag on every frame, so the size must bear it out.
                if not (is_reduced and 2 * width <= page_width):
                    pages.append(offset)
                    page_width = 0 if is_reduced else width
                if len(pages) > MAX_PAGES:
                    raise too_many_pages()
                offset = tags.next
        except (EOFError, struct.error) as error:
            raise InputError(
                f"the TIFF is truncated at page {len(pages) + 1}", code="truncated"
            ) from error
        except _DAMAGE as error:
            raise InputError(
                f"the TIFF is damaged or truncated at page {len(pages) + 1}", code="damaged"
            ) from error
    if not pages:
        raise InputError("the TIFF has no pages, so it is probably truncated", code="truncated")
    ranges = [block for frame in (*blocks.values(), others) for block in frame]
    ends = (start + length for start, length in ranges if start + length <= size)
    _refuse_second_file(data, Span(max([reader.furthest, *ends]), size))
    starts = sorted({size, *blocks, *(start for start, _ in ranges)})
    return [Frame(offset, _repaired_lengths(blocks[offset], starts)) for offset in pages]


def _is_cut_off(tags: tiff.Tags, blocks: list[tuple[int, int]], size: int) -> bool:
    if all(start + length <= size and length for start, length in blocks):
        return False
    if tiff.compression_of(tags) != UNCOMPRESSED or Tiff.TILEWIDTH in tags:
        return any(start + max(length, 1) > size for start, length in blocks)
    # The length of uncompressed rows is known, whatever the file states.
    samples = tags.get(Tiff.SAMPLESPERPIXEL, 1) if tags.get(Tiff.PLANAR_CONFIGURATION) != 2 else 1
    row_bytes = -(-tags[Tiff.IMAGEWIDTH] * tags.get(Tiff.BITSPERSAMPLE, (1,))[0] * samples // 8)
    rows, height = tiff.strip_rows(tags), tags[Tiff.IMAGELENGTH]
    tops = range(0, height, rows)
    return any(
        start + row_bytes * min(rows, height - tops[number % len(tops)]) > size
        for number, (start, _) in enumerate(blocks)
    )


def _repaired_lengths(blocks: list[tuple[int, int]], starts: list[int]) -> tuple[int, ...] | None:
    """Returns strip lengths cut to where the next data starts, or None if none needs it.

    A strip that is stated too long would take another page's data along when it is copied.
    """
    rooms = [
        starts[bisect_right(starts, start)] - start if start < starts[-1] else 0
        for start, _ in blocks
    ]
    if all(0 < length <= room for (_, length), room in zip(blocks, rooms, strict=True)):
        return None
    return tuple(min(length or room, room) for (_, length), room in zip(blocks, rooms, strict=True))


def _blocks_of_subframes(reader: tiff.StrictReader, tags: tiff.Tags) -> Iterator[tuple[int, int]]:
    """Yields where the images in a frame's sub-directories are stored.

    They are previews and masks as a rule. Viewers show none, so a full image there is refused.
    """
    offsets = tags.get(Tiff.SUBIFD, ())
    for offset in offsets if isinstance(offsets, tuple) else [offsets]:
        with suppress(EOFError, struct.error, *_DAMAGE):
            inner = tiff.read_tags(reader, offset)
            is_extra = inner.get(tiff.NEW_SUBFILE_TYPE, 0) & (_REDUCED | _MASK)
            if not is_extra and 2 * inner[Tiff.IMAGEWIDTH] > tags[Tiff.IMAGEWIDTH]:
                raise InputError(
                    "the TIFF has full images in sub-directories; save each as a frame",
                    code="unsupported",
                )
            yield from tiff.block_ranges(inner)


def _refuse_second_file(data: FileData, rest: Span) -> None:
    """Refuses a TIFF that has another file joined to its end.

    `rest` follows the frames' own bytes. It may hold padding, EXIF data or a preview.
    """
    tail = read_file(data, rest, _TAIL_BYTES)
    starts = (rest.start + match.start() for match in SIGNATURES["TIFF"].finditer(tail))
    has_tiff = any(_may_be_tiff(data, Span(start, rest.end)) for start in islice(starts, 100))
    if has_tiff or format_of(tail.lstrip(b"\0")) not in (None, "TIFF"):
        raise InputError(JOINED_FILES, code="unsupported")


def _may_be_tiff(data: FileData, span: Span) -> bool:
    """Whether a TIFF with image data begins at `span`.

    An embedded block of EXIF data has the signature too, but no strips.
    """
    with suppress(EOFError, struct.error, *_DAMAGE), open_file(data, span) as file:
        return bool(tiff.block_ranges(tiff.read_tags(file, tiff.empty_tags(file).next)))
    return False
