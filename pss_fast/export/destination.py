"""Where one stream's files go, and how they appear: all of them or none, the manifest last."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pss_fast.errors import InputError, OptionError, OutputError, cause
from pss_fast.metrics.labels import read_labels

SUFFIXES = {"pdf": ".pdf", "tiff": ".tif"}


@dataclass(frozen=True)
class Destination:
    folder: Path
    stem: str
    format: str
    force: bool
    protect: Collection[Path] = ()

    def __post_init__(self) -> None:
        if self.format not in SUFFIXES:
            raise OptionError(f"format must be pdf or tiff, not {self.format!r}")
        if (
            not self.stem
            or "\0" in self.stem
            or Path(self.manifest_name).name != self.manifest_name
        ):
            raise OptionError(f"{self.stem!r} cannot begin a file name")

    @property
    def manifest_name(self) -> str:
        return f"{self.stem}.json"

    def file_names(self, count: int) -> list[str]:
        digits, suffix = max(len(str(count)), 3), SUFFIXES[self.format]
        return [f"{self.stem}-{number:0{digits}}{suffix}" for number in range(1, count + 1)]

    def files_to_replace(self, names: list[str], inputs: Iterable[Path]) -> list[str]:
        """The existing files that must make way, the manifest first. Raises if one must not."""
        if os.path.lexists(self.folder) and not self.folder.is_dir():
            raise OutputError(f"{self.folder} is not a folder")
        wanted = [self.manifest_name, *names, *(self._earlier_files() if self.force else ())]
        taken = [name for name in dict.fromkeys(wanted) if os.path.lexists(self.folder / name)]
        if not taken:
            return []
        if self.manifest_name in taken and self._holds_labels():
            raise OutputError(
                f"{self.folder / self.manifest_name} holds labels or corrections, and is never "
                "replaced; choose another output folder"
            )
        if not self.force:
            raise OutputError(f"{self.folder / taken[0]} exists; use --force to replace it")
        protected = {_identity(path) for path in (*inputs, *self.protect)} - {None}
        for path in (self.folder / name for name in taken):
            if _identity(path) in protected:
                raise OutputError(f"{path} is an input, and is never replaced")
            if path.is_dir():
                raise OutputError(f"{path} is a folder, and is never replaced")
        return taken

    def _earlier_files(self) -> list[str]:
        """Left in place, the surplus files of an earlier split would deliver pages twice."""
        ours = re.compile(re.escape(self.stem) + r"-\d{3,}\.(?:pdf|tif)")
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            manifest = json.loads((self.folder / self.manifest_name).read_bytes())
            return [d["file"] for d in manifest["documents"] if ours.fullmatch(d.get("file") or "")]
        return []

    def _holds_labels(self) -> bool:
        with suppress(InputError):
            found = read_labels(self.folder / self.manifest_name)
            return not all(labels.is_as_split for labels in found.values())
        return False

    @contextmanager
    def staging(self) -> Iterator["Staging"]:
        """Any `OSError` in the block becomes an `OutputError`."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            path = Path(tempfile.mkdtemp(prefix=".pss-fast-", dir=self.folder.absolute()))
            try:
                yield Staging(path, self.folder)
            finally:
                shutil.rmtree(path, ignore_errors=True)
        except OSError as error:
            raise OutputError(f"cannot write to {self.folder}: {cause(error)}") from error


@dataclass(frozen=True)
class Staging:
    """A hidden folder beside the outputs, and so on their file system."""

    path: Path
    folder: Path

    def file(self, position: int) -> Path:
        # No .pdf ending, so that nothing that watches the output folder takes a file too early.
        return self.path / f"{position}.part"

    def publish(self, names: list[str], replaced: list[str]) -> None:
        """Gives the staged files their names, in order. On any failure all is put back."""
        moved: list[tuple[Path, Path]] = []
        try:
            for position, name in enumerate(replaced):
                moved.append((self.folder / name, self.path / f"{position}.old"))
                moved[-1][0].rename(moved[-1][1])
            for position, name in enumerate(names):
                if position == len(names) - 1:
                    _sync_folder(self.folder)  # after a power cut, no manifest without its files
                _move_without_replacing(self.file(position), self.folder / name)
                moved.append((self.file(position), self.folder / name))
            _sync_folder(self.folder)
        except BaseException:
            for origin, target in reversed(moved):
                with suppress(OSError):
                    target.replace(origin)
            raise


@contextmanager
def durable_file(path: Path) -> Iterator[IO[bytes]]:
    """Syncing is also what brings a full network share to light."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _move_without_replacing(origin: Path, target: Path) -> None:
    try:
        os.link(origin, target)  # unlike a rename, this fails if someone else was quicker
    except OSError as error:
        if os.path.lexists(target):
            raise OutputError(f"{target} exists; use --force to replace it") from error
        origin.rename(target)  # FAT and some shares have no links
    else:
        origin.unlink()


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some shares cannot, and do not need to
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
