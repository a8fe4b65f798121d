"""Keeps a copy of a manifest beside its scan in a watch folder's `done`.

Another system may empty the output folder, and the corrections would go with it.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pss_fast.errors import InputError, cause
from pss_fast.files.atomic import replace_whole
from pss_fast.files.json_csv import json_bytes
from pss_fast.manifest import Manifest, read_manifest
from pss_fast.pages import Stream
from pss_fast.pages.inputs import stream_name

log = logging.getLogger(__name__)


def keep_copy(
    manifest: Manifest,
    scan: Path,
    folder: Path,
    write: Callable[[Path, bytes], None] = replace_whole,
) -> None:
    """Writes the copy into the folder that the scan is in, or is about to move to.

    It has the name of a label file, and lists no files, since none lie there.
    """
    path = _path_of_copy(scan, folder)
    if path.exists() and not _copy_of(path, manifest):
        log.warning("%s is in the way, so the scan's manifest is not kept", path)
        return
    copy = manifest.copy()
    copy.pop("files", None)
    copy["source_path"], copy["kept"] = scan.name, True
    if "sources" in copy:
        copy["sources"] = [{**s, "path": f"{scan.name}/{s['name']}"} for s in copy["sources"]]
    write(path, json_bytes(copy))


def update_kept_copy(stream: Stream, manifest: Manifest) -> None:
    """Writes a corrected manifest over the copy that a watch folder keeps, unless that is newer."""
    if not (scan := stream.path) or not ("review" in manifest or manifest.get("reviewed")):
        return
    if (kept := _copy_of(_path_of_copy(scan, scan.parent), manifest)) is None:
        return
    theirs, ours = (one.get("review", {}).get("finished_at") for one in (kept, manifest))
    try:
        if not (theirs and ours) or datetime.fromisoformat(theirs) <= datetime.fromisoformat(ours):
            keep_copy(manifest, scan, scan.parent)
    except (OSError, TypeError, ValueError) as error:
        log.warning("the corrections cannot be kept beside %s: %s", scan, cause(error))


def remove_kept_copy(scan: Path) -> None:
    """Removes the copy beside a scan, if there is one."""
    with suppress(InputError):
        if read_manifest(path := _path_of_copy(scan, scan.parent)).get("kept"):
            path.unlink()


def _path_of_copy(scan: Path, folder: Path) -> Path:
    return folder / f"{stream_name(scan)}.json"


def _copy_of(path: Path, manifest: Manifest) -> Manifest | None:
    with suppress(InputError):
        found = read_manifest(path)
        if found.get("kept") and found.get("fingerprint") == manifest["fingerprint"]:
            return found
    return None
