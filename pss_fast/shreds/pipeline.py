"""Runs the whole method: reads the strips, encodes their edges, and assembles the pages."""

import os
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from typing import get_args

import numpy as np

from pss_fast.errors import InputError, OptionError
from pss_fast.pages import Pixels
from pss_fast.pages.stream import Item
from pss_fast.runtime.network import Device
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.shreds.assembly import Assembly, assemble
from pss_fast.shreds.bands import ROWS, ink_view, is_blank, working_scales
from pss_fast.shreds.compose import PlacedStrip
from pss_fast.shreds.edges import Edges, encode_edges, find_copies
from pss_fast.shreds.model import DEFAULT_MODEL, SeamModel
from pss_fast.shreds.paper.method import sort_by_layout
from pss_fast.shreds.pile import Pile, read_pile
from pss_fast.shreds.result import Method, RebuiltPage, Seam, Unshredding
from pss_fast.shreds.warp import load_kernel

_NARROWEST_PAGE = 1 / 6  # of the widest
_MOST_FOR_LAYOUT = 8_000  # Its matcher holds a number for each pair.
_LENGTH_TOLERANCE = 0.08  # of the usual length; A4 and letter differ by less
_STRIPS_PER_TASK = 8
_MOST_UNORIENTED = 3  # A chain of more strips shows which way is up.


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
    """Puts strips back together into pages.

    `sources` are folders, files or images: one strip each, or many on a coloured backing.
    `workers` is the number of worker processes, which read the files and encode the edges; None is
    up to one for each core. With 0, the work runs on threads.
    """
    if method not in get_args(Method):
        raise OptionError(f"method must be seams or layout, not {method!r}")
    seam_model, report = SeamModel(model, device), progress or (lambda *_: None)
    if workers != 0:
        load_kernel()
    with closing(Workers(workers)) as pool:
        pile = read_pile(sources, password, pool, lambda done, total: report(done, 2 * total))
        if method == "layout" and len(pile.strips) > _MOST_FOR_LAYOUT:
            raise InputError(f"the method layout is limited to {_MOST_FOR_LAYOUT:,} strips")
        strips, parts, unplaced = _encode_pile(
            pile, seam_model, pool, lambda done, total: report(total + done, 2 * total)
        )
    # From here on the pool has only its threads, which share the large arrays.
    assembly, doubtful = Assembly([], {}), list[int]()
    if strips:
        edges = Edges.joined(parts)
        if copies := find_copies(edges):
            unplaced |= {strips[at].strip.name: "copy" for at in sorted(copies)}
            single = np.setdiff1d(np.arange(len(strips)), list(copies))
            strips, edges = [strips[at] for at in single], edges.of_strips(single)
        assembly = assemble(edges, seam_model.classify, pool)
        if method == "layout":
            assembly, doubtful = _by_layout(list(pool.map(_view, strips)), assembly)
    pages, loose = _pages(assembly, strips)
    return Unshredding(
        method=method,
        model=seam_model.name,
        device=seam_model.encoder.device,
        pages=pages,
        unplaced={placed.strip.name: "unmatched" for placed in loose} | unplaced,
        failures=pile.failures,
        origins={s.name: s.origin for s in (*pile.strips, *pile.short) if s.origin},
        doubtful_edges=[strips[at].strip.name for at in doubtful],
        warnings=_warnings(pile, strips, pages),
        paths=pile.paths,
        loose=[*(placed.strip for placed in loose), *pile.short],
    )


def _encode_pile(
    pile: Pile, model: SeamModel, workers: Workers, progress: Progress
) -> tuple[list[PlacedStrip], list[Edges], dict[str, str]]:
    """Returns the strips to be matched, their edges, and why each of the others is left out.

    This is a second pass on the workers, since a strip's scale depends on all the others.
    """
    strips = list(map(PlacedStrip, pile.strips, working_scales(pile.strips)))
    left_out = dict.fromkeys(pile.failures, "unreadable") | {s.name: "short" for s in pile.short}
    kept, parts, seen = [], [], set()
    tasks = [strips[at : at + _STRIPS_PER_TASK] for at in range(0, len(strips), _STRIPS_PER_TASK)]
    workers.start(len(tasks))
    with closing(workers.map(partial(workers.call, _encode_strips, model), tasks)) as results:
        encoded = (edges for result in results for edges in result)
        for done, (placed, edges) in enumerate(zip(strips, encoded, strict=True), 1):
            progress(done, len(strips))
            if edges is None:
                left_out[placed.strip.name] = "blank"
            elif placed.strip.data in seen:
                left_out[placed.strip.name] = "copy"
            else:
                seen.add(placed.strip.data)
                kept.append(placed)
                parts.append(edges)
    return kept, parts, left_out


def _encode_strips(model: SeamModel, strips: list[PlacedStrip]) -> list[Edges | None]:
    """Encodes the two edges of each strip, as a worker's task. A blank strip gives None."""
    encoded: list[Edges | None] = []
    for placed in strips:
        view, length = _view(placed), placed.strip.length * placed.scale
        encoded.append(None if is_blank(view) else encode_edges(view, model.encoder, length))
    return encoded


def _view(placed: PlacedStrip) -> Pixels:
    return ink_view(placed.strip.pixels(), placed.scale)


def _by_layout(views: list[Pixels], by_seams: Assembly) -> tuple[Assembly, list[int]]:
    """Sorts the strips by the method layout, and also returns its doubtful outermost strips.

    That method needs upright strips. One narrow strip does not show which way is up, but a chain
    of the default method does.
    """
    is_turned = [False] * len(views)
    for chain in by_seams.chains:
        if len(chain) > _MOST_UNORIENTED:
            for edge in chain:
                is_turned[edge // 2] = bool(edge % 2)
    upright = [view[::-1, ::-1] if is_turned[at] else view for at, view in enumerate(views)]
    found = sort_by_layout(upright)
    chains = [[edge ^ is_turned[edge // 2] for edge in chain] for chain in found.assembly.chains]
    joins = {edge ^ is_turned[edge // 2]: join for edge, join in found.assembly.joins.items()}
    return Assembly(chains, joins), found.doubtful


def _pages(
    assembly: Assembly, strips: list[PlacedStrip]
) -> tuple[list[RebuiltPage], list[PlacedStrip]]:
    """Returns a page for each long chain, and the strips of the short chains in their order."""
    pages, loose = [], []
    least = max(2, _NARROWEST_PAGE * max(map(len, assembly.chains), default=0))
    for chain in sorted(assembly.chains, key=min):
        row = [strips[edge // 2]._replace(is_turned=bool(edge % 2)) for edge in chain]
        if len(chain) < least:
            loose += row
            continue
        joins = [assembly.joins[edge] for edge in chain[1:]]
        row[1:] = (
            placed._replace(shift=join.shift, follows_gap=join.is_gap)
            for placed, join in zip(row[1:], joins, strict=True)
        )
        names = [placed.strip.name for placed in row]
        turned = [placed.strip.name for placed in row if placed.is_turned]
        seams = [Seam(round(join.confidence, 4), join.is_gap) for join in joins]
        pages.append(RebuiltPage(names, seams, turned, row))
    return pages, loose


def _warnings(pile: Pile, strips: list[PlacedStrip], pages: list[RebuiltPage]) -> list[str]:
    warnings = list(pile.warnings)
    if short := pile.short:
        warnings.append(
            f"pieces that are too short to be strips, as if cross-cut: {len(short):,}, such as "
            f"{short[0].name}"
        )
    odd = [p.strip for p in strips if abs(p.strip.length * p.scale / ROWS - 1) > _LENGTH_TOLERANCE]
    if odd:
        warnings.append(
            f"strips of another length, which are not joined to the rest: {len(odd):,}, such as "
            f"{odd[0].name}; are they torn, or did the scanner cut them off?"
        )
    if not pages:
        warnings.append("no page came together")
    return warnings
