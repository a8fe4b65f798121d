"""Publishes a screenshot's files: all or none, the LabelMe file last, and never over labels."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from pss_fast.errors import InputError, OutputError
from pss_fast.files.atomic import durable_file
from pss_fast.files.json_csv import json_bytes, read_json
from pss_fast.files.names import free_name
from pss_fast.files.outputs import Inputs, check_free
from pss_fast.files.staging import Staging
from pss_fast.regions import labelme
from pss_fast.regions.shapes import Region

MASK, OVERLAY, SCREENSHOT, LABELS = ".mask.png", ".overlay.png", ".png", ".json"
_PICTURES = {"regions": (MASK, OVERLAY), "render": (SCREENSHOT,)}


class FreeStems:
    """Hands out unique stems: a second of one name gets `_2`, whatever its letter case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, wanted: Path) -> Path:
        name = free_name(str(wanted), lambda name: name.casefold() in self._taken)
        self._taken.add(name.casefold())
        return Path(name)


def with_ending(stem: Path, ending: str) -> Path:
    return stem.with_name(stem.name + ending)


def recover_files(stem: Path) -> None:
    """Finishes or removes what a killed process has staged for this stem."""
    Staging(stem.parent, stem.name + LABELS).recover()


def check_files(stem: Path, command: str, inputs: Inputs, force: bool) -> list[str]:
    """Lists the earlier files to replace, and refuses any that must stay.

    It first finishes what a killed run has left.
    """
    labels, *pictures = (with_ending(stem, ending) for ending in (LABELS, *_PICTURES[command]))
    recover_files(stem)
    if (is_earlier := os.path.lexists(labels)) and _writer_of(labels) != command:
        raise OutputError(
            f"{labels} holds labels or corrections, and is never replaced; choose another folder"
        )
    taken = [path for path in (labels, *pictures) if os.path.lexists(path)]
    for path in taken:
        if not is_earlier or path.is_dir():
            raise OutputError(f"{path} was not written by {command}, and is never replaced")
        check_free(path, inputs, force)
    return [path.name for path in taken]


def write_files(
    stem: Path, pictures: Iterable[Image.Image], labels: dict[str, Any], inputs: Inputs, force: bool
) -> Path:
    """Publishes the pictures and the labels, and returns the LabelMe file."""
    path, command = with_ending(stem, LABELS), labels[labelme.OURS]["command"]
    replaced, endings = check_files(stem, command, inputs, force), _PICTURES[command]
    with Staging(stem.parent, path.name).held() as staging:
        for position, picture in enumerate(pictures):
            with durable_file(staging.file(position)) as file:
                picture.save(file, "PNG", compress_level=1)
        names = [stem.name + ending for ending in (*endings, LABELS)]
        staging.publish_with_manifest(names, json_bytes(labels), replaced)
    return path


def write_rendered(
    image: Image.Image, regions: Sequence[Region], density: float, stem: Path, force: bool
) -> Path:
    """Publishes a rendered screenshot with its labels, and returns the LabelMe file."""
    labels = labelme.as_json(
        regions, stem.name + SCREENSHOT, None, image.size, command="render", density=density
    )
    return write_files(stem, [image], labels, Inputs(), force)


def _writer_of(path: Path) -> str | None:
    with suppress(InputError):
        return labelme.untouched_output_of(read_json(path))
    return None
