"""Where one stream's files go, and which files there may make way for them."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pss_fast.errors import InputError, OptionError, OutputError
from pss_fast.export.layout import SUFFIXES, Layout
from pss_fast.metrics.labels import labels_of_manifest, read_json


@dataclass(frozen=True)
class Destination:
    folder: Path
    stem: str
    layout: Layout = field(default_factory=Layout)
    force: bool = False
    protect: Collection[Path] = ()
    corrects: bool = False  # the manifest there is this one, before its correction
    source_at: Path | None = None  # where the source is about to be moved

    def __post_init__(self) -> None:
        if not self.stem or not _is_plain_name(self.manifest_name):
            raise OptionError(f"{self.stem!r} cannot begin a file name")

    @property
    def manifest_name(self) -> str:
        return f"{self.stem}.json"

    @cached_property
    def earlier_manifest(self) -> Any:
        """None if there is none that can be read."""
        with suppress(InputError):
            return read_json(self.folder / self.manifest_name)
        return None

    @cached_property
    def _earlier_files(self) -> dict[str, bool]:
        """What the earlier split has left here, and whether each file still has its size."""
        found = {}
        with suppress(KeyError, TypeError, AttributeError):
            for entry in self.earlier_manifest["files"]:
                name = entry["name"]
                if _is_plain_name(name) and name.endswith((".csv", *SUFFIXES.values())):
                    with suppress(OSError):
                        is_same = (self.folder / name).lstat().st_size == entry["size"]
                        # Ours may have been collected, and the name gone to another stream.
                        if is_same or self.stem in name:
                            found[name] = is_same
        return found

    def belongs_to_another_stream(self, name: str) -> bool:
        if self.layout.is_per_stream or name in self._earlier_files:
            return False
        return os.path.lexists(self.folder / name)

    def files_to_replace(self, names: list[str], inputs: Iterable[Path]) -> list[str]:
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
        ours = {self.manifest_name: True, **self._earlier_files} if self.corrects else {}
        for name in () if self.force else (name for name in taken if not ours.get(name)):
            problem = "has changed since it was written" if name in ours else "exists"
            raise OutputError(f"{self.folder / name} {problem}; use --force to replace it")
        protected = {_identity(path) for path in (*inputs, *self.protect)} - {None}
        for path in (self.folder / name for name in taken):
            if _identity(path) in protected:
                raise OutputError(f"{path} is an input, and is never replaced")
            if path.is_dir():
                raise OutputError(f"{path} is a folder, and is never replaced")
        return taken

    def holds_labels(self) -> bool:
        content = self.earlier_manifest
        if not isinstance(content, dict):
            return False
        if "documents" not in content:  # start vectors
            return bool(content) and all(isinstance(value, list) for value in content.values())
        with suppress(InputError):
            return not labels_of_manifest(content, self.manifest_name).is_as_split
        return False


def _is_plain_name(name: str) -> bool:
    return "\0" not in name and Path(name).name == name


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
