"""Loads the grouping model: the page encoder, the lexicon, and the tuned settings."""

import os
from typing import NamedTuple, Self

import numpy as np

from pss_fast.grouping.first_page import THUMBNAIL_SIZE, FirstPage
from pss_fast.grouping.lexicon import Lexicon
from pss_fast.grouping.settings import ModelSettings
from pss_fast.grouping.terms import extract_terms
from pss_fast.runtime.models import find_model
from pss_fast.runtime.neighbours import Vectors
from pss_fast.runtime.sessions import Outputs
from pss_fast.runtime.worker_process import Shared

DEFAULT_MODEL = "group-small-1"
ENCODER, HALF_ENCODER, LEXICON = "encoder.onnx", "encoder-fp16.onnx", "lexicon.npz"


class EncoderOutputs(NamedTuple):
    """The encoder's outputs for one page, by their names in the ONNX file."""

    look: Vectors  # the appearance embedding
    kind: Vectors  # the type embedding
    turns: Vectors  # the probabilities that 0 to 3 quarter turns set it upright

    @classmethod
    def of(cls, outputs: Outputs) -> Self:
        return cls(*(outputs[name][0] for name in cls._fields))

    @property
    def upright(self) -> np.float32:
        """The probability that the page is upright."""
        return np.float32(self.turns[0])


class GroupingModel(Shared):
    """A model folder for grouping, loaded for a device."""

    def __init__(self, model: str | os.PathLike[str], device: str) -> None:
        folder = find_model(model, "group")
        self.name = folder.name
        with folder.reading_card() as card:
            self.upright_threshold = float(card["thresholds"]["upright"])
            self.settings = ModelSettings.of_card(card)
        self.network = folder.network(ENCODER, THUMBNAIL_SIZE[::-1], device)
        self.device = self.network.device
        self.lexicon = Lexicon.load(folder.path / LEXICON)
        # For a template index, whose vectors mean nothing to a model that was trained again.
        self.identity = f"{self.name} {folder.digest(ENCODER)}"

    def encode(self, page: FirstPage) -> EncoderOutputs:
        return EncoderOutputs.of(self.network.run(page.thumbnail[None]))


def extract_features(
    page: FirstPage, outputs: EncoderOutputs, lexicon: Lexicon
) -> tuple[Vectors, ...]:
    """Returns one document's vectors, in the order of the fields of `Features`."""
    terms = extract_terms(page.content_box.relative_words(page.words))
    from_words = (
        lexicon.sketch(terms.spelling),
        lexicon.sketch(terms.layout),
        lexicon.genre(terms.genre),
        lexicon.meaning(terms.vocabulary),
        lexicon.sketch(terms.head),
    )
    # Misread words differ from copy to copy, so a badly read page is judged more by its picture.
    length = np.float32(page.legibility**0.5)
    return outputs.look, outputs.kind, *(length * vector for vector in from_words)
