"""Makes sets of strips whose true order is known, to train the seam classifier on."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.pages import Pixels
from pss_fast.runtime.network import Network
from pss_fast.runtime.workers import Workers
from pss_fast.shreds.bands import ROWS, ink_view, is_blank
from pss_fast.shreds.edges import Edges, encode_edges
from pss_fast.shreds.simulate.shredder import NO_DAMAGE, Damage, shred_page
from pss_fast.shreds.straighten import straighten
from pss_fast.training.shreds.pages import DPI, PageMaker
from pss_fast.training.shreds.real_pages import RealPage

Random = np.random.Generator

_KINDS = "latin", "latin", "chinese", "chinese", "document", "document"
_STRIPS = 220  # in a simulated set


class LabelledStrips(NamedTuple):
    """Strips with their true places. They are upright and in order, which assembly ignores."""

    edges: Edges
    pages: NDArray[np.int64]
    places: NDArray[np.int64]  # from the left, counting the strips that are not here

    def truth(self, pairs: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Returns for pairs of edges whether they are next in order, and whether they touch."""
        first, second = np.sort(pairs).T
        left, right = first // 2, second // 2
        is_next = (first % 2 == 1) & (second == first + 1) & (self.pages[left] == self.pages[right])
        return np.stack([is_next, is_next & (self.places[right] == self.places[left] + 1)], 1)

    def part(self, random: Random) -> "LabelledStrips":
        """Returns the strips of some of the pages, often with a few missing."""
        pages = np.unique(self.pages)
        count = round(len(pages) * random.choice([0.1, 0.3, 0.6, 1, 1]))
        kept = np.isin(self.pages, random.choice(pages, max(count, 1), replace=False))
        kept &= random.random(len(kept)) >= random.choice([0, 0, 0, 0.02, 0.06, 0.15])
        strips = np.flatnonzero(kept)
        return LabelledStrips(self.edges.of_strips(strips), self.pages[strips], self.places[strips])


def real_strips(pages: list[RealPage], encoder: Network) -> LabelledStrips:
    rows = (
        (view, number, place)
        for number, page in enumerate(pages)
        for view, place in zip(page.views, np.cumsum([0, *2 - page.joins]), strict=True)
    )
    return _encoded(rows, encoder)


def simulated_strips(maker: PageMaker, encoder: Network, random: Random) -> LabelledStrips:
    kinds = [kind for kind in (*_KINDS, random.choice(list(maker.kinds))) if kind in maker.kinds]
    kind, width = str(random.choice(kinds)), random.choice([3, 3, 4, 6, 7, 7, 10, 14])
    width = 3 if kind == "chinese" and random.random() < 0.5 else width
    damage = NO_DAMAGE
    if random.random() > 0.2:
        skew, offset = random.choice([0.2, 1, 1, 3]), random.uniform(0.5, 2)
        damage = Damage(0, skew, offset, random.choice([0, 0, 0.3]), random.uniform(0.1, 0.4))
    is_sideways, side = random.random() < 0.07, random.choice([0, 0, 0.1])

    def rows() -> Iterator[tuple[Pixels, int, int]]:
        for number, page in enumerate(maker.pages(kind, random)):
            margin = int(side * page.shape[1])  # as on pages whose text runs to the edge
            page = np.rot90(page) if is_sideways else page[:, margin : page.shape[1] - margin]
            for place, strip in enumerate(shred_page(page, DPI, width, damage, random)):
                yield ink_view(straighten(strip), ROWS / len(page)), number, place

    return _encoded(islice(rows(), int(_STRIPS * (1.5 if width < 5 else 1))), encoder)


def _encoded(rows: Iterator[tuple[Pixels, int, int]], encoder: Network) -> LabelledStrips:
    def encode(row: tuple[Pixels, int, int]) -> tuple[Edges, int, int]:
        view, page, place = row
        return encode_edges(view, encoder), page, place

    printed = (row for row in rows if not is_blank(row[0]))
    edges, pages, places = zip(*Workers(0).map(encode, printed), strict=True)
    return LabelledStrips(Edges.joined(list(edges)), np.array(pages), np.array(places))
