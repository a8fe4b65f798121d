"""Loads a splitting model: the page encoder and, in most, the boundary scorer."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.errors import ModelError, cause
from pss_fast.pages import Pixels, Size
from pss_fast.runtime.models import CARD, ModelFolder, find_model
from pss_fast.runtime.sessions import Session
from pss_fast.runtime.worker_process import Shared
from pss_fast.splitting import tokens as text_tokens
from pss_fast.splitting.cues import Cues
from pss_fast.splitting.learning.adapter import Adapter
from pss_fast.splitting.typography import NAME as TYPOGRAPHY

DEFAULT_MODEL = "pss-small-3"
ENCODER, SCORER, ADAPTER = "encoder.onnx", "scorer.onnx", "examples.npz"
LINEAR_ADAPTER = "adapter.npy"  # as release 0.1.0 wrote it
HALF_ENCODER = "encoder-fp16.onnx"  # for a GPU, where the int8 convolutions do not run
WEIGHTS = "weights.safetensors"  # the same networks for torch, to fine-tune and to explain

Floats = NDArray[np.float32]


class Encoding(NamedTuple):
    """What the encoder says of one thumbnail."""

    vector: Floats
    first_page_chance: float | None  # from the start-page classifier, if there is one
    looks_blank: bool
    turns: int  # the quarter turns, anticlockwise, that set the page upright


class ScorerInputs(NamedTuple):
    """A run of printed pages, with a row for each."""

    vectors: Floats
    cues: Floats
    tokens: NDArray[np.int32]
    sketches: Floats
    typography: Floats
    opens: bool  # whether its first page is the first of the stream
    settled: int  # the first pages, whose scores no later page can change
    # From the call before, whose last `look_ahead` settled pages must be the first of this run.
    memory: Floats | None = None


class ScorerOutputs(NamedTuple):
    logits: Floats  # from all the evidence
    picture_logits: Floats
    features: Floats  # what an adapter weighs
    memory: Floats | None  # for the next call; None if the model needs its `look_back` pages again


class PageEncoder(Shared):
    """Turns thumbnails into vectors, and says which look blank or lie on their side."""

    def __init__(self, folder: ModelFolder, device: str) -> None:
        with folder.reading_card() as card:
            self.size = Size(int(card["thumbnail"]["width"]), int(card["thumbnail"]["height"]))
            self._blank_threshold = float(card["thresholds"]["blank"])
            self._turned_threshold = float(card["thresholds"]["turned"])
        self.network = folder.network(ENCODER, self.size[::-1], device)
        self.classifies = "first" in self.network.output_names

    def encode(self, thumbnails: Sequence[Pixels]) -> list[Encoding]:
        """Encodes the thumbnails. One that lies turned is set upright and encoded again."""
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
        chances = outputs["first"].tolist() if "first" in outputs else [None] * len(batch)
        columns = outputs["vectors"], chances, looks_blank.tolist(), corrections.tolist()
        return list(map(Encoding, *columns))


class BoundaryScorer(Shared):
    """The sequence model, which gives each page of a run the logit that it starts a document."""

    def __init__(self, folder: ModelFolder) -> None:
        with folder.reading_card() as card:
            self.look_back = int(card["scorer"]["look_back"])
            self.look_ahead = int(card["scorer"]["look_ahead"])
            # By name, so that a model keeps working when later versions add cues.
            self._cue_columns = [Cues._fields.index(name) for name in card["scorer"]["cues"]]
            measures = card["scorer"].get("typography")
            self._takes_typography = measures is not None
            if card["scorer"]["wording"] != text_tokens.NAME or measures not in (None, TYPOGRAPHY):
                raise ModelError(f"{folder.path / CARD} needs a later version of pss-fast")
            is_linear, has_examples = map(card["scorer"].get, ("adapted", "examples"))
        self._folder = folder.path
        self._linear_adapter = self._load_linear_adapter() if is_linear else None
        self.adapter = Adapter.load(folder.path / ADAPTER) if has_examples else None
        # Optimising its many small operators takes longer than all that it would save.
        self._session = Session(folder.path / SCORER, optimise=False)

    def score(self, inputs: ScorerInputs) -> ScorerOutputs:
        """Scores a run of pages."""
        position = np.zeros(len(inputs.vectors), np.float32)
        position[0] = inputs.opens
        more = {"typography": inputs.typography} if self._takes_typography else {}
        if shape := self._session.input_shapes.get("past"):
            more["past"] = np.zeros(shape, np.float32) if inputs.memory is None else inputs.memory
        outputs = self._session.run(
            vectors=inputs.vectors,
            cues=inputs.cues[:, self._cue_columns],
            tokens=inputs.tokens,
            sketches=inputs.sketches,
            position=position,
            **more,
        )
        memory = None
        if shape:
            end = len(outputs["memory"]) - len(position) + inputs.settled
            memory = outputs["memory"][end - shape[0] : end]
        logits = outputs["logits"] + self._corrections(outputs["features"])
        return ScorerOutputs(logits, outputs["picture_logits"], outputs["features"], memory)

    def _corrections(self, features: Floats) -> Floats:
        """Returns what the adapters add to the logits."""
        total = np.zeros(len(features), np.float32)
        try:
            if self._linear_adapter is not None:
                total += features @ self._linear_adapter
            if self.adapter:
                total += self.adapter.corrections(features)
        except ValueError as error:
            raise ModelError(
                f"the adapter in {self._folder} was made for another scorer"
            ) from error
        return total

    def _load_linear_adapter(self) -> Floats:
        path = self._folder / LINEAR_ADAPTER
        try:
            return np.asarray(np.load(path, allow_pickle=False), np.float32)
        except (OSError, ValueError, EOFError) as error:
            raise ModelError(f"{path} cannot be read: {cause(error)}") from error


class SplittingModel:
    """A model folder for splitting, loaded for a device."""

    def __init__(self, model: str | os.PathLike[str], device: str = "cpu") -> None:
        self.folder = find_model(model)
        self.name = self.folder.name
        with self.folder.reading_card() as card:
            self.start_threshold = float(card["thresholds"]["start"])
            self.sure_threshold = float(card["thresholds"]["sure"])
        self.encoder = PageEncoder(self.folder, device)
        self._scorer = BoundaryScorer(self.folder) if "scorer" in self.folder.card else None
        self.digest = self.folder.digest(ENCODER, SCORER, LINEAR_ADAPTER, ADAPTER)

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
