"""Examines, copies and compares a subfolder of the inbox, which is one stream under `join`."""

import filecmp
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import xxhash

from pss_fast.errors import InputError
from pss_fast.files.atomic import durable_copy, sync_folder
from pss_fast.pages.folders import is_visible

# Programs give a file such an ending until they have written all of it.
_UNFINISHED = frozenset({".crdownload", ".filepart", ".part", ".partial", ".temp", ".tmp"})


def entries(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yields all that is in the folder, each folder before its content. It follows no link."""
    pending = [folder]
    while pending:
        for path in sorted(pending.pop().iterdir(), key=os.fspath):
            yield path, (status := path.lstat())
            if stat.S_ISDIR(status.st_mode):
                pending.append(path)


def plain_files(folder: Path) -> list[Path]:
    return [path for path, status in entries(folder) if stat.S_ISREG(status.st_mode)]


def folder_version(folder: Path) -> tuple[int, int] | None:
    """Returns a hash of its files' names, sizes and times, and the latest time. None if empty."""
    digest, times = xxhash.xxh3_64(), []
    for path, status in entries(folder):
        if not stat.S_ISDIR(status.st_mode):
            facts = path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            digest.update(ascii(facts).encode())
            times.append(status.st_mtime_ns)
    return (digest.intdigest(), max(times)) if times else None


def check_finished(folder: Path) -> None:
    """Refuses a folder with a file that is still being written, or with a link."""
    for path in filter(is_visible, folder.iterdir()):
        if path.is_symlink():  # It could lead to any file that the watcher may read.
            raise InputError(f"{path.name} is a link, and links are not followed")
        if path.name.startswith("~") or path.suffix.lower() in _UNFINISHED:
            raise InputError(f"{path.name} has the name of an unfinished file")


def copy_folder(origin: Path, target: Path) -> None:
    """Copies folders, files and links, and syncs them to the disk."""
    target.mkdir()
    folders = [target]
    for path, status in entries(origin):
        copy = target / path.relative_to(origin)
        if stat.S_ISDIR(status.st_mode):
            copy.mkdir()
            folders.append(copy)
        elif stat.S_ISREG(status.st_mode):
            durable_copy(path, copy)
        elif stat.S_ISLNK(status.st_mode):
            with suppress(OSError):  # Some shares have no links.
                copy.symlink_to(path.readlink())
    for folder in folders:
        sync_folder(folder)


def has_same_files(folder: Path, other: Path) -> bool:
    names, others = ([p.relative_to(f) for p in plain_files(f)] for f in (folder, other))
    return names == others and all(
        filecmp.cmp(folder / name, other / name, shallow=False) for name in names
    )


def remove(path: Path) -> None:
    """Removes a file or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
