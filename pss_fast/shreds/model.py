"""Loads a seam model: the edge encoder and the seam classifier."""

import os
from pathlib import Path

from pss_fast.runtime.models import find_model
from pss_fast.runtime.network import Network
from pss_fast.runtime.sessions import Session
from pss_fast.runtime.worker_process import Shared
from pss_fast.shreds.bands import BAND, ROWS
from pss_fast.shreds.seams import Floats

DEFAULT_MODEL = "shred-small-1"
ENCODER, CLASSIFIER = "encoder.onnx", "judge.onnx"
_BAND_SHAPE = 2, ROWS, BAND


class SeamModel(Shared):
    """A model folder for shreds, loaded for a device."""

    def __init__(self, model: str | os.PathLike[str], device: str) -> None:
        folder = find_model(model, "unshred")
        self.name = folder.name
        self.encoder = folder.network(ENCODER, _BAND_SHAPE, device)
        self._classifier = Session(folder.path / CLASSIFIER)

    def classify(self, features: Floats) -> Floats:
        """Returns two probabilities for each seam: its ends are next in order, and they touch."""
        return self._classifier.run(evidence=features)["chances"]


def load_encoder(path: Path, device: str) -> Network:
    """Loads an edge encoder that is not yet in a model folder, for training."""
    return Network(path, path, _BAND_SHAPE, device)
