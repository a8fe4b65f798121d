"""Loads the recipe, which says what a splitting model is trained on, and for how long."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pss_fast.errors import OptionError
from pss_fast.training.common.command import reading_recipe

BUNDLED = Path(__file__).with_name("bundled.toml")
BUNDLED_ENCODER = BUNDLED.with_name("encoder.toml")  # of the model that `BUNDLED` starts from


@dataclass(frozen=True)
class SourceSpec:
    """Documents of one origin: `files` of one document each, a labelled `stream`, or generated."""

    name: str
    licence: str = "none stated"
    max_pages: int = 400
    weight: float = 1.0
    base: bool = False  # what all the encoders start from, so it is never held out
    keep_back: bool = False  # of a base source: only the last encoder sees every second document
    ocr: bool = False  # for the pages that have no text layer
    repository: str = ""
    commit: str = ""
    files: list[str] = field(default_factory=lambda: ["**/*.[pP][dD][fF]"])
    exclude: list[str] = field(default_factory=list)
    stream: str = ""
    generated: bool = False

    @property
    def key(self) -> str:
        """Names the source's files in the work folder. It changes when other pages are read."""
        return _digest(asdict(replace(self, licence="", weight=0, base=False, keep_back=False)))

    @property
    def publisher(self) -> str:
        return self.repository.partition("/")[0] or self.name


@dataclass(frozen=True)
class Recipe:
    name: str
    sources: list[SourceSpec]
    sequence_steps: int
    start_model: str = ""  # a model folder whose encoder is kept, and whose scorer is fine-tuned
    base_steps: int = 0
    fold_steps: int = 0  # for each encoder that leaves a fold out
    steps: int = 0  # for the encoder that ships
    slim_steps: int = 0  # 0 keeps the whole encoder
    folds: int = 2
    batch_pages: int = 48
    seed: int = 0
    pretrained: bool = True

    @property
    def key(self) -> str:
        """Names the checkpoints, so that a changed recipe does not resume from another's."""
        sources = [replace(source, licence="") for source in self.sources]
        settings = asdict(replace(self, name="", sources=sources, sequence_steps=0))
        del settings["slim_steps"]
        return _digest(settings)

    def fold_of(self, source: SourceSpec) -> int | None:
        """Returns the fold in which the source is held out, or None for a base source."""
        return None if source.base else self.turn_of(source)

    def turn_of(self, source: SourceSpec) -> int:
        """Returns a fold for any source. Whole publishers take turns, in the recipe's order."""
        publishers = list(dict.fromkeys(spec.publisher for spec in self.sources))
        return publishers.index(source.publisher) % self.folds


def _digest(settings: object) -> str:
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:12]


def _sources(table: dict[str, Any]) -> list[SourceSpec]:
    return [
        SourceSpec(**{"name": source.get("repository", "")} | source)
        for source in table.get("sources", ())
    ]


def load_recipe(path: Path) -> Recipe:
    with reading_recipe(path) as table:
        table["sources"] = _sources(table)
        if "start_recipe" in table:
            with reading_recipe(path.parent / table.pop("start_recipe")) as earlier:
                known = _sources(earlier)
            table["sources"][:0] = (
                replace(s, base=True, keep_back=False, ocr=False) for s in known
            )
        recipe = Recipe(**table)
    if recipe.folds < 2 or {*map(recipe.fold_of, recipe.sources)} != {None, *range(recipe.folds)}:
        raise OptionError(
            f"{path}: it needs a base source, and two folds or more with a source each"
        )
    if any(source.keep_back and not source.base for source in recipe.sources):
        raise OptionError(f"{path}: keep_back is for a base source")
    if not recipe.start_model and min(recipe.base_steps, recipe.fold_steps, recipe.steps) < 1:
        raise OptionError(f"{path}: it needs base_steps, fold_steps and steps, or a start_model")
    return recipe
