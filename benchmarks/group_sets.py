"""The labelled documents that grouping is measured on."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from labelled import data_folder
from PIL import Image

from pss_fast.grouping.degrade import degrade


class GroupSet(NamedTuple):
    name: str
    level: str
    files: list[Path]

    @property
    def labels(self) -> list[str]:
        return [file.parent.name for file in self.files]


def group_sets(keep: Path) -> list[GroupSet]:
    """Shuffled, so that no result can lean on the order of the files."""

    def files(name: str) -> list[Path]:
        found = sorted((data_folder() / "groups" / name).glob("*/*.webp"))
        return [found[index] for index in np.random.default_rng(0).permutation(len(found))]

    templates = files("templates")
    damaged = [_degraded(file, seed, keep / "degraded") for seed, file in enumerate(templates)]
    return [
        GroupSet("templates", "template", templates),
        GroupSet("templates, degraded", "template", damaged),
        GroupSet("types", "type", files("types")),
        GroupSet("types_hard", "type", files("types_hard")),
    ]


def _degraded(file: Path, seed: int, folder: Path) -> Path:
    path = folder / file.parent.name / f"{file.stem}.png"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        page = np.asarray(Image.open(file).convert("L"))
        Image.fromarray(degrade(page, seed)).save(path, compress_level=1)
    return path
