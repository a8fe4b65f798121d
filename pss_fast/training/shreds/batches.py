"""Draws batches of short segments of seams, real and simulated.

They come in runs from the same rows of one page, so that the hardest negatives share text lines.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from pss_fast.pages import Pixels
from pss_fast.shreds.bands import INKED, ROWS, edge_bands
from pss_fast.shreds.simulate.shredder import MM_PER_INCH, NO_DAMAGE, Damage, cut
from pss_fast.shreds.warp import warp_rows
from pss_fast.training.shreds.pages import DPI
from pss_fast.training.shreds.real_pages import RealPage

SEGMENT = 256  # rows
_SPARE = 48  # rows on each side, for the band to follow the edge
_WINDOW = SEGMENT + 2 * _SPARE
_JITTER = 4  # rows; neighbours never lie in step with the network's stride
_RUN = 7  # seams
_RUNS = 14
_REAL_SHARE = 0.4
_REAL_WHOLE_SHARE = 0.2  # of simulated cuts, those on real pages from before their shredding
_LEAST_INK = 20  # pixels
_WIDTHS_MM = 2, 3, 3, 3, 3, 4, 5, 6, 7, 7, 7, 9

Random = np.random.Generator


class EdgeBatch(NamedTuple):
    bands: Pixels  # right edges, and then the left edge that each of them meets
    upright: NDArray[np.float32]  # 1 or 0; 0.5 for blank paper; NaN where it is not training


def draw_batch(real: list[RealPage], pages: list[Pixels], random: Random) -> EdgeBatch:
    rights, lefts, upright = [], [], []
    for _ in range(_RUNS):
        if is_real := random.random() < _REAL_SHARE:
            views, joins = _real_run(real[random.integers(len(real))], random)
        else:
            wholes = [p.whole for p in real] if random.random() < _REAL_WHOLE_SHARE else pages
            views = _simulated_run(wholes[random.integers(len(wholes))], random)
            joins = np.ones(len(views) - 1, bool)
        tops = _SPARE + random.integers(_JITTER, size=len(views))
        cuts = zip(views, tops, strict=True)
        bands = np.stack([_segment(view, top) for view, top in cuts])
        bands[:, :, 0] = _toned(bands[:, :, 0], bands[:, :, 1], random)
        if mirrored := random.random() < (0.3 if is_real else 0.05):
            bands = bands[:, :, :, ::-1]
        rights.append(bands[:-1, 1][joins])
        lefts.append(bands[1:, 0][joins])
        # Real strips all lay upright in one scanner, whose traces would give the answer away.
        labels = np.full(len(joins), np.nan if mirrored or is_real else 1.0)
        has_ink = (bands[:, :, 0] > INKED).sum((1, 2, 3)) > _LEAST_INK
        labels[~has_ink[:-1] & ~has_ink[1:]] = 0.5
        upright += labels[joins].tolist()
    rightwards = np.array(upright, np.float32)
    return EdgeBatch(np.concatenate(rights + lefts), np.concatenate([rightwards, 1 - rightwards]))


def _segment(view: Pixels, top: int) -> Pixels:
    left, right = edge_bands(view)
    return np.stack(
        [left[:, _WINDOW - top - SEGMENT : _WINDOW - top], right[:, top : top + SEGMENT]]
    )


def _real_run(page: RealPage, random: Random) -> tuple[list[Pixels], NDArray[np.bool_]]:
    first = int(np.clip(random.integers(-3, len(page.views) - _RUN + 3), 0, None))
    first = min(first, max(len(page.views) - _RUN - 1, 0))
    views, rows = page.views[first : first + _RUN + 1], page.rows[first : first + _RUN + 1]
    step = random.uniform(0.8, 1.2)
    for _ in range(2):  # a second try for a stretch without ink
        top = int(random.integers(int(ROWS - _WINDOW * step)))
        if views[len(views) // 2][top : top + _WINDOW, :, 0].mean() > 3:
            break
    wanted = np.linspace(0, _WINDOW * step, _WINDOW) + rows[0, top]
    worn = random.random() < 0.25
    windows = []
    for view, own in zip(views, rows, strict=True):
        y = np.interp(wanted, np.maximum.accumulate(own), np.arange(ROWS))
        width = int(view.shape[1] / step) + 2
        window = warp_rows(view, np.array(-random.random()), y, np.array(step), np.array(0), width)
        if worn:  # as by a mask that was drawn tighter
            paper = np.pad(window[..., 1], ((0, 0), (1, 1)))
            window[..., 1] = np.minimum(paper[:, :-2], paper[:, 2:])
            window[..., 0] = np.minimum(window[..., 0], window[..., 1])
        windows.append(window)
    return windows, page.joins[first : first + _RUN]


def _simulated_run(page: Pixels, random: Random) -> list[Pixels]:
    per_mm, width_mm = DPI / MM_PER_INCH, random.choice(_WIDTHS_MM) * random.uniform(0.93, 1.07)
    width = round((_RUN + 2) * width_mm * per_mm)
    step = np.exp(random.uniform(-0.4, 0.25)) if random.random() < 0.5 else 1.0
    for _ in range(4):
        turn = np.radians(random.normal(0, 1.2))
        down, along = np.arange(_WINDOW) * step, (np.cos(turn) * step, np.sin(turn) * step)
        x = random.uniform(0, max(page.shape[1] - width * step, 1)) - down * np.sin(turn)
        y = random.uniform(0, len(page) - _WINDOW * step) + down * np.cos(turn)
        ink = warp_rows(page[..., None], x, y, np.array(along[0]), np.array(along[1]), width)
        if ink.mean() > 4:
            break
    damage = NO_DAMAGE
    if random.random() > 0.1:
        ragged = random.uniform(0, 0.6) if random.random() < 0.4 else 0
        damage = Damage(ragged=ragged, lost=random.uniform(0, 0.45))
    strips = list(cut(_printed(ink[..., 0], random), per_mm, width_mm, damage, random))[1:-1]
    for strip in strips:
        strip[..., 0] = strip[..., 0] * (strip[..., 1] / np.float32(255))
    return strips


def _printed(ink: Pixels, random: Random) -> Pixels:
    """Simulates a copier or a bitonal scanner: the ink gets thinner or bolder, and rough."""
    image = Image.fromarray(ink).filter(ImageFilter.GaussianBlur(random.uniform(0.2, 0.9)))
    if random.random() < 0.5:
        return np.asarray(image)
    grain = random.standard_normal(ink.shape, np.float32) * random.uniform(0, 22)
    levels = (np.asarray(image) + grain - random.uniform(60, 140)) * random.uniform(2, 5) + 128
    rough = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
    return np.asarray(rough.filter(ImageFilter.GaussianBlur(0.45)))


def _toned(ink: Pixels, paper: Pixels, random: Random) -> Pixels:
    """Simulates fainter print, greyer paper, and a scanner's shadow along an edge."""
    strength = random.uniform(0.45, 1.15) if random.random() < 0.4 else 1
    curve = 255 * strength * (np.arange(256) / 255) ** np.exp(random.uniform(-0.35, 0.35))
    toned = curve.astype(np.float32)[ink]
    if random.random() < 0.3:
        toned += random.random(ink.shape, np.float32) * paper * random.uniform(0, 0.1)
    if random.random() < 0.3:
        rim = paper[..., :-1] - np.minimum(paper[..., 1:], paper[..., :-1])
        toned[..., :-1] += rim * np.float32(random.uniform(0, 0.4))
    return np.asarray(toned.clip(0, 255), np.uint8)
