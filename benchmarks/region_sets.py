"""The screenshots that region models are measured on, and those the paper's networks learn from."""

import argparse
from dataclasses import astuple, replace
from pathlib import Path
from random import Random

from labelled import data_folder

from pss_fast import RegionFinder
from pss_fast.regions.evaluation import score_finder
from pss_fast.regions.labelme import find_labels
from pss_fast.regions.render.browser import Window
from pss_fast.regions.render.folder import Visit
from pss_fast.training.regions.corpus import gather_assets, open_sites, render_missing
from pss_fast.training.regions.recipe import BUNDLED, load_recipe
from pss_fast.training.regions.synthetic.page import generate_page
from pss_fast.training.regions.synthetic.theme import Assets

HEIGHT = 3000
SCREENS = [(1280, 1), (1920, 1), (2560, 1), (3840, 1), (1280, 2), (1920, 2), (1280, 3)]
PHONE = 390, 3
LAYOUT_SEEDS, FILLINGS = range(100_000, 100_012), 6


def parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--keep", type=Path, help="a folder for the rendered sites")
    return parser


def real(part: str) -> Path:
    return data_folder() / "regions" / part


def mean_iou(finder: RegionFinder, folder: Path) -> float:
    """As by default: the model is not told the density."""
    files = [replace(file, density=None) for file in find_labels([folder])]
    return score_finder(finder, files).mean_iou


def _sites(held_out: bool) -> list[Path]:
    return open_sites(load_recipe(BUNDLED), data_folder(), held_out=held_out)


def _rendered(folder: Path, pages: dict[str, Path], window: Window) -> Path:
    if not folder.exists():
        root = data_folder()
        visits = [Visit(page.relative_to(root), window, folder / n) for n, page in pages.items()]
        render_missing(root, visits)
    return folder


def front_pages(keep: Path, width: int, density: float, *, held_out: bool = True) -> Path:
    pages = {site.name: site / "index.html" for site in _sites(held_out)}
    name, height = ("held-out", HEIGHT) if held_out else ("taught", width)
    return _rendered(keep / f"{name}-{width}-{density}", pages, Window(width, density, height))


def site_folders(keep: Path) -> Path:
    """`<site>/<page>.png`, for the held-out sites with three pages or more."""
    sites = (sorted(site.glob("*.html"))[:8] for site in _sites(held_out=True))
    pages = {f"{p.parent.name}/{p.stem}": p for site in sites if len(site) >= 3 for p in site}
    return _rendered(keep / "sites", pages, Window(max_height=1280))


def refilled_layouts(keep: Path) -> Path:
    """`<layout>/<n>.png`: new invented layouts, each with other words, photos, logos and hues."""
    if (folder := keep / "layouts").exists():
        return folder
    emblems, html = data_folder() / load_recipe(BUNDLED).emblems, keep / "html"
    assets, visits = gather_assets(_sites(held_out=True), emblems, html), []
    for filling in range(FILLINGS):
        random = Random(filling)
        other = Assets(*(random.sample(part, len(part)) for part in astuple(assets)))
        hue = f"<style>html {{filter: hue-rotate({360 * filling // FILLINGS}deg)}}</style>"
        for seed in LAYOUT_SEEDS:
            name = Path(f"{seed}-{filling}.html")
            (html / name).write_text(generate_page(seed, other, 1280) + hue, "utf-8")
            visits.append(Visit(name, Window(max_height=1280), folder / f"{seed}/{filling}"))
    render_missing(html, visits)
    return folder
