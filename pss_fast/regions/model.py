"""A region model: a network that gives each cell's chances, and a gauge of a screenshot's scale."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pss_fast.pages import Pixels
from pss_fast.regions.screenshot import fits, shrink
from pss_fast.regions.shapes import BACKGROUND, MAX_CLASSES
from pss_fast.regions.tiles import GRID, Chances, padded, run_tiled
from pss_fast.runtime.models import find_model
from pss_fast.runtime.network import Network
from pss_fast.runtime.sessions import Session

DEFAULT_MODEL = "regions-small-1"
NETWORK, HALF_NETWORK, GAUGE = "network.onnx", "network-fp16.onnx", "gauge.onnx"
GAUGE_VIEW = 640, 448  # the screenshot's whole width, and as much of its top as fits
GAUGE_SCALE = 0.5  # the pixels for each CSS pixel that it answers with 0

# Type sizes differ from site to site, so a rare density must fit better by this much to be chosen.
_HANDICAPS = {1: 0, 2: 0.05, 0.5: 0.05, 3: 0.1, 1.5: 0.25, 0.25: 0.3, 4: 0.3}


class DensityGauge:
    """A width of 2560 may be a window of 2560 or one of 1280, and only the picture says which."""

    def __init__(self, path: Path) -> None:
        self._session = Session(path)

    def __call__(self, image: Image.Image) -> float:
        shrunk_by = GAUGE_VIEW[0] / image.width
        view = padded(shrink(image, shrunk_by, GAUGE_VIEW[1]))
        larger = self._session.run(thumbnails=view[None])["larger"].item()
        estimate = math.log(GAUGE_SCALE / shrunk_by) + larger
        possible = [d for d in _HANDICAPS if fits(image.width / d, image.height / d)]
        return min(possible, key=lambda d: abs(math.log(d) - estimate) + _HANDICAPS[d])


@dataclass(frozen=True)
class Traits:
    """What a card says about its network."""

    classes: tuple[str, ...]
    scale: float  # its pixels for each CSS pixel
    reach: int  # the pixels that it sees up and down
    tile_pixels: int
    boxes: bool  # whether its mask is drawn from rectangles, or pixel by pixel

    @classmethod
    def of(cls, card: dict[str, Any]) -> "Traits":
        classes = tuple(map(str, card["classes"]))
        sizes = float(card["scale"]), int(card["reach"]), int(card["tile_pixels"])
        if classes[:1] != (BACKGROUND,) or len(classes) > MAX_CLASSES:
            raise ValueError("classes")
        if min(sizes) <= 0 or sizes[0] > 1 or sizes[1] % GRID:
            raise ValueError("sizes")
        return cls(classes, *sizes, bool(card["boxes"]))


class RegionModel:
    def __init__(self, model: str | os.PathLike[str], device: str) -> None:
        folder = find_model(model, "regions")
        with folder.reading_card() as card:
            self.name, self.traits = str(card["name"]), Traits.of(card)
        path, half = folder.path / NETWORK, folder.path / HALF_NETWORK
        self._network = Network(path, half if half.exists() else path, None, device)
        self.device, self.gauge = self._network.device, DensityGauge(folder.path / GAUGE)

    def chances(self, pixels: Pixels) -> Chances:
        """`pixels` are at the model's scale."""
        return run_tiled(self._run, pixels, self.traits.reach, self.traits.tile_pixels)

    def _run(self, tile: Pixels) -> Chances:
        return np.asarray(self._network.run(tile[None])["chances"][0])
