"""Files -> pile -> pages, for both methods."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import get_args

import numpy as np

from pss_fast.errors import InputError, OptionError
from pss_fast.pages import Pixels
from pss_fast.pages.stream import Item
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.network import Device, Network
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.shreds.assembly import Assembly, assemble
from pss_fast.shreds.bands import ROWS, ink_view
from pss_fast.shreds.compose import Laid
from pss_fast.shreds.copies import find_copies
from pss_fast.shreds.model import DEFAULT_MODEL, Edges, SeamModel, describe_edges, is_blank
from pss_fast.shreds.paper.method import sort_by_layout
from pss_fast.shreds.pile import Pile, read_pile
from pss_fast.shreds.result import Method, RebuiltPage, Seam, Unshredding
from pss_fast.shreds.scales import working_scales

_NARROWEST_PAGE = 1 / 6  # of the widest
_MOST_FOR_LAYOUT = 8_000  # Its matcher holds a number for each pair.
_UNEVEN = 0.08  # of the usual length; A4 and letter differ by less
_TELLING = 3  # A chain of more strips tells which way is up.


def unshred(
    sources: Item | Iterable[Item],
    *,
    method: Method = "seams",
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
    password: str | None = None,
    workers: int | None = 0,
    progress: Progress | None = None,
) -> Unshredding:
    """`sources` are folders, files or images: one strip each, or many on a coloured backing.

    `workers` is the number of child processes that decode files, as for a `Splitter`.
    """
    if method not in get_args(Method):
        raise OptionError(f"method must be seams or layout, not {method!r}")
    report = progress or (lambda *_: None)
    with closing(Workers(workers)) as decoders, _threads() as threads:
        seam_model = SeamModel.load(model, device)
        pile = read_pile(
            sources, password, threads, decoders, lambda done, all: report(done, 2 * all)
        )
        if method == "layout" and len(pile.strips) > _MOST_FOR_LAYOUT:
            raise InputError(f"the method layout is limited to {_MOST_FOR_LAYOUT:,} strips")
        kept, parts, unplaced = _describe(
            pile, seam_model.encoder, threads, lambda done, all: report(all + done, 2 * all)
        )
        assembly, doubtful = Assembly([], {}), list[int]()
        if kept:
            edges = Edges.joined(parts)
            if copies := find_copies(edges):
                unplaced |= {kept[at].strip.name: "copy" for at in sorted(copies)}
                single = np.setdiff1d(np.arange(len(kept)), list(copies))
                kept, edges = [kept[at] for at in single], edges.of_strips(single)
            assembly = assemble(edges, seam_model.judge, threads)
        if kept and method == "layout":
            assembly, doubtful = _by_layout(list(threads.map(_view, kept)), assembly)
    pages, loose = _pages(assembly, kept)
    unplaced = {row.strip.name: "unmatched" for row in loose} | unplaced
    return Unshredding(
        method,
        seam_model.name,
        seam_model.encoder.device,
        pages,
        unplaced,
        pile.errors,
        {s.name: s.origin for s in (*pile.strips, *pile.short) if s.origin},
        [kept[strip].strip.name for strip in doubtful],
        _warnings(pile, kept, pages),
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


def _describe(
    pile: Pile, encoder: Network, threads: Executor, progress: Progress
) -> tuple[list[Laid], list[Edges], dict[str, str]]:
    """The strips that take part, their edges, and why each of the others does not."""

    def look(row: Laid) -> Edges | None:
        view, length = _view(row), row.strip.length * row.scale
        return None if is_blank(view) else describe_edges(view, encoder, length)

    laid = list(map(Laid, pile.strips, working_scales(pile.strips)))
    left_out = dict.fromkeys(pile.errors, "unreadable") | {s.name: "short" for s in pile.short}
    kept, parts, seen = [], [], set()
    for done, (row, edges) in enumerate(zip(laid, threads.map(look, laid), strict=True), 1):
        progress(done, len(laid))
        if edges is None or row.strip.data in seen:
            left_out[row.strip.name] = "copy" if edges else "blank"
        else:
            seen.add(row.strip.data)
            kept.append(row)
            parts.append(edges)
    return kept, parts, left_out


def _view(row: Laid) -> Pixels:
    return ink_view(row.strip.pixels(), row.scale)


def _by_layout(views: list[Pixels], by_seams: Assembly) -> tuple[Assembly, list[int]]:
    """The paper takes strips to be upright. One narrow strip cannot tell, but a chain can."""
    is_turned = [False] * len(views)
    for edge in (edge for chain in by_seams.chains if len(chain) > _TELLING for edge in chain):
        is_turned[edge // 2] = bool(edge % 2)
    upright = [view[::-1, ::-1] if is_turned[at] else view for at, view in enumerate(views)]
    found = sort_by_layout(upright)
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


def _warnings(pile: Pile, strips: list[Laid], pages: list[RebuiltPage]) -> list[str]:
    warnings = list(pile.warnings)
    if short := pile.short:
        warnings.append(
            f"pieces that are too short to be strips, as if cross-cut: {len(short):,}, such as "
            f"{short[0].name}"
        )
    if odd := [
        row.strip for row in strips if abs(row.strip.length * row.scale / ROWS - 1) > _UNEVEN
    ]:
        warnings.append(
            f"strips of another length, which are not joined to the rest: {len(odd):,}, such as "
            f"{odd[0].name}; are they torn, or did the scanner cut them off?"
        )
    return warnings + ["no page came together"] * (not pages)
