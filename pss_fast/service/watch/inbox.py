"""Finds the scans in a watched folder that have stopped changing. It polls, for any share."""

import logging
import os
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pss_fast.pages.folders import is_named_like_scan, is_visible
from pss_fast.service.watch.subfolders import folder_version, plain_files

Version = tuple[int, int]

log = logging.getLogger(__name__)


@dataclass
class Arrival:
    """A file or a subfolder in the inbox, as it was last seen."""

    path: Path
    version: Version
    since: float  # by our clock, as a share's may be anywhere
    problem: str | None = None  # why it did not parse, as it is now
    again_at: float | None = None  # when to try again, though it has not changed
    is_in_use: bool = False

    @property
    def age(self) -> float:
        return time.monotonic() - self.since


class Inbox:
    """The scans that wait in the watched folder. With `takes_folders`, each subfolder is one."""

    def __init__(
        self,
        folder: Path,
        settle: float,
        patience: float,
        is_own: Callable[[Path], bool],
        closed_file: Path,
        *,
        takes_folders: bool,
    ) -> None:
        self._folder, self._settle, self._patience = folder, settle, patience
        self._is_own, self._takes_folders = is_own, takes_folders
        self._passed_over: set[str] = set()
        # Some shares say of every file that it is open.
        self._sees_writers = not _is_open_for_writing(closed_file)
        self.waiting: dict[str, Arrival] = {}

    def settled(self) -> Iterator[Arrival]:
        """Polls the folder, and yields the files that are worth an attempt, the oldest first."""
        self._look()
        for arrival in sorted(self.waiting.values(), key=lambda a: (a.since, a.version[1])):
            is_overdue = arrival.age >= self._patience
            is_due = is_overdue if arrival.again_at is None else time.monotonic() > arrival.again_at
            if arrival.age < self._settle or (arrival.problem and not is_due):
                continue
            if version_of(arrival.path) != arrival.version:
                continue
            arrival.is_in_use = self._sees_writers and _is_being_written(arrival.path)
            if is_overdue or not arrival.is_in_use:
                yield arrival

    def _look(self) -> None:
        found = {}
        for path in self._folder.iterdir():
            if not is_visible(path) or path.name.startswith("~"):
                continue
            is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on some links
            if is_folder and self._is_own(path):
                continue
            is_folder = is_folder and not path.is_symlink()
            is_wanted = self._takes_folders if is_folder else is_named_like_scan(path)
            if is_wanted and (version := version_of(path)):
                known = self.waiting.get(path.name)
                if known is None or known.version != version:
                    known = Arrival(path, version, time.monotonic())
                found[path.name] = known
            elif path.name not in self._passed_over and os.path.lexists(path):
                self._passed_over.add(path.name)
                log.info("%s is left alone: %s", path.name, self._why_not(is_folder=is_folder))
        self.waiting = found

    def _why_not(self, *, is_folder: bool) -> str:
        if not is_folder:
            return "it is no PDF, TIFF or image file"
        if self._takes_folders:
            return "the folder is still empty, or cannot be read"
        return "a folder is a scan only with join"


def version_of(path: Path) -> Version | None:
    """Returns a file's size and time of change, or the like for a folder; else None."""
    with suppress(OSError):
        if stat.S_ISREG((status := path.lstat()).st_mode):
            return status.st_size, status.st_mtime_ns
        if stat.S_ISDIR(status.st_mode):
            return folder_version(path)
    return None


def _is_being_written(scan: Path) -> bool:
    try:
        return any(map(_is_open_for_writing, plain_files(scan) if scan.is_dir() else [scan]))
    except OSError:  # A file has just been renamed.
        return True


def _is_open_for_writing(path: Path) -> bool:
    """Says whether a process writes to the file. A TIFF that grows is whole in every pause."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the default signal would kill us
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
