"""Reviews a split with its labels in the operator's place."""

import numpy as np

from pss_fast.labels import LEFT_OUT, Labels, labels_of_manifest, starts_of
from pss_fast.manifest import Manifest
from pss_fast.splitting.learning.review import Review, StreamLearner


class SimulatedReview:
    """Answers a review's questions from labels. Without a learner, they are a fixed list."""

    def __init__(self, manifest: Manifest, labels: Labels, learner: StreamLearner | None) -> None:
        not_content = labels_of_manifest(manifest, labels.origin).not_content
        documents = labels.by_page(manifest["page_count"], not_content)
        self.review, self._truth = Review(manifest, learner), starts_of(documents)
        self._is_scored = documents != LEFT_OUT
        self.decision_count = max(int(self._is_scored.sum()) - 1, 0)

    @property
    def errors(self) -> int:
        return int(np.count_nonzero((self.review.starts != self._truth) & self._is_scored))

    def answer(self, count: int) -> None:
        """Answers so many questions. When none is left, it takes the other pages in their order."""
        for _ in range(count):
            if (index := self.review.next_question()) is None:
                unasked = np.flatnonzero(self._is_scored & ~self.review.is_answered)
                if not len(unasked := unasked[unasked > self._is_scored.argmax()]):
                    return
                index = int(unasked[0])
            truth = self._truth if self._is_scored[index] else self.review.starts
            self.review.answer(index, starts=bool(truth[index]))
