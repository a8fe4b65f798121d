"""Finds the manifests under folders, and keeps a small record of each scan's latest."""

import os
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

import xxhash

from pss_fast.errors import InputError, cause
from pss_fast.files.json_csv import read_json
from pss_fast.manifest import Manifest, read_manifest
from pss_fast.service.report.counts import Counts, counts_of

# No other job's JSON, and no label file, has all the keys of either set. There are two, so that a
# manifest which has lost a key is still known for one.
_MARKS = {"source", "documents", "pages"}, {"fingerprint", "checksum", "page_count"}
# What all copies of a manifest share, whatever was corrected or written in between.
_IDENTITY = "source", "fingerprint", "split_at", "checksum"


class Scan(NamedTuple):
    day: date
    changed: tuple[float, float]  # the last time that its manifest records, and the file's own
    counts: Counts


def read_scans(folders: Iterable[Path]) -> tuple[list[Scan], list[str]]:
    """Returns each scan once, and a message for each file or subfolder that had to be skipped."""
    scans: dict[int, Scan] = {}
    problems: list[str] = []
    for path in (path for folder in folders for path in _json_files(folder, problems)):
        try:
            if manifest := _manifest_in(path):
                scan = _scan_of(manifest, path)
                key = xxhash.xxh3_128_intdigest(ascii([*map(manifest.get, _IDENTITY)]).encode())
                if key not in scans or scan.changed > scans[key].changed:
                    scans[key] = scan
        except InputError as error:
            if os.path.lexists(path):  # A watch folder moves files while they are counted.
                problems.append(str(error))
    return list(scans.values()), sorted(set(problems))


def _json_files(folder: Path, problems: list[str]) -> Iterator[Path]:
    """Yields the JSON files at any depth, apart from hidden ones and those behind a folder's link.

    Unlike `files_below`, it keeps no list of all files, and goes on after a closed subfolder.
    """

    def note(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            problems.append(f"{error.filename}: {cause(error)}")

    for parent, subfolders, names in os.walk(folder, onerror=note):
        subfolders[:] = (name for name in subfolders if not name.startswith("."))
        for name in names:
            if name.lower().endswith(".json") and not name.startswith("."):
                yield Path(parent, name)


def _manifest_in(path: Path) -> Manifest | None:
    """Reads a manifest, or returns None for other JSON. What is not JSON may have been one."""
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 - never raise
        return None  # Reading a pipe would wait for ever.
    try:
        return read_manifest(path)
    except InputError:
        content = read_json(path)
        if isinstance(content, dict) and any(keys <= content.keys() for keys in _MARKS):
            raise
        return None


def _scan_of(manifest: Manifest, path: Path) -> Scan:
    review = manifest.get("review", {})
    texts = manifest.get("written_at"), review.get("started_at"), review.get("finished_at")
    split_at = manifest.get("split_at")
    try:
        modified = path.stat().st_mtime
        day = datetime.fromisoformat(split_at).date() if split_at else date.fromtimestamp(modified)
        times = [datetime.fromisoformat(text).timestamp() for text in (split_at, *texts) if text]
    except OSError as error:
        raise InputError(f"{path}: {cause(error)}") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: a time is not of the form 2027-01-31T09:30:00+01:00") from error
    # Recorded times come first, since copying a folder gives all its files new dates.
    return Scan(day, (max(times, default=0), modified), counts_of(manifest))
