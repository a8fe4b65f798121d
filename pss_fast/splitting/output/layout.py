"""The layout: which files a stream becomes, and what is added to them."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from pss_fast.errors import OptionError, OutputError
from pss_fast.files.finishing import STANDARD_KEYS
from pss_fast.files.names import free_name, name_key
from pss_fast.splitting.indexing.options import as_mapping
from pss_fast.splitting.output.name_pattern import NamePattern

SUFFIXES = {"pdf": ".pdf", "tiff": ".tif"}
SOURCE_FILE, SOURCE_PAGES = "SourceFile", "SourcePages"  # in each PDF's document information
_RESERVED_KEYS = (SOURCE_FILE, SOURCE_PAGES, "CreationDate", "ModDate", "Trapped")
_MOST_KEYS, _LONGEST_VALUE = 100, 4000
_LANGUAGES = re.compile(r"\w[\w/-]*(?:\+\w[\w/-]*)*")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The settings for a stream's output files."""

    format: Literal["pdf", "tiff"] = "pdf"
    names: str | None = None  # a pattern
    bookmarked: bool = False  # one PDF, with a bookmark for each document
    index: bool = False  # a CSV file too
    searchable: bool = False  # a text layer for each page that has none
    language: str = "eng"  # of that text, by Tesseract's names, as deu+eng
    metadata: Mapping[str, str] | None = None  # for each PDF's document information

    def __post_init__(self) -> None:
        if self.format not in tuple(SUFFIXES):
            raise OptionError(f"format must be pdf or tiff, not {self.format!r}")
        if not all(isinstance(on, bool) for on in (self.bookmarked, self.index, self.searchable)):
            raise OptionError("bookmarked, index and searchable must be true or false")
        object.__setattr__(self, "metadata", _checked_metadata(self.metadata) or None)
        if self.bookmarked and self.format != "pdf":
            raise OptionError("a bookmarked file is a PDF, so its format cannot be tiff")
        if (self.searchable or self.metadata) and self.format != "pdf":
            raise OptionError("searchable and metadata are for PDFs, so the format cannot be tiff")
        if isinstance(self.language, str):
            object.__setattr__(self, "language", re.sub(r"[\s,+]+", "+", self.language.strip()))
        if not (isinstance(self.language, str) and _LANGUAGES.fullmatch(self.language)):
            raise OptionError(f"language must be such as eng or deu+eng, not {self.language!r}")
        NamePattern(self.names, fields=None)  # a wrong pattern is refused now

    def check_installed(self) -> None:
        """Refuses before the work if a program that these settings need is missing."""
        if self.searchable:
            from pss_fast.splitting.output.searchable import check_searchable

            check_searchable(self.language)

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


def _checked_metadata(given: Mapping[str, str] | None) -> dict[str, str]:
    """Returns the metadata with the standard keys in their own spelling, such as `Title`."""
    spellings, metadata = {key.lower(): key for key in (*STANDARD_KEYS, *_RESERVED_KEYS)}, {}
    for written, value in as_mapping(given, "metadata", "KEY=VALUE").items():
        key = spellings.get(written.lower(), written)
        if not re.fullmatch(r"\w[\w .-]{0,63}", key):
            raise OptionError(
                f"metadata {key!r}: a key has up to 64 letters, digits, spaces, _ . -"
            )
        if key in _RESERVED_KEYS:
            raise OptionError(f"metadata {key} cannot be set")
        if len(value) > _LONGEST_VALUE or re.search(r"[\0-\x08\x0b\x0c\x0e-\x1f]", value):
            raise OptionError(
                f"metadata {key} is limited to {_LONGEST_VALUE} characters, and no control codes"
            )
        metadata[key] = value
    if len(metadata) > _MOST_KEYS:
        raise OptionError(f"metadata is limited to {_MOST_KEYS} keys")
    return {key: value for key, value in metadata.items() if value}
