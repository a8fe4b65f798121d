"""Scores the stored result of `unshred` against the true order of the strips."""

from collections import Counter
from pathlib import Path
from typing import Any

from pss_fast.errors import InputError, check_format
from pss_fast.files.json_csv import is_json_with, read_json
from pss_fast.metrics.shreds import Pages, ShredScores, score_shreds
from pss_fast.pages.stream import PathLike
from pss_fast.shreds.manifest import FORMAT


def evaluate_shreds(result: PathLike, labels: PathLike) -> ShredScores:
    """Scores a result against the truth. Both are files in the form of `unshred`'s pages.json."""
    if Path(labels).is_dir():  # the folder of `shred`
        labels = Path(labels, "truth.json")
    (pages, unplaced), (truth, _) = _read_pages(Path(result)), _read_pages(Path(labels))
    if not any(truth):
        raise InputError(f"{labels} has no strip on a page")
    listed = {*unplaced, *(strip for strips in pages for strip in strips)}
    if absent := [strip for strips in truth for strip in strips if strip not in listed]:
        raise InputError(f"{result} does not list {absent[0]}, so it is of another pile")
    return score_shreds(pages, truth)


def is_stored_unshredding(path: Path) -> bool:
    return is_json_with(path, "unplaced")


def _read_pages(path: Path) -> tuple[Pages, list[str]]:
    content: Any = read_json(path)
    try:
        *pages, unplaced = *(p["strips"] for p in content["pages"]), content.get("unplaced", [])
    except (KeyError, TypeError) as error:
        raise InputError(f'{path}: expected "pages", each with its "strips"') from error
    check_format(content.get("format", FORMAT), FORMAT, path)
    lists = *pages, unplaced
    if not all(
        isinstance(names, list) and all(isinstance(n, str) for n in names) for names in lists
    ):
        raise InputError(f'{path}: "strips" and "unplaced" must be lists of names in quotes')
    for name, count in Counter(name for names in lists for name in names).most_common(1):
        if count > 1:
            raise InputError(f"{path} lists {name} twice")
    return pages, unplaced
