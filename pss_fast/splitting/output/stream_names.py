"""Chooses the name that the files of each input of a batch begin with."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pss_fast.errors import PssFastError
from pss_fast.files.json_csv import read_json
from pss_fast.files.names import free_name, name_key
from pss_fast.files.staging import Staging
from pss_fast.pages.inputs import stream_name
from pss_fast.pages.stream import fingerprint_of

_NUMBERED = re.compile(r"(.+)_\d+", re.DOTALL)


def stream_names(sources: Sequence[Path], folder: Path | None) -> list[str]:
    """Names each input's stream. Two inputs called `scan` become `scan` and `scan_2`.

    One that an earlier run has split into `folder` keeps the name that it got then.
    """
    stems = [(stream_name(p) if os.path.lexists(p) else p.stem) or "stream" for p in sources]
    names = _numbered(stems, {})
    if folder is None or not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on some names
        return names
    repeats = Counter(map(name_key, stems))
    for name, stem in zip(names, stems, strict=True):
        if repeats[name_key(stem)] > 1:
            with suppress(PssFastError):  # Splitting it will report that.
                Staging(folder, name).recover()  # so that its manifest is there
    return _numbered(stems, _earlier_names(sources, stems, folder))


def _numbered(stems: list[str], settled: dict[int, str]) -> list[str]:
    names, used = [], set(map(name_key, settled.values()))
    for position, stem in enumerate(stems):
        names.append(settled.get(position) or free_name(stem, lambda name: name_key(name) in used))
        used.add(name_key(names[-1]))
    return names


def _earlier_names(sources: Sequence[Path], stems: list[str], folder: Path) -> dict[int, str]:
    """Returns the names from earlier runs, by position. It reads only inputs that are in doubt."""
    manifests: dict[str, list[Path]] = defaultdict(list)  # by the stem that they may be of
    with suppress(OSError):
        for path in sorted(folder.glob("*.json")):
            manifests[name_key(path.stem)].append(path)
            if numbered := _NUMBERED.fullmatch(path.stem):
                manifests[name_key(numbered[1])].append(path)
    inputs: dict[str, list[int]] = defaultdict(list)
    for position, stem in enumerate(stems):
        inputs[name_key(stem)].append(position)

    names: dict[int, str] = {}
    taken: set[Path] = set()
    for key, positions in inputs.items():
        if not manifests[key] or (
            len(positions) == 1 and [name_key(p.stem) for p in manifests[key]] == [key]
        ):
            continue
        earlier = {path: facts for path in manifests[key] if (facts := _facts(path, key))}
        now = {
            at: (_content(sources[at]), os.path.realpath(sources[at]))
            for at in positions
            if earlier
        }
        # The same scan at the same place; then one that has moved; then one that has changed.
        for compared in (slice(None), slice(1), slice(1, None)):
            free = defaultdict(list)
            for path in reversed([path for path in earlier if path not in taken]):
                free[earlier[path][compared]].append(path)
            for position, facts in now.items():
                if position not in names and free[facts[compared]]:
                    taken.add(path := free[facts[compared]].pop())
                    names[position] = path.stem
    return names


def _facts(path: Path, key: str) -> tuple[Any, str] | None:
    """Returns the fingerprint and the path of a manifest's scan, if that had this name."""
    with suppress(PssFastError, KeyError, TypeError, ValueError):
        manifest = read_json(path)
        if key in (name_key(manifest["source"]), name_key(Path(manifest["source"]).stem)):
            return str(manifest["fingerprint"]), os.path.realpath(
                path.parent / manifest["source_path"]
            )
    return None


def _content(source: Path) -> str | None:
    with suppress(PssFastError, OSError, ValueError):
        return fingerprint_of(source)
    return None
