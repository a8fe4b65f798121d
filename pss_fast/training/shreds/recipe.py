"""Loads the recipe, which says what the seam model is trained on, and for how long."""

from dataclasses import dataclass, field
from pathlib import Path

from pss_fast.training.common.command import reading_recipe

BUNDLED = Path(__file__).with_name("bundled.toml")


@dataclass(frozen=True)
class Script:
    pages: int
    fonts: list[str]
    letters: str = ""  # the first and the last of each range


@dataclass(frozen=True)
class Recipe:
    name: str
    steps: int
    judge_piles: int  # simulated sets of strips that the seam classifier trains on
    scans: str
    held_out_every: int
    documents: str
    document_pages: int
    scripts: dict[str, Script]
    cut_strips: str | None = None
    chinese_texts: list[str] = field(default_factory=list)
    sources: list[dict[str, str]] = field(default_factory=list)  # for the card


def load_recipe(path: Path) -> Recipe:
    with reading_recipe(path) as table:
        table["scripts"] = {name: Script(**script) for name, script in table["scripts"].items()}
        return Recipe(**table)
