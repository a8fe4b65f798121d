"""Runs a vector method on a stream's pages, with the model's vectors or the user's."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pss_fast.errors import InputError, ModelError
from pss_fast.runtime.neighbours import as_rows
from pss_fast.splitting.decoding import Starts
from pss_fast.splitting.encoding import EncodedPage
from pss_fast.splitting.model import SplittingModel
from pss_fast.splitting.scoring import PageScore
from pss_fast.splitting.vector_methods import NEED_SCORES, Examples, VectorSplitter, start_scores


@dataclass(frozen=True)
class ByVectors:
    splitter: VectorSplitter
    model: SplittingModel

    def split(
        self,
        pages: Iterable[EncodedPage],
        page_count: int,
        count: int | None,
        vectors: ArrayLike | None,
        examples: Examples | None,
    ) -> tuple[list[PageScore], Starts]:
        """What can be refused is refused before the first page is read."""
        method, classifies, result = self.splitter.method, self.model.encoder.classifies, None
        if vectors is not None:
            if len(rows := as_rows(vectors)) != page_count:
                raise InputError(f"there are {len(rows):,} vectors for {page_count:,} pages")
            result = self.splitter.split(rows, start_scores(rows, examples, method), count)
        elif method in NEED_SCORES and examples is None and not classifies:
            raise ModelError(f"the model {self.model.name} has no classifier for {method}")

        kept = [(page.role, page.error, page.vector, page.looks_first) for page in pages]
        roles, errors, page_vectors, looks_first = zip(*kept, strict=True)
        if result is None:
            rows = np.stack(page_vectors)
            by_model = classifies and examples is None
            scores = np.array(looks_first) if by_model else start_scores(rows, examples, method)
            result = self.splitter.split(rows, scores, count)
        reasons = (
            (error,) if error else ("blank page",) * (role == "blank")
            for role, error in zip(roles, errors, strict=True)
        )
        return list(map(PageScore, roles, result.scores.tolist(), reasons)), result.starts
