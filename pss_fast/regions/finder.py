"""A screenshot -> its regions."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from pss_fast.errors import InputError, PageError
from pss_fast.pages import Pixels
from pss_fast.pages.stream import Item, PathLike
from pss_fast.regions.batch import Outcome, find_all
from pss_fast.regions.boxes import find_boxes
from pss_fast.regions.model import DEFAULT_MODEL, RegionModel
from pss_fast.regions.result import PageRegions
from pss_fast.regions.screenshot import check_density, check_size, read_screenshot, shrink
from pss_fast.regions.shapes import CLASSES, Region
from pss_fast.regions.tiles import GRID
from pss_fast.runtime.network import Device
from pss_fast.runtime.workers import Progress

_LEAST_GAIN = 200  # square CSS pixels, which is nearly an icon


class RegionFinder:
    """Loads a model once. Any number of threads may use it."""

    def __init__(self, model: PathLike | None = None, device: Device = "auto") -> None:
        self._model = RegionModel(model or DEFAULT_MODEL, device)
        self.model, self.device = self._model.name, self._model.device
        self.classes = self._model.traits.classes

    def find(self, source: Item, *, density: float | None = None) -> PageRegions:
        """`density` is the screenshot's pixels for each CSS pixel; by default it is gauged."""
        if density is not None:
            check_density(density)
        try:
            image = read_screenshot(source)
            density = density or self._model.gauge(image)
            check_size(image.width / density, image.height / density, "at this density, the page")
        except PageError as error:
            raise InputError(str(error)) from error
        size, traits = image.size, self._model.traits
        pixels = shrink(image, traits.scale / density)
        del image  # the largest thing here, and the network needs room too
        chances = self._model.chances(pixels)
        step = -(-len(pixels) // GRID) * GRID // chances.shape[1]
        rows, columns = (side / step for side in pixels.shape[:2])
        chances = chances[:, : int(np.ceil(rows)), : int(np.ceil(columns))]
        stretch = np.array([size[0] / columns, size[1] / rows] * 2)
        regions = [
            Region.of_box(self.classes[number], np.minimum(box * stretch, size * 2), confidence)
            for number, box, confidence in find_boxes(
                chances, _LEAST_GAIN * (traits.scale / step) ** 2
            )
        ]
        regions = [r for r in regions if not _is_on_nothing(r, pixels, pixels.shape[1] / size[0])]
        cells = None if traits.boxes else Image.fromarray(chances.argmax(0).astype(np.uint8))
        source = Path(source).absolute() if isinstance(source, str | os.PathLike) else source
        return PageRegions(source, size, density, self.model, self.classes, regions, cells)

    def find_all(
        self,
        sources: Item | Iterable[Item],
        output: PathLike | None = None,
        *,
        density: float | None = None,
        force: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Outcome]:
        """Files and folders, in order and on all cores. With `output`, each is written there."""
        folder = None if output is None else Path(output)
        return find_all(partial(self.find, density=density), sources, folder, force, progress)


def _is_on_nothing(region: Region, pixels: Pixels, scale: float) -> bool:
    """Such as the far end of a paragraph's box. A user's own class may well be empty."""
    left, top, right, bottom = (round(side * scale) for side in region.box)
    part = pixels[top:bottom, left:right]
    return region.label in CLASSES and bool((part == part[:1, :1]).all())


def find_regions(
    source: Item,
    *,
    density: float | None = None,
    model: PathLike | None = None,
    device: Device = "auto",
) -> PageRegions:
    """For one screenshot. A `RegionFinder` loads the model once for many."""
    return RegionFinder(model, device).find(source, density=density)
