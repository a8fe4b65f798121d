"""The folders that a watched scan passes through. Where it lies says how far it has come.

A scan is a file, or a folder of files to join. One in work has a folder of its own, named like
its outputs. Every step is one rename or, to another disk, a whole copy before the removal, so a
kill at any moment loses no scan.
"""

import errno
import filecmp
import os
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import xxhash

from pss_fast.errors import InputError, NameTaken, OptionError, OutputError
from pss_fast.files.atomic import (
    durable_copy,
    durable_file,
    move_without_replacing,
    replace_whole,
    sync_folder,
)
from pss_fast.files.json_csv import json_bytes
from pss_fast.files.names import free_name
from pss_fast.files.staging import Staging
from pss_fast.manifest import read_manifest, set_held
from pss_fast.pages.folders import SCAN_SUFFIXES, is_named_like_scan, is_visible, list_folder
from pss_fast.pages.stream import fingerprint_of, joined_fingerprint
from pss_fast.service.watch.subfolders import copy_folder, has_same_files, remove
from pss_fast.splitting.output.kept_copy import remove_kept_copy

_MAX_STEM_BYTES = 180  # leaves room for numbers and endings
# Asking for each is quicker than listing a folder that holds years of scans.
_SUFFIXES = {form for s in SCAN_SUFFIXES for form in (s, s.upper(), s.title())} | {""}


class Content(NamedTuple):
    """Identifies what a scan held when it was split."""

    size: int
    fingerprint: str | None  # A scan that release 0.1.0 left in work has none.

    def is_in(self, scan: Path) -> bool:
        for file in (files := _files_of(scan)):
            file.open("rb").close()  # One that cannot be read now is not known to have changed.
        if size_of(scan) != self.size:
            return False
        each = list(map(fingerprint_of, files))
        return self.fingerprint in (None, joined_fingerprint(each) if scan.is_dir() else each[0])


def size_of(scan: Path) -> int:
    return sum(file.stat().st_size for file in _files_of(scan))


def _files_of(scan: Path) -> list[Path]:
    with suppress(InputError):  # The folder has been emptied.
        return list_folder(scan, with_pdfs=True)[0] if scan.is_dir() else [scan]
    return []


@dataclass(frozen=True)
class Claim:
    """The folder of a scan that has been taken from the inbox."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def scan(self) -> Path | None:
        if (subfolder := self.folder / self.name).is_dir():
            return subfolder
        files = (path for path in self.folder.iterdir() if is_named_like_scan(path))
        return next((path for path in files if path.stem == self.name), None)

    @property
    def manifest(self) -> Path:
        """The path of the manifest, which exists once the scan is held for review."""
        return self.folder / f"{self.name}.json"

    @property
    def manifest_to_keep(self) -> Path:
        """A copy of the staged manifest, since the published one may be collected at once."""
        return self.folder / ".manifest"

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
        self.learnt = inbox / "learnt"  # made only by a watcher that learns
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

    def is_own(self, folder: Path) -> bool:
        """Whether this subfolder of the inbox is or holds one of the watcher's, or once was."""
        real = folder.resolve()
        return folder.name in ("done", "failed", self.learnt.name) or any(
            own.resolve().is_relative_to(real) for own in self.all
        )

    def claims(self, parent: Path) -> list[Claim]:
        return [
            Claim(path) for path in sorted(parent.iterdir()) if is_visible(path) and path.is_dir()
        ]

    def claim(self, scan: Path) -> Claim:
        """Moves the scan out of the scanner's reach, under a name that no earlier scan has had."""
        stem, ending = _name_parts(scan)

        def is_taken(name: str) -> bool:
            places = [self.working / name, self.held / name, self.out / f"{name}.json"]
            places += self.out / f"{name}-001.pdf", self.done / f"{name}.json"
            places += Staging(self.out, name).path, self._reservation(name)  # of another watcher
            for suffix in (ending, *_SUFFIXES):
                places += self.done / (name + suffix), self.failed / (name + suffix)
            return any(map(os.path.lexists, places))

        while len(os.fsencode(stem)) > _MAX_STEM_BYTES:
            stem = stem[:-1]
        while True:
            claim = Claim(self.working / free_name(stem, is_taken))
            claim.folder.mkdir()
            try:
                with self._reservation(claim.name).open("x") as reservation:
                    reservation.write(self._id)
                scan.rename(claim.folder / f"{claim.name}{ending}")
                break
            except FileExistsError:  # Another watcher was quicker.
                claim.folder.rmdir()
            except OSError:
                self.clear(claim)
                raise
        sync_folder(claim.folder)
        return claim

    def put_back(self, scan: Path) -> None:
        stem, ending = _name_parts(scan)
        name = free_name(stem, lambda name: os.path.lexists(self.inbox / (name + ending)))
        move_without_replacing(scan, self.inbox / (name + ending), in_one_step=True)

    def move_to_done(self, scan: Path) -> Path:
        return self._move(scan, self.done)

    def move_to_failed(self, scan: Path, reason: str) -> Path:
        name = _name_in(self.failed, scan)
        replace_whole(self.failed / f"{name}.txt", f"{reason}\n".encode(errors="replace"))
        reviewed = scan.with_name(f"{_name_parts(scan)[0]}.json")
        if scan.parent != self.done and reviewed.exists():
            with suppress(InputError):  # so that `export` takes it
                set_held(manifest := read_manifest(reviewed), False)
                replace_whole(reviewed, json_bytes(manifest))
            self._move(reviewed, self.failed)
        if scan.parent == self.done:
            remove_kept_copy(scan)
        return self._move(scan, self.failed)

    def write(self, path: Path, data: bytes) -> None:
        """Replaces a file whole. The next move into its folder removes what a kill leaves."""
        with self._moving:
            remove(partial := self._partial_in(path.parent))
            with durable_file(partial) as file:
                file.write(data)
            partial.replace(path)

    def clear(self, claim: Claim) -> None:
        """Removes a claim whose scan has left. Anything that someone else has put there stays."""
        with suppress(OSError):
            if self._reservation(claim.name).read_text() in (self._id, ""):
                self._reservation(claim.name).unlink()
        for path in (claim.manifest, *claim.folder.glob(".*")):
            with suppress(OSError):
                remove(path)
        with suppress(OSError):
            claim.folder.rmdir()

    def _reservation(self, name: str) -> Path:
        """Returns the file that keeps a name in `done` free while its scan is in work."""
        return self.done / f".{name}.reserved"

    def _move(self, file: Path, folder: Path) -> Path:
        """Moves a file or a folder into `folder`, maybe on another disk. It replaces nothing."""
        while True:
            target = folder / _name_in(folder, file)
            with self._moving, suppress(NameTaken):
                if not os.path.lexists(target):
                    self._place(file, target)
                elif not _is_copy(target, file):
                    continue
                sync_folder(folder)
                self._remove_copied(file)
                remove(self._partial_in(folder))
                return target

    def _remove_copied(self, file: Path) -> None:
        if file.is_dir():  # It is hidden first, or a kill would leave a scan with fewer pages.
            remove(hidden := self._partial_in(file.parent))
            file = file.rename(hidden)
        remove(file)

    def _partial_in(self, folder: Path) -> Path:
        return folder / f".pss-fast-{self._id}.part"

    def _place(self, file: Path, target: Path) -> None:
        try:
            return move_without_replacing(file, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
        partial = self._partial_in(target.parent)
        remove(partial)  # After a kill, it may be a second name of a finished copy.
        try:
            (copy_folder if file.is_dir() else durable_copy)(file, partial)
            move_without_replacing(partial, target)
        finally:
            remove(partial)


def _name_parts(scan: Path) -> tuple[str, str]:
    """Returns the stem and the ending. A dot in a folder's name begins no ending."""
    return (scan.name, "") if scan.is_dir() else (scan.stem, scan.suffix)


def _name_in(folder: Path, file: Path) -> str:
    """Returns a name for the file in `folder`: its own, unless a different file has that.

    A copy of this file, as a killed run may have left, does not count as different.
    """
    own_stem, ending = _name_parts(file)

    def is_taken(stem: str) -> bool:
        path = folder / (stem + ending)
        return os.path.lexists(path) and not _is_copy(path, file)

    return free_name(own_stem, is_taken) + ending


def _is_copy(path: Path, original: Path) -> bool:
    filecmp.clear_cache()  # which knows files only by their size and date
    if path.is_symlink():
        return False
    if path.is_dir() and original.is_dir():
        return has_same_files(path, original)
    return filecmp.cmp(path, original, shallow=False)
