"""Reads a PDF page's operators within their limits, and the resources that they name."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any, cast
from urllib.parse import unquote

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Rectangle, Stream

from pss_fast.errors import PageError
from pss_fast.pages.pdf_file import QPDF_ERRORS, ObjectId, PdfFile, inherited
from pss_fast.pages.pdf_streams import TooLarge, as_list, decoded

MAX_FORM_DEPTH = 32
# PDFium needs up to thirty times as much memory as a page has operators.
MAX_OPERATOR_BYTES, _LEAST_OPERATOR_BYTES = 32 << 20, 1 << 20
_TIMES_THE_FILE, _TIMES_THE_STREAM = 100, 50  # Real operators deflate to a tenth or so.
_NAME = re.compile(rb"/[^\s\0/<>\[\](){}%]*")
_STRAY_HASH = re.compile(rb"#(?![0-9A-Fa-f]{2})")
_BLOCK, _MAX_NAMES = 1 << 20, 500_000
_LETTER = Rectangle(0, 0, 612, 792)


def resource(resources: Object | None, category: str, name: Any) -> Object | None:
    """Returns `resources[category][name]`, or None if any step is missing or malformed."""
    entries = resources.get(category) if isinstance(resources, Dictionary) else None
    is_valid = isinstance(entries, Dictionary) and isinstance(name, Name)
    return entries.get(name) if entries is not None and is_valid else None


def parse_name(token: bytes) -> Name | None:
    """Parses a name as it stands in a content stream, with #xx escapes. None if it is malformed."""
    with suppress(*QPDF_ERRORS):
        return cast(Name, Object.parse(token))
    with suppress(ValueError):  # Early PDF had no escapes. qpdf holds such a # as a zero.
        return Name(unquote(_STRAY_HASH.sub(b"#00", token).replace(b"#", b"%"), errors="strict"))
    return None


def content_streams(page: Object) -> list[Stream]:
    return [part for part in as_list(page.get("/Contents")) if isinstance(part, Stream)]


def annotations_of(page: Object) -> list[Object]:
    """Returns the page's annotations, without any malformed entries."""
    listed = page.get("/Annots")
    if not isinstance(listed, Array):
        return []
    return [annotation for annotation in listed.as_list() if isinstance(annotation, Dictionary)]


class OperatorBudget:
    """Limits the bytes of operators of one page, and raises `PageError` when they are spent.

    The limit follows the size of the file, or a few bytes that many pages share would take hours.
    """

    def __init__(self, file: PdfFile, scale: int = 1) -> None:
        self.spent, self._scale = 0, scale
        whole_file = MAX_OPERATOR_BYTES + _TIMES_THE_FILE * file.size
        self._allowance = max(whole_file // max(file.page_count, 1), _LEAST_OPERATOR_BYTES)
        self._read: set[ObjectId] = set()

    @property
    def limit(self) -> int:
        return self._scale * min(self._allowance, MAX_OPERATOR_BYTES)

    def read(self, stream: Object) -> bytes:
        if stream.objgen not in self._read and isinstance(stored := stream.get("/Length"), int):
            self._read.add(stream.objgen)
            self._allowance += _TIMES_THE_STREAM * max(stored, 0)
        try:
            content = decoded(stream, self.limit - self.spent)
        except TooLarge:
            raise self._exceeded() from None
        self.spend(len(content))
        return content

    def spend(self, size: int) -> None:
        self.spent += size
        if self.spent > self.limit:
            raise self._exceeded()

    def _exceeded(self) -> PageError:
        return PageError(
            "the page's operators, with each form as often as it is drawn, are over the limit of "
            f"{self.limit / 2**20:.3g} MiB for a file of this size",
            code="limit",
        )


def mentioned_names(content: bytes) -> Counter[Name]:
    """Counts the names in a content stream, and also what looks like one in a string or comment."""
    tokens: Counter[bytes] = Counter()
    start = 0
    while start < len(content):  # in blocks, since a list of all would take twenty times the memory
        end = content.find(b"/", start + _BLOCK) % (len(content) + 1)
        tokens.update(_NAME.findall(content, start, end))
        start = end
        if len(tokens) > _MAX_NAMES:
            raise PageError(
                f"the page's content is over the limit of {_MAX_NAMES:,} names", code="limit"
            )
    names: Counter[Name] = Counter()
    for token, count in tokens.items():
        if (name := parse_name(token)) is not None:
            names[name] += count
    return names


def draws_missing_object(page: Object) -> bool:
    resources = inherited(page, "/Resources")
    return any(
        not isinstance(resource(resources, "/XObject", name), Stream)
        for instruction in pikepdf.parse_content_stream(page, "Do")
        for name in instruction.operands
    )


def visible_box(page: Object) -> Rectangle:
    media, crop = (inherited(page, key) for key in ("/MediaBox", "/CropBox"))
    box = Rectangle(media) if isinstance(media, Array) else _LETTER
    return box & Rectangle(crop) if isinstance(crop, Array) else box
