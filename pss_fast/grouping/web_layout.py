"""Embeds a screenshot's layout, so that `group` sorts web pages by it, whatever they say."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from pss_fast.grouping.pipeline import Document, DocumentPages, DocumentRecord
from pss_fast.pages.stream import PathLike
from pss_fast.regions.batch import collect_screenshots
from pss_fast.regions.finder import RegionFinder
from pss_fast.regions.pipeline import EXTRA_MEMORY
from pss_fast.regions.result import PageRegions
from pss_fast.regions.shapes import draw_mask
from pss_fast.runtime.neighbours import Vectors, unit_vectors
from pss_fast.runtime.network import Device
from pss_fast.runtime.worker_process import Shared

# In CSS pixels. Further down, a page's length follows its text, and its parts drift.
_TOP = 1280
_CELLS, _FINE = 32, 4
# Logo and menu stay where they are when the content changes.
_WEIGHTS = {"logo": 1.0, "menu": 1.5}
_CONTENT_WEIGHT = 0.6


def layout_vector(page: PageRegions) -> Vectors:
    """Returns a blurred map of each class. A class counts by its place, and not by its area."""
    side = _CELLS * _FINE
    shrunk = [region.scaled(1 / page.density) for region in page.regions]
    stretch = side * page.density / page.size[0], side / _TOP
    placed = (r.of_box(r.label, np.multiply(r.box, stretch * 2)) for r in shrunk)
    mask = np.asarray(draw_mask(placed, (side, side), page.classes))
    maps = []
    for number, name in enumerate(page.classes[1:], 1):
        shares = (mask == number).reshape(_CELLS, _FINE, _CELLS, _FINE).mean((1, 3))
        roots = np.sqrt(ndimage.gaussian_filter(shares, 1 if name in _WEIGHTS else (2.5, 1)))
        maps.append(_WEIGHTS.get(name, _CONTENT_WEIGHT) * roots / max(np.linalg.norm(roots), 1))
    return np.ravel(maps).astype(np.float32)


class LayoutMethod(Shared):
    """Embeds screenshots by the regions in them. It is the encoder `regions` of `Grouper`."""

    # DBSCAN's knee would make a group of any five pages. Chosen on invented layouts.
    eps: float | None = 0.05
    collect = staticmethod(collect_screenshots)
    more_bytes = EXTRA_MEMORY

    def __init__(self, model: PathLike | None, device: Device) -> None:
        self._finder = RegionFinder(model, device)
        self.name, self.device = f"regions, {self._finder.model}", self._finder.device

    def embed_document(self, document: Document, *_: object) -> DocumentRecord:
        """Takes a screenshot from its file to its record. It needs no reader and no password."""
        assert not isinstance(document, DocumentPages)  # which only a split brings
        page = self._finder.find(document)
        return DocumentRecord((layout_vector(page),) if page.regions else ())

    def vectors(self, documents: Sequence[tuple[Vectors, ...]]) -> Vectors:
        """Returns a unit vector for each document's features."""
        return unit_vectors(np.stack([features[0] for features in documents]))
