"""Adapts a scorer to the user's paper without torch, and reports what that gains."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pss_fast.labels import LEFT_OUT
from pss_fast.metrics import score_boundaries
from pss_fast.splitting.learning.adapted_model import write_adapted
from pss_fast.splitting.learning.adapter import Adapter, Examples
from pss_fast.splitting.learning.examples import label_printed, score_labelled
from pss_fast.splitting.logistic import sigmoid
from pss_fast.splitting.model import SplittingModel
from pss_fast.training.splitting.labelled_streams import ProcessedStream, check_enough
from pss_fast.training.splitting.report import TrainingReport

_PARTS = 5


def adapt_scorer(
    model: SplittingModel,
    processed: Iterable[ProcessedStream],
    output: Path,
    *,
    keeps_worse: bool,
) -> TrainingReport:
    parts, unreadable, vector_size = [], 0, 0
    for stream, pages in processed:
        unreadable += sum(page.role == "unreadable" for page in pages)
        if ((documents := label_printed(stream.labels, pages)) != LEFT_OUT).any():
            parts.append(score_labelled(model, pages, documents))
            vector_size = len(pages[0].vector)
    check_enough(sum(int((s.starts & (s.logits > -np.inf)).sum()) for s in parts))
    examples = Examples.joined(parts)
    documents = np.cumsum(examples.starts) - 1

    # Each part is a run of documents, scored by an adapter that was fitted to the other parts.
    part, held_out = documents * _PARTS // (documents[-1] + 1), examples.logits.copy()
    for number in range(_PARTS):
        adapter = Adapter.fit(examples.subset(part != number), vector_size)
        held_out[part == number] += adapter.corrections(examples.features[part == number])
    report = TrainingReport(
        pages=len(documents),
        documents=int(documents[-1]) + 1,
        held_out_pages=len(documents),
        unreadable_pages=unreadable,
        before=score_boundaries(examples.starts, sigmoid(examples.logits) >= model.start_threshold),
        after=score_boundaries(examples.starts, sigmoid(held_out) >= model.start_threshold),
    )

    if report.is_worse and not keeps_worse:
        return replace(report, was_written=False)
    write_adapted(model, Adapter.fit(examples, vector_size), output, report.as_json())
    return report
