"""Loads the recipe, which says what the recogniser is trained on, and for how long."""

from dataclasses import dataclass, field
from pathlib import Path

from pss_fast.training.common.command import reading_recipe

BUNDLED = Path(__file__).with_name("bundled.toml")


@dataclass(frozen=True)
class SourceSpec:
    """Real pages of one origin."""

    repository: str = ""
    commit: str = ""
    licence: str = "none stated"
    files: list[str] = field(default_factory=lambda: ["**/*.[pP][dD][fF]"])
    exclude: list[str] = field(default_factory=list)
    pages: int = 100
    ocr: bool = False  # They are scans, and OCR labels their lines. Otherwise text layers do.
    held_out: bool = False

    @property
    def name(self) -> str:
        return self.repository or self.files[0]


@dataclass(frozen=True)
class FontGroup:
    weight: float
    files: list[str]  # patterns of file names. Each is one family, and is as likely as any.


@dataclass(frozen=True)
class Recipe:
    name: str
    steps: int
    synthetic_sheets: int
    font_folders: list[str]
    fonts: dict[str, FontGroup]
    languages: dict[str, float]  # the weight of each, by its code in wordfreq
    other_scripts: dict[str, list[str]]  # the fonts for languages of which only digits are read
    sources: list[SourceSpec]


def load_recipe(path: Path) -> Recipe:
    with reading_recipe(path) as table:
        table["fonts"] = {name: FontGroup(**group) for name, group in table["fonts"].items()}
        table["sources"] = [SourceSpec(**source) for source in table["sources"]]
        return Recipe(**table)
