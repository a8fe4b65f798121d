"""The folders that a watched scan passes through. Where it lies says how far it has come.

A scan in work has a folder of its own, named like its outputs. Every step is one rename, so a kill
at any moment leaves it in exactly one place.
"""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pss_fast.errors import OptionError
from pss_fast.export.durable import durable_file, move_without_replacing, replace_whole, sync_folder
from pss_fast.export.layout import free_name
from pss_fast.pages.folders import is_named_like_scan, is_visible

_MAX_STEM_BYTES = 180  # leaves room for numbers and endings


@dataclass(frozen=True)
class Job:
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
        """Exists from when the scan is held for review."""
        return self.folder / f"{self.name}.json"

    @property
    def commit_mark(self) -> Path:
        """Exists from when its outputs are staged whole, and may have begun to appear."""
        return self.folder / ".committed"

    def commit(self) -> None:
        with durable_file(self.commit_mark):
            pass
        sync_folder(self.folder)

    def moved_to(self, tray: Path) -> "Job":
        move_without_replacing(self.folder, tray / self.name, in_one_step=True)
        return Job(tray / self.name)


class Trays:
    def __init__(self, inbox: Path, out: Path, done: Path | None, failed: Path | None) -> None:
        self.inbox, self.out = inbox, out
        self.working, self.held = inbox / "working", inbox / "held"
        self.done, self.failed = done or inbox / "done", failed or inbox / "failed"
        self.all = [out, self.working, self.held, self.done, self.failed]
        if not inbox.is_dir():
            raise OptionError(f"{inbox} is not a folder")
        if len({path.resolve() for path in (inbox, *self.all)}) <= len(self.all):
            raise OptionError("the folders for input, output, done and failed must all differ")

    def create(self) -> None:
        for folder in self.all:
            folder.mkdir(parents=True, exist_ok=True)

    def jobs(self, tray: Path) -> list[Job]:
        return [Job(path) for path in sorted(tray.iterdir()) if is_visible(path) and path.is_dir()]

    def claim(self, scan: Path) -> Job:
        """Takes it out of the scanner's reach, under a name that no earlier scan has had."""

        def is_taken(name: str) -> bool:
            places = [self.working / name, self.held / name, self.out / f"{name}.json"]
            places += [self.out / f"{name}-001.pdf", *self._resting_places(name + scan.suffix)]
            return any(map(os.path.lexists, places))

        stem = scan.stem
        while len(os.fsencode(stem)) > _MAX_STEM_BYTES:
            stem = stem[:-1]
        job = Job(self.working / free_name(stem, is_taken))
        job.folder.mkdir()
        try:
            scan.rename(job.folder / f"{job.name}{scan.suffix}")
        except OSError:
            job.folder.rmdir()
            raise
        sync_folder(job.folder)
        return job

    def put_back(self, scan: Path) -> None:
        name = free_name(scan.stem, lambda name: os.path.lexists(self.inbox / (name + scan.suffix)))
        move_without_replacing(scan, self.inbox / (name + scan.suffix), in_one_step=True)

    def retire(self, scan: Path) -> Path:
        return _move(scan, self.done / scan.name)

    def set_aside(self, scan: Path, reason: str) -> None:
        replace_whole(self.failed / f"{scan.name}.txt", f"{reason}\n".encode(errors="replace"))
        if (reviewed := scan.with_suffix(".json")).exists():
            _move(reviewed, self.failed / reviewed.name)
        _move(scan, self.failed / scan.name)

    def clear(self, job: Job) -> None:
        """Once its scan has left. Anything that someone else has put there stays."""
        for path in (job.manifest, *job.folder.glob(".*")):
            with suppress(OSError):
                path.unlink()
        with suppress(OSError):
            job.folder.rmdir()

    def _resting_places(self, file_name: str) -> list[Path]:
        return [self.done / file_name, self.failed / file_name]


def _move(file: Path, target: Path) -> Path:
    """Also to another disk. The name is reserved, so a file there is a copy from a killed run."""
    try:
        file.rename(target)
    except OSError:
        with (
            file.open("rb") as origin,
            durable_file(partial := target.with_name(".moving")) as copy,
        ):
            shutil.copyfileobj(origin, copy)
        with suppress(OSError):
            shutil.copystat(file, partial)
        partial.replace(target)
        sync_folder(target.parent)
        file.unlink()
    sync_folder(target.parent)
    return target
