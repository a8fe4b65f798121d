"""Files -> pile -> pages, for both methods."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import get_args

import numpy as np

from pss_fast.errors import OptionError
from pss_fast.pages import Pixels
from pss_fast.pages.stream import Item
from pss_fast.runtime.network import Device
from pss_fast.runtime.threads import core_count
from pss_fast.runtime.workers import Progress
from pss_fast.shreds.assembly import Assembly, assemble
from pss_fast.shreds.bands import ink_view
from pss_fast.shreds.compose import Laid
from pss_fast.shreds.layout.method import sort_by_layout
from pss_fast.shreds.model import DEFAULT_MODEL, Edges, SeamModel, describe_edges, is_blank
from pss_fast.shreds.pile import Pile, read_pile
from pss_fast.shreds.result import Method, RebuiltPage, Seam, Unshredding

_NARROWEST_PAGE = 1 / 6  # of the widest
_UPRIGHT_SCALE = 50  # brings the encoder's odds down to what they are worth


def unshred(
    sources: Item | Iterable[Item],
    *,
    method: Method = "seams",
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
    password: str | None = None,
    progress: Progress | None = None,
) -> Unshredding:
    """`sources` are folders, files or images: one strip each, or many on a coloured backing."""
    if method not in get_args(Method):
        raise OptionError(f"method must be seams or layout, not {method!r}")
    seam_model = SeamModel.load(model, device)
    report = progress or (lambda *_: None)
    with _threads() as threads:
        pile = read_pile(sources, password, threads, lambda done, all: report(done, 2 * all))
        unplaced = dict.fromkeys(pile.errors, "unreadable") | {s.name: "short" for s in pile.short}
        laid = [Laid(*pair) for pair in zip(pile.strips, pile.scales(), strict=True)]

        def look(row: Laid) -> tuple[Edges, Pixels | None] | None:
            if is_blank(view := ink_view(row.strip.pixels(), row.scale)):
                return None
            return describe_edges(view, seam_model.encoder), view if method == "layout" else None

        kept, parts, views, seen = [], [], [], set()
        for done, (row, found) in enumerate(zip(laid, threads.map(look, laid), strict=True), 1):
            report(len(laid) + done, 2 * len(laid))
            # A file that was saved twice would be its own strongest rival.
            if found is None or row.strip.data in seen:
                unplaced[row.strip.name] = "copy" if found else "blank"
                continue
            seen.add(row.strip.data)
            kept.append(row)
            parts.append(found[0])
            views.append(found[1])
        assembly, doubtful = Assembly([], {}), list[int]()
        if kept:
            edges = Edges.joined(parts)
            parts.clear()
            if method == "layout":
                assembly, doubtful = _by_layout([v for v in views if v is not None], edges)
            else:
                assembly = assemble(edges, seam_model.judge, threads, seam_model.shift_bias)
    pages, loose = _pages(assembly, kept)
    unplaced |= {row.strip.name: "unmatched" for row in loose}
    return Unshredding(
        method,
        seam_model.name,
        seam_model.encoder.device,
        pages,
        unplaced,
        pile.errors,
        {s.name: s.origin for s in (*pile.strips, *pile.short) if s.origin},
        [kept[strip].strip.name for strip in doubtful],
        _warnings(pile, pages),
        pile.paths,
        [*(row.strip for row in loose), *pile.short],
    )


@contextmanager
def _threads() -> Iterator[Executor]:
    threads = ThreadPoolExecutor(core_count(), "pss-fast")
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


def _by_layout(views: list[Pixels], edges: Edges) -> tuple[Assembly, list[int]]:
    """The paper takes strips to be upright, so the encoder sets them so."""
    odds = edges.upright[1::2] / _UPRIGHT_SCALE
    prior = (np.sum(odds > 1) + 1) / (np.sum(odds < -1) + 1)
    is_turned = (odds + np.log(prior) < 0).tolist()
    found = sort_by_layout(
        [v[::-1, ::-1] if t else v for v, t in zip(views, is_turned, strict=True)]
    )
    chains = [[edge ^ is_turned[edge // 2] for edge in chain] for chain in found.assembly.chains]
    joins = {edge ^ is_turned[edge // 2]: join for edge, join in found.assembly.joins.items()}
    return Assembly(chains, joins), found.doubtful


def _pages(assembly: Assembly, strips: list[Laid]) -> tuple[list[RebuiltPage], list[Laid]]:
    """A scrap of a few strips is no page. Its strips stay in order among the loose ones."""
    pages, loose = [], []
    least = max(2, _NARROWEST_PAGE * max(map(len, assembly.chains), default=0))
    for chain in sorted(assembly.chains, key=min):
        row = [strips[edge // 2]._replace(is_turned=bool(edge % 2)) for edge in chain]
        if len(chain) < least:
            loose += row
            continue
        joins = [assembly.joins[edge] for edge in chain[1:]]
        row[1:] = (
            laid._replace(shift=join.shift, follows_gap=join.is_gap)
            for laid, join in zip(row[1:], joins, strict=True)
        )
        names = [laid.strip.name for laid in row]
        seams = [Seam(round(join.confidence, 4), join.is_gap) for join in joins]
        pages.append(RebuiltPage(names, seams, [r.strip.name for r in row if r.is_turned], row))
    return pages, loose


def _warnings(pile: Pile, pages: list[RebuiltPage]) -> list[str]:
    short = f"{len(pile.short):,} of the pieces are too short to be strips; are they cross-cut?"
    return pile.warnings + [short] * bool(pile.short) + ["no page came together"] * (not pages)
