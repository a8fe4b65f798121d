"""Collects the scans below some paths, for the jobs that take each file on its own."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from pss_fast.errors import InputError
from pss_fast.pages.folders import is_scan, visible_entries
from pss_fast.pages.stream import Buffer, Item

MAX_FILES = 500_000
_MOST_NAMED = 3


@dataclass
class Collection:
    """The files and in-memory inputs that `collect` has found."""

    names: list[str] = field(default_factory=list)  # as given; a number for data in memory
    documents: list[Item] = field(default_factory=list)  # a file by its absolute path
    warnings: list[str] = field(default_factory=list)
    folders: set[Path] = field(default_factory=set)  # those that were named, by absolute path


def collect(sources: Item | Iterable[Item], expected: tuple[str, ...] = ()) -> Collection:
    """Lists the scans in `sources`, and searches folders to any depth.

    A file that is named twice counts once. Other files are skipped, with a warning unless they have
    an `expected` ending.
    """
    if isinstance(sources, str | os.PathLike | Buffer | Image.Image | np.ndarray):
        sources = [sources]
    elif not isinstance(sources, Iterable) or hasattr(sources, "read"):
        raise InputError(f"expected paths, bytes or images, not {type(sources).__name__}")
    found, seen = Collection(), set[str]()
    skipped: list[str] = []
    for name, document in _documents(sources, seen, skipped, found.folders):
        found.names.append(name)
        found.documents.append(document)
        if len(found.names) > MAX_FILES:
            raise InputError(
                f"there are over {MAX_FILES:,} files, which is the limit of one run", code="limit"
            )
    if skipped := [name for name in skipped if not name.endswith(expected)]:
        more = f" and {len(skipped) - _MOST_NAMED:,} more" if len(skipped) > _MOST_NAMED else ""
        found.warnings.append(
            f"skipped files that are not PDFs or images: {', '.join(skipped[:_MOST_NAMED])}{more}"
        )
    return found


def _documents(
    sources: Iterable[Item], seen: set[str], skipped: list[str], folders: set[Path]
) -> Iterator[tuple[str, Item]]:
    for number, source in enumerate(sources, 1):
        if not isinstance(source, str | os.PathLike):
            yield str(number), source
        elif not (name := os.fspath(source)):
            raise InputError("the path is empty", code="unreadable")
        else:
            if os.path.isdir(name):  # noqa: PTH112 - Path.is_dir raises on some names
                folders.add(Path(name).absolute())
            yield from ((file, Path(file).absolute()) for file in _files(name, seen, skipped))


def _files(given: str, seen: set[str], skipped: list[str]) -> Iterator[str]:
    waiting = [given]
    while waiting:
        name = waiting.pop()
        if (real := os.path.realpath(name)) in seen:  # which also ends a loop of links
            continue
        seen.add(real)
        if os.path.isdir(name):  # noqa: PTH112 - Path.is_dir raises on some names
            try:
                waiting += [str(entry) for entry in reversed(visible_entries(Path(name)))]
            except OSError:
                yield name  # Reading it fails again, and reports the cause.
        elif name == given or is_scan(Path(name)):
            yield name
        else:
            skipped.append(name)
