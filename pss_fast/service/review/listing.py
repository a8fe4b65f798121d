"""Lists the manifests of a folder, and says which are finished."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pss_fast.errors import InputError
from pss_fast.files.json_csv import read_json
from pss_fast.manifest import is_manifest
from pss_fast.pages.inputs import list_json, list_scans

State = Literal["open", "finished", "released"]


def manifests_in(folder: Path) -> dict[Path, State]:
    """Returns the folder's manifests, and those of the scans that a watch folder holds in it."""
    held = (path / f"{path.name}.json" for path in list_scans(folder) if path.is_dir())
    states = {path: state_of(path) for path in [*list_json(folder), *held]}
    return {path: state for path, state in states.items() if state and state != "released"}


def state_of(path: Path) -> State | None:
    """Returns how far a manifest's review is. None if the file is no manifest, or has gone."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return _state(path, status.st_mtime_ns, status.st_size)
    return None


@lru_cache(maxsize=1 << 16)
def _state(path: Path, *_version: int) -> State | None:
    try:
        content = read_json(path)
    except InputError:  # It may be a manifest with a typing error, which opening it will name.
        with path.open("rb") as file:
            return "open" if b'"page_count"' in file.read(4096).replace(b"\0", b"") else None
    if not is_manifest(content):
        return None
    if not content.get("reviewed"):
        return "open"
    return "released" if content.get("held") else "finished"
