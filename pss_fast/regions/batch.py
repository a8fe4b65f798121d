"""Finds and writes the regions of many screenshots, each as one task."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pss_fast.errors import ErrorMessage, InputError, OutputError, PssFastError
from pss_fast.files.outputs import Inputs
from pss_fast.pages.collection import Collection, collect
from pss_fast.pages.stream import Item
from pss_fast.regions.model import RegionModel
from pss_fast.regions.output import (
    LABELS,
    MASK,
    OVERLAY,
    FreeStems,
    check_files,
    recover_files,
    with_ending,
)
from pss_fast.regions.pipeline import run_on_screenshot, segment
from pss_fast.regions.result import PageRegions
from pss_fast.runtime.workers import Progress, Workers

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What became of one screenshot: its regions, or else its error."""

    name: str
    page: PageRegions | None = None
    file: Path | None = None  # its LabelMe file
    error: ErrorMessage | None = None


def collect_screenshots(sources: Item | Iterable[Item]) -> Collection:
    """Lists the screenshots, without the masks and overlays that earlier runs left among them."""
    found = collect(sources, expected=(".json",))
    kept = [row for row, name in enumerate(found.names) if not name.endswith((MASK, OVERLAY))]
    return replace(
        found, names=[found.names[r] for r in kept], documents=[found.documents[r] for r in kept]
    )


def find_all(
    sources: Item | Iterable[Item],
    model: RegionModel,
    workers: Workers,
    output: Path | None,
    density: float | None,
    force: bool,
    progress: Progress | None,
) -> Iterator[Outcome]:
    """Yields each screenshot's outcome, in order."""
    found = collect_screenshots(sources)
    for warning in found.warnings:
        log.warning("%s", warning)
    if not found.names:
        raise InputError("there is no screenshot among the inputs; masks and overlays are skipped")
    inputs = Inputs([item for item in found.documents if isinstance(item, Path)])
    stems = list(_stems(found))

    def run_task(row: int) -> Outcome:
        name, source = found.names[row], found.documents[row]
        if output is None:
            return Outcome(name, run_on_screenshot(workers, segment, source, model, density))
        stem = output / stems[row]
        check_files(stem, "regions", inputs, force)  # here, or each task would carry all inputs
        try:
            page = run_on_screenshot(
                workers, _segment_and_write, source, model, density, stem.absolute(), force
            )
        except BaseException:
            with suppress(OutputError):
                recover_files(stem)  # A worker that was killed has left its staged files.
            raise
        return Outcome(name, page, with_ending(stem, LABELS))

    workers.start(len(inputs.paths))
    results = workers.on_threads().run_each(run_task, range(len(stems)), progress=progress)
    with closing(results):
        for name, result in zip(found.names, results, strict=True):
            if isinstance(result, PssFastError):
                yield Outcome(name, error=ErrorMessage.of(result))
            else:
                yield result


def _segment_and_write(
    source: Item, model: RegionModel, density: float | None, stem: Path, force: bool
) -> PageRegions:
    page = segment(source, model, density)
    page.write(stem.parent, stem.name, force=force)
    return page


def _stems(found: Collection) -> Iterator[Path]:
    """Yields the path that each screenshot's files begin with. Subfolders are kept."""
    stems = FreeStems()
    for name, item in zip(found.names, found.documents, strict=True):
        if isinstance(item, Path):
            root = next((parent for parent in item.parents if parent in found.folders), item.parent)
            yield stems.take(item.parent.relative_to(root) / item.stem)
        else:
            yield stems.take(Path(name))
