"""The folders that a watched scan passes through. Where it lies says how far it has come.

A scan in work has a folder of its own, named like its outputs. Every step is one rename, so a kill
at any moment leaves it in exactly one place.
"""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pss_fast.errors import InputError, OptionError, OutputError
from pss_fast.export.durable import durable_file, move_without_replacing, replace_whole, sync_folder
from pss_fast.export.layout import free_name
from pss_fast.export.manifests import manifest_bytes, read_manifest
from pss_fast.export.staging import Staging
from pss_fast.pages.folders import is_named_like_scan, is_visible

_MAX_STEM_BYTES = 180  # leaves room for numbers and endings


@dataclass(frozen=True)
class Claim:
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

    @property
    def committed_size(self) -> int:
        return int(self.commit_mark.read_bytes())

    def commit(self, size: int) -> None:
        """`size` is that of the scan when it was split."""
        replace_whole(self.commit_mark, b"%d" % size)

    def moved_to(self, tray: Path) -> "Claim":
        move_without_replacing(self.folder, tray / self.name, in_one_step=True)
        return Claim(tray / self.name)


class Trays:
    def __init__(self, inbox: Path, out: Path, done: Path | None, failed: Path | None) -> None:
        self.inbox, self.out = inbox, out
        self.working, self.held = inbox / "working", inbox / "held"
        self.done, self.failed = done or inbox / "done", failed or inbox / "failed"
        self.all = [out, self.working, self.held, self.done, self.failed]
        self._mounted: list[Path] = []
        if not inbox.is_dir():
            raise OptionError(f"{inbox} is not a folder")
        if len({path.resolve() for path in (inbox, *self.all)}) <= len(self.all):
            raise OptionError("the folders for input, output, done and failed must all differ")

    def create(self) -> None:
        for folder in self.all:
            folder.mkdir(parents=True, exist_ok=True)
        self._mounted = [folder for folder in self.all if os.path.ismount(folder)]

    def check(self) -> None:
        """An output folder that has gone is a share that is away, and must not be made anew."""
        for folder in (self.inbox, self.out):
            folder.stat()
        for folder in self._mounted:
            if not os.path.ismount(folder):
                raise OutputError(f"{folder} is no longer mounted")
        for folder in self.all[1:]:
            folder.mkdir(exist_ok=True)

    def claims(self, tray: Path) -> list[Claim]:
        return [
            Claim(path) for path in sorted(tray.iterdir()) if is_visible(path) and path.is_dir()
        ]

    def claim(self, scan: Path) -> Claim:
        """Takes it out of the scanner's reach, under a name that no earlier scan has had."""

        def is_taken(name: str) -> bool:
            places = [self.working / name, self.held / name, self.out / f"{name}.json"]
            places.append(self.out / f"{name}-001.pdf")
            places += [tray / (name + scan.suffix) for tray in (self.done, self.failed)]
            places.append(Staging(self.out, name).path)  # of another watcher
            return any(map(os.path.lexists, places))

        stem = scan.stem
        while len(os.fsencode(stem)) > _MAX_STEM_BYTES:
            stem = stem[:-1]
        claim = Claim(self.working / free_name(stem, is_taken))
        claim.folder.mkdir()
        try:
            scan.rename(claim.folder / f"{claim.name}{scan.suffix}")
        except OSError:
            claim.folder.rmdir()
            raise
        sync_folder(claim.folder)
        return claim

    def put_back(self, scan: Path) -> None:
        name = free_name(scan.stem, lambda name: os.path.lexists(self.inbox / (name + scan.suffix)))
        move_without_replacing(scan, self.inbox / (name + scan.suffix), in_one_step=True)

    def retire(self, scan: Path) -> Path:
        return _move(scan, self.done / scan.name)

    def set_aside(self, scan: Path, reason: str) -> Path:
        replace_whole(self.failed / f"{scan.name}.txt", f"{reason}\n".encode(errors="replace"))
        if (reviewed := scan.with_suffix(".json")).exists():
            with suppress(InputError):  # so that `export` takes it
                replace_whole(reviewed, manifest_bytes(read_manifest(reviewed) | {"held": False}))
            _move(reviewed, self.failed / reviewed.name)
        return _move(scan, self.failed / scan.name)

    def clear(self, claim: Claim) -> None:
        """Once its scan has left. Anything that someone else has put there stays."""
        for path in (claim.manifest, *claim.folder.glob(".*")):
            with suppress(OSError):
                path.unlink()
        with suppress(OSError):
            claim.folder.rmdir()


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
