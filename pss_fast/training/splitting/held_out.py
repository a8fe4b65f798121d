"""Scores sequence models on publishers that they have not seen, and calibrates them there."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pss_fast.metrics import calibration_error, mean_scores, score_boundaries
from pss_fast.splitting.logistic import Doubles, fit_logistic, sigmoid
from pss_fast.splitting.text_sources import READ_BELOW
from pss_fast.training.splitting.export import THRESHOLDS
from pss_fast.training.splitting.scorer_pages import ScorerPages, Subset, TextKind, TrainingStream
from pss_fast.training.splitting.sequence import SequenceModel, ensemble_logits
from pss_fast.training.splitting.training_streams import read_beside

# A scan as a split reads it; with every page read; with `--no-read`; with its text layer, and
# every other page read.
Setting = Literal["default", "all_read", "no_read", "text_layer"]
SETTINGS: tuple[Setting, ...] = ("default", "all_read", "no_read", "text_layer")
_KINDS = {"all_read": TextKind.READ, "no_read": TextKind.NONE, "text_layer": TextKind.LAYER}
_MIN_SCORED_DOCUMENTS = 8
_LEAST_SCALE, _MOST_SCALE = 0.5, 1.5


class Decisions(NamedTuple):
    """A row for each page of one or more streams."""

    logits: Doubles
    starts: NDArray[np.bool_]
    is_scored: NDArray[np.bool_]
    is_read: NDArray[np.bool_]

    @classmethod
    def joined(cls, parts: Sequence["Decisions"]) -> "Decisions":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class HeldOutScorer(NamedTuple):
    pages: ScorerPages
    ensembles: Sequence[Sequence[SequenceModel]]  # for each fold, models that have not seen it
    words: Tensor | None = None  # in the place of the folds' word weights

    def calibration(self) -> float:
        """Returns the factor for the logits that makes their probabilities truest."""
        found = Decisions.joined([*self._by_source("all_read"), *self._by_source("no_read")])
        logits, starts = found.logits[found.is_scored], found.starts[found.is_scored]
        factor = 1 + fit_logistic(logits[:, None], starts, penalty=1.0, offsets=logits)[0]
        return float(np.clip(factor, _LEAST_SCALE, _MOST_SCALE))

    def scores(self, setting: Setting) -> dict[str, float]:
        """Returns means over the sources, and shares of all their decisions."""
        # Each document comes twice.
        sources = [
            s for s in self._by_source(setting) if s.starts.sum() >= 2 * _MIN_SCORED_DOCUMENTS
        ]
        if not sources:
            return {}
        mean = mean_scores(score_boundaries(s.starts, s.logits >= 0) for s in sources)
        found = Decisions.joined(sources)
        starts, chances = found.starts[found.is_scored], sigmoid(found.logits[found.is_scored])
        is_wrong, is_doubtful = starts != (chances >= 0.5), _is_below(chances, THRESHOLDS["sure"])
        figures = {
            "f1": mean.f1,
            "pq": mean.pq,
            "exact_documents": mean.exact_documents,
            "wrong": is_wrong.mean(),
            "doubtful": is_doubtful.mean(),
            "errors_marked": (is_wrong & is_doubtful).sum() / max(is_wrong.sum(), 1),
            "calibration_error": calibration_error(starts, chances),
            "pages_read": found.is_read.mean(),
        }
        return {"sources": len(sources)} | {k: round(float(v), 3) for k, v in figures.items()}

    def errors(self, subsets: Sequence[Subset]) -> tuple[int, int]:
        """Returns the wrong decisions and all decisions in these subsets, under the defaults."""
        found = Decisions.joined([part for s in subsets for part in self._streams(s, "default")])
        is_wrong = (found.logits >= 0) != found.starts
        return int(is_wrong[found.is_scored].sum()), int(found.is_scored.sum())

    def _by_source(self, setting: Setting) -> list[Decisions]:
        parts: dict[str, list[Decisions]] = {}
        for subset in (subset for subset in self.pages.subsets if not subset.source.base):
            parts.setdefault(subset.source.name, []).extend(self._streams(subset, setting))
        return list(map(Decisions.joined, parts.values()))

    def _streams(self, subset: Subset, setting: Setting) -> Iterator[Decisions]:
        """Scores the subset as one stream, in the order of its files' names and then shuffled."""
        for documents in (
            subset.documents,
            Random(0).sample(subset.documents, len(subset.documents)),
        ):
            pages = [page for document in documents for page in document]
            kinds = [_KINDS.get(setting, TextKind.NONE)] * len(pages)
            found = self._decide(TrainingStream(pages, kinds, subset.fold))
            if setting == "default":
                kinds = read_beside(_is_below(sigmoid(found.logits), READ_BELOW))
                found = self._decide(TrainingStream(pages, kinds, subset.fold))
            yield found

    @torch.no_grad()
    def _decide(self, stream: TrainingStream) -> Decisions:
        batch = self.pages.batch([stream], self.words)
        members = self.ensembles[stream.fold]
        logits = ensemble_logits(members, batch.evidence, batch.vectors)[0].double().numpy()
        logits[0] = np.inf  # A stream's first page is given.
        is_read = [
            page.text(kind) is page.read
            for page, kind in zip(stream.pages, stream.kinds, strict=True)
        ]
        return Decisions(
            logits, batch.starts[0].numpy(), batch.is_scored[0].numpy(), np.array(is_read)
        )


def _is_below(chances: Doubles, certainty: float) -> NDArray[np.bool_]:
    return np.asarray(np.maximum(chances, 1 - chances) < certainty)
