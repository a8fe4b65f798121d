"""Many screenshots -> their regions and files, on all cores. One that fails stops no other."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pss_fast.errors import InputError, OutputError
from pss_fast.files.outputs import Inputs
from pss_fast.pages.collection import Collection, collect
from pss_fast.pages.stream import Item
from pss_fast.regions.output import MASK, OVERLAY, FreeStems, check_files
from pss_fast.regions.result import PageRegions
from pss_fast.runtime.workers import Progress, Workers

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    name: str
    page: PageRegions | None = None
    file: Path | None = None  # its LabelMe file
    error: str | None = None


def collect_screenshots(sources: Item | Iterable[Item]) -> Collection:
    """Without the masks and overlays that earlier runs have left among them."""
    found = collect(sources, expected=(".json",))
    kept = [row for row, name in enumerate(found.names) if not name.endswith((MASK, OVERLAY))]
    return replace(
        found, names=[found.names[r] for r in kept], documents=[found.documents[r] for r in kept]
    )


def find_all(
    find: Callable[[Item], PageRegions],
    sources: Item | Iterable[Item],
    output: Path | None,
    force: bool,
    progress: Progress | None,
) -> Iterator[Outcome]:
    found = collect_screenshots(sources)
    for warning in found.warnings:
        log.warning("%s", warning)
    if not found.names:
        raise InputError("there is no screenshot among the inputs; masks and overlays are skipped")
    inputs = Inputs([item for item in found.documents if isinstance(item, Path)])

    def one(job: tuple[str, Item, Path]) -> Outcome:
        name, item, stem = job
        try:
            if output is None:
                return Outcome(name, find(item))
            check_files(output / stem, "regions", inputs, force)
            page = find(item)
            return Outcome(name, page, page.write((output / stem).parent, stem.name, force=force))
        except (InputError, OutputError) as error:
            return Outcome(name, error=str(error))

    jobs = zip(found.names, found.documents, _stems(found), strict=True)
    with closing(Workers(0).map(one, jobs)) as outcomes:
        for done, outcome in enumerate(outcomes, 1):
            yield outcome
            if progress:
                progress(done, len(found.names))


def _stems(found: Collection) -> Iterator[Path]:
    """A folder's subfolders are kept."""
    stems = FreeStems()
    for name, item in zip(found.names, found.documents, strict=True):
        if isinstance(item, Path):
            root = next((parent for parent in item.parents if parent in found.folders), item.parent)
            yield stems.take(item.parent.relative_to(root) / item.stem)
        else:
            yield stems.take(Path(name))
