"""Finds the regions of one screenshot, from its file to its rectangles."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from pss_fast.errors import InputError, PageError
from pss_fast.pages import Pixels
from pss_fast.pages.stream import Item
from pss_fast.regions.boxes import find_boxes
from pss_fast.regions.model import RegionModel
from pss_fast.regions.result import PageRegions
from pss_fast.regions.screenshot import MAX_PIXELS, check_size, read_screenshot, shrink
from pss_fast.regions.shapes import CLASSES, Region
from pss_fast.regions.tiles import GRID
from pss_fast.runtime.workers import Workers

# What a worker may take beyond its limit. A small file may hold the most pixels that are allowed,
# and only its decoder can tell. The largest progressive JPEG that lies turned takes 2.6 GB.
EXTRA_MEMORY = 16 * MAX_PIXELS
_LEAST_GAIN = 200  # square CSS pixels, which is nearly an icon

Result = TypeVar("Result")


def segment(source: Item, model: RegionModel, density: float | None) -> PageRegions:
    """Decodes a screenshot, runs the network on it, and fits rectangles to the answer."""
    try:
        image = read_screenshot(source)
        density = density or model.density_estimator.estimate(image)
        check_size(image.width / density, image.height / density, "at this density, the page")
    except PageError as error:
        raise InputError(str(error)) from error
    size, spec = image.size, model.spec
    pixels = shrink(image, spec.scale / density)
    del image  # the largest thing here, and the network needs room too

    probabilities = model.predict(pixels)
    cell_size = -(-len(pixels) // GRID) * GRID // probabilities.shape[1]
    rows, columns = (side / cell_size for side in pixels.shape[:2])
    probabilities = probabilities[:, : int(np.ceil(rows)), : int(np.ceil(columns))]

    boxes = find_boxes(probabilities, _LEAST_GAIN * (spec.scale / cell_size) ** 2)
    stretch = np.array([size[0] / columns, size[1] / rows] * 2)
    regions = [
        Region.of_box(spec.classes[number], np.minimum(box * stretch, size * 2), confidence)
        for number, box, confidence in boxes
    ]
    regions = [r for r in regions if not _is_empty(r, pixels, pixels.shape[1] / size[0])]
    cells = None if spec.boxes else Image.fromarray(probabilities.argmax(0).astype(np.uint8))
    return PageRegions(source, size, density, model.name, spec.classes, regions, cells)


def run_on_screenshot(
    workers: Workers, task: Callable[..., Result], source: Item, *arguments: Any
) -> Result:
    """Runs `task(source, *arguments)` in a worker, or on this thread if the source is no file."""
    if not isinstance(source, str | os.PathLike):
        return task(source, *arguments)
    # A worker keeps the working folder that it was started in.
    path = os.fspath(source) and Path(source).absolute()
    return workers.call(task, path, *arguments, more_bytes=EXTRA_MEMORY)


def _is_empty(region: Region, pixels: Pixels, scale: float) -> bool:
    """Says whether a region of a bundled class has only one colour.

    The far end of a paragraph's box does. A user's own class may rightly be empty.
    """
    left, top, right, bottom = (round(side * scale) for side in region.box)
    part = pixels[top:bottom, left:right]
    return region.label in CLASSES and bool((part == part[:1, :1]).all())
