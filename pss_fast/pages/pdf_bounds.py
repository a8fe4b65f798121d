"""Finds where a PDF begins and ends in its file, and checks that the file holds no second one."""

import re
from typing import NamedTuple

from pss_fast.errors import InputError
from pss_fast.pages.files import FileData, Span, file_size, open_file, read_file
from pss_fast.pages.formats import HEAD_BYTES, IMAGE_FORMATS, JOINED_FILES, format_of

_BLOCK = 1 << 20
_SLACK = 1000  # qpdf and PDFium look so far from each end of a file
_TAIL_BYTES = 1 << 16
_OBJECT_START = re.compile(rb"\d\s{1,9}\d{1,5}\s{1,9}obj\b")
_END_OR_START = re.compile(rb"%(?:%EOF|PDF-\d\.\d)")
_TABLE_PLACE = re.compile(rb"startxref\s+(\d{1,18})")
_LINEARISED_LENGTH = re.compile(rb"/Linearized[^>]*?/L\s+(\d+)")


class Bounds(NamedTuple):
    span: Span | None  # without a long preamble or padding; None if there is neither
    has_end: bool  # False for a truncated file


def find_header(data: FileData) -> int | None:
    """Returns where the PDF begins, or None if the file is none.

    A mail's or a server's lines may come before it.
    """
    if kind := format_of(read_file(data, size=HEAD_BYTES)):  # An image may mention PDF.
        return 0 if kind == "PDF" else None
    start = read_file(data, size=_BLOCK).find(b"%PDF-")
    return start if start >= 0 else None


def find_bounds(data: FileData) -> Bounds:
    """Finds the PDF's start and end, and refuses a file in which pages may follow the end."""
    start, size = find_header(data) or 0, file_size(data)
    end, has_objects = size, False
    for block_end in range(size, start, -_TAIL_BYTES):
        block_start = max(block_end - _TAIL_BYTES, start)
        block = read_file(data, Span(block_start, min(block_end + 32, size)))
        # Some writers stop after the table's place.
        ends = [block.rfind(b"%%EOF") + 5, *(found.end() for found in _TABLE_PLACE.finditer(block))]
        marker = max(ends) if max(ends) > 4 else 0
        has_objects |= bool(_OBJECT_START.search(block, marker))
        if marker:
            end = block_start + marker
            break
    else:
        return Bounds(Span(start, size) if start > _SLACK else None, has_end=False)
    if has_objects:
        raise InputError(
            "the PDF is truncated: it ends in the middle of an update", code="truncated"
        )
    if format_of(read_file(data, Span(end, size), _TAIL_BYTES).lstrip(b"\0\r\n ")) in IMAGE_FORMATS:
        raise InputError(JOINED_FILES, code="unsupported")
    return Bounds(Span(start, end) if max(start, size - end) > _SLACK else None, has_end=True)


def is_cut_off(data: FileData, bounds: Bounds) -> bool:
    """Whether a PDF that does not open lacks its end. A linearised one has two end marks."""
    stated = _stated_length(data, bounds.span)
    return not bounds.has_end or (stated is not None and stated > file_size(data) + 2)


def _stated_length(data: FileData, span: Span | None) -> int | None:
    """Returns the length that a linearised PDF says it has."""
    found = _LINEARISED_LENGTH.search(read_file(data, span, HEAD_BYTES))
    return int(found[1][:18]) if found else None


def refuse_second_pdf(data: FileData, span: Span | None, is_repaired: bool) -> None:
    """Refuses a file that is several PDFs end to end, or is mixed up with an attached one.

    A file that needed no repair is searched too: two PDFs open cleanly if the last one's
    cross-reference table has the same offset as the first one's.
    """
    size, stated = file_size(data, span), _stated_length(data, span)
    if stated and abs(stated - size) <= 2:  # but for the last line's end
        return  # Its table is at the front, but it says that this is its whole length.
    with open_file(data, span) as file:
        file.seek(max(size - _TAIL_BYTES, 0))
        table = int([b"0", *_TABLE_PLACE.findall(file.read())][-1])
        file.seek(0 if is_repaired else min(table, size))
        block, has_ended = b"", False
        while more := file.read(_BLOCK):
            block = block[-32:] + more
            for mark in _END_OR_START.finditer(block):
                if mark[0] == b"%%EOF":
                    has_ended = True
                elif mark.end() <= len(block) - len(more):
                    continue  # seen in the last block
                elif block.endswith((b"stream\n", b"stream\r\n"), 0, mark.start()):
                    if is_repaired:  # The repair takes an attachment's objects for the file's own.
                        raise InputError(
                            "the PDF is damaged, and mixed up with one attached to it",
                            code="damaged",
                        )
                elif has_ended:
                    raise InputError(
                        "the file is several PDFs end to end; a viewer shows only one of them",
                        code="unsupported",
                    )
