"""The name and format of a result's JSON file, and the files that it lists."""

from contextlib import suppress
from pathlib import Path

from pss_fast.errors import InputError
from pss_fast.files.json_csv import read_json

MANIFEST = "pages.json"
FORMAT = 1


def written_files(folder: Path) -> set[str]:
    """Returns the names of an earlier result's files in this folder, by its manifest."""
    with suppress(InputError, KeyError, TypeError):
        manifest = read_json(folder / MANIFEST)
        if "unplaced" in manifest:
            return {MANIFEST, *manifest["files"]}
    return set()
