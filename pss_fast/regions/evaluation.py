"""Scores a region model, or its stored results, against LabelMe files."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.errors import InputError, OptionError, PageError, naming
from pss_fast.metrics.masks import RegionScores, confusion, score_confusion
from pss_fast.pages.folders import Paths, distinct_paths
from pss_fast.pages.images import ImagePage
from pss_fast.pages.stream import PathLike
from pss_fast.regions.finder import RegionFinder
from pss_fast.regions.labelme import LabelFile, class_names, find_labels
from pss_fast.regions.output import MASK
from pss_fast.regions.shapes import draw_mask
from pss_fast.runtime.workers import Progress, Workers

log = logging.getLogger(__name__)


def evaluate_regions(
    sources: Paths,
    labels: PathLike | None = None,
    *,
    finder: RegionFinder | None = None,
    progress: Progress | None = None,
) -> RegionScores:
    """`sources` are labelled screenshots to run the model on or, with `labels`, stored results."""
    paths = distinct_paths(sources)
    if labels is not None:
        if finder:
            raise OptionError(
                "--labels scores stored results; to run a model, name the labels alone"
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
    classes = class_names(files, finder.classes)

    def count(file: LabelFile) -> NDArray[np.int64]:
        with naming(file.path):
            mask = finder.find(file.image, density=file.density).mask()
        return confusion(draw_mask(file.regions, file.size, classes), mask, len(classes))

    total = np.zeros((len(classes),) * 2, np.int64)
    with closing(Workers(0).map(count, files)) as all_counts:
        for done, counts in enumerate(all_counts, 1):
            total += counts
            if progress:
                progress(done, len(files))
    return score_confusion(total, classes)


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
    """The mask of one of the paper's networks is finer than its rectangles."""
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
