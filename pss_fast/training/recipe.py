"""What a model is trained on, and for how long."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from pss_fast.errors import OptionError, cause

BUNDLED = Path(__file__).with_name("bundled.toml")


@dataclass(frozen=True)
class SourceSpec:
    """Documents of one origin: `files` of one document each, a labelled `stream`, or generated."""

    name: str
    licence: str
    max_pages: int = 1000
    weight: float = 1.0
    held_out: bool = False
    late: bool = False  # joins for the last stage only, with the middles of its long documents
    repository: str = ""
    commit: str = ""
    files: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    stream: str = ""
    generated: bool = False


@dataclass(frozen=True)
class Recipe:
    name: str
    seed: int
    steps: tuple[int, int, int]
    sources: list[SourceSpec]
    pretrained: bool


def load_recipe(path: Path) -> Recipe:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        first, second, third = map(int, table["steps"])
        sources = [SourceSpec(**source) for source in table["source"]]
        steps, pretrained = (first, second, third), table.get("pretrained", True)
        recipe = Recipe(table["name"], table.get("seed", 0), steps, sources, pretrained)
    except KeyError as error:
        raise OptionError(f"{path}: the key {error} is missing") from error
    except (OSError, TypeError, ValueError) as error:
        raise OptionError(f"{path}: {cause(error)}") from error
    if len({source.held_out for source in sources if not source.late}) < 2:
        raise OptionError(f"{path}: at least one source must be held out, and one must not")
    return recipe
