"""Adapts a scorer without torch: a logistic regression corrects its logits for the user's paper."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.labels import LEFT_OUT, starts_of
from pss_fast.metrics import score_boundaries
from pss_fast.runtime.models import writing_model
from pss_fast.splitting.logistic import Doubles, fit_logistic, sigmoid
from pss_fast.splitting.model import ADAPTER, ENCODER, HALF_ENCODER, SCORER, WEIGHTS, SplittingModel
from pss_fast.splitting.record import PageRecord
from pss_fast.splitting.scoring import score_records
from pss_fast.training.splitting.labelled_streams import (
    LabelledStream,
    ProcessedStream,
    check_enough,
)
from pss_fast.training.splitting.report import TrainingReport

# Chosen on training sources held out whole, and not on the user's pages, so that the scores
# reported for those are honest.
PENALTY = 0.1
_PARTS = 5


class Examples(NamedTuple):
    """The adapter's training data, with a row for each printed page."""

    starts: NDArray[np.bool_]
    logits: Doubles  # infinite where the decision is not the scorer's
    features: Doubles


def adapt_scorer(
    model: SplittingModel,
    processed: Iterable[ProcessedStream],
    output: Path,
    *,
    keeps_worse: bool,
) -> TrainingReport:
    earlier, parts, unreadable = model.scorer.adapter, [], 0
    for stream, pages in processed:
        unreadable += sum(page.role == "unreadable" for page in pages)
        if ((documents := label_printed(stream, pages)) != LEFT_OUT).any():
            parts.append(score_labelled(model, pages, documents))
    check_enough(sum(int((s.starts & (s.logits > -np.inf)).sum()) for s in parts))
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    documents = np.cumsum(examples.starts) - 1

    # Each part is a run of documents, scored by an adapter that was fitted to the other parts.
    part, held_out = documents * _PARTS // (documents[-1] + 1), examples.logits.copy()
    for number in range(_PARTS):
        inside = part == number
        held_out[inside] += examples.features[inside] @ fit_adapter(examples, ~inside)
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
    adapter = fit_adapter(examples, np.ones(len(documents), bool))
    card = model.folder.card
    card = card | {
        "name": output.resolve().name,
        "scorer": card["scorer"] | {"adapted": True},
        "own_data": {"from": model.name, "fitted": "scorer", **report.as_json()},
    }
    with writing_model(output, card) as folder:
        for name in (ENCODER, HALF_ENCODER, SCORER, WEIGHTS):
            if (model.folder.path / name).exists():  # splitting works without the weights
                shutil.copyfile(model.folder.path / name, folder / name)
        np.save(
            folder / ADAPTER, (adapter + (0 if earlier is None else earlier)).astype(np.float32)
        )
    return report


def fit_adapter(examples: Examples, chosen: NDArray[np.bool_]) -> Doubles:
    rows = chosen & np.isfinite(examples.logits)
    return fit_logistic(
        examples.features[rows], examples.starts[rows], PENALTY, examples.logits[rows]
    )


def label_printed(stream: LabelledStream, pages: Sequence[PageRecord]) -> NDArray[np.int64]:
    """Returns each page's document, or LEFT_OUT for a blank page, which the scorer skips."""
    is_blank = np.array([page.role == "blank" for page in pages])
    blank_pages = set(compress(stream.labels.in_order(range(1, len(pages) + 1)), is_blank))
    return np.where(is_blank, LEFT_OUT, stream.labels.by_page(len(pages), blank_pages))


def score_labelled(
    model: SplittingModel, pages: Sequence[PageRecord], documents: NDArray[np.int64]
) -> Examples:
    kept = np.flatnonzero(documents != LEFT_OUT).tolist()
    scored = list(score_records(model.scorer, ((index, pages[index]) for index in kept)))
    logits = np.array([-np.inf if result.page.error else result.logit for result in scored])
    logits[0] = np.inf
    features = np.array([result.features for result in scored], np.float64)
    return Examples(starts_of(documents[kept]), logits, features)
