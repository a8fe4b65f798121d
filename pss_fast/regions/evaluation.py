"""Scores a region model, or its stored results, against LabelMe files."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.errors import InputError, OptionError, PageError, PssFastError, naming
from pss_fast.metrics.masks import RegionScores, confusion, score_confusion
from pss_fast.pages.images import ImagePage
from pss_fast.pages.inputs import Paths, distinct_paths
from pss_fast.pages.stream import PathLike
from pss_fast.regions.finder import RegionFinder
from pss_fast.regions.labelme import LabelFile, class_names, find_labels
from pss_fast.regions.output import MASK
from pss_fast.regions.pipeline import EXTRA_MEMORY
from pss_fast.regions.shapes import draw_mask
from pss_fast.runtime.workers import Progress

log = logging.getLogger(__name__)


def evaluate_regions(
    sources: Paths,
    labels: PathLike | None = None,
    *,
    finder: RegionFinder | None = None,
    progress: Progress | None = None,
) -> RegionScores:
    """Scores a model on labelled screenshots or, with `labels`, the stored results in `sources`."""
    paths = distinct_paths(sources)
    if labels is not None:
        if finder:
            raise OptionError(
                "separate labels are for scoring stored results, which needs no model",
                hint="no-labels",
            )
        return _score_stored(paths, Path(labels))
    files = find_labels(paths)
    if (uncorrected := sum(file.is_prediction for file in files)) == len(files):
        raise OptionError(f"{paths[0]} holds uncorrected results", hint="labels")
    if uncorrected:
        log.warning(
            "%d of %d files are as regions wrote them, and count as right", uncorrected, len(files)
        )
    return score_finder(finder or RegionFinder(), files, progress)


def score_finder(
    finder: RegionFinder, files: Sequence[LabelFile], progress: Progress | None = None
) -> RegionScores:
    """Runs the finder on the label files' screenshots, and scores all their pixels together."""
    classes, workers = class_names(files, finder.classes), finder.workers

    total = np.zeros((len(classes),) * 2, np.int64)
    absolute = [file.absolute() for file in files]
    results = workers.run_each(
        _confusion_of, absolute, finder, classes, more_bytes=EXTRA_MEMORY, progress=progress
    )
    with closing(results):
        for file, counts in zip(files, results, strict=True):
            if isinstance(counts, PssFastError):
                with naming(file.path):
                    raise counts
            total += counts
    return score_confusion(total, classes)


def _confusion_of(
    file: LabelFile, finder: RegionFinder, classes: Sequence[str]
) -> NDArray[np.int64]:
    """Returns the confusion matrix of one screenshot's pixels."""
    mask = finder.find(file.image, density=file.density).mask()
    return confusion(draw_mask(file.regions, file.size, classes), mask, len(classes))


def _score_stored(paths: Sequence[PathLike], labels: Path) -> RegionScores:
    results = {name: file for path in paths for name, file in _by_name(Path(path)).items()}
    truths = _by_name(labels)
    if len(results) == 1 and labels.is_file():
        results = dict(zip(truths, results.values(), strict=True))
    classes = class_names([*truths.values(), *results.values()])
    total = np.zeros((len(classes),) * 2, np.int64)
    for name, truth in truths.items():
        if (result := results.get(name)) is None:
            raise InputError(f"there is no result for {truth.path}")
        if result.path.samefile(truth.path):
            raise OptionError(f"{truth.path} is both result and truth", hint="no-labels")
        if result.size != truth.size:
            raise InputError(f"{result.path} and {truth.path} are for images of different sizes")
        true = draw_mask(truth.regions, truth.size, classes)
        total += confusion(true, _stored_mask(result, classes), len(classes))
    return score_confusion(total, classes)


def _by_name(path: Path) -> dict[Path, LabelFile]:
    folder = path if path.is_dir() else path.parent
    return {file.path.relative_to(folder): file for file in find_labels([path], images=False)}


def _stored_mask(result: LabelFile, classes: Sequence[str]) -> Image.Image:
    """Reads a result's mask file, if it has one, which may be finer than its rectangles."""
    path = result.path.with_suffix(MASK)
    if not result.is_prediction or not path.is_file():
        return draw_mask(result.regions, result.size, classes)
    numbers = [classes.index(name) if name in classes else 0 for name in result.mask_classes]
    try:
        with ImagePage(path).open() as mask:
            if mask.size != result.size or mask.mode != "P":
                raise PageError("it is not the mask of this result")
            return mask.point(numbers + [0] * (256 - len(numbers)))
    except PageError as error:
        raise InputError(f"{path}: {error}") from error
