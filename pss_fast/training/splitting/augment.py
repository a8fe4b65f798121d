"""Simulates what offices and scanners do to paper, for a whole batch and on any device.

Pages are handled as ink: 0 is paper and 1 is black. Positions are shares of the page.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pss_fast.training.splitting.batches import TrainingBatch

Values = NDArray[Any]


class AugmentedPages(NamedTuple):
    thumbnails: Tensor  # from 0 to 255
    quarter_turns: Tensor
    is_blank: Tensor
    is_clear: Tensor  # false for a page with so little print that it could count as either
    is_intact: Tensor  # nothing of the page was erased


def augment_batch(pictures: Tensor, batch: TrainingBatch, seed: int) -> AugmentedPages:
    augmenter = _Augmenter(batch, pictures, seed)
    ink, donors = (
        1 - pictures[augmenter.put(i)] / 255 for i in (batch.pages, batch.donors[batch.run])
    )
    augmenter.print_letterheads(ink, donors)
    augmenter.stamp(ink, donors)
    is_intact = augmenter.erase(ink)
    is_blank, is_clear = augmenter.thin_out(ink)
    ink, turns = augmenter.feed(ink)
    augmenter.add_marks(ink)
    return AugmentedPages(augmenter.expose(ink), turns, is_blank, is_clear, is_intact)


class _Augmenter:
    def __init__(self, batch: TrainingBatch, pictures: Tensor, seed: int) -> None:
        self.batch, self.device = batch, pictures.device
        self.random = np.random.default_rng(seed)
        self.count = len(batch.pages)
        self.is_content = np.arange(self.count) < self.count - batch.sparse
        self.bitonal = batch.bitonal[batch.run]
        self.y = torch.linspace(0, 1, pictures.shape[1], device=self.device)[:, None]
        self.x = torch.linspace(0, 1, pictures.shape[2], device=self.device)

    def put(self, values: Values) -> Tensor:
        values = values.astype(np.float32) if values.dtype == np.float64 else values
        return torch.from_numpy(values).to(self.device, non_blocking=True)

    def each(self, values: Values) -> Tensor:
        """Shapes one value for each page so that it applies to all the page's pixels."""
        return self.put(values)[:, None, None]

    def by_page(self, low: float = 0, high: float = 1) -> Values:
        return self.random.uniform(low, high, self.count)

    def by_run(self, low: float = 0, high: float = 1) -> Values:
        return self.by_page(low, high)[self.batch.run]

    def box(self, left: Values, top: Values, width: Values, height: Values) -> Tensor:
        columns = (self.x >= self.each(left)) & (self.x < self.each(left + width))
        return columns & (self.y >= self.each(top)) & (self.y < self.each(top + height))

    def print_letterheads(self, ink: Tensor, donors: Tensor) -> None:
        """Puts one letterhead on every page of some runs, as some stationery has it."""
        pages = self.put(np.flatnonzero((self.by_run() < 0.09) & self.is_content))
        height = ink.shape[1]
        least, most = height // 10, height // 5
        ends = least + donors[pages, least:most].sum(2).argmin(1)[:, None]  # between two lines
        rows = torch.arange(height, device=self.device)
        margin = height // 26
        squeezed = (margin + (rows - ends) * (height - margin) // (height - ends)).clamp(min=0)
        below = ink[pages[:, None], squeezed]
        ink[pages] = torch.where((rows < ends)[..., None], donors[pages], below)

    def stamp(self, ink: Tensor, donors: Tensor) -> None:
        """Adds archive numbers in the margins, and mailroom stamps anywhere."""
        print_of_others = donors.roll(ink.shape[1] // 2, 1)
        top = np.where(self.by_run() < 0.7, self.by_run(0.92, 0.97), self.by_run(0.01, 0.05))
        width = self.by_run(0.1, 0.5) * (self.by_run() < 0.15)
        number = self.box(self.by_run(0.1, 0.7), top, width, self.by_run(0.012, 0.03))
        width = self.by_page(0.08, 0.25) * (self.by_page() < 0.08)
        stamp = self.box(self.by_page(0, 0.8), self.by_page(0, 0.9), width, self.by_page(0.02, 0.1))
        ink.copy_(torch.maximum(ink, print_of_others * (number | stamp)))

    def erase(self, ink: Tensor) -> Tensor:
        """Erases the same patch from every page of a run, so that no one cue is relied on."""
        erased = (self.by_run() < 0.15) & self.is_content
        top, height = self.by_run(-0.15, 0.95), self.by_run(0.1, 0.22) * erased
        ink.masked_fill_(self.box(self.by_run(-0.4, 0.6), top, self.by_run(0.4, 1.2), height), 0)
        return self.put(~erased)

    def thin_out(self, ink: Tensor) -> tuple[Tensor, Tensor]:
        """Turns half of the sparse pages into blank backs, and leaves the rest a few words."""
        first = self.count - self.batch.sparse
        is_blank = ~self.is_content & (np.arange(self.count) % 2 == 0)
        shows_through = self.by_page(0.02, 0.13) * (~self.bitonal & (self.by_page() < 0.6))
        ghost = _blur(ink[first:].flip(2)) * self.each(shows_through)[first:]
        sizes = self.by_page(0.1, 0.8), self.by_page(0.015, 0.06)
        scrap = (ink * self.box(self.by_page(0.1, 0.5), self.by_page(0.1, 0.8), *sizes))[first:]
        ink[first:] = torch.where(self.each(is_blank)[first:], ghost, scrap)
        has_print = (ink > 0.33).sum((1, 2)) > 25
        return self.put(is_blank), self.put(is_blank | self.is_content) | has_print

    def feed(self, ink: Tensor) -> tuple[Tensor, Tensor]:
        """Skews, shifts and scales the pages, and rotates a few, as a document feeder does."""
        turns = self.random.choice(4, self.count, p=(0.95, 0.01, 0.03, 0.01))
        skew = np.radians(self.by_page(-1, 1) * self.by_run(0, 1.9) ** 2)
        zoom = self.by_run(0.9, 1.07)
        zoom_x = zoom * self.by_page(0.985, 1.015) * self.by_run(0.96, 1.04)
        zoom_y = zoom * self.by_page(0.985, 1.015) * self.by_run(0.92, 1.06)
        shift_x, shift_y = (self.by_run(-0.04, 0.04) + self.by_page(-0.03, 0.03) for _ in "xy")
        cos, sin = np.cos(skew + turns * np.pi / 2), np.sin(skew + turns * np.pi / 2)
        rows = [[cos / zoom_x, -sin / zoom_x, shift_x], [sin / zoom_y, cos / zoom_y, shift_y]]
        matrix = self.put(np.array(rows).transpose(2, 0, 1).copy())[:, None, None]
        x, y = (2 * self.x - 1)[:, None], (2 * self.y - 1)[..., None]
        grid = matrix[..., 0] * x + matrix[..., 1] * y + matrix[..., 2]
        backing = self.each(self.by_run(0.5, 1) * (self.by_run() < 0.12))
        fed = functional.grid_sample((ink - backing)[:, None], grid, "bicubic", align_corners=True)
        return fed[:, 0] + backing, self.put(turns)

    def add_marks(self, ink: Tensor) -> None:
        def line(axis: Tensor, at: Values, half_width: Values, darkness: Values) -> Tensor:
            return ((axis - self.each(at)).abs() < self.each(half_width)) * self.each(darkness)

        def sometimes(share: float, low: float, high: float) -> Values:
            return self.by_page(low, high) * (self.by_page() < share)

        dirt = line(self.x, self.by_page(), self.by_page(0.001, 0.003), sometimes(0.08, 0.1, 0.8))
        edge = line(self.x, self.by_page().round(), self.by_page(0, 0.02), sometimes(0.1, 0.7, 1))
        fold = (self.y - 0.5).abs()
        folds = line(fold, self.by_page(0, 0.2), self.by_page(0, 0.004), sometimes(0.1, 0.05, 0.3))
        ink += dirt + edge + folds

        side = np.where(self.by_page() < 0.6, 0.047, 0.953)
        across = ((self.x - self.each(side)) / 0.0145).square()
        down = ((fold - self.each(self.random.choice((0.135, 0.39), self.count))) / 0.011).square()
        ink += (across + down < 1) * self.each(sometimes(0.15, 0.4, 1))  # punch holes
        chance = torch.rand_like(ink)
        specks = self.each(sometimes(0.3, 0, 1) ** 3 * 0.003 * np.where(self.is_content, 1, 0.3))
        ink += (chance < specks) * (0.1 + 0.5 * chance / specks.clamp(min=1e-9))

    def expose(self, ink: Tensor) -> Tensor:
        # Mostly sharper: the pictures have been resampled twice more than a real scan.
        softness = self.by_run(-1, 0.4) + self.by_page(-0.15, 0.15)
        light = (1 - ink - self.each(softness) * (_blur(ink) - ink)).clamp_(0, 1)
        gain = np.exp(self.random.normal(0, 0.25, self.count)[self.batch.run])
        light **= self.each(gain * np.exp(self.random.normal(0, 0.12, self.count)))
        is_grey = ~self.bitonal & (self.by_run() < 0.6)
        paper = np.where(is_grey, self.by_run(200, 252), 255)
        # Now and then one sheet is on tinted paper.
        paper = np.where(~self.bitonal & (self.by_page() < 0.06), self.by_page(175, 240), paper)
        light *= self.each(paper) + self.each(self.by_page(-8, 8) * is_grey) * self.y
        light += torch.randn_like(light) * self.each(self.by_page(0, 3.5) * is_grey)
        return light.clamp_(0, 255).round_()


def _blur(ink: Tensor) -> Tensor:
    return functional.avg_pool2d(ink, 3, 1, 1, count_include_pad=False)
