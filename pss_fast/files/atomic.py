"""Writes, moves and locks files in ways that hold up to a kill, a power cut and other processes."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pss_fast.errors import NameTaken


@contextmanager
def durable_file(path: Path) -> Iterator[IO[bytes]]:
    """Opens a file for writing, and syncs it to the disk after the block.

    Syncing also reveals that a network share is full.
    """
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def durable_copy(origin: Path, target: Path) -> None:
    """Copies a file with its dates, where the system can, and syncs it to the disk."""
    with origin.open("rb") as file, durable_file(target) as copy:
        shutil.copyfileobj(file, copy)
    with suppress(OSError):
        shutil.copystat(origin, target)


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """Writes a temporary file that then replaces `path`, so a reader finds the old or the new."""
    partial = path.with_name(f".pss-fast-{os.urandom(4).hex()}.part")
    try:
        with durable_file(partial) as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def replace_whole(path: Path, data: bytes) -> None:
    with whole_file(path) as file:
        file.write(data)


def move_without_replacing(origin: Path, target: Path, *, in_one_step: bool = False) -> None:
    """Moves a file, and raises `NameTaken` if the target exists.

    It links and unlinks, which fails safely if someone else is quicker, but leaves the file with
    two names for a moment. `in_one_step` checks and renames instead.
    """
    if not in_one_step:
        with suppress(OSError):  # also because FAT and some shares have no links
            os.link(origin, target)
            origin.unlink()
            return
    if os.path.lexists(target):
        raise NameTaken(f"{target} is in the way; move it elsewhere")
    origin.rename(target)


def sync_folder(folder: Path) -> None:
    """Syncs a folder's entries to the disk, where the system can."""
    with suppress(OSError):  # Windows and some shares cannot, and do not need to
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def lock(path: Path) -> IO[bytes] | None:
    """Locks `path` until the returned file is closed or the process dies.

    None if someone else has it.
    """
    file = path.open("ab")
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have removed the file just before.
        is_ours = os.path.samestat(os.fstat(file.fileno()), path.stat())
    except OSError as error:
        is_ours = error.errno in (
            errno.ENOLCK,
            errno.ENOTSUP,
            errno.ENOSYS,
        )  # a share without locks
    if not is_ours:
        file.close()
    return file if is_ours else None
