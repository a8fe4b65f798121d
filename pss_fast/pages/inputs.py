"""Lists the scans and label files among the paths that a user has named."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from pss_fast.errors import InputError, cause
from pss_fast.pages.folders import is_scan, visible_entries


def files_below(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Returns the files with these endings at any depth, in natural order.

    Links to folders are not followed.
    """
    found = []
    for path in _entries(folder):
        if path.is_dir() and not path.is_symlink():
            found += files_below(path, suffixes)
        elif path.suffix.lower() in suffixes:
            found.append(path)
    return found


Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


def distinct_paths(inputs: Paths) -> list[Path]:
    """Returns the inputs as a list of paths, in which each file appears once."""
    paths = [Path(inputs)] if isinstance(inputs, str | PathLike) else map(Path, inputs)
    return list({path.resolve(): path for path in paths}.values())


def stream_name(path: Path) -> str:
    """Returns the name of the stream in this file or folder."""
    return with_real_name(path).name if path.is_dir() else path.stem


def list_scans(folder: Path) -> list[Path]:
    """Returns the PDFs, images and folders in a folder, in natural order."""
    return [path for path in _entries(folder) if path.is_dir() or is_scan(path)]


def list_json(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.suffix.lower() == ".json"]


def _entries(folder: Path) -> list[Path]:
    try:
        return visible_entries(folder)
    except OSError as error:
        raise InputError(f"{folder}: {cause(error)}", code="unreadable") from error


def with_real_name(path: Path) -> Path:
    """Resolves a path such as `.` or `..`, whose last part is not the folder's name."""
    return path.resolve() if path.name in ("", "..") else path
