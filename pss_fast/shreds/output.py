"""Pages that were put together from strips -> pictures, a PDF and JSON: all of them or none."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from pss_fast.errors import OutputError, cause
from pss_fast.files.atomic import durable_file
from pss_fast.files.images.to_pdf import ImagesToPdf
from pss_fast.files.json_csv import json_bytes
from pss_fast.files.outputs import Inputs, check_free
from pss_fast.files.staging import Staging
from pss_fast.pages.images import ImagePage
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.workers import Progress
from pss_fast.shreds.compose import draw_strips, in_rows
from pss_fast.shreds.earlier import MANIFEST, OUTPUT_NAME, written_files
from pss_fast.shreds.result import Unshredding

_PDF = "pages.pdf"


def _earlier_outputs(folder: Path, inputs: Inputs, force: bool) -> list[str]:
    """Those that must make way, the JSON first. Left in place, a surplus page would seem new."""
    try:
        names = os.listdir(folder) if os.path.lexists(folder) else []  # noqa: PTH208
    except OSError as error:
        raise OutputError(f"{folder}: {cause(error)}") from error
    taken = sorted((n for n in names if re.fullmatch(OUTPUT_NAME, n)), key=lambda n: n != MANIFEST)
    ours = written_files(folder)
    for name in taken:
        if name not in ours or (folder / name).is_dir():
            raise OutputError(f"{folder / name} was not written by unshred, and is never replaced")
        check_free(folder / name, inputs, force)
    return taken


def prepare_folder(folder: Path, force: bool) -> None:
    """Finishes what a killed run has left, and refuses a folder that is taken."""
    Staging(folder, MANIFEST).recover()
    _earlier_outputs(folder, Inputs(), force)


def write_pages(
    result: Unshredding, folder: Path, force: bool, progress: Progress | None
) -> dict[str, Any]:
    sheets = in_rows(result.leftovers)
    drawings = [page.image for page in result.pages]
    drawings += [partial(draw_strips, row) for row in sheets]
    names = [f"page-{number:03}.png" for number in range(1, len(result.pages) + 1)]
    manifest = result.as_json()
    for entry, name in zip(manifest["pages"], names, strict=True):
        entry["file"] = name
    names += [f"unplaced-{number:03}.png" for number in range(1, len(sheets) + 1)]
    manifest["files"] = names + [_PDF] * bool(result.pages)
    prepare_folder(folder, force)
    with Staging(folder, MANIFEST).held() as staging:
        replaced = _earlier_outputs(folder, Inputs(result.paths), force)
        files = [staging.file(position) for position in range(len(names))]
        with ThreadPoolExecutor(core_count()) as threads:
            saved = threads.map(lambda draw, path: _save(draw(), path), drawings, files)
            for done, _ in enumerate(saved, 1):
                if progress:
                    progress(done, len(files))
        if result.pages:
            pictures = dict(enumerate(map(ImagePage, files[: len(result.pages)]), 1))
            with durable_file(staging.file(len(names))) as file:
                ImagesToPdf(pictures, {}, {}).write(file)
            names.append(_PDF)
        with durable_file(staging.file(len(names))) as file:
            file.write(json_bytes(manifest))
        staging.seal([*names, MANIFEST], replaced)
        staging.publish_or_undo()
    return manifest


def _save(image: Image.Image, path: Path) -> None:
    with durable_file(path) as file:
        image.save(file, "PNG", compress_level=3, dpi=image.info["dpi"])
