"""Where one stream's files go, and which files there may make way for them."""

import hashlib
import os
from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

import xxhash

from pss_fast.errors import InputError, OptionError, OutputError, cause
from pss_fast.export.layout import SUFFIXES, Layout, name_key
from pss_fast.metrics.labels import labels_of_manifest, read_json
from pss_fast.pages.files import open_file
from pss_fast.splitting.rules import changed_fields


@dataclass(frozen=True)
class Inputs:
    """Files that are never replaced, by whatever name they are reached."""

    paths: Collection[Path] = ()

    def __contains__(self, path: Path) -> bool:
        return _identity(path) in self._identities

    @cached_property
    def _identities(self) -> set[tuple[int, int] | None]:
        return set(map(_identity, self.paths)) - {None}


@dataclass(frozen=True)
class Destination:
    folder: Path
    stem: str
    layout: Layout = field(default_factory=Layout)
    force: bool = False
    protect: Inputs = field(default_factory=Inputs)
    corrects: bool = False  # the manifest there is this one, before its correction
    source_at: Path | None = None  # where the source is about to be moved
    # The `name_key` of each file that this run has delivered for other streams.
    delivered: Container[str] = frozenset()

    def __post_init__(self) -> None:
        if not self.stem or not _is_plain_name(self.manifest_name):
            raise OptionError(f"{self.stem!r} cannot begin a file name")

    @property
    def manifest_name(self) -> str:
        return f"{self.stem}.json"

    @property
    def settings(self) -> dict[str, Any]:
        """A manifest's `output`."""
        return {"name": self.stem} | changed_fields(self.layout)

    @cached_property
    def earlier_manifest(self) -> Any:
        """None if there is none that can be read."""
        with suppress(InputError):
            return read_json(self.folder / self.manifest_name)
        return None

    @cached_property
    def _listed_files(self) -> dict[str, bool | None]:
        """Whether each that is still here is unchanged. None if it may be another stream's."""
        found: dict[str, bool | None] = {}
        with suppress(KeyError, TypeError, AttributeError):
            for entry in self.earlier_manifest["files"]:
                name = entry["name"]
                if _is_plain_name(name) and name.endswith((".csv", *SUFFIXES.values())):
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
    def strangers(self) -> list[str]:
        """Files under the earlier split's names that it did not write, or not like this."""
        return [name for name, is_same in self._listed_files.items() if is_same is None]

    def entry(self, name: str, content: Path) -> dict[str, Any]:
        """What the manifest keeps of a file, to know it again."""
        entry = {"name": name, "size": content.stat().st_size}
        return (
            entry if self.layout.is_per_stream else entry | {"fingerprint": _fingerprint(content)}
        )

    def belongs_to_another_stream(self, name: str) -> bool:
        if name_key(name) in self.delivered:
            return True
        if self.layout.is_per_stream or name in self._earlier_files:
            return False
        return os.path.lexists(self.folder / name)

    def files_to_replace(self, names: list[str], inputs: Collection[Path]) -> list[str]:
        """The existing files that must make way, the manifest first. Raises if one must not."""
        if os.path.lexists(self.folder) and not self.folder.is_dir():
            raise OutputError(f"{self.folder} is not a folder")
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
        if self.corrects and not self.force and self.strangers:
            raise OutputError(
                f"{self.folder / self.strangers[0]} has been changed, or is another scan's; "
                "remove it, or use --force to leave it there"
            )
        ours = {self.manifest_name: True, **self._earlier_files} if self.corrects else {}
        for name in () if self.force else (name for name in taken if not ours.get(name)):
            problem = "has changed since it was written" if name in ours else "exists"
            raise OutputError(f"{self.folder / name} {problem}; use --force to replace it")
        protected = Inputs(inputs), self.protect
        for path in (self.folder / name for name in taken):
            if any(path in files for files in protected):
                raise OutputError(f"{path} is an input, and is never replaced")
            if path.is_dir():
                raise OutputError(f"{path} is a folder, and is never replaced")
        return taken

    def holds_labels(self) -> bool:
        content = self.earlier_manifest
        if content is None:  # A correction can have a typing error.
            with suppress(OSError), open_file(self.folder / self.manifest_name) as file:
                return b"documents" in file.read(4096).replace(b"\0", b"")
        if not isinstance(content, dict):
            return False
        if "documents" not in content:  # start vectors
            return bool(content) and all(isinstance(value, list) for value in content.values())
        with suppress(InputError):
            return not labels_of_manifest(content, self.manifest_name).is_as_split
        return "checksum" in content


def check_free(path: Path, inputs: Inputs, force: bool) -> None:
    """For an output that is one file."""
    if os.path.lexists(path.parent) and not path.parent.is_dir():
        raise OutputError(f"{path.parent} is not a folder")
    if path in inputs:
        raise OutputError(f"{path} is an input, and is never replaced")
    if os.path.lexists(path) and not force:
        raise OutputError(f"{path} exists; use --force to replace it")


def check_empty(folder: Path) -> None:
    """For outputs that must not mix with those of an earlier run."""
    try:
        is_taken = os.path.lexists(folder) and any(folder.iterdir())
    except OSError as error:
        raise OutputError(f"{folder}: {cause(error)}") from error
    if is_taken:
        raise OutputError(f"{folder} is not empty; choose a new or empty folder")


def _fingerprint(path: Path) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(cast(BufferedReader, file), xxhash.xxh3_128).hexdigest()


def _is_plain_name(name: str) -> bool:
    return "\0" not in name and Path(name).name == name


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
