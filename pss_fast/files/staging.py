"""Publishes a set of files all together or not at all, with the manifest last.

They are written in a hidden folder beside the outputs. Once they are whole, a plan of their names
seals that folder. After a kill, the next run follows the plan to its end.
"""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os.path import basename
from pathlib import Path
from typing import IO

import xxhash

from pss_fast.errors import NameTaken, OutputError, cause
from pss_fast.files.atomic import (
    durable_file,
    lock,
    move_without_replacing,
    replace_whole,
    sync_folder,
)
from pss_fast.files.names import is_inside

# The plan has the first name while earlier files are taken away, and then the second.
_REMOVING, _PLACING = "removing.plan", "placing.plan"
_LOCK = "lock"


class Staging:
    """The hidden folder in which the files that share a `stem` are written first."""

    def __init__(self, folder: Path, stem: str) -> None:
        self.folder = folder
        self.path = folder.absolute() / f".pss-fast-{xxhash.xxh3_64_hexdigest(os.fsencode(stem))}"
        # The workers of a killed run may still be writing under that run's names.
        self._run = os.urandom(4).hex()

    @contextmanager
    def held(self) -> Iterator["Staging"]:
        """Makes and locks the folder for the block, and then removes it unless it is sealed.

        Any `OSError` in the block becomes an `OutputError`.
        """
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if (holder := lock(self.path / _LOCK)) is None:
                raise OutputError(f"another process is writing these files to {self.folder}")
            try:
                yield self
            finally:
                self._release(holder)
        except OSError as error:
            raise OutputError(f"cannot write to {self.folder}: {cause(error)}") from error

    def _release(self, holder: IO[bytes]) -> None:
        with holder:
            if self.is_sealed:
                return
            # The lock goes while it is held, so that nobody can take it in between.
            left = [
                path for path in self.path.glob("*") if path.name != _LOCK and not _removed(path)
            ]
            if not _removed(self.path / _LOCK):
                left.append(self.path / _LOCK)
        # Windows and SMB remove no open file, and NFS renames one until it is closed.
        for path in (*left, *self.path.glob(".nfs*")):
            _removed(path)
        with suppress(OSError):
            self.path.rmdir()

    @property
    def is_sealed(self) -> bool:
        return any((self.path / name).exists() for name in (_REMOVING, _PLACING))

    @property
    def has_begun(self) -> bool:
        """Whether a file of the plan has appeared."""
        return any(
            not inside.exists() or _is_linked(inside, outside)
            for outside, inside in self._plan()[1]
        )

    def file(self, position: int) -> Path:
        """Returns the path at which to stage the file that has this position in the plan."""
        # No .pdf ending, so that nothing that watches the output folder takes a file too early.
        return self.path / f"{self._run}-{position}.part"

    def seal(self, names: list[str], replaced: list[str]) -> None:
        """Stores the plan: the staged files get `names`, in order, and `replaced` are removed.

        A name may begin with subfolders, which are made as they are needed.
        """
        # Now, since a name that this disk refuses would stop the plan half way, for good.
        parts = (part for name in names for part in name.split("/"))
        for name in (max(parts, key=lambda name: len(os.fsencode(name))), names[-1]):
            try:
                (self.path / f"{name[:-1]}_").touch()
            except OSError as error:
                if error.errno not in (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ):
                    raise
                raise OutputError(f"{name} cannot be a file's name: {cause(error)}") from None
        plan = {
            "old": [(name, f"{self._run}-{i}.old") for i, name in enumerate(replaced)],
            "new": [(name, self.file(i).name) for i, name in enumerate(names)],
        }
        replace_whole(self.path / (_REMOVING if replaced else _PLACING), json.dumps(plan).encode())

    def unseal(self) -> None:
        for name in (_REMOVING, _PLACING):
            (self.path / name).unlink(missing_ok=True)

    def publish(self, *, names_are_reserved: bool = False) -> None:
        """Carries out the rest of the plan. A file that has left is never delivered again."""
        old, new = self._plan()
        if (self.path / _REMOVING).exists():
            for outside, inside in old:
                with suppress(FileNotFoundError):
                    outside.rename(inside)
            (self.path / _REMOVING).rename(self.path / _PLACING)
            sync_folder(self.path)
        for outside, inside in new:
            if outside == new[-1][0]:
                # After a power cut, no manifest without its files.
                for folder in [*self._subfolders(new), self.folder]:
                    sync_folder(folder)
            if inside.exists() and not _is_linked(inside, outside):
                self._make_subfolders(outside)
                move_without_replacing(inside, outside, in_one_step=names_are_reserved)
        self._remove_empty_subfolders(old)
        sync_folder(self.folder)

    def publish_or_undo(self) -> None:
        try:
            self.publish()
        except BaseException:
            self.undo()
            raise
        self.unseal()

    def publish_with_manifest(self, names: list[str], manifest: bytes, replaced: list[str]) -> None:
        """Stages the manifest under the last name, and publishes all the files or none."""
        with durable_file(self.file(len(names) - 1)) as file:
            file.write(manifest)
        self.seal(names, replaced)
        self.publish_or_undo()

    def undo(self) -> None:
        """Puts the output folder back as it was. A kill on the way leaves a plan that holds."""
        old, new = self._plan()
        if (self.path / _PLACING).exists():
            for outside, inside in reversed(new):
                if _is_linked(inside, outside):
                    outside.unlink()
                elif not inside.exists():
                    outside.rename(inside)
            (self.path / _PLACING).rename(self.path / _REMOVING)
        for outside, inside in reversed(old):
            if os.path.lexists(inside):
                self._make_subfolders(outside)
                inside.rename(outside)
        self._remove_empty_subfolders(new)
        self.unseal()

    def recover(self) -> bool:
        """Completes a killed run's plan, or deletes its files. False if it has left nothing."""
        if not os.path.isdir(self.path):  # noqa: PTH112 - Path.is_dir raises on some names
            return False
        with self.held():
            if self.is_sealed:
                try:
                    self.publish()
                except NameTaken:
                    # Unless some of its files have been collected, it can begin again.
                    if not all(a.exists() or b.exists() for a, b in self._plan()[1]):
                        raise
                    self.undo()
                self.unseal()
        return True

    def _subfolders(self, moves: list[tuple[Path, Path]]) -> list[Path]:
        """Returns the subfolders that these files are in, the inner ones first."""
        own = (path.relative_to(self.folder) for path in {outside.parent for outside, _ in moves})
        names = {name for path in own for name in (path, *path.parents)[:-1]}
        return [self.folder / name for name in sorted(names, reverse=True)]

    def _make_subfolders(self, path: Path) -> None:
        for folder in reversed(self._subfolders([(path, path)])):
            folder.mkdir(exist_ok=True)

    def _remove_empty_subfolders(self, moves: list[tuple[Path, Path]]) -> None:
        for folder in self._subfolders(moves):
            with suppress(OSError):
                folder.rmdir()

    def _plan(self) -> list[list[tuple[Path, Path]]]:
        path = self.path / (_REMOVING if (self.path / _REMOVING).exists() else _PLACING)
        try:
            plan = json.loads(path.read_bytes())
            if not all(is_inside(self.folder, name) for name, _ in plan["old"] + plan["new"]):
                raise ValueError
            return [
                [(self.folder / a, self.path / basename(b)) for a, b in plan[part]]  # noqa: PTH119
                for part in ("old", "new")
            ]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise OutputError(f"{path} is damaged; remove its folder and run again") from error


def _removed(path: Path) -> bool:
    with suppress(OSError):
        path.unlink()
        return True
    return False


def _is_linked(inside: Path, outside: Path) -> bool:
    with suppress(OSError):
        return inside.samefile(outside)
    return False
