"""Scores scans, which it splits, or stored results against their labels."""

import logging
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

from pss_fast.errors import InputError, OptionError, naming
from pss_fast.labels import labels_of_manifest, read_labels
from pss_fast.metrics.comparison import Comparison, compare
from pss_fast.pages.inputs import Paths, distinct_paths, list_json, list_scans, stream_name
from pss_fast.pages.stream import PathLike
from pss_fast.splitting.evaluation.label_search import LabelledScan, LabelSearch
from pss_fast.splitting.evaluation.simulated_review import SimulatedReview
from pss_fast.splitting.learning.review import StreamLearner, can_learn
from pss_fast.splitting.splitter import Splitter

log = logging.getLogger(__name__)


def evaluate(
    inputs: Paths,
    labels: PathLike | None = None,
    *,
    splitter: Splitter | None = None,
    give_count: bool = False,
    password: str | None = None,
    simulate_review: float | None = None,
    count: int | None = None,
) -> dict[str, Comparison]:
    """Scores each stream, by name.

    An input is a scan, which `splitter` splits; a manifest or an OpenPSS file, which holds
    results; or a folder of either. `give_count` tells the splitter each true document count, and
    `count` one for all. With `simulate_review`, the labels first answer that share of each stream's
    decisions, as an operator would be asked them.
    """
    if simulate_review is not None and not 0 <= simulate_review <= 1:
        raise OptionError(f"the share to review must be from 0 to 1, not {simulate_review}")
    paths, search = distinct_paths(inputs), LabelSearch(labels)
    chosen = cache(lambda: splitter or Splitter())
    results: dict[str, Comparison] = {}
    for path in paths:
        if stored := _result_files(path, search):
            if simulate_review is not None:
                raise OptionError(f"{path} holds stored results; a review is simulated on scans")
            if give_count or (splitter and splitter.method != "sequence"):
                raise OptionError(f"{path} holds stored results, which no method or count changes")
            for file in stored:
                results |= _compare_stored(file, search, is_alone=len(stored) == len(paths) == 1)
            continue
        scans = search.scans(path, is_alone=len(paths) == 1)
        if not scans:
            raise search.missing(path, stream_name(path))
        for scan in scans:
            log.info("splitting %s", scan.path)
            known = len(scan.labels.documents) if give_count else count
            results[str(scan.path)] = _split_and_compare(
                scan, chosen(), known, password, simulate_review
            )
    if unused := search.unused():
        log.warning("%d labelled streams were not scored, such as %s", len(unused), unused[0])
    return results


def _result_files(path: Path, search: LabelSearch) -> list[Path]:
    """Returns the stored results at `path`: a JSON file, or a folder's if it lacks their scans."""
    if not path.is_dir():
        if path.suffix.lower() == ".json" and search.given is None:
            raise InputError(f"{path} is taken for stored results", hint="labels")
        return [path] if path.suffix.lower() == ".json" else []
    if search.given is None:
        return []
    scans = set(map(stream_name, list_scans(path)))
    files = [file for file in list_json(path) if not file.samefile(search.given)]
    return [] if any(file.stem in scans for file in files) else files


def _compare_stored(
    file: Path, search: LabelSearch, *, is_alone: bool
) -> Iterator[tuple[str, Comparison]]:
    streams = read_labels(file)
    for name, found in streams.items():
        truth = search.for_stream(file, name, is_alone=is_alone and len(streams) == 1)
        if truth is None:
            raise search.missing(file, name)
        if search.given and search.given.resolve() in (file.resolve(), file.resolve().parent):
            raise InputError(f"{file} would be scored against itself")
        yield str(file) if name == file.stem else name, compare(truth, found)


def _split_and_compare(
    scan: LabelledScan,
    splitter: Splitter,
    count: int | None,
    password: str | None,
    share: float | None,
) -> Comparison:
    with naming(scan.path):
        stream = splitter.open(scan.path, password)
    scan.labels.check_fit(len(stream.pages))  # before the slow part
    result = splitter.split(stream, count=count)
    manifest = result.manifest()
    if share:
        with closing(stream):
            learner = (
                StreamLearner(manifest, stream, result.workers) if can_learn(manifest) else None
            )
        review = SimulatedReview(manifest, scan.labels, learner)
        review.answer(round(share * review.decision_count))
        review.review.store(manifest)
    return compare(scan.labels, labels_of_manifest(manifest, str(scan.path)))
