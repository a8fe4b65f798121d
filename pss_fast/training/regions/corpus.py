"""Renders site templates and synthetic pages to screenshots with LabelMe files."""

import logging
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from pss_fast.pages.folders import visible_entries
from pss_fast.pages.inputs import files_below
from pss_fast.regions.model import DENSITY_SCALE, DENSITY_VIEW
from pss_fast.regions.output import LABELS, with_ending, write_rendered
from pss_fast.regions.render.browser import RenderedPage, Window
from pss_fast.regions.render.folder import Visit, visit_pages
from pss_fast.training.regions.recipe import Recipe
from pss_fast.training.regions.synthetic.page import generate_page
from pss_fast.training.regions.synthetic.theme import Assets

# Most screens are of the first few. The others are for the density network and for margins.
_WINDOWS = (*(1280,) * 11, 1024, 1366, 1440, 1536, 1920, 1920, 2560, 3840, 390, 768)
_OPEN_LICENCE = re.compile(
    r"(?i)creative ?commons|CCA 3|CC BY|MIT Licen|Apache Licen|public domain"
)
_CLOSED_LICENCE = re.compile(r"(?i)by-nc|non-?commercial")
_PAGES_PER_SITE = 3
_PHOTO_SIDE, _LEAST_PHOTO = 900, 140
_LEAST_DETAIL = 5  # mean step between neighbours in a thumbnail; placeholders have less

log = logging.getLogger(__name__)


def open_sites(recipe: Recipe, data: Path, *, held_out: bool) -> list[Path]:
    """Returns the sites that state an open licence. A site is trained on or held out whole."""
    folders = (site for source in recipe.templates for site in visible_entries(data / source))
    return [
        site
        for site in folders
        if (site / "index.html").is_file()
        and (zlib.crc32(site.name.encode()) % recipe.held_out_every == 0) == held_out
        and _is_open(site)
    ]


def _is_open(site: Path) -> bool:
    notes = [
        f for f in site.iterdir() if re.match(r"(?i)index\.html|licen|read", f.name) and f.is_file()
    ]
    text = " ".join(file.read_text("latin-1") for file in notes)
    return bool(_OPEN_LICENCE.search(text)) and not _CLOSED_LICENCE.search(text)


def _window(width: int, height: int) -> Window:
    """Returns a window in which a narrow page is still sharp for the density network."""
    return Window(width, max(DENSITY_SCALE, DENSITY_VIEW[0] / width), height)


def render_missing(folder: Path, visits: Sequence[Visit]) -> None:
    def keep(visit: Visit, shot: RenderedPage) -> None:
        # Little is labelled on a page that still shows its loading sign.
        if len({region.label for region in shot.regions}) > 1:
            write_rendered(shot.image, shot.regions, visit.window.density, visit.stem, force=False)

    if missing := [visit for visit in visits if not with_ending(visit.stem, LABELS).exists()]:
        log.info("rendering %d pages of %s", len(missing), folder)
        for visit, why in visit_pages(folder, missing, keep).items():
            log.warning("%s: %s", visit.file, why)


def render_sites(sites: Sequence[Path], data: Path, output: Path) -> None:
    random, visits = Random(0), []
    for site in sites:
        others = sorted(page for page in site.glob("*.html") if page.name != "index.html")
        pages = [site / "index.html"] * 2 + random.sample(
            others, min(len(others), _PAGES_PER_SITE - 1)
        )
        for number, page in enumerate(pages):
            width = random.choice(_WINDOWS[10:] if number == 1 else _WINDOWS)
            stem = output / f"{site.name}-{number}"
            visits.append(Visit(page.relative_to(data), _window(width, 3200), stem))
    render_missing(data, visits)


def render_extremes(sites: Sequence[Path], data: Path, output: Path) -> None:
    """Renders each site's top on a phone and on a very wide screen, for the density network."""
    visits = [
        Visit(
            (site / "index.html").relative_to(data),
            _window(width, height),
            output / f"{site.name}-{width}",
        )
        for number, site in enumerate(sites)
        for width, height in ((360 + number % 4 * 24, 1000), ((2560, 3840, 3200)[number % 3], 2400))
    ]
    render_missing(data, visits)


def render_synthetic(count: int, assets: Assets, folder: Path, output: Path) -> None:
    visits = []
    for seed in range(count):
        width, name = _WINDOWS[seed % len(_WINDOWS)], Path(f"{seed}.html")
        (folder / name).write_text(generate_page(seed, assets, width), "utf-8")
        visits.append(Visit(name, _window(width, 1536), output / str(seed)))
    render_missing(folder, visits)


def gather_assets(sites: Sequence[Path], emblems: Path, folder: Path) -> Assets:
    """Copies the photos and emblems for the synthetic pages into their folder."""
    if not (folder / "emblems").exists():
        (folder / "photos").mkdir(parents=True, exist_ok=True)
        for number, photo in enumerate(_photos(sites)):
            photo.save(folder / "photos" / f"{number}.jpg", quality=88)
        shutil.copytree(emblems, folder / "emblems")
    pages = (
        page.read_text("utf-8", "ignore") for site in sites for page in sorted(site.glob("*.html"))
    )
    texts = dict.fromkeys(text for page in pages for text in re.findall(r"<p>([^<&]{40,})<", page))
    photos, signs = (
        [file.relative_to(folder).as_posix() for file in files_below(folder, (suffix,))]
        for suffix in (".jpg", ".svg")
    )
    return Assets(photos, signs, " ".join(texts).lower().split())


def _photos(sites: Sequence[Path]) -> Iterator[Image.Image]:
    seen = set()
    for file in (file for site in sites for file in files_below(site, (".jpg", ".jpeg"))):
        with suppress(OSError), Image.open(file) as stored:
            stored.thumbnail((_PHOTO_SIDE, _PHOTO_SIDE))
            photo = stored.convert("RGB")
            small = np.asarray(photo.convert("L").resize((32, 32)), int)
            mark = (small[::4, ::4] > np.median(small)).tobytes()
            is_rich = np.abs(np.diff(small)).mean() > _LEAST_DETAIL
            if min(photo.size) >= _LEAST_PHOTO and is_rich and mark not in seen:
                seen.add(mark)
                yield photo
