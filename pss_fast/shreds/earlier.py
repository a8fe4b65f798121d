"""Knows the files of an earlier result, which are neither strips nor anyone else's files."""

from contextlib import suppress
from pathlib import Path

from pss_fast.errors import InputError
from pss_fast.files.json_csv import read_json

MANIFEST = "pages.json"
OUTPUT_NAME = r"pages\.(json|pdf)|(page|unplaced)-\d{3,}\.png"


def written_files(folder: Path) -> set[str]:
    with suppress(InputError, KeyError, TypeError):
        manifest = read_json(folder / MANIFEST)
        if "unplaced" in manifest:
            return {MANIFEST, *manifest["files"]}
    return set()
