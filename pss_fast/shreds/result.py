"""The result of putting one pile of strips together."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from PIL import Image

from pss_fast.runtime.workers import Progress
from pss_fast.shreds.compose import Laid, draw_strips
from pss_fast.shreds.strip import Origin, Strip

FORMAT = 1
_SURE = 0.9

Method = Literal["seams", "layout"]


@dataclass(frozen=True, slots=True)
class Seam:
    confidence: float  # that the two strips are of one page, with no other of the pile between
    gap: bool  # paper seems to be missing between them

    @property
    def is_doubtful(self) -> bool:
        return self.confidence < _SURE


@dataclass(frozen=True, eq=False)
class RebuiltPage:
    strips: list[str]  # from the left
    seams: list[Seam]  # one fewer
    turned: list[str]  # those that were upside down
    _laid: list[Laid] = field(repr=False)

    def image(self) -> Image.Image:
        return draw_strips(self._laid)


@dataclass(frozen=True, eq=False)
class Unshredding:
    method: Method
    model: str
    device: str
    pages: list[RebuiltPage]
    unplaced: dict[str, str]  # with the reason: blank, unmatched, short, copy or unreadable
    errors: dict[str, str]  # why those that are unreadable are
    origins: dict[str, Origin] = field(repr=False)
    doubtful_edges: list[str]  # of the method layout
    warnings: list[str]
    paths: list[Path] = field(repr=False)
    leftovers: list[Strip] = field(repr=False)  # unplaced, and with something on them

    def as_json(self) -> dict[str, Any]:
        pages = [
            {"strips": p.strips, "seams": list(map(asdict, p.seams)), "turned": p.turned}
            for p in self.pages
        ]
        origins = [{"strip": name, **at._asdict()} for name, at in self.origins.items()]
        return {
            "format": FORMAT,
            "method": self.method,
            "model": self.model,
            "device": self.device,
            "pages": pages,
            "unplaced": list(self.unplaced),
            "reasons": self.unplaced,
            "errors": self.errors,
            "origins": origins,
            **({"doubtful_edges": self.doubtful_edges} if self.method == "layout" else {}),
            "warnings": self.warnings,
        }

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        force: bool = False,
        progress: Progress | None = None,
    ) -> dict[str, Any]:
        """A PNG of each page, a PDF of them all, and the JSON, which it returns."""
        from pss_fast.shreds.output import write_pages

        return write_pages(self, Path(folder), force, progress)
