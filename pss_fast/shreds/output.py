"""Publishes rebuilt pages as pictures, a PDF and a manifest: all of them or none."""

import os
import re
from contextlib import closing
from pathlib import Path
from typing import Any

from pss_fast.errors import OutputError, cause
from pss_fast.files.atomic import durable_file
from pss_fast.files.images.to_pdf import ImagesToPdf
from pss_fast.files.json_csv import json_bytes
from pss_fast.files.outputs import Inputs, check_free
from pss_fast.files.staging import Staging
from pss_fast.pages.images import ImagePage
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.shreds.compose import PlacedStrip, draw_strips, loose_sheets
from pss_fast.shreds.manifest import MANIFEST, written_files
from pss_fast.shreds.strip import Strip

_PDF = "pages.pdf"
_OUTPUT_NAME = r"pages\.(json|pdf)|(page|unplaced)-\d{3,}\.png"


def _files_to_replace(folder: Path, inputs: Inputs, force: bool) -> list[str]:
    """Lists an earlier result's files, the manifest first, and refuses any that must stay.

    All must go, since a surplus page would seem new.
    """
    try:
        names = os.listdir(folder) if os.path.lexists(folder) else []  # noqa: PTH208
    except OSError as error:
        raise OutputError(f"{folder}: {cause(error)}") from error
    taken = sorted((n for n in names if re.fullmatch(_OUTPUT_NAME, n)), key=lambda n: n != MANIFEST)
    ours = written_files(folder)
    for name in taken:
        if name not in ours or (folder / name).is_dir():
            raise OutputError(f"{folder / name} was not written by unshred, and is never replaced")
        check_free(folder / name, inputs, force)
    return taken


def prepare_folder(folder: Path, force: bool) -> None:
    """Finishes what a killed run has left, and refuses a folder that is taken."""
    Staging(folder, MANIFEST).recover()
    _files_to_replace(folder, Inputs(), force)


def write_pages(
    pages: list[list[PlacedStrip]],
    loose: list[Strip],
    manifest: dict[str, Any],
    folder: Path,
    inputs: Inputs,
    force: bool,
    progress: Progress | None,
) -> None:
    """Publishes the pages, the loose strips and the manifest, to which it adds the files' names."""
    sheets = loose_sheets(loose)
    names = [f"page-{number:03}.png" for number in range(1, len(pages) + 1)]
    for entry, name in zip(manifest["pages"], names, strict=True):
        entry["file"] = name
    names += [f"unplaced-{number:03}.png" for number in range(1, len(sheets) + 1)]
    if pages:
        names.append(_PDF)
    manifest["files"] = names
    prepare_folder(folder, force)
    with Staging(folder, MANIFEST).held() as staging:
        replaced = _files_to_replace(folder, inputs, force)
        files = _stage_pictures([*pages, *sheets], staging, progress)
        if pages:
            pictures = dict(enumerate(map(ImagePage, files[: len(pages)]), 1))
            with durable_file(staging.file(len(files))) as file:
                ImagesToPdf(pictures, {}, {}).write(file)
        staging.publish_with_manifest([*names, MANIFEST], json_bytes(manifest), replaced)


def _stage_pictures(
    sheets: list[list[PlacedStrip]], staging: Staging, progress: Progress | None
) -> list[Path]:
    """Draws each sheet as a PNG, on all cores, and returns the staged files."""

    def save(position: int) -> Path:
        image = draw_strips(sheets[position])
        with durable_file(staging.file(position)) as file:
            image.save(file, "PNG", compress_level=3, dpi=image.info["dpi"])
        return staging.file(position)

    files = []
    with closing(Workers(0).map(save, range(len(sheets)))) as saved:
        for path in saved:
            files.append(path)
            if progress:
                progress(len(files), len(sheets))
    return files
