"""The folders that a watched scan passes through. Where it lies says how far it has come.

A scan in work has a folder of its own, named like its outputs. Every step is one rename or, to
another disk, a whole copy before the removal, so a kill at any moment loses no scan.
"""

import errno
import filecmp
import os
import shutil
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import xxhash

from pss_fast.errors import InputError, NameTaken, OptionError, OutputError
from pss_fast.files.atomic import durable_file, move_without_replacing, replace_whole, sync_folder
from pss_fast.files.json_csv import json_bytes
from pss_fast.files.names import free_name
from pss_fast.files.staging import Staging
from pss_fast.manifest import read_manifest, set_held
from pss_fast.pages.folders import SCAN_SUFFIXES, is_named_like_scan, is_visible
from pss_fast.pages.stream import fingerprint_of

_MAX_STEM_BYTES = 180  # leaves room for numbers and endings
# Asking for each is quicker than listing a folder that holds years of scans.
_SUFFIXES = {form for s in SCAN_SUFFIXES for form in (s, s.upper(), s.title())}


class Content(NamedTuple):
    """Identifies what a scan held when it was split."""

    size: int
    fingerprint: str | None  # A scan that release 0.1.0 left in work has none.

    def is_in(self, scan: Path) -> bool:
        scan.open("rb").close()  # One that cannot be read now is not known to have changed.
        return scan.stat().st_size == self.size and self.fingerprint in (None, fingerprint_of(scan))


@dataclass(frozen=True)
class Claim:
    """The folder of a scan that has been taken from the inbox."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def scan(self) -> Path | None:
        files = (path for path in self.folder.iterdir() if is_named_like_scan(path))
        return next((path for path in files if path.stem == self.name), None)

    @property
    def manifest(self) -> Path:
        """The path of the manifest, which exists once the scan is held for review."""
        return self.folder / f"{self.name}.json"

    @property
    def commit_mark(self) -> Path:
        """The file that exists once the outputs are staged whole, and may have begun to appear."""
        return self.folder / ".committed"

    @property
    def committed(self) -> Content:
        size, _, fingerprint = self.commit_mark.read_text().partition(" ")
        return Content(int(size), fingerprint or None)

    def commit(self, content: Content) -> None:
        """Writes the commit mark, with what the scan held when it was split."""
        replace_whole(self.commit_mark, f"{content.size} {content.fingerprint}".encode())

    def moved_to(self, parent: Path) -> "Claim":
        move_without_replacing(self.folder, parent / self.name, in_one_step=True)
        return Claim(parent / self.name)


class WatchFolders:
    """Moves scans between the inbox, `working`, `held`, `done` and `failed`."""

    def __init__(self, inbox: Path, out: Path, done: Path | None, failed: Path | None) -> None:
        self.inbox, self.out = inbox, out
        self.working, self.held = inbox / "working", inbox / "held"
        self.done, self.failed = done or inbox / "done", failed or inbox / "failed"
        self.all = [out, self.working, self.held, self.done, self.failed]
        self._mounted: list[Path] = []
        self._moving = threading.Lock()  # for the one name that a copy to another disk has at first
        # Tells this watcher's files from those of another that shares `done` or `failed`.
        self._id = xxhash.xxh3_64_hexdigest(
            os.fsencode(f"{socket.gethostname()} {inbox.resolve()}")
        )
        if not inbox.is_dir():
            raise OptionError(f"{inbox} is not a folder")
        if len({path.resolve() for path in (inbox, *self.all)}) <= len(self.all):
            raise OptionError("the folders for input, output, done and failed must all differ")

    def create(self) -> None:
        for folder in self.all:
            folder.mkdir(parents=True, exist_ok=True)
        self._mounted = [folder for folder in self.all if os.path.ismount(folder)]

    def check(self) -> None:
        """Raises if a share is away. An output folder that has gone must not be made anew."""
        for folder in (self.inbox, self.out):
            folder.stat()
        for folder in self._mounted:
            if not os.path.ismount(folder):
                raise OutputError(f"{folder} is no longer mounted")
        for folder in self.all[1:]:
            folder.mkdir(exist_ok=True)

    def claims(self, parent: Path) -> list[Claim]:
        return [
            Claim(path) for path in sorted(parent.iterdir()) if is_visible(path) and path.is_dir()
        ]

    def claim(self, scan: Path) -> Claim:
        """Moves the scan out of the scanner's reach, under a name that no earlier scan has had."""

        def is_taken(name: str) -> bool:
            places = [self.working / name, self.held / name, self.out / f"{name}.json"]
            places.append(self.out / f"{name}-001.pdf")
            places += Staging(self.out, name).path, self._reservation(name)  # of another watcher
            for suffix in (scan.suffix, *_SUFFIXES):
                places += self.done / (name + suffix), self.failed / (name + suffix)
            return any(map(os.path.lexists, places))

        stem = scan.stem
        while len(os.fsencode(stem)) > _MAX_STEM_BYTES:
            stem = stem[:-1]
        while True:
            claim = Claim(self.working / free_name(stem, is_taken))
            claim.folder.mkdir()
            try:
                with self._reservation(claim.name).open("x") as reservation:
                    reservation.write(self._id)
                scan.rename(claim.folder / f"{claim.name}{scan.suffix}")
                break
            except FileExistsError:  # Another watcher was quicker.
                claim.folder.rmdir()
            except OSError:
                self.clear(claim)
                raise
        sync_folder(claim.folder)
        return claim

    def put_back(self, scan: Path) -> None:
        name = free_name(scan.stem, lambda name: os.path.lexists(self.inbox / (name + scan.suffix)))
        move_without_replacing(scan, self.inbox / (name + scan.suffix), in_one_step=True)

    def move_to_done(self, scan: Path) -> Path:
        return self._move(scan, self.done)

    def move_to_failed(self, scan: Path, reason: str) -> Path:
        name = _name_in(self.failed, scan)
        replace_whole(self.failed / f"{name}.txt", f"{reason}\n".encode(errors="replace"))
        if scan.parent != self.done and (reviewed := scan.with_suffix(".json")).exists():
            with suppress(InputError):  # so that `export` takes it
                set_held(manifest := read_manifest(reviewed), False)
                replace_whole(reviewed, json_bytes(manifest))
            self._move(reviewed, self.failed)
        return self._move(scan, self.failed)

    def clear(self, claim: Claim) -> None:
        """Removes a claim whose scan has left. Anything that someone else has put there stays."""
        with suppress(OSError):
            if self._reservation(claim.name).read_text() in (self._id, ""):
                self._reservation(claim.name).unlink()
        for path in (claim.manifest, *claim.folder.glob(".*")):
            with suppress(OSError):
                path.unlink()
        with suppress(OSError):
            claim.folder.rmdir()

    def _reservation(self, name: str) -> Path:
        """Returns the file that keeps a name in `done` free while its scan is in work."""
        return self.done / f".{name}.reserved"

    def _move(self, file: Path, folder: Path) -> Path:
        """Moves the file into `folder`, which may be on another disk. It replaces no file."""
        while True:
            target = folder / _name_in(folder, file)
            with self._moving, suppress(NameTaken):
                if not os.path.lexists(target):
                    self._place(file, target)
                elif not _is_copy(target, file):
                    continue
                sync_folder(folder)
                file.unlink(missing_ok=True)
                self._partial_in(folder).unlink(missing_ok=True)
                return target

    def _partial_in(self, folder: Path) -> Path:
        return folder / f".pss-fast-{self._id}.part"

    def _place(self, file: Path, target: Path) -> None:
        try:
            return move_without_replacing(file, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
        partial = self._partial_in(target.parent)
        partial.unlink(missing_ok=True)  # After a kill, it may be a second name of a finished copy.
        try:
            with file.open("rb") as origin, durable_file(partial) as copy:
                shutil.copyfileobj(origin, copy)
            with suppress(OSError):
                shutil.copystat(file, partial)
            move_without_replacing(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def _name_in(folder: Path, file: Path) -> str:
    """Returns a name for the file in `folder`: its own, unless a different file has that.

    A copy of this file, as a killed run may have left, does not count as different.
    """

    def is_taken(stem: str) -> bool:
        path = folder / (stem + file.suffix)
        return os.path.lexists(path) and not _is_copy(path, file)

    return free_name(file.stem, is_taken) + file.suffix


def _is_copy(path: Path, original: Path) -> bool:
    filecmp.clear_cache()  # which knows files only by their size and date
    return not path.is_symlink() and filecmp.cmp(path, original, shallow=False)
