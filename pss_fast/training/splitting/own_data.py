"""Trains a splitting model on a user's own scans. Importing this loads no torch."""

import logging
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

import numpy as np

from pss_fast.errors import OptionError, needs_extra
from pss_fast.pages.inputs import Paths, distinct_paths
from pss_fast.pages.stream import PathLike
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.models import check_replaceable
from pss_fast.runtime.network import Device, check_device
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.evaluation.label_search import LabelSearch
from pss_fast.splitting.learning.examples import page_records
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.record import PageRecord
from pss_fast.splitting.scoring import page_scores, printed, score_records
from pss_fast.training.common.options import check_epochs
from pss_fast.training.splitting.adapt import adapt_scorer
from pss_fast.training.splitting.labelled_streams import (
    LabelledStream,
    ProcessedStream,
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
    read: bool = True,
    epochs: int | None = None,
    password: str | None = None,
    force: bool = False,
    workers: int | None = 0,
    device: Device = "auto",
) -> TrainingReport | None:
    """Writes a model folder, and returns its scores on pages that it did not learn from.

    An input is a labelled scan, a folder of those, or a folder in which each file is one
    document. A model that scores worse than `model` is written only with `force`.
    `fit="vgg16"` without inputs exports the pretrained network, and returns None. `device` is where
    the encoder or VGG16 trains; the scorer is always adapted on the CPU. Give `read` as you will
    when splitting.
    """
    paths = distinct_paths(inputs)
    if fit not in ("scorer", "encoder", "vgg16"):
        raise OptionError(f"fit must be scorer, encoder or vgg16, not {fit!r}")
    check_epochs(epochs)
    check_device(device)
    if fit == "scorer" and epochs is not None:
        raise OptionError("epochs are for the encoder or vgg16", hint="fit")
    if fit == "scorer" and device == "cuda":
        raise OptionError("device cuda is for the encoder or vgg16", hint="fit")
    if not paths and fit != "vgg16":
        raise OptionError("name the labelled scans, or a folder of documents, to learn from")
    folder = Path(output)
    check_replaceable(folder, force)
    with closing(Workers(workers)) as pool:
        streams = find_labelled_streams(paths, LabelSearch(labels), password, pool) if paths else []
        base = SplittingModel(model)
        if "own_data" in base.folder.card:
            log.warning(
                "%s has been trained before; if on these pages, the scores are too good", model
            )
        recogniser = Recogniser() if read and fit != "vgg16" else None
        processed = _process(base, recogniser, streams, pool, checks_unlabelled=not force)
        if fit == "scorer":
            return adapt_scorer(base, processed, folder, keeps_worse=force)
        with needs_extra("train"):
            from pss_fast.training.common.device import choose_device
            from pss_fast.training.splitting import fine_tune
        chosen = choose_device(device)
        if not streams:
            fine_tune.export_pretrained_vgg16(folder)
            return None
        if fit == "vgg16":  # It is there to be compared with, and is expected to be worse.
            return fine_tune.fine_tune_vgg16(base, processed, folder, pool, epochs, chosen)
        return fine_tune.fine_tune_encoder(
            base, recogniser, processed, folder, pool, epochs, chosen, keeps_worse=force
        )


def _process(
    base: SplittingModel,
    recogniser: Recogniser | None,
    streams: list[LabelledStream],
    workers: Workers,
    *,
    checks_unlabelled: bool,
) -> Iterator[ProcessedStream]:
    """Yields each stream with its page records, one stream at a time."""
    for stream in streams:
        records = page_records(base, recogniser, stream.refs, workers)
        if checks_unlabelled and stream.files and len(stream.refs) > len(stream.files):
            _check_unlabelled(base, stream, records, workers)
        yield stream, records


def _check_unlabelled(
    model: SplittingModel, stream: LabelledStream, records: list[PageRecord], workers: Workers
) -> None:
    if "scorer" not in model.folder.card:  # a VGG16, so the bundled model must read the pages
        model = SplittingModel(DEFAULT_MODEL)
        records = page_records(model, None, stream.refs, workers)
    scores = page_scores(score_records(model.scorer, printed(records)), len(records))
    probabilities = np.array([score.start_probability for score in scores])
    check_single_documents(stream, probabilities, model.sure_threshold)
