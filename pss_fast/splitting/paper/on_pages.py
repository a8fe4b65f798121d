"""Runs a vector method on a stream's pages, with the model's vectors or the user's."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pss_fast.errors import InputError, ModelError
from pss_fast.runtime.neighbours import as_rows
from pss_fast.splitting.model import SplittingModel
from pss_fast.splitting.paper.methods import NEED_SCORES, Examples, VectorSplitter, start_scores
from pss_fast.splitting.record import PageRecord
from pss_fast.splitting.scoring import BLANK, PageScore
from pss_fast.splitting.starts import Starts


@dataclass(frozen=True)
class PaperMethod:
    """One of the paper's methods, with the model that gives it vectors and start scores."""

    splitter: VectorSplitter
    model: SplittingModel

    def split(
        self,
        pages: Iterable[PageRecord],
        page_count: int,
        count: int | None,
        vectors: ArrayLike | None,
        examples: Examples | None,
    ) -> tuple[list[PageScore], Starts]:
        """Returns the pages' scores and starts. It refuses what it can before it reads a page."""
        method, classifies, result = self.splitter.method, self.model.encoder.classifies, None
        if vectors is not None:
            if len(rows := as_rows(vectors)) != page_count:
                raise InputError(f"there are {len(rows):,} vectors for {page_count:,} pages")
            result = self.splitter.split(rows, start_scores(rows, examples, method), count)
        elif method in NEED_SCORES and examples is None and not classifies:
            raise ModelError(f"the model {self.model.name} has no classifier for {method}")

        kept = [(page.role, page.error, page.vector, page.first_page_chance) for page in pages]
        roles, errors, page_vectors, first_page_chance = zip(*kept, strict=True)
        if result is None:
            rows = np.stack(page_vectors)
            by_model = classifies and examples is None
            scores = (
                np.array(first_page_chance) if by_model else start_scores(rows, examples, method)
            )
            result = self.splitter.split(rows, scores, count)
        reasons = map(_reasons, roles, errors)
        return list(map(PageScore, roles, result.scores.tolist(), reasons)), result.starts


def _reasons(role: str, error: str | None) -> tuple[str, ...]:
    if error:
        return (error,)
    return BLANK.reasons if role == "blank" else ()
