"""Loads labelled screenshots at a network's scale. They stay on disk, so any number fits."""

import tempfile
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from pss_fast.errors import InputError, PageError
from pss_fast.pages import Pixels
from pss_fast.regions.labelme import LabelFile
from pss_fast.regions.screenshot import read_screenshot, shrink
from pss_fast.regions.shapes import Region


class Example(NamedTuple):
    pixels: Pixels
    regions: list[Region]


def read_examples(
    labels: Sequence[LabelFile],
    scale: float,
    estimate_density: Callable[[Image.Image], float] = lambda _: 1,
) -> list[Example]:
    """Reads the screenshots at `scale` pixels for each CSS pixel.

    `estimate_density` is called where a file does not state its density.
    """
    layout = []
    with tempfile.TemporaryFile() as store:
        for file in labels:
            try:
                image = read_screenshot(file.image)
                pixels = shrink(image, scale / (file.density or estimate_density(image)))
            except (InputError, PageError) as error:
                raise InputError(f"{file.path}: its image: {error}") from error
            regions = [region.scaled(pixels.shape[1] / file.size[0]) for region in file.regions]
            layout.append((store.tell(), pixels.shape, regions))
            store.write(pixels.tobytes())
        store.flush()
        stored = np.memmap(store, np.uint8, "r") if layout else b""
    return [
        Example(np.ndarray(shape, np.uint8, stored, at), regions) for at, shape, regions in layout
    ]
