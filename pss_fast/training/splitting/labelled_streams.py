"""Finds the streams to train on: a user's labelled scans, or folders of single documents."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import InputError, naming
from pss_fast.labels import Labels, read_labels
from pss_fast.pages import PageRef
from pss_fast.pages.inputs import list_json, list_scans, stream_name
from pss_fast.pages.parallel import open_in_worker
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.evaluation.label_search import LabelSearch
from pss_fast.splitting.record import PageRecord

MAX_PAGES = 50_000
MIN_DOCUMENTS = 5
_FEW_CUTS, _MANY_CUTS, _PAGES_FOR_A_CUT = 3, 5, 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledStream:
    refs: Sequence[PageRef]  # in the order of the paper
    labels: Labels
    files: Sequence[Path] = ()  # if it has no labels: the file that is taken for each document


ProcessedStream = tuple[LabelledStream, list[PageRecord]]  # with a record for each page


def find_labelled_streams(
    paths: Sequence[Path], search: LabelSearch, password: str | None, workers: Workers
) -> list[LabelledStream]:
    streams: dict[Path, LabelledStream] = {}
    for path in paths:
        scans = search.scans(path, is_alone=len(paths) == 1)
        for scan in scans:
            log.info("%s: labelled by %s", scan.path, scan.labels.origin)
            refs = _pages(scan.path, password, workers)
            scan.labels.check_fit(len(refs))
            streams[scan.path.resolve()] = LabelledStream(scan.labels.in_order(refs), scan.labels)
        if not scans:
            streams[path.resolve()] = _join_documents(path, password, workers)
            if search.given is not None:
                raise search.missing(path, stream_name(path))
            log.info("%s: no labels, so each file is one document", path)
    pages = sum(len(stream.refs) for stream in streams.values())
    if pages > MAX_PAGES:
        raise InputError(f"{pages:,} pages are over the limit of {MAX_PAGES:,} for training")
    check_enough(sum(len(stream.labels.documents) for stream in streams.values()))
    return list(streams.values())


def check_enough(documents: int) -> None:
    if documents < MIN_DOCUMENTS:
        raise InputError(
            f"training needs at least {MIN_DOCUMENTS} documents that are readable and not blank, "
            f"not {documents}"
        )


def check_single_documents(
    stream: LabelledStream, probabilities: NDArray[np.float64], sure: float
) -> None:
    """Refuses unlabelled files that are evidently scans of several documents.

    `probabilities` are the model's start probabilities. It finds about one sure cut in fifty single
    documents, and these limits leave room for paper on which it errs far more often.
    """
    inner = [np.array(pages[1:], int) - 1 for pages in stream.labels.documents]
    cuts = np.array([np.count_nonzero(probabilities[pages] >= sure) for pages in inner])
    is_scan = cuts >= np.maximum(_MANY_CUTS, np.array(list(map(len, inner))) / _PAGES_FOR_A_CUT)
    if is_scan.any() or cuts.sum() >= max(_FEW_CUTS, len(cuts) / 2):
        worst = int(np.argmax(np.where(is_scan, 2 * cuts, cuts)))
        raise InputError(
            f"{stream.files[worst]} has no labels and would be taken for one document, but seems "
            f"to hold {cuts[worst] + 1} or more; split and review such scans, and train on their "
            "manifests",
            hint="force-train",
        )


def _join_documents(folder: Path, password: str | None, workers: Workers) -> LabelledStream:
    files = list(_document_files(folder))
    documents = [_pages(path, password, workers) for path in files]
    if not documents:
        raise InputError(f"{folder}: the folder holds no PDF, TIFF or image")
    bounds = pairwise(accumulate(map(len, documents), initial=1))
    labels = Labels(str(folder), [list(range(*pair)) for pair in bounds])
    return LabelledStream([page for document in documents for page in document], labels, files)


def _document_files(folder: Path, above: frozenset[str] = frozenset()) -> Iterator[Path]:
    """Yields the files below a folder. `above` names the scans in the folders around it."""
    scans = list_scans(folder)
    above |= {path.stem for path in scans if not path.is_dir()}
    for file in list_json(folder):
        _refuse_stray_labels(file, above)
    for path in scans:
        if not path.is_dir():
            yield path
        elif not path.is_symlink():
            yield from _document_files(path, above)


def _refuse_stray_labels(file: Path, scans: frozenset[str]) -> None:
    """Refuses a label file among files that were taken to be one document each."""
    try:
        found = read_labels(file)
    except InputError:
        return  # other data
    if not all(labels.is_as_split for labels in found.values()):
        raise InputError(
            f"{file} holds labels or corrections, but no scan beside it has its name; name the "
            "scans to learn from as the inputs",
            hint="labels",
        )
    if file.stem in scans:
        raise InputError(
            f"{file.parent} holds the documents of the scan {file.stem}; name only one"
        )
    log.warning("%s has not been reviewed, so the files beside it repeat the model's errors", file)


def _pages(path: Path, password: str | None, workers: Workers) -> Sequence[PageRef]:
    with naming(path):
        return open_in_worker(workers, path, password).pages
