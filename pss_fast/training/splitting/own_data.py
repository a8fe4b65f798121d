"""`pss-fast train`: a model for the user's own paper. Importing this loads no torch."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Literal

import numpy as np

from pss_fast.errors import OptionError, needs_extra
from pss_fast.pages.inputs import Paths, distinct_paths
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.models import check_replaceable
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.evaluation.label_search import LabelSearch
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.pipeline import PageSteps, process_stream
from pss_fast.splitting.scoring import page_scores, printed, score_records
from pss_fast.training.common.options import MAX_EPOCHS
from pss_fast.training.splitting.adapt import adapt_scorer
from pss_fast.training.splitting.labelled_streams import (
    LabelledStream,
    check_single_documents,
    find_labelled_streams,
)
from pss_fast.training.splitting.report import TrainingReport

Part = Literal["scorer", "encoder", "vgg16"]


log = logging.getLogger(__name__)


def train(
    inputs: Paths,
    output: PathLike,
    *,
    labels: PathLike | None = None,
    model: PathLike = DEFAULT_MODEL,
    fit: Part = "scorer",
    epochs: int | None = None,
    password: str | None = None,
    force: bool = False,
    workers: int | None = 0,
) -> TrainingReport | None:
    """Writes a model folder, and returns its scores on pages that it did not learn from.

    An input is a labelled scan, a folder of those, or a folder in which each file is one
    document. A model that scores worse than `model` is written only with `force`.
    `fit="vgg16"` without inputs exports the pretrained network, and returns None.
    """
    paths = distinct_paths(inputs)
    if fit not in ("scorer", "encoder", "vgg16"):
        raise OptionError(f"fit must be scorer, encoder or vgg16, not {fit!r}")
    if epochs is not None and (fit == "scorer" or not 1 <= epochs <= MAX_EPOCHS):
        raise OptionError(f"epochs are for the encoder or vgg16, and run from 1 to {MAX_EPOCHS}")
    if not paths and fit != "vgg16":
        raise OptionError("name the labelled scans, or a folder of documents, to learn from")
    folder = Path(output)
    check_replaceable(folder, force)
    with closing(Workers(workers)) as pool:
        lessons = find_labelled_streams(paths, LabelSearch(labels), password, pool) if paths else []
        base = SplittingModel(model)
        if "own_data" in base.folder.card:
            log.warning(
                "%s has been trained before; if on these pages, the scores are too good", model
            )
        if not force:
            _check_unlabelled(base, lessons, pool)
        if fit == "scorer":
            return adapt_scorer(base, lessons, folder, pool, keeps_worse=force)
        with needs_extra("train"):
            from pss_fast.training.splitting import fine_tune
        if not lessons:
            fine_tune.export_pretrained_vgg16(folder)
            return None
        if fit == "vgg16":  # It is there to be compared with, and is expected to be worse.
            return fine_tune.fine_tune_vgg16(base, lessons, folder, pool, epochs)
        return fine_tune.fine_tune_encoder(base, lessons, folder, pool, epochs, keeps_worse=force)


def _check_unlabelled(
    base: SplittingModel, lessons: list[LabelledStream], workers: Workers
) -> None:
    for lesson in lessons:
        if lesson.files and len(lesson.refs) > len(lesson.files):
            model = base if "scorer" in base.folder.card else SplittingModel(DEFAULT_MODEL)
            pages = printed(process_stream(PageSteps(model.encoder), lesson.refs, workers))
            scores = list(page_scores(score_records(model.scorer, pages), len(lesson.refs)))
            probabilities = np.array([score.start_probability for score in scores])
            check_single_documents(lesson, probabilities, model.sure_threshold)
