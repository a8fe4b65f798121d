"""Makes the labelled lines of a recipe on all cores, and caches them in the work folder."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pss_fast.training.common.checkpoints import checkpoint_path
from pss_fast.training.common.parallel import map_on_all_cores
from pss_fast.training.reading.labelled_lines import (
    LabelledLine,
    load_lines,
    real_lines,
    save_lines,
    synthetic_lines,
)
from pss_fast.training.reading.recipe import Recipe

_SHEETS_PER_FILE = 250

log = logging.getLogger(__name__)


class Corpus(NamedTuple):
    synthetic: list[LabelledLine]
    from_layers: list[LabelledLine]
    from_ocr: list[LabelledLine]
    held_out: list[LabelledLine]


class _Part(NamedTuple):
    kind: str  # a field of `Corpus`
    name: str
    path: Path
    make_lines: Callable[[], Iterator[LabelledLine]]


def load_corpus(recipe: Recipe, data: Path, work: Path) -> Corpus:
    """Returns the recipe's lines, and first makes those that the work folder lacks."""
    (folder := work / "lines").mkdir(parents=True, exist_ok=True)
    parts = list(_parts(recipe, data, folder))
    missing = [part for part in parts if not part.path.exists()]
    for part, count in zip(missing, map_on_all_cores(_make, missing), strict=True):
        log.info("%s: %d lines", part.name, count)
    corpus = Corpus([], [], [], [])
    for part in parts:
        getattr(corpus, part.kind).extend(load_lines(part.path))
    return corpus


def _parts(recipe: Recipe, data: Path, folder: Path) -> Iterator[_Part]:
    def path_for(*inputs: object) -> Path:
        return checkpoint_path(folder, "lines", *inputs).with_suffix(".npz")

    for spec in recipe.sources:
        kind = "held_out" if spec.held_out else "from_ocr" if spec.ocr else "from_layers"
        path = path_for(replace(spec, licence="", held_out=False))
        yield _Part(kind, spec.name, path, partial(real_lines, spec, data))
    for first in range(0, recipe.synthetic_sheets, _SHEETS_PER_FILE):
        seeds = range(first, min(first + _SHEETS_PER_FILE, recipe.synthetic_sheets))
        path = path_for(seeds, recipe.fonts, recipe.languages, recipe.other_scripts)
        yield _Part(
            "synthetic", f"sheets to {seeds.stop}", path, partial(synthetic_lines, recipe, seeds)
        )


def _make(part: _Part) -> int:
    save_lines(lines := list(part.make_lines()), part.path)
    return len(lines)
