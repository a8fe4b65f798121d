"""A splitting model: the page encoder and, in most, the boundary scorer."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.errors import ModelError, cause
from pss_fast.pages import Pixels, Size
from pss_fast.runtime.model_folder import CARD, ModelFolder, find_model
from pss_fast.runtime.network import Network
from pss_fast.runtime.sessions import Session
from pss_fast.splitting import wording
from pss_fast.splitting.cues import Cues

DEFAULT_MODEL = "pss-small-2"
ENCODER, SCORER, ADAPTER = "encoder.onnx", "scorer.onnx", "adapter.npy"
HALF_ENCODER = "encoder-fp16.onnx"  # for a GPU, where the int8 convolutions do not run
WEIGHTS = "weights.safetensors"  # the same networks for torch, to fine-tune and to explain

Floats = NDArray[np.float32]


class Encoding(NamedTuple):
    vectors: Floats
    looks_first: Floats | None  # the start-page classifier's probabilities, if there is one
    looks_blank: NDArray[np.bool_]
    quarter_turns: NDArray[np.int64]  # anticlockwise, that set each page upright


class Verdicts(NamedTuple):
    logits: Floats  # from all the evidence
    picture_logits: Floats
    features: Floats  # what an adapter weighs


class PageEncoder:
    def __init__(self, folder: ModelFolder, device: str) -> None:
        with folder.reading_card() as card:
            self.size = Size(int(card["thumbnail"]["width"]), int(card["thumbnail"]["height"]))
            self._blank_threshold = float(card["thresholds"]["blank"])
            self._turned_threshold = float(card["thresholds"]["turned"])
        path, half = folder.path / ENCODER, folder.path / HALF_ENCODER
        self.network = Network(path, half if half.exists() else path, self.size[::-1], device)
        self.classifies = "first" in self.network.output_names

    def encode(self, thumbnails: Sequence[Pixels]) -> Encoding:
        """A page that was fed sideways or upside down is set upright and encoded again."""
        batch = np.stack(thumbnails)
        outputs = self.network.run(batch)
        looks_blank = outputs.get("blank", np.zeros(len(batch))) > self._blank_threshold
        turns = outputs.get("turns", np.zeros((len(batch), 4)))
        corrections = np.zeros(len(batch), np.int64)
        turned = np.flatnonzero((turns[:, 1:].max(axis=1) > self._turned_threshold) & ~looks_blank)
        if len(turned):
            upright = [turn_thumbnail(batch[i], -int(turns[i].argmax())) for i in turned]
            second = self.network.run(np.stack(upright))
            confirmed = second["turns"][:, 0] > 0.5
            for name, values in outputs.items():
                if name != "turns":
                    values[turned[confirmed]] = second[name][confirmed]
            corrections[turned[confirmed]] = -turns[turned[confirmed]].argmax(axis=1) % 4
        return Encoding(outputs["vectors"], outputs.get("first"), looks_blank, corrections)


class BoundaryScorer:
    def __init__(self, folder: ModelFolder) -> None:
        with folder.reading_card() as card:
            self.look_back = int(card["scorer"]["look_back"])
            self.look_ahead = int(card["scorer"]["look_ahead"])
            # By name, so that a model keeps working when later versions add cues.
            self._cue_columns = [Cues._fields.index(name) for name in card["scorer"]["cues"]]
            if card["scorer"]["wording"] != wording.NAME:
                raise ModelError(f"{folder.path / CARD} needs a later version of pss-fast")
            self._adapter_path = folder.path / ADAPTER
            self.adapter = self._load_adapter() if card["scorer"].get("adapted") else None
        # Optimising its many small operators takes longer than all that it would save.
        self._session = Session(folder.path / SCORER, optimise=False)

    def score(
        self, vectors: Floats, cues: Floats, wordings: Sequence[wording.Wording], *, opens: bool
    ) -> Verdicts:
        """Judges a run of pages. `opens` says that its first page is the first of the stream."""
        position = np.zeros(len(vectors), np.float32)
        position[0] = opens
        outputs = self._session.run(
            vectors=vectors,
            cues=cues[:, self._cue_columns],
            tokens=np.stack([page.tokens for page in wordings]),
            sketches=np.stack([page.sketches for page in wordings]),
            position=position,
        )
        verdicts = Verdicts(*(outputs[name] for name in Verdicts._fields))
        if self.adapter is None:
            return verdicts
        if self.adapter.shape != verdicts.features.shape[1:]:
            raise ModelError(f"{self._adapter_path} was made for another scorer")
        return verdicts._replace(logits=verdicts.logits + verdicts.features @ self.adapter)

    def _load_adapter(self) -> Floats:
        try:
            return np.load(self._adapter_path, allow_pickle=False).astype(np.float32)  # type: ignore[no-any-return]
        except (OSError, ValueError, EOFError) as error:
            raise ModelError(f"{self._adapter_path} cannot be read: {cause(error)}") from error


class SplittingModel:
    def __init__(self, model: str | os.PathLike[str], device: str = "cpu") -> None:
        self.folder = find_model(model)
        with self.folder.reading_card() as card:
            self.name = str(card["name"])
            self.start_threshold = float(card["thresholds"]["start"])
            self.sure_threshold = float(card["thresholds"]["sure"])
        self.encoder = PageEncoder(self.folder, device)
        self._scorer = BoundaryScorer(self.folder) if "scorer" in self.folder.card else None

    @property
    def scorer(self) -> BoundaryScorer:
        if self._scorer is None:
            raise ModelError(
                f"the model {self.name} gives only page vectors, so it needs a method other than "
                "sequence"
            )
        return self._scorer


def turn_thumbnail(thumbnail: Pixels, quarter_turns: int) -> Pixels:
    """Turns anticlockwise, and stretches the result back to the same size."""
    height, width = thumbnail.shape
    turned = Image.fromarray(np.rot90(thumbnail, quarter_turns))
    return np.asarray(turned.resize((width, height), Image.Resampling.HAMMING))
