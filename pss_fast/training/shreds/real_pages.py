"""Really shredded pages, cut out, put in order and kept in the work folder."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.errors import InputError, PageError
from pss_fast.files.atomic import whole_file
from pss_fast.pages import Pixels
from pss_fast.runtime.cores import core_count
from pss_fast.shreds.bands import ROWS, ink_view
from pss_fast.shreds.pieces import find_pieces
from pss_fast.shreds.straighten import mean_width, straighten
from pss_fast.training.shreds.matching import Place, find_places

_PITCH_TOLERANCE = 0.2

log = logging.getLogger(__name__)


class RealPage(NamedTuple):
    name: str
    whole: Pixels  # its ink before the shredding
    views: list[Pixels]  # the strips that were found on it, from the left
    rows: NDArray[np.float32]  # for each of them, the page's row at each of its own
    joins: NDArray[np.bool_]  # whether each touches the next, with no strip missing between


def real_pages(scans: Path, cut: Path | None, work: Path) -> list[RealPage]:
    """`scans` has `kind/name/`, with the whole page and then its strips on a backing.

    `cut` has `kind_name/` for some, with the same strips as another program cut them out.
    """
    folders = sorted(folder for folder in scans.glob("*/*") if folder.is_dir())
    if not folders:
        raise InputError(f"{scans} holds no shredded pages")
    jobs: list[tuple[Path, Path | None]] = [(folder, None) for folder in folders]
    if cut is not None:
        jobs += [(f, cut / _name(f)) for f in folders if (cut / _name(f)).is_dir()]
    work.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(core_count()) as threads:
        pages = list(threads.map(lambda job: _kept(job[0], job[1], work), jobs))
    log.info("%d real pages with %d seams", len(pages), sum(p.joins.sum() for p in pages))
    return [page for page in pages if page.joins.any()]


def _name(folder: Path) -> str:
    return f"{folder.parent.name}_{folder.name}"


def _kept(folder: Path, cut: Path | None, work: Path) -> RealPage:
    path = work / f"{_name(folder)}{'-cut' if cut else ''}.npz"
    if not path.exists():
        page = _labelled(folder, cut)
        with whole_file(path) as file:
            np.savez(file, *page.views, whole=page.whole, rows=page.rows, joins=page.joins)
    with np.load(path) as kept:
        views = [kept[f"arr_{number}"] for number in range(len(kept["rows"]))]
        return RealPage(_name(folder), kept["whole"], views, kept["rows"], kept["joins"])


def _labelled(folder: Path, cut: Path | None) -> RealPage:
    first, *scans = sorted(folder.iterdir())
    image = Image.open(first).convert("L")
    scale = ROWS / image.height
    whole = 255 - np.asarray(image.resize((round(image.width * scale), ROWS)))
    strips = _from_scans(scans) if cut is None else _from_files(cut)
    views = [ink_view(straighten(strip), scale) for strip in strips]
    pitch = float(np.median([mean_width(view) for view in views]))
    found = [pair for pair in zip(find_places(whole, views), views, strict=True) if pair[0]]
    kept: list[tuple[Place, Pixels]] = []
    for place, view in found:
        assert place is not None
        rivals = (other for other, _ in found if other and abs(other.x - place.x) < pitch / 2)
        if max(rivals, key=lambda other: other.likeness) is place:
            kept.append((place, view))
    kept.sort(key=lambda pair: pair[0].x)
    steps = np.diff([place.x for place, _ in kept])
    rows = np.array([place.y for place, _ in kept], np.float32).reshape(-1, ROWS)
    joins = np.abs(steps / pitch - 1) < _PITCH_TOLERANCE
    return RealPage(_name(folder), whole, [view for _, view in kept], rows, joins)


def _from_scans(scans: list[Path]) -> Iterator[Pixels]:
    for path in scans:
        scan = np.asarray(Image.open(path))
        with suppress(PageError):  # a bare backing
            yield from (p.pixels for p in find_pieces(scan) if len(p.pixels) > 0.9 * len(scan))


def _from_files(folder: Path) -> Iterator[Pixels]:
    return (np.asarray(Image.open(path).convert("LA")) for path in sorted(folder.iterdir()))
