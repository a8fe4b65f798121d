"""Reports how a model does, before and after training, on pages that it did not learn from."""

from dataclasses import dataclass
from typing import Any

from pss_fast.metrics import BoundaryScores


@dataclass(frozen=True)
class TrainingReport:
    pages: int  # labelled, without the blank ones
    documents: int
    held_out_pages: int
    unreadable_pages: int
    before: BoundaryScores
    after: BoundaryScores
    was_written: bool = True  # A model that is worse is not, unless that is forced.

    @property
    def is_worse(self) -> bool:
        """Whether it makes more wrong cuts or, with as many, has a lower Panoptic Quality."""
        before, after = (
            (scores.missed_cuts + scores.extra_cuts, -scores.pq)
            for scores in (self.before, self.after)
        )
        return after > before

    def as_json(self) -> dict[str, Any]:
        scores = {"before": self.before.as_json(), "after": self.after.as_json()}
        return vars(self) | scores | {"is_worse": self.is_worse}
