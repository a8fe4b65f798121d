"""Reads the input files into straight strips, on the workers.

A picture is one strip, or a scan of many on a backing. `cut_strips` is a worker's task.
"""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from pss_fast.errors import InputError, PageError, PssFastError, WorkerCrash
from pss_fast.pages import PageRef
from pss_fast.pages.collection import collect
from pss_fast.pages.colours import read_picture
from pss_fast.pages.images import ImagePage
from pss_fast.pages.parallel import CRASHED, map_pages, open_in_worker, workers_needed
from pss_fast.pages.resolution import DEFAULT_DPI
from pss_fast.pages.stream import Item
from pss_fast.runtime.process import memory_limit
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.shreds.manifest import written_files
from pss_fast.shreds.pieces import find_pieces
from pss_fast.shreds.straighten import straighten
from pss_fast.shreds.strip import Box, Origin, Strip

MAX_STRIPS = 20_000

# Shredders cut strips of up to 12 mm from the whole sheet, and cross-cut pieces of up to 60 mm.
_MIN_LENGTH_BY_WIDTH = 15
_MIN_INCHES = 2.5
_SAME_LENGTH = 0.1


# Each strip of a picture, not yet named, and its box unless it fills the picture.
PageStrips = list[tuple[Strip, Box | None]]


@dataclass
class Pile:
    """All the strips of one run, and what could not be read."""

    strips: list[Strip] = field(default_factory=list)
    short: list[Strip] = field(default_factory=list)  # too short to be matched
    failures: dict[str, PssFastError] = field(default_factory=dict)  # by a file's or page's name
    paths: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def cut_strips(ref: PageRef) -> PageStrips:
    """Decodes a page, cuts out its pieces of paper, and straightens and compresses each."""
    picture = read_picture(ref)
    pieces = find_pieces(picture.pixels)
    return [(Strip.of(straighten(pixels), picture.dpi), box) for pixels, box in pieces]


def read_pile(
    sources: Item | Iterable[Item], password: str | None, workers: Workers, progress: Progress
) -> Pile:
    """Reads every page of the sources. A file or page that fails is noted, and stops no other."""
    pile = Pile()
    files = _named_files(sources, pile)
    _check_count(len(files))
    items = [item for _, item in files]
    listed = _list_pages(items, password, workers)
    with closing(_cut_pages(items, listed, workers, progress)) as results:
        for (file, _), refs in zip(files, listed, strict=True):
            if isinstance(refs, PssFastError):
                pile.failures[file] = refs
                continue
            for page in range(1, len(refs) + 1):
                name = f"{file}#p{page}" if len(refs) > 1 else file
                _add_page(pile, next(results), name, file, page)
    _check_kind(pile)
    _keep_broad_strips(pile)
    return pile


def _list_pages(
    sources: list[Item], password: str | None, workers: Workers
) -> list[Sequence[PageRef] | PssFastError]:
    """Returns each source's pages, not yet decoded, or the error that opening it gave."""

    def pages_of(source: Item) -> Sequence[PageRef]:
        with closing(open_in_worker(workers, source, password, probe=False)) as stream:
            return stream.pages

    workers.start(workers_needed(len(sources)))
    return list(workers.on_threads().run_each(pages_of, sources))


def _cut_pages(
    sources: list[Item],
    listed: list[Sequence[PageRef] | PssFastError],
    workers: Workers,
    progress: Progress,
) -> Generator[PageStrips | PssFastError, None, None]:
    """Yields each page's strips, or its error. Pages in memory stay in this process."""
    refs: list[PageRef] = []
    in_memory: set[int] = set()
    for source, pages in zip(sources, listed, strict=True):
        if not isinstance(pages, PssFastError):
            refs += pages
            if not isinstance(source, Path):
                in_memory.update(map(id, pages))

    def cut_page(ref: PageRef) -> PageStrips | PssFastError:
        pool = workers.on_threads() if id(ref) in in_memory else workers
        # An image may take the whole limit to decode, and twice as much again to cut up.
        more = 2 * memory_limit() if isinstance(ref, ImagePage) else 0
        try:
            return pool.call(cut_strips, ref, more_bytes=more)
        except WorkerCrash:
            return PageError(CRASHED)
        except PssFastError as error:  # A copy, since its traceback would keep the picture.
            return error.reworded(str(error))

    workers.start(len(refs))  # A page with many strips is work enough for a worker.
    return map_pages(lambda task: list(map(cut_page, task)), refs, workers, progress)


def _add_page(
    pile: Pile, found: PageStrips | PssFastError, name: str, file: str, page: int
) -> None:
    """Names a page's strips and adds them to the pile, or notes its error."""
    if isinstance(found, PssFastError):
        pile.failures[name] = found
        return
    for number, (strip, box) in enumerate(found, 1):
        own_name = f"{name}#{number}" if len(found) > 1 else name
        named = replace(strip, name=own_name, origin=Origin(file, page, box) if box else None)
        (pile.short if _is_short(named) else pile.strips).append(named)
    _check_count(len(pile.strips) + len(pile.short))


def _keep_broad_strips(pile: Pile) -> None:
    """Counts a piece as a strip if it is as long as the others, however broad it is.

    A sheet's outermost strip can be much broader than the rest.
    """
    lengths = np.array([strip.length for strip in pile.strips])
    pieces, pile.short = pile.short, []
    for piece in pieces:
        is_whole = np.sum(np.abs(piece.length / lengths - 1) < _SAME_LENGTH) > len(lengths) / 5
        (pile.strips if is_whole else pile.short).append(piece)


def _named_files(sources: Item | Iterable[Item], pile: Pile) -> list[tuple[str, Item]]:
    """Returns each input with its name, and notes the paths and warnings in `pile`."""
    given = sources if isinstance(sources, list | tuple) else [sources]
    paths = [os.fspath(item) for item in given if isinstance(item, str | os.PathLike)]
    found, named = collect(sources, expected=(".json",)), set(paths)
    pile.warnings += found.warnings
    files, written = [], cache(written_files)
    for name, source in zip(found.names, found.documents, strict=True):
        if isinstance(source, Path):
            # The folder for the output often lies in that of the input.
            if name not in named and source.name in written(source.parent):
                continue
            pile.paths.append(source)
        if len(given) == len(paths) == 1 and name not in named:
            name = Path(name).relative_to(paths[0]).as_posix()
        files.append((name, source))
    return files


def _check_count(strips: int) -> None:
    if strips > MAX_STRIPS:
        raise InputError(f"there are over {MAX_STRIPS:,} strips, which is the limit of one pile")


def _check_kind(pile: Pile) -> None:
    """Refuses a pile that has no strips, or mostly cross-cut pieces."""
    if len(pile.short) > len(pile.strips):
        ratio = np.median([piece.length / piece.width for piece in pile.short])
        advice = ""
        if pile.short[0].length > 2 * _MIN_INCHES * DEFAULT_DPI:
            advice = ". If they are whole strips, scan them on a colour that their print lacks"
        raise InputError(
            f"these look like cross-cut pieces: {len(pile.short):,} of "
            f"{len(pile.short) + len(pile.strips):,} are short, such as {pile.short[0].name}, and "
            f"about {ratio:.0f} times as long as they are wide. "
            "Only strips that run the length of the sheet can be put together" + advice
        )
    if pile.strips:
        return
    if not pile.failures:
        raise InputError("there is no image")
    name, error = next(iter(pile.failures.items()))
    raise InputError(f"there is no readable strip; {name}: {error}", hint=error.hint)


def _is_short(strip: Strip) -> bool:
    """Says whether a piece is too short to be a strip.

    A low dpi is not believed: programs write 72 or 96 when they know none.
    """
    least = max(_MIN_LENGTH_BY_WIDTH * strip.width, _MIN_INCHES * max(strip.dpi, DEFAULT_DPI))
    return strip.length < least
