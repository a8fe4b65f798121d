"""Files -> strips. A picture is one strip, or a scan of many on a backing."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from pss_fast.errors import InputError, PageError, PssFastError, WorkerCrash
from pss_fast.pages import PageRef
from pss_fast.pages.collection import collect
from pss_fast.pages.colours import Picture, read_picture
from pss_fast.pages.image_facts import DEFAULT_DPI
from pss_fast.pages.parallel import open_in_worker
from pss_fast.pages.stream import Item
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.shreds.earlier import written_files
from pss_fast.shreds.pieces import find_pieces
from pss_fast.shreds.straighten import straighten
from pss_fast.shreds.strip import Origin, Strip

MAX_STRIPS = 20_000

# Shredders cut strips of up to 12 mm from the whole sheet, and cross-cut pieces of up to 60 mm.
_MIN_LENGTH_BY_WIDTH = 15
_MIN_INCHES = 2.5
_SAME_LENGTH = 0.1


@dataclass
class Pile:
    strips: list[Strip] = field(default_factory=list)
    short: list[Strip] = field(default_factory=list)  # too short to be matched
    errors: dict[str, str] = field(default_factory=dict)  # by the name of a file or of its page
    paths: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_pile(
    sources: Item | Iterable[Item],
    password: str | None,
    threads: Executor,
    workers: Workers,
    progress: Progress,
) -> Pile:
    pile = Pile()
    files = _named_files(sources, pile)
    if len(files) > MAX_STRIPS:
        raise _too_many()
    for done, part in enumerate(
        threads.map(lambda f: _read_file(f[0], f[1], password, workers), files), 1
    ):
        pile.strips += part.strips
        pile.short += part.short
        pile.errors |= part.errors
        if len(pile.strips) + len(pile.short) > MAX_STRIPS:
            raise _too_many()
        progress(done, len(files))
    _check_kind(pile)
    # One that is as long as the others is only broad, as a sheet's outermost can be.
    lengths = np.array([strip.length for strip in pile.strips])
    pieces, pile.short = pile.short, []
    for piece in pieces:
        is_whole = np.sum(np.abs(piece.length / lengths - 1) < _SAME_LENGTH) > len(lengths) / 5
        (pile.strips if is_whole else pile.short).append(piece)
    return pile


def _named_files(sources: Item | Iterable[Item], pile: Pile) -> list[tuple[str, Item]]:
    """Notes their paths, and what was skipped, in `pile`."""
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


def _too_many() -> InputError:
    return InputError(f"there are over {MAX_STRIPS:,} strips, which is the limit of one pile")


def _check_kind(pile: Pile) -> None:
    if len(pile.short) > len(pile.strips):
        ratio = np.median([piece.length / piece.width for piece in pile.short])
        hint = ""
        if pile.short[0].length > 2 * _MIN_INCHES * DEFAULT_DPI:
            hint = ". If they are whole strips, scan them on a colour that their print lacks"
        raise InputError(
            f"these look like cross-cut pieces: {len(pile.short):,} of "
            f"{len(pile.short) + len(pile.strips):,} are short, such as {pile.short[0].name}, and "
            f"about {ratio:.0f} times as long as they are wide. "
            "Only strips that run the length of the sheet can be put together" + hint
        )
    if not pile.strips:
        causes = (f"there is no readable strip; {name}: {why}" for name, why in pile.errors.items())
        raise InputError(next(causes, "there is no image"))


def _read_file(file: str, source: Item, password: str | None, workers: Workers) -> Pile:
    pile = Pile()
    workers = workers if isinstance(source, Path) else workers.on_threads()
    try:
        with closing(open_in_worker(workers, source, password, probe=False)) as stream:
            for number, ref in enumerate(stream.pages, 1):
                name = f"{file}#p{number}" if len(stream.pages) > 1 else file
                try:
                    for strip in _strips_of(_decoded(ref, workers), name, file, number):
                        (pile.short if _is_short(strip) else pile.strips).append(strip)
                except PageError as error:
                    pile.errors[name] = str(error)
                if len(pile.strips) + len(pile.short) > MAX_STRIPS:
                    break
    except PssFastError as error:
        pile.errors[file] = str(error)
    return pile


def _is_short(strip: Strip) -> bool:
    """A low dpi is not believed: programs write 72 or 96 when they know none."""
    least = max(_MIN_LENGTH_BY_WIDTH * strip.width, _MIN_INCHES * max(strip.dpi, DEFAULT_DPI))
    return strip.length < least


def _decoded(ref: PageRef, workers: Workers) -> Picture:
    try:
        return workers.call(read_picture, ref)
    except WorkerCrash as error:
        raise PageError("the decoder crashed on this page") from error


def _strips_of(picture: Picture, name: str, file: str, page: int) -> Iterator[Strip]:
    pieces = find_pieces(picture.pixels)
    for number, (pixels, box) in enumerate(pieces, 1):
        own = f"{name}#{number}" if len(pieces) > 1 else name
        yield Strip.of(straighten(pixels), picture.dpi, own, box and Origin(file, page, box))
