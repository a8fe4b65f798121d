"""A name pattern, such as `{class}/{issued}-{number}`: checks it, and fills it in."""

import re
import string
from collections.abc import Collection, Iterable
from datetime import date
from functools import cached_property
from typing import NamedTuple

from pss_fast.errors import OptionError
from pss_fast.files.names import UNSAFE_CHARACTERS, safe_name, without_device
from pss_fast.manifest import DocumentEntry, Numbered
from pss_fast.splitting.indexing.options import FIELD_NAME

DEFAULT_NAMES = "{source}-{number}"
PLACEHOLDER = "unknown"
_NUMBERS, _OF_THE_STREAM = ("number", "first", "last", "pages"), ("source", "date")
_OF_THE_CONTENT = ("barcode", "template", "class")
_MOST_FOLDERS, _MOST_BYTES = 8, 230  # of a name, which leaves room for a number and an ending


class _Part(NamedTuple):
    text: str
    name: str | None  # of the value after the text
    width: int | None


class NamePattern:
    """A pattern for documents that have these `fields`.

    A field takes the place of a built-in value of its name. With None, any name may be a field's.
    """

    def __init__(self, written: str | None, fields: Collection[str] | None = ()) -> None:
        if not isinstance(written, str | None):
            raise OptionError(f"names must be a text, not {written!r}")
        self._written, self._fields = written, (fields or ()) if written else ()
        pattern = re.sub(r"(?i)\.(pdf|tiff?)$", "", written or DEFAULT_NAMES).replace("\\", "/")
        try:
            parsed = list(string.Formatter().parse(pattern))
        except ValueError as error:
            raise self._refusal(str(error)) from error
        self._parts = [self._checked(*part, is_open=fields is None) for part in parsed]
        self._names = [part.name for part in self._parts if part.name]
        self._check_folders("".join(text + ("x" if name else "") for text, name, _ in self._parts))

    def needs(self, name: str) -> bool:
        """Whether the pattern has this built-in value."""
        return name in self._names and name not in self._fields

    @cached_property
    def is_per_stream(self) -> bool:
        """Whether the names of two streams' files differ by themselves.

        They do if a name can be read back in only one way. `{source}` alone is not enough: the
        second document of `scan` would be `scan_2`, as would the first of `scan_2`.
        """
        texts = [part.text for part in self._parts if part.name]
        return (
            self._names.count("source") == 1
            and any(map(self.needs, ("number", "first", "last")))
            and all(self.needs(name) and name not in _OF_THE_CONTENT for name in self._names)
            and all(text.strip(string.digits) for text in texts[1:])
        )

    def titles(self, stem: str, documents: Numbered, scanned: date) -> list[str]:
        """Fills in the pattern for each document. `/` parts the folders in a title."""
        digits, titles = max(len(str(max(documents, default=0))), 3), []
        lone = self._parts[0].name if len(self._parts) == 1 and not self._parts[0].text else None
        least = {"number": digits} if self.needs("number") else {}
        for number, document in documents.items():
            pages = document["pages"]
            numbers = (f"{number}", f"{pages[0]}", f"{pages[-1]}", f"{len(pages)}")
            values = dict(zip(_NUMBERS, numbers, strict=True))
            values |= {"source": stem, "date": scanned.isoformat()} | self._content(document)
            if lone and not values[lone]:
                titles.append(f"{stem}-{number:0{digits}}")  # Nothing of the pattern would stay.
                continue
            title = "".join(
                text
                + ((values[name] or PLACEHOLDER).zfill(width or least.get(name, 0)) if name else "")
                for text, name, width in self._parts
            )
            parts = title.split("/")
            # A name that shows its stream must stay whole, or two streams could get the same.
            titles.append(_as_path(parts if self.is_per_stream else map(_shortened, parts)))
        return titles

    def _content(self, document: DocumentEntry) -> dict[str, str]:
        """Returns the values that were read from the paper, and so cannot be trusted."""
        found = {name: document.get(name) for name in _OF_THE_CONTENT}
        found |= {name: document.get("fields", {}).get(name) for name in self._fields}
        return {name: safe_name(str(value or "")) for name, value in found.items()}

    def _checked(
        self,
        text: str,
        name: str | None,
        width: str | None,
        conversion: str | None,
        *,
        is_open: bool,
    ) -> _Part:
        if UNSAFE_CHARACTERS.search(text.replace("/", "")) or min(text, default=" ") < " ":
            raise self._refusal('a file name cannot hold <>:"|?*')
        known = dict.fromkeys((*_OF_THE_STREAM, *_OF_THE_CONTENT, *_NUMBERS, *self._fields))
        if name is not None and (
            conversion or not (name in known or (is_open and FIELD_NAME.fullmatch(name)))
        ):
            listed = ", ".join(f"{{{name}}}" for name in known)
            raise self._refusal(f"there is no {{{name}}}; define it as a field, or use {listed}")
        if width and not (name in _NUMBERS and re.fullmatch(r"0?[1-9]d?", width)):
            raise self._refusal("only numbers take a width, as {first:4}")
        return _Part(text, name, int(width.rstrip("d")) if width else None)

    def _check_folders(self, example: str) -> None:
        *folders, _ = parts = example.split("/")
        if ".." in parts or example.startswith("/"):
            raise self._refusal("the files must stay inside the output folder")
        if any(part.startswith(".") for part in parts):
            raise self._refusal("a dot at the start would hide the files")
        if not all(parts) or any(folder != folder.rstrip(". ") for folder in folders):
            raise self._refusal("a name is empty, or a folder's ends in a dot or a space")
        if len(folders) > _MOST_FOLDERS:
            raise self._refusal(f"the limit is {_MOST_FOLDERS} folders")

    def _refusal(self, problem: str) -> OptionError:
        return OptionError(f"names {self._written!r}: {problem}")


def _as_path(parts: Iterable[str]) -> str:
    """Joins names, after mending those that values have made hidden, a device or a way up."""
    *folders, file = parts
    folders = [re.sub(r"^\.|[. ]$", "_", folder) for folder in folders]
    return "/".join(map(without_device, [*folders, file]))


def _shortened(name: str) -> str:
    while len(name.encode(errors="replace")) > _MOST_BYTES:
        name = name[:-1]
    return name
