"""Parses the weights and thresholds in a grouping model's card."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from pss_fast.grouping.clustering.dendrogram import SimilarityLimits
from pss_fast.grouping.clustering.method import ClusterSettings, LevelSettings
from pss_fast.grouping.features import Features, Level

View = Literal["words", "picture"]  # what documents are compared by; words include the picture
Weights = Mapping[str, float]


@dataclass(frozen=True)
class ModelSettings:
    """All that is tuned after training. The weights are those of the evidence in `matching.py`."""

    levels: Mapping[Level, LevelSettings]
    sender: Weights
    classes: Mapping[View, Weights]

    @classmethod
    def of_card(cls, card: Mapping[str, Any]) -> Self:
        """Reads a card. One of release 0.1.0 has only the levels."""
        levels = {
            level: LevelSettings(*(_parse_view(card["levels"][level][v]) for v in get_args(View)))
            for level in get_args(Level)
        }
        views = get_args(View) if "classes" in card else ()
        classes = {view: _parse_weights(card["classes"][view]) for view in views}
        return cls(levels, _parse_weights(card.get("sender", {})), classes)

    def of(self, level: Level, view: View) -> ClusterSettings:
        return self.levels[level].words if view == "words" else self.levels[level].picture


def _parse_weights(stored: Mapping[str, Any]) -> Weights:
    return {name: float(weight) for name, weight in stored.items()}


def _parse_view(stored: Mapping[str, Any]) -> ClusterSettings:
    if not stored["weights"].keys() <= set(Features._fields):
        raise ValueError("an unknown feature")
    limits, counted = SimilarityLimits(**stored["limits"]), SimilarityLimits(**stored["counted"])
    numbers = {key: float(stored[key]) for key in ("slope", "smoothing", "head") if stored.get(key)}
    return ClusterSettings(stored["weights"], limits, counted, float(stored["match"]), **numbers)
