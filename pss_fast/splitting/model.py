"""The two networks of a splitting model: the page encoder and the boundary scorer."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.errors import ModelError
from pss_fast.pages import Pixels, Size
from pss_fast.runtime.model_folder import CARD, find_model
from pss_fast.runtime.sessions import Session
from pss_fast.splitting.cues import Cues

DEFAULT_MODEL = "pss-small-1"
ENCODER, SCORER = "encoder.onnx", "scorer.onnx"

Floats = NDArray[np.float32]


class Encoding(NamedTuple):
    vectors: Floats
    looks_blank: NDArray[np.bool_]


class BoundaryModel:
    def __init__(self, model: str | os.PathLike[str]) -> None:
        folder = find_model(model)
        try:
            card, thresholds = folder.card, folder.card["thresholds"]
            self.name = str(card["name"])
            self.size = Size(int(card["thumbnail"]["width"]), int(card["thumbnail"]["height"]))
            self.start_threshold = float(thresholds["start"])
            self.sure_threshold = float(thresholds["sure"])
            self._blank_threshold = float(thresholds["blank"])
            self._turned_threshold = float(thresholds["turned"])
            # By name, so that a model keeps working when later versions add cues.
            self._cue_columns = [Cues._fields.index(name) for name in card["cues"]]
        except KeyError as error:
            raise ModelError(f"{folder.path / CARD} lacks {error}") from error
        except (TypeError, ValueError) as error:
            raise ModelError(f"{folder.path / CARD} is not a splitting model's card") from error
        self._encoder = Session(folder.path / ENCODER)
        self._scorer = Session(folder.path / SCORER)

    def encode(self, thumbnails: Sequence[Pixels]) -> Encoding:
        """A page that was fed sideways or upside down is set upright and encoded again."""
        batch = np.stack(thumbnails)
        vectors, blank, turns = self._encoder.run(thumbnails=batch)
        looks_blank = blank > self._blank_threshold
        turned = np.flatnonzero((turns[:, 1:].max(axis=1) > self._turned_threshold) & ~looks_blank)
        if len(turned):
            upright = [turn_thumbnail(batch[i], -int(turns[i].argmax())) for i in turned]
            second, _, second_turns = self._encoder.run(thumbnails=np.stack(upright))
            confirmed = second_turns[:, 0] > 0.5
            vectors[turned[confirmed]] = second[confirmed]
        return Encoding(vectors, looks_blank)

    def score(self, windows: Floats, cues: Floats) -> tuple[Floats, Floats]:
        """Start probabilities from all the evidence, and from the pictures alone."""
        both, pictures = self._scorer.run(windows=windows, cues=cues[:, self._cue_columns])
        return both, pictures


def turn_thumbnail(thumbnail: Pixels, quarter_turns: int) -> Pixels:
    """Turns anticlockwise, and stretches the result back to the same size."""
    height, width = thumbnail.shape
    turned = Image.fromarray(np.rot90(thumbnail, quarter_turns))
    return np.asarray(turned.resize((width, height), Image.Resampling.HAMMING))
