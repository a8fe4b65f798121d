"""Labels really shredded strips by finding each on a scan of its page from before shredding."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, signal

from pss_fast.errors import InputError, PageError
from pss_fast.files.atomic import whole_file
from pss_fast.pages import Pixels
from pss_fast.runtime.workers import Workers
from pss_fast.shreds.bands import ROWS, ink_view
from pss_fast.shreds.pieces import find_pieces
from pss_fast.shreds.straighten import mean_width, outline, paper_of, straighten

_PITCH_TOLERANCE = 0.2

log = logging.getLogger(__name__)


class RealPage(NamedTuple):
    name: str
    whole: Pixels  # its ink before the shredding
    views: list[Pixels]  # the strips that were found on it, from the left
    rows: NDArray[np.float32]  # for each of them, the page's row at each of its own
    joins: NDArray[np.bool_]  # whether each touches the next, with no strip missing between


def real_pages(scans: Path, cut: Path | None, work: Path) -> list[RealPage]:
    """Returns the labelled pages under `scans`, and caches them in `work`.

    `scans` has `kind/name/`, with the whole page and then its strips on a backing. `cut` has
    `kind_name/` for some, with the same strips as another program cut them out.
    """
    folders = sorted(folder for folder in scans.glob("*/*") if folder.is_dir())
    if not folders:
        raise InputError(f"{scans} holds no shredded pages")
    tasks: list[tuple[Path, Path | None]] = [(folder, None) for folder in folders]
    if cut is not None:
        tasks += [(f, cut / _name(f)) for f in folders if (cut / _name(f)).is_dir()]
    work.mkdir(parents=True, exist_ok=True)
    pages = list(Workers(0).map(lambda task: _cached(*task, work), tasks))
    log.info("%d real pages with %d seams", len(pages), sum(p.joins.sum() for p in pages))
    return [page for page in pages if page.joins.any()]


def _name(folder: Path) -> str:
    return f"{folder.parent.name}_{folder.name}"


def _cached(folder: Path, cut: Path | None, work: Path) -> RealPage:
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
        candidates = (other for other, _ in found if other and abs(other.x - place.x) < pitch / 2)
        if max(candidates, key=lambda other: other.correlation) is place:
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


_SHRINK = 3


_SEGMENT = 192  # rows that are found as one


_SKEWS = np.radians(np.arange(-3, 3.1, 0.5))


_REACH = 16


_MARGIN = 192


_MIN_INK = 40  # pixels, for a segment to be looked for


_MIN_CORRELATION = 0.6


Plane = NDArray[np.float32]


class Place(NamedTuple):
    x: float  # of the strip's middle, on the page
    y: NDArray[np.float64]  # of each of its rows
    correlation: float


def find_places(page: Pixels, views: list[Pixels]) -> list[Place | None]:
    """Finds each strip on the page, or gives None for one with too little ink.

    `page` is ink at the working scale.
    """
    padded = np.pad(ndimage.gaussian_filter(page / np.float32(255), 1), _MARGIN)
    small = _shrunk(padded)
    sheared = [_sheared(small, skew) for skew in _SKEWS]
    inks = [ndimage.gaussian_filter(view[..., 0] / np.float32(255), 1) for view in views]
    # The strips of a page share their skew, and those with most ink tell it best.
    richest = sorted(inks, key=np.sum)[-len(inks) // 3 :][:3]
    best = np.argmax([sum(_locate(s, _shrunk(ink))[0] for ink in richest) for s in sheared])
    places = []
    for view, ink in zip(views, inks, strict=True):
        _, top, left = _locate(sheared[best], _shrunk(ink))
        rows = np.arange(ROWS)
        x = _SHRINK * left + np.tan(_SKEWS[best]) * (_SHRINK * top + rows - len(padded) / 2)
        places.append(_refined(padded, view, ink, x, _SHRINK * top))
    return places


def _shrunk(ink: Plane) -> Plane:
    return np.asarray(Image.fromarray(ink).reduce(_SHRINK))


def _sheared(page: Plane, skew: float) -> Plane:
    slope = np.tan(skew)
    matrix = 1, slope, -slope * len(page) / 2, 0, 1, 0
    image = Image.fromarray(page)
    moved = image.transform(image.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    return np.asarray(moved)


def _locate(area: Plane, part: Plane) -> tuple[float, int, int]:
    """Returns the highest normalised correlation, with its row and column."""
    part = part - part.mean()
    products = signal.fftconvolve(area, part[::-1, ::-1], "valid")
    sums, squares = (_window_sums(area.astype(float) ** power, part.shape) for power in (1, 2))
    spread = (squares - sums**2 / part.size).clip(0) + 1
    correlation = products / np.sqrt(spread * (np.square(part).sum() + 1))
    top, left = np.unravel_index(correlation.argmax(), correlation.shape)
    return float(correlation[top, left]), int(top), int(left)


def _window_sums(area: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.float64]:
    total = np.pad(area.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    total = total[shape[0] :] - total[: -shape[0]]
    return np.asarray(total[:, shape[1] :] - total[:, : -shape[1]])


def _refined(
    page: Plane, view: Pixels, ink: Plane, x: NDArray[np.float64], top: int
) -> Place | None:
    left_edge, right_edge = outline(paper_of(view))
    found, tried = [], 0
    for start in range(0, ROWS - _SEGMENT + 1, _SEGMENT // 2):
        rows = slice(start, start + _SEGMENT)
        first, last = int(left_edge[rows].mean()) + 2, int(right_edge[rows].mean()) - 2
        part = ink[rows, first:last]
        if part[part > 0.3].sum() < _MIN_INK:
            continue
        tried += 1
        row, column = top + start - _REACH, int(x[rows].mean()) + first - _REACH
        area = page[max(row, 0) :, max(column, 0) :]
        area = area[: _SEGMENT + 2 * _REACH, : part.shape[1] + 2 * _REACH]
        if min(row, column) < 0 or area.shape[0] < _SEGMENT or area.shape[1] < part.shape[1]:
            continue
        correlation, down, across = _locate(area, part)
        if correlation > _MIN_CORRELATION:
            centre = start + np.average(np.arange(_SEGMENT), weights=part.sum(1))
            aside = column + across + part.shape[1] / 2 - x[int(centre)]
            found.append((centre, aside, row + down - start, correlation))
    if len(found) < max(tried / 2, 1):
        return None
    centres, beside, below, correlations = np.array(sorted(found)).T
    every = np.arange(ROWS)
    below = np.interp(every, centres, ndimage.median_filter(below, 3, mode="nearest"))
    return Place(float(x.mean() + np.median(beside)), every + below, float(correlations.mean()))
