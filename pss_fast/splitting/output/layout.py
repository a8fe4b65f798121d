"""The layout: which files a stream becomes, and what they are called."""

import os
import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal

from pss_fast.errors import OptionError, OutputError
from pss_fast.files.names import (
    UNSAFE_CHARACTERS,
    free_name,
    name_key,
    safe_name,
    without_device,
)
from pss_fast.manifest import DocumentEntry

SUFFIXES = {"pdf": ".pdf", "tiff": ".tif"}
DEFAULT_NAMES = "{source}-{number}"
_NUMBERS, _TEXTS = ("number", "first", "last", "pages"), ("source", "barcode", "template", "date")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The settings for a stream's output files."""

    format: Literal["pdf", "tiff"] = "pdf"
    names: str | None = None  # a pattern
    bookmarked: bool = False  # one PDF, with a bookmark for each document
    index: bool = False  # a CSV file too

    def __post_init__(self) -> None:
        if self.format not in tuple(SUFFIXES):
            raise OptionError(f"format must be pdf or tiff, not {self.format!r}")
        if not (isinstance(self.bookmarked, bool) and isinstance(self.index, bool)):
            raise OptionError("bookmarked and index must be true or false")
        if self.bookmarked and self.format != "pdf":
            raise OptionError("a bookmarked file is a PDF, so its format cannot be tiff")
        _ = self._fields  # a wrong pattern is refused now

    @cached_property
    def _pattern(self) -> str:
        return re.sub(r"(?i)\.(pdf|tiff?)$", "", self.names or DEFAULT_NAMES)

    @cached_property
    def _fields(self) -> list[str]:
        try:
            parts = list(string.Formatter().parse(self._pattern))
        except (ValueError, TypeError) as error:
            raise OptionError(f"names {self.names!r}: {error}") from error
        if self._pattern.startswith("."):
            raise OptionError(f"names {self.names!r}: a dot at the start would hide the files")
        for text, name, width, conversion in parts:
            if UNSAFE_CHARACTERS.search(text) or min(text, default=" ") < " ":
                raise OptionError(f'names {self.names!r}: a file name cannot hold <>:"/\\|?*')
            if name is not None and (name not in _NUMBERS + _TEXTS or conversion):
                known = ", ".join(f"{{{name}}}" for name in _TEXTS + _NUMBERS)
                raise OptionError(f"names {self.names!r}: the fields are {known}")
            if width and not (name in _NUMBERS and re.fullmatch(r"0?[1-9]d?", width)):
                raise OptionError(
                    f"names {self.names!r}: only numbers take a width, as {{first:4}}"
                )
        return [name for _, name, _, _ in parts if name]

    @cached_property
    def is_per_stream(self) -> bool:
        """Whether the names of two streams' files differ by themselves.

        They do if a name can be read back in only one way. `{source}` alone is not enough: the
        second document of `scan` would be `scan_2`, as would the first of `scan_2`.
        """
        texts = [text for text, name, _, _ in string.Formatter().parse(self._pattern) if name]
        return self.bookmarked or (
            self._fields.count("source") == 1
            and any(map(self.needs, ("number", "first", "last")))
            and not any(map(self.needs, ("barcode", "template")))
            and all(text.strip(string.digits) for text in texts[1:])
        )

    def needs(self, field: str) -> bool:
        return field in self._fields

    def titles(self, stem: str, documents: list[DocumentEntry], scanned: date) -> list[str]:
        """Fills in the pattern for each document. One that lacks a value gets the default name."""
        digits, titles = max(len(str(len(documents))), 3), []
        own, default = (_parts(pattern, digits) for pattern in (self._pattern, DEFAULT_NAMES))
        common = {"source": stem, "date": scanned.isoformat()}
        wanted = [key for key in ("barcode", "template") if self.needs(key)]
        for number, document in enumerate(documents, 1):
            pages = document["pages"]
            numbers = zip(_NUMBERS, (number, pages[0], pages[-1], len(pages)), strict=True)
            found = {key: safe_name(str(document.get(key) or "")) for key in wanted}
            values = {**common, **found, **dict(numbers)}
            title = "".join(
                text + (str(values[name]).zfill(least) if name else "")
                for text, name, least in (own if all(found.values()) else default)
            )
            titles.append(without_device(title))
        return titles

    def file_names(
        self, stem: str, titles: list[str], is_taken: Callable[[str], bool]
    ) -> list[str]:
        """Turns titles into file names that differ from each other and from those taken."""
        if self.bookmarked:
            return [f"{stem}-bookmarked.pdf"][: len(titles)]
        suffix, names, used = SUFFIXES[self.format], [], set()
        for title in titles:
            try:
                os.fsencode(title)
            except UnicodeError as error:
                raise OutputError(f"{title} cannot be a file's name in this locale") from error
            name = free_name(title, lambda n: name_key(n) in used or is_taken(n + suffix))
            used.add(name_key(name))
            names.append(name + suffix)
        return names


def _parts(pattern: str, digits: int) -> list[tuple[str, str | None, int]]:
    """Splits a pattern into texts, each with the field after it and that field's least width."""
    return [
        (text, name, int(width.rstrip("d")) if width else digits * (name == "number"))
        for text, name, width, _ in string.Formatter().parse(pattern)
    ]
