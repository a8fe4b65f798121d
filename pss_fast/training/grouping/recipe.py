"""Loads the recipe, which says what the grouping model is trained on, and for how long."""

from dataclasses import dataclass, field
from pathlib import Path

from pss_fast.training.common.command import reading_recipe

BUNDLED = Path(__file__).with_name("bundled.toml")


@dataclass(frozen=True)
class FileSet:
    """Documents of one type."""

    type: str
    files: list[str]
    exclude: list[str] = field(default_factory=list)
    template: str | None = None  # a pattern for the path, whose first group names the template
    pages: int = 1  # how many of each file's pages count as documents


@dataclass(frozen=True)
class Source:
    repository: str
    sets: list[FileSet]
    commit: str = ""
    licence: str = "none stated"
    held_out: bool = False  # never trained on: the thresholds are chosen on it
    measure_only: bool = False  # not even that: benchmarks/classes.py measures on it


@dataclass(frozen=True)
class SyntheticSet:
    templates: int
    copies: int
    siblings: int = 1  # so many templates share a letterhead and a style


@dataclass(frozen=True)
class Recipe:
    name: str
    sources: list[Source]
    invented: dict[str, SyntheticSet]  # the synthetic documents of each type
    look_steps: int  # for the appearance encoder
    word_steps: int  # for the lexicon's term embeddings
    pretrained: bool = True


def load_recipe(path: Path) -> Recipe:
    with reading_recipe(path) as table:
        table["sources"] = [
            Source(**source | {"sets": [FileSet(**files) for files in source["sets"]]})
            for source in table["sources"]
        ]
        table["invented"] = {
            kind: SyntheticSet(**n) for kind, n in table.get("invented", {}).items()
        }
        return Recipe(**table)
