"""Copies each grouped file into a folder for its group."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pss_fast.errors import OptionError, OutputError, cause
from pss_fast.files.names import free_name, name_key, safe_name, without_device
from pss_fast.files.outputs import check_empty
from pss_fast.grouping.groups import Group, GroupedFile

_UNGROUPED, _UNREADABLE = "ungrouped", "unreadable"


def copy_groups(
    items: Sequence[GroupedFile],
    groups: Sequence[Group],
    paths: Sequence[Path | None],
    folder: Path,
) -> None:
    """Stages the copies in a hidden folder, and publishes the groups' folders once all are made."""
    if None in paths:
        raise OptionError("only files can be copied, and some documents were given as data")
    check_empty(folder)
    taken = {_UNGROUPED, _UNREADABLE}
    # Groups that share a name share a folder.
    titles = {group.number: group.title for group in groups}
    folders = {
        t: _claim(without_device(safe_name(t)), "", taken) for t in dict.fromkeys(titles.values())
    }
    files: dict[str, set[str]] = {}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pss-fast-", dir=folder) as scratch:
            for item, path in zip(items, paths, strict=True):
                # A file that cannot even be opened has been reported, and cannot be copied.
                if path is None or (
                    item.error and not (path.is_file() and os.access(path, os.R_OK))
                ):
                    continue
                place = _UNREADABLE if item.error else _UNGROUPED
                place = place if item.group is None else folders[titles[item.group]]
                name = _claim(path.stem, path.suffix, files.setdefault(place, set()))
                Path(scratch, place).mkdir(exist_ok=True)
                shutil.copy2(path, Path(scratch, place, name))
            for place in files:
                Path(scratch, place).rename(folder / place)
    except OSError as error:
        raise OutputError(f"{error.filename or folder}: {cause(error)}") from error


def _claim(stem: str, suffix: str, taken: set[str]) -> str:
    """Returns a name that is not taken, and marks it as taken."""
    name = free_name(stem, lambda stem: name_key(stem + suffix) in taken) + suffix
    taken.add(name_key(name))
    return name
