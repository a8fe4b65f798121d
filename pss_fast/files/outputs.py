"""Checks that an output may be written, and writes a single file whole or not at all."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from pss_fast.errors import OptionError, OutputError, cause
from pss_fast.files.atomic import whole_file


@dataclass(frozen=True)
class Inputs:
    """Files that are never replaced, by whatever name they are reached."""

    paths: Collection[Path] = ()

    def __contains__(self, path: Path) -> bool:
        return _identity(path) in self._identities

    @cached_property
    def _identities(self) -> set[tuple[int, int] | None]:
        return set(map(_identity, self.paths)) - {None}


def check_file(path: Path, suffixes: tuple[str, ...], inputs: Inputs, force: bool) -> None:
    """Refuses an output file that has another ending, or that `check_free` refuses.

    The ending also keeps an output from replacing a scan.
    """
    if suffixes and path.suffix.lower() not in suffixes:
        raise OptionError(f"{path} must end in {' or '.join(suffixes)}")
    check_free(path, inputs, force)


@contextmanager
def one_file(
    path: Path, inputs: Inputs, force: bool, suffixes: tuple[str, ...] = ()
) -> Iterator[IO[bytes]]:
    """Checks that `path` may be written, and yields a file that takes its place after the block."""
    check_file(path, suffixes, inputs, force)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            yield file
    except OSError as error:
        raise OutputError(f"{path}: {cause(error)}") from error


def check_free(path: Path, inputs: Inputs, force: bool) -> None:
    """Refuses an output file that is an input, or that exists and may not be replaced."""
    if os.path.lexists(path.parent) and not path.parent.is_dir():
        raise OutputError(f"{path.parent} is not a folder")
    if path in inputs:
        raise OutputError(f"{path} is an input, and is never replaced")
    if os.path.lexists(path) and not force:
        raise OutputError(f"{path} exists", hint="force-replace")


def check_empty(folder: Path) -> None:
    """Refuses a folder that is not empty, for outputs that must not mix with an earlier run's."""
    try:
        is_taken = os.path.lexists(folder) and any(folder.iterdir())
    except OSError as error:
        raise OutputError(f"{folder}: {cause(error)}") from error
    if is_taken:
        raise OutputError(f"{folder} is not empty; choose a new or empty folder")


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
