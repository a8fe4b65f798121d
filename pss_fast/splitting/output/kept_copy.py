"""Keeps a copy of a manifest beside its scan in a watch folder's `done`.

Another system may empty the output folder, and the corrections would go with it.
"""

import logging
from contextlib import suppress
from pathlib import Path

from pss_fast.errors import InputError, cause
from pss_fast.files.atomic import replace_whole
from pss_fast.files.json_csv import json_bytes
from pss_fast.manifest import Manifest, read_manifest
from pss_fast.pages import Stream
from pss_fast.pages.inputs import stream_name

log = logging.getLogger(__name__)


def keep_copy(manifest: Manifest, scan: Path, folder: Path) -> None:
    """Writes the copy into the folder that the scan is in, or is about to move to.

    It has the name of a label file, and lists no files, since none lie there.
    """
    path = folder / f"{stream_name(scan)}.json"
    if path.exists() and not _is_copy_of(path, manifest):
        log.warning("%s is in the way, so the scan's manifest is not kept", path)
        return
    copy = manifest.copy()
    copy.pop("files", None)
    copy["source_path"], copy["kept"] = scan.name, True
    if "sources" in copy:
        copy["sources"] = [{**s, "path": f"{scan.name}/{s['name']}"} for s in copy["sources"]]
    replace_whole(path, json_bytes(copy))


def update_kept_copy(stream: Stream, manifest: Manifest) -> None:
    """Writes a corrected manifest over its copy, if a watch folder keeps one."""
    if (scan := stream.path) and _is_copy_of(scan.parent / f"{stream_name(scan)}.json", manifest):
        try:
            keep_copy(manifest, scan, scan.parent)
        except OSError as error:
            log.warning("the corrections cannot be kept beside %s: %s", stream.path, cause(error))


def _is_copy_of(path: Path, manifest: Manifest) -> bool:
    with suppress(InputError):
        found = read_manifest(path)
        return bool(found.get("kept")) and found.get("fingerprint") == manifest["fingerprint"]
    return False
