"""The grouping model: an encoder for the look, a lexicon for the words, and their blends."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
import xxhash

from pss_fast.grouping.blend import Blend, Blends, Features, Level
from pss_fast.grouping.choice import Limits
from pss_fast.grouping.lexicon import Lexicon
from pss_fast.grouping.sheet import VIEW, Sheet
from pss_fast.grouping.terms import read_terms
from pss_fast.runtime.models import find_model
from pss_fast.runtime.neighbours import Vectors
from pss_fast.runtime.network import Network
from pss_fast.runtime.sessions import Outputs

DEFAULT_MODEL = "group-small-1"
ENCODER, HALF_ENCODER, LEXICON = "encoder.onnx", "encoder-fp16.onnx", "lexicon.npz"


class Look(NamedTuple):
    """The encoder's outputs for one page."""

    look: Vectors
    kind: Vectors
    turns: Vectors  # the probabilities that 0 to 3 quarter turns set it upright

    @classmethod
    def of(cls, outputs: Outputs) -> "Look":
        return cls(*(outputs[name][0] for name in cls._fields))


class GroupingModel:
    def __init__(self, model: str | os.PathLike[str], device: str) -> None:
        folder = find_model(model, "group")
        with folder.reading_card() as card:
            self.name, self.upright = str(card["name"]), float(card["thresholds"]["upright"])
            self._levels = {
                level: Blends(*(_blend(card["levels"][level][key]) for key in Blends._fields))
                for level in get_args(Level)
            }
        paths = folder.path / ENCODER, folder.path / HALF_ENCODER
        self.network = Network(*paths, (VIEW.height, VIEW.width), device)
        self.device = self.network.device
        self.lexicon = Lexicon.load(folder.path / LEXICON)
        # For a template index, whose vectors mean nothing to a model that was trained again.
        self.identity = f"{self.name} {xxhash.xxh3_64_hexdigest(paths[0].read_bytes())}"

    def blends(self, level: Level) -> Blends:
        return self._levels[level]

    def look(self, sheet: Sheet) -> Look:
        return Look.of(self.network.run(sheet.view[None]))


def feature_row(sheet: Sheet, look: Look, lexicon: Lexicon) -> tuple[Vectors, ...]:
    terms = read_terms(sheet.frame.framed(sheet.words))
    sketches = map(lexicon.sketch, (terms.spelling, terms.layout))
    return (
        look.look,
        look.kind,
        *sketches,
        lexicon.genre(terms.genre),
        lexicon.meaning(terms.vocabulary),
    )


def stacked(parts: Sequence[tuple[Vectors, ...]]) -> Features:
    if not parts:
        return Features(*[np.zeros((0, 1), np.float32)] * len(Features._fields))
    return Features(*map(np.stack, zip(*parts, strict=True)))


def _blend(stored: dict[str, Any]) -> Blend:
    if not stored["weights"].keys() <= set(Features._fields):
        raise ValueError("an unknown part")
    limits, counted = (Limits(**stored[key]) for key in ("limits", "counted"))
    return Blend(stored["weights"], limits, counted, float(stored["match"]))
