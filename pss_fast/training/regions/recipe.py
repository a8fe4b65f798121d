"""Loads the recipe, which says what the region model is trained on, and for how long."""

from dataclasses import dataclass, field
from pathlib import Path

from pss_fast.training.common.command import reading_recipe

BUNDLED = Path(__file__).with_name("bundled.toml")


@dataclass(frozen=True)
class Stage:
    steps: int
    rate: float
    shares: dict[str, float]  # of the windows: invented, templates and real


@dataclass(frozen=True)
class Recipe:
    name: str
    templates: list[str]
    held_out_every: int
    emblems: str
    invented_pages: int  # the number of synthetic pages
    real: str
    real_density: float
    gauge_steps: int  # for the density network
    stages: list[Stage]
    sources: list[dict[str, str]] = field(default_factory=list)  # for the card


def load_recipe(path: Path) -> Recipe:
    with reading_recipe(path) as table:
        table["stages"] = [Stage(**stage) for stage in table["stages"]]
        return Recipe(**table)
