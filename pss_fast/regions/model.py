"""Loads a region model: the segmentation network and the density estimator."""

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
from pss_fast.regions.tiles import GRID, Probabilities, padded, run_tiled
from pss_fast.runtime.models import find_model
from pss_fast.runtime.sessions import Session
from pss_fast.runtime.worker_process import Shared

DEFAULT_MODEL = "regions-small-1"
NETWORK, HALF_NETWORK, DENSITY_NETWORK = "network.onnx", "network-fp16.onnx", "gauge.onnx"
DENSITY_VIEW = 640, 448  # the screenshot's whole width, and as much of its top as fits
DENSITY_SCALE = 0.5  # the pixels for each CSS pixel at which the estimator's output is 0

# Type sizes differ from site to site, so a rare density must fit better by this much to be chosen.
_PENALTIES = {1: 0, 2: 0.05, 0.5: 0.05, 3: 0.1, 1.5: 0.25, 0.25: 0.3, 4: 0.3}


class DensityEstimator:
    """Estimates a screenshot's pixels for each CSS pixel, from the size of its text.

    A width of 2560 may be a window of 2560 or one of 1280, and only the picture says which.
    """

    def __init__(self, path: Path) -> None:
        self._session = Session(path)

    def estimate(self, image: Image.Image) -> float:
        shrunk_by = DENSITY_VIEW[0] / image.width
        view = padded(shrink(image, shrunk_by, DENSITY_VIEW[1]))
        larger = self._session.run(thumbnails=view[None])["larger"].item()
        estimate = math.log(DENSITY_SCALE / shrunk_by) + larger
        possible = [d for d in _PENALTIES if fits(image.width / d, image.height / d)]
        return min(possible, key=lambda d: abs(math.log(d) - estimate) + _PENALTIES[d])


@dataclass(frozen=True)
class NetworkSpec:
    """What a card says about its network."""

    classes: tuple[str, ...]
    scale: float  # its pixels for each CSS pixel
    reach: int  # the pixels that it sees up and down
    tile_pixels: int
    boxes: bool  # whether its mask is drawn from rectangles, or pixel by pixel

    @classmethod
    def of(cls, card: dict[str, Any]) -> "NetworkSpec":
        classes = tuple(map(str, card["classes"]))
        sizes = float(card["scale"]), int(card["reach"]), int(card["tile_pixels"])
        if classes[:1] != (BACKGROUND,) or len(classes) > MAX_CLASSES:
            raise ValueError("classes")
        if min(sizes) <= 0 or sizes[0] > 1 or sizes[1] % GRID:
            raise ValueError("sizes")
        return cls(classes, *sizes, bool(card["boxes"]))


class RegionModel(Shared):
    """A model folder for regions, loaded for a device."""

    def __init__(self, model: str | os.PathLike[str], device: str) -> None:
        folder = find_model(model, "regions")
        self.name = folder.name
        with folder.reading_card() as card:
            self.spec = NetworkSpec.of(card)
        self._network = folder.network(NETWORK, None, device)
        self.device = self._network.device
        self.density_estimator = DensityEstimator(folder.path / DENSITY_NETWORK)

    def predict(self, pixels: Pixels) -> Probabilities:
        """Returns each cell's class probabilities, for pixels that are at the model's scale."""
        return run_tiled(self._run, pixels, self.spec.reach, self.spec.tile_pixels)

    def _run(self, tile: Pixels) -> Probabilities:
        return np.asarray(self._network.run(tile[None])["chances"][0])
