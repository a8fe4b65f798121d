"""The public way to find regions: a loaded model with its workers."""

import weakref
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Self

from pss_fast.pages.stream import Item, PathLike
from pss_fast.regions.batch import Outcome, find_all
from pss_fast.regions.model import DEFAULT_MODEL, RegionModel
from pss_fast.regions.pipeline import run_on_screenshot, segment
from pss_fast.regions.result import PageRegions
from pss_fast.regions.screenshot import check_density
from pss_fast.runtime.network import Device
from pss_fast.runtime.workers import DEFAULT_TIMEOUT, Progress, Workers


class RegionFinder:
    """Loads a model once and finds the regions of any number of screenshots with it.

    `workers` is the number of worker processes; None is up to one for each core, as the work needs
    them. With 0, and for a screenshot in memory, the work runs on threads. A worker that takes more
    than `timeout` seconds for a screenshot is killed, and that screenshot refused.

    Any number of threads may share a finder, and a worker's task may take one as an argument.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        device: Device = "auto",
        *,
        workers: int | None = 0,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        self._model = RegionModel(model or DEFAULT_MODEL, device)
        self.model, self.device = self._model.name, self._model.device
        self.classes = self._model.spec.classes
        self.workers = Workers(workers, timeout)
        weakref.finalize(self, self.workers.close)

    def find(self, source: Item, *, density: float | None = None) -> PageRegions:
        """Finds the regions of one screenshot.

        `density` is its pixels for each CSS pixel, and by default is estimated.
        """
        if density is not None:
            check_density(density)
        return run_on_screenshot(self.workers, segment, source, self._model, density)

    def find_all(
        self,
        sources: Item | Iterable[Item],
        output: PathLike | None = None,
        *,
        density: float | None = None,
        force: bool = False,
        progress: Progress | None = None,
    ) -> Generator[Outcome, None, None]:
        """Finds the regions of files and folders on all cores, and yields the outcomes in order.

        With `output`, each result is written there. A screenshot that fails stops no other.
        """
        if density is not None:
            check_density(density)
        folder = None if output is None else Path(output)
        yield from find_all(sources, self._model, self.workers, folder, density, force, progress)

    def close(self) -> None:
        """Stops the worker processes. The finder then works on threads."""
        self.workers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def find_regions(
    source: Item,
    *,
    density: float | None = None,
    model: PathLike | None = None,
    device: Device = "auto",
) -> PageRegions:
    """Finds the regions of one screenshot. A `RegionFinder` loads the model once for many."""
    return RegionFinder(model, device).find(source, density=density)
