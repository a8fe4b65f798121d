"""Says where one stream's files go, and which existing files they may replace."""

import hashlib
import os
from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

import xxhash

from pss_fast.errors import InputError, OptionError, OutputError
from pss_fast.files.json_csv import read_json
from pss_fast.files.names import is_inside, name_key
from pss_fast.files.outputs import Inputs
from pss_fast.labels import labels_of_manifest
from pss_fast.manifest import FileEntry, Numbered
from pss_fast.pages import Stream
from pss_fast.pages.files import open_file
from pss_fast.pages.pdf import PdfPage
from pss_fast.splitting.output.layout import SUFFIXES, Layout
from pss_fast.splitting.output.name_pattern import NamePattern
from pss_fast.splitting.rules import changed_fields


@dataclass(frozen=True)
class Destination:
    """The folder, the names and the layout of one stream's files."""

    folder: Path
    stem: str
    layout: Layout = field(default_factory=Layout)
    force: bool = False
    protect: Inputs = field(default_factory=Inputs)
    corrects: bool = False  # the manifest there is this one, before its correction
    source_at: Path | None = None  # where the source is about to be moved
    # The `name_key` of each file that this run has delivered for other streams.
    delivered: Container[str] = frozenset()
    fields: Collection[str] = ()  # the names of the documents' fields

    def __post_init__(self) -> None:
        if not self.stem or not _is_plain_name(self.manifest_name):
            raise OptionError(f"{self.stem!r} cannot begin a file name")
        _ = self._pattern  # a name that is no field's is refused now

    @cached_property
    def _pattern(self) -> NamePattern:
        return NamePattern(self.layout.names, self.fields)

    @property
    def is_per_stream(self) -> bool:
        """Whether no other stream's files can have the same names."""
        return self.layout.bookmarked or self._pattern.is_per_stream

    @property
    def manifest_name(self) -> str:
        return f"{self.stem}.json"

    @property
    def settings(self) -> dict[str, Any]:
        """The layout's settings, as a manifest's `output` records them."""
        return {"name": self.stem} | changed_fields(self.layout)

    @cached_property
    def earlier_manifest(self) -> Any:
        """The JSON that has the manifest's name already; None if there is none that can be read."""
        with suppress(InputError):
            return read_json(self.folder / self.manifest_name)
        return None

    @cached_property
    def _listed_files(self) -> dict[str, bool | None]:
        """Whether each file of the earlier manifest is unchanged; None if it may be another's."""
        found: dict[str, bool | None] = {}
        with suppress(KeyError, TypeError, AttributeError):
            for entry in self.earlier_manifest["files"]:
                name = entry["name"]
                if is_inside(self.folder, name) and name.endswith((".csv", *SUFFIXES.values())):
                    with suppress(OSError):
                        path = self.folder / name
                        found[name] = path.lstat().st_size == entry["size"]
                        # Ours may have been collected, and the name gone to another stream.
                        if name_key(name) in self.delivered or (
                            "fingerprint" in entry and entry["fingerprint"] != _fingerprint(path)
                        ):
                            found[name] = None
        return found

    @cached_property
    def _earlier_files(self) -> dict[str, bool]:
        return {
            name: is_same for name, is_same in self._listed_files.items() if is_same is not None
        }

    @property
    def foreign_files(self) -> list[str]:
        """Files under the earlier split's names that it did not write, or not like this."""
        return [name for name, is_same in self._listed_files.items() if is_same is None]

    def check_format(self, stream: Stream) -> None:
        if self.layout.format == "tiff" and any(isinstance(p, PdfPage) for p in stream.pages):
            raise OptionError(
                "a PDF is split into PDFs, because a TIFF would lose its text and forms"
            )

    def check_writable(self, stream: Stream) -> None:
        """Refuses before the work what publishing would refuse after it."""
        self.check_format(stream)
        inputs = filter(None, (stream.path, *stream.folders))
        if any(path.resolve() == self.folder.resolve() for path in inputs):
            raise OutputError(f"{self.folder} is the input; write the documents elsewhere")
        self.layout.check_installed()
        self.files_to_replace([], stream.inputs)

    def titles(self, stream: Stream, documents: Numbered) -> list[str]:
        """Returns each document's name by the layout's pattern, without an ending."""
        scanned = date.today()
        with suppress(ValueError, OverflowError, OSError):  # no file, or an impossible date
            scanned = date.fromtimestamp(max(changed for _, changed in stream.files.values()) / 1e9)
        return self._pattern.titles(self.stem, documents, scanned)

    def entry(self, name: str, content: Path) -> FileEntry:
        """Returns what the manifest keeps of a file, to know it again."""
        entry = FileEntry(name=name, size=content.stat().st_size)
        if not self.is_per_stream:
            entry["fingerprint"] = _fingerprint(content)
        return entry

    def belongs_to_another_stream(self, name: str) -> bool:
        if name_key(name) in self.delivered:
            return True
        if self.is_per_stream or name in self._earlier_files:
            return False
        return os.path.lexists(self.folder / name)

    def files_to_replace(self, names: list[str], inputs: Collection[Path]) -> list[str]:
        """Returns the existing files to replace, the manifest first. Raises if one must stay."""
        if os.path.lexists(self.folder) and not self.folder.is_dir():
            raise OutputError(f"{self.folder} is not a folder")
        self._check_subfolders(names, inputs)
        # Left in place, the surplus files of an earlier split would deliver pages twice.
        wanted = dict.fromkeys([self.manifest_name, *names, *self._earlier_files])
        taken = [name for name in wanted if os.path.lexists(self.folder / name)]
        if not taken:
            return []
        if self.manifest_name in taken and not self.corrects and self.holds_labels():
            raise OutputError(
                f"{self.folder / self.manifest_name} holds labels or corrections, and is never "
                "replaced; choose another output folder"
            )
        if self.corrects and not self.force and self.foreign_files:
            raise OutputError(
                f"{self.folder / self.foreign_files[0]} has been changed, or is another scan's; "
                "remove it",
                hint="force-leave",
            )
        ours = {self.manifest_name: True, **self._earlier_files} if self.corrects else {}
        for name in () if self.force else (name for name in taken if not ours.get(name)):
            problem = "has changed since it was written" if name in ours else "exists"
            raise OutputError(f"{self.folder / name} {problem}", hint="force-replace")
        protected = Inputs(inputs), self.protect
        for path in (self.folder / name for name in taken):
            if any(path in files for files in protected):
                raise OutputError(f"{path} is an input, and is never replaced")
            if path.is_dir():
                raise OutputError(f"{path} is a folder, and is never replaced")
        return taken

    def _check_subfolders(self, names: list[str], inputs: Collection[Path]) -> None:
        """Refuses a subfolder that is a link to elsewhere, a file, or the folder of the inputs."""
        subfolders = {parent for name in names for parent in Path(name).parents[:-1]}
        read_from = Inputs({path.parent for path in inputs} if subfolders else ())
        for name in sorted(subfolders):
            path = self.folder / name
            if not is_inside(self.folder, f"{name.as_posix()}/file"):
                raise OutputError(f"{path} is a link that leads out of the output folder")
            if str(name) in names or (os.path.lexists(path) and not path.is_dir()):
                raise OutputError(f"{path} is not a folder")
            if path in read_from or path in self.protect:
                raise OutputError(f"{path} holds the input; write the documents elsewhere")

    def holds_labels(self) -> bool:
        """Says whether the file under the manifest's name holds labels or corrections."""
        content = self.earlier_manifest
        if content is None:  # A correction can have a typing error.
            with suppress(OSError), open_file(self.folder / self.manifest_name) as file:
                return b"documents" in file.read(4096).replace(b"\0", b"")
        if not isinstance(content, dict):
            return False
        if "documents" not in content:  # start vectors
            return bool(content) and all(isinstance(value, list) for value in content.values())
        if "review" in content:  # Turned pages and typed values change no cut.
            return True
        with suppress(InputError):
            return not labels_of_manifest(content, self.manifest_name).is_as_split
        return "checksum" in content


def _fingerprint(path: Path) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(cast(BufferedReader, file), xxhash.xxh3_128).hexdigest()


def _is_plain_name(name: str) -> bool:
    return "\0" not in name and Path(name).name == name
