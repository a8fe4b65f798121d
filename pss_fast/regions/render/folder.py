"""Renders a folder of HTML to a screenshot and a LabelMe file for each page."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pss_fast.errors import InputError, OptionError, OutputError, PageError, PssFastError
from pss_fast.files.outputs import Inputs
from pss_fast.pages.inputs import files_below
from pss_fast.regions.output import FreeStems, check_files, write_rendered
from pss_fast.regions.render.browser import RenderedPage, Tab, Window, open_browser
from pss_fast.regions.screenshot import MAX_HEIGHT, MAX_WIDTH, check_density
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.workers import Progress

HTML = (".html", ".htm", ".xhtml")
MIN_WIDTH = 200

_MAX_TABS = 8


@dataclass(frozen=True)
class Visit:
    file: Path  # relative to the folder
    window: Window
    stem: Path  # of its two outputs


@dataclass
class Rendering:
    """The files, errors and warnings of one run of `render`, by the pages' names."""

    files: dict[str, Path] = field(default_factory=dict)  # each page's LabelMe file
    failures: dict[str, PssFastError] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def errors(self) -> dict[str, str]:
        """The message for each page that failed."""
        return {name: str(error) for name, error in self.failures.items()}


def render(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    width: int = Window.width,
    density: float = Window.density,
    max_height: int = Window.max_height,
    force: bool = False,
    progress: Progress | None = None,
) -> Rendering:
    """Writes a screenshot and its labels for each page in a folder of HTML, or for one page.

    Pages can load only what is in their folder.
    """
    window = _checked(Window(width, density, max_height))
    path = Path(source)
    if not os.path.exists(source):  # noqa: PTH110 - Path("") is the current folder
        raise InputError(f"{source}: no such file or folder; pages on the network are never loaded")
    if path.is_dir():
        folder, pages = path, files_below(path, HTML)
    else:
        folder, pages = path.parent, [path] if path.suffix.lower() in HTML else []
    if not pages:
        raise InputError(f"{path} holds no HTML page")
    result, visits, stems = Rendering(), [], FreeStems()
    for file in (page.relative_to(folder) for page in pages):
        visit = Visit(file, window, Path(output, stems.take(file.with_suffix(""))))
        try:
            check_files(visit.stem, "render", Inputs(), force)
            visits.append(visit)
        except OutputError as error:
            result.failures[str(folder / file)] = error

    def keep(visit: Visit, rendered: RenderedPage) -> None:
        name = str(folder / visit.file)
        result.files[name] = write_rendered(
            rendered.image, rendered.regions, density, visit.stem, force
        )
        if rendered.is_cut:
            result.warnings.append(f"{name} is cut off after {rendered.image.height:,} pixels")

    failed = visit_pages(folder, visits, keep, progress)
    result.failures |= {str(folder / visit.file): error for visit, error in failed.items()}
    return result


def visit_pages(
    folder: Path,
    visits: Sequence[Visit],
    keep: Callable[[Visit, RenderedPage], None],
    progress: Progress | None = None,
) -> dict[Visit, PssFastError]:
    """Renders the pages in several tabs, calls `keep` with each, and returns the failures."""
    failed: dict[Visit, PssFastError] = {}
    waiting, done = iter(visits), 0

    async def work(tab: Tab) -> None:
        nonlocal done
        for visit in waiting:
            try:
                await asyncio.to_thread(keep, visit, await tab.capture(visit.file, visit.window))
            except (PageError, OutputError) as error:
                # A copy, since its traceback would keep the screenshot.
                failed[visit] = error.reworded(str(error))
            done += 1
            if progress:
                progress(done, len(visits))

    async def run() -> None:
        async with open_browser() as browser:
            # More tabs than cores, since a page with scripts is mostly waited for.
            tabs = min(2 * core_count(), _MAX_TABS, len(visits))
            await asyncio.gather(*(work(Tab(browser, folder)) for _ in range(tabs)))

    if visits:
        asyncio.run(run())
    return failed


def _checked(window: Window) -> Window:
    check_density(window.density)
    density = max(window.density, 1)
    if not MIN_WIDTH <= window.width <= MAX_WIDTH / density:
        raise OptionError(f"width must be from {MIN_WIDTH} to {MAX_WIDTH / density:,.0f}")
    if not MIN_WIDTH <= window.max_height <= MAX_HEIGHT / density:
        raise OptionError(f"max height must be from {MIN_WIDTH} to {MAX_HEIGHT / density:,.0f}")
    return window
