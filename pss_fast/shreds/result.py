"""The result of putting one pile of strips together."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from PIL import Image

from pss_fast.errors import PssFastError
from pss_fast.files.outputs import Inputs
from pss_fast.runtime.workers import Progress
from pss_fast.shreds.compose import PlacedStrip, draw_strips
from pss_fast.shreds.manifest import FORMAT
from pss_fast.shreds.output import write_pages
from pss_fast.shreds.strip import Origin, Strip

_SURE = 0.9

Method = Literal["seams", "layout"]


@dataclass(frozen=True, slots=True)
class Seam:
    """The join between two neighbouring strips of a page."""

    confidence: float  # that the two strips are of one page, with no other of the pile between
    gap: bool  # paper seems to be missing between them

    @property
    def is_doubtful(self) -> bool:
        return self.confidence < _SURE


@dataclass(frozen=True, eq=False)
class RebuiltPage:
    """One page: the names of its strips in order, and the seams between them."""

    strips: list[str]  # from the left
    seams: list[Seam]  # one fewer
    turned: list[str]  # those that were upside down
    _placed: list[PlacedStrip] = field(repr=False)

    def image(self) -> Image.Image:
        """Draws the page from its strips."""
        return draw_strips(self._placed)


@dataclass(frozen=True, eq=False)
class Unshredding:
    """The pages that were put together from one pile, and the strips that found none."""

    method: Method
    model: str
    device: str
    pages: list[RebuiltPage]
    unplaced: dict[str, str]  # with the reason: blank, unmatched, short, copy or unreadable
    failures: dict[str, PssFastError]  # by the name of each unreadable file or page
    origins: dict[str, Origin] = field(repr=False)
    doubtful_edges: list[str]  # of the method layout
    warnings: list[str]
    paths: list[Path] = field(repr=False)
    loose: list[Strip] = field(repr=False)  # unplaced, and with something on them

    @property
    def errors(self) -> dict[str, str]:
        """The message for each unreadable file or page."""
        return {name: str(error) for name, error in self.failures.items()}

    def as_json(self) -> dict[str, Any]:
        """Returns the content of pages.json, without the names of written files."""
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
        """Writes a PNG of each page, a PDF of them all, and the JSON, which it returns."""
        manifest, pages = self.as_json(), [page._placed for page in self.pages]
        write_pages(pages, self.loose, manifest, Path(folder), Inputs(self.paths), force, progress)
        return manifest
