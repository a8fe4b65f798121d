"""Turns a stream's pages into the features and logits that are learnt from."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.labels import LEFT_OUT, Labels, starts_of
from pss_fast.pages import PageRef
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.learning.adapter import Examples
from pss_fast.splitting.model import Floats, SplittingModel
from pss_fast.splitting.pipeline import PageSteps, process_stream
from pss_fast.splitting.record import PageRecord
from pss_fast.splitting.scoring import printed, score_records
from pss_fast.splitting.second_pass import SecondPass, read_beside_doubts
from pss_fast.splitting.text_sources import READ_BELOW, ReaderSource


class PageFeatures(NamedTuple):
    """The scorer's features for the printed pages of a stream."""

    indexes: list[int]  # of the pages, in the order of the paper
    features: Floats


def page_records(
    model: SplittingModel, recogniser: Recogniser | None, refs: Sequence[PageRef], workers: Workers
) -> list[PageRecord]:
    """Returns the pages' records, with text for those that a split would read."""
    will_read = recogniser is not None and "scorer" in model.folder.card
    records = list(process_stream(PageSteps(model.encoder, will_read=will_read), refs, workers))
    if recogniser and will_read and refs:
        reading = SecondPass(ReaderSource(recogniser), model.scorer, READ_BELOW)
        for index, page in read_beside_doubts(reading, list(printed(records)), refs, workers):
            records[index] = page
    return [record._replace(evidence=None) for record in records]  # Training leaves pages out.


def page_features(model: SplittingModel, records: Sequence[PageRecord]) -> PageFeatures:
    scored = list(score_records(model.scorer, printed(records)))
    return PageFeatures([page.index for page in scored], np.array([p.features for p in scored]))


def label_printed(labels: Labels, pages: Sequence[PageRecord]) -> NDArray[np.int64]:
    """Returns each page's document, or LEFT_OUT for a blank page, which the scorer skips."""
    is_blank = np.array([page.role == "blank" for page in pages])
    blank_pages = set(compress(labels.in_order(range(1, len(pages) + 1)), is_blank))
    return np.where(is_blank, LEFT_OUT, labels.by_page(len(pages), blank_pages))


def score_labelled(
    model: SplittingModel, pages: Sequence[PageRecord], documents: NDArray[np.int64]
) -> Examples:
    kept = np.flatnonzero(documents != LEFT_OUT).tolist()
    scored = list(score_records(model.scorer, ((index, pages[index]) for index in kept)))
    logits = np.array([-np.inf if result.page.error else result.logit for result in scored])
    logits[0] = np.inf
    features = np.array([result.features for result in scored], np.float32)
    return Examples(starts_of(documents[kept]), logits, features)
