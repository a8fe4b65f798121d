"""Shreds documents or texts into shuffled strips, and writes them with their true order."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pss_fast.errors import InputError, OptionError, PageError, cause, naming
from pss_fast.files.json_csv import json_bytes
from pss_fast.files.outputs import check_empty
from pss_fast.files.staging import Staging
from pss_fast.pages import Pixels, open_stream
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.workers import Workers
from pss_fast.shreds.bands import ROWS, ink_view, is_blank
from pss_fast.shreds.manifest import FORMAT
from pss_fast.shreds.pile import MAX_STRIPS
from pss_fast.shreds.simulate.shredder import Damage, shred_page
from pss_fast.shreds.simulate.typeset import Style, find_font, typeset
from pss_fast.shreds.strip import Strip

TRUTH = "truth.json"
DPI = 300
_WIDTHS_MM = 1, 12
_MAX_TEXT_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Shredded:
    """Simulated strips and their true order."""

    pages: list[list[str]]  # the names of each page's strips from the left, without the blank ones
    blank: list[str]
    strips: list[Strip] = field(repr=False)  # shuffled

    def as_json(self) -> dict[str, Any]:
        """Returns the truth, in the form of a result of `unshred`."""
        pages = [{"strips": strips} for strips in self.pages]
        return {"format": FORMAT, "pages": pages, "unplaced": self.blank}

    def write(self, folder: PathLike) -> None:
        """Writes a PNG of each strip and truth.json into a new or empty folder."""

        _write_strips(self, Path(folder))


def shred(
    sources: PathLike | Iterable[PathLike],
    *,
    width: float = 3,
    damage: Damage = Damage(),  # noqa: B008 - it is frozen
    upside_down: float = 0,
    missing: float = 0,
    pages: int | None = None,
    font: PathLike | None = None,
    seed: int = 0,
    password: str | None = None,
) -> Shredded:
    """Cuts PDFs, images, or .txt files with a paragraph on each line, into strips `width` mm wide.

    `upside_down` and `missing` are shares of the strips. `pages` stops after so many.
    """
    if not _WIDTHS_MM[0] <= width <= _WIDTHS_MM[1]:
        raise OptionError(f"width must be from {_WIDTHS_MM[0]} to {_WIDTHS_MM[1]} mm")
    if not (0 <= upside_down <= 1 and 0 <= missing < 1):
        raise OptionError("the shares of strips upside down and missing must be from 0 to 1")
    if seed < 0 or (pages is not None and pages < 1):
        raise OptionError("pages must be at least 1, and seed at least 0")
    random = np.random.default_rng(seed)
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    sheets = (page for path in paths for page in _pages_of(Path(path), font, password))
    cut: list[tuple[int | None, Strip]] = []
    for number, sheet in enumerate(islice(sheets, pages)):
        for pixels in shred_page(sheet, DPI, width, damage, random):
            is_turned, is_missing = random.random(2) < (upside_down, missing)
            if not is_missing:
                page = None if is_blank(ink_view(pixels, ROWS / len(pixels))) else number
                cut.append((page, Strip.of(pixels[::-1, ::-1] if is_turned else pixels, DPI)))
        if len(cut) > MAX_STRIPS:
            raise InputError(f"these pages make over {MAX_STRIPS:,} strips; shred fewer at a time")
    if not cut:
        raise InputError("there is nothing to shred")
    places, strips = random.permutation(len(cut)), []
    truth: dict[int | None, list[str]] = {}
    for place, (page, strip) in zip(places, cut, strict=True):
        strips.append(replace(strip, name=f"{place + 1:05}.png"))
        truth.setdefault(page, []).append(strips[-1].name)
    blank = sorted(truth.pop(None, []))
    return Shredded(list(truth.values()), blank, sorted(strips, key=lambda strip: strip.name))


def _pages_of(path: Path, font: PathLike | None, password: str | None) -> Iterator[Pixels]:
    with naming(path):
        if path.suffix.lower() == ".txt":
            text = _read_text(path)
            yield from typeset(text.splitlines(), find_font(text, font), DPI, Style())
            return
        with closing(open_stream(path, password)) as stream:
            for number, ref in enumerate(stream.pages, 1):
                try:
                    yield read_at_dpi(ref, DPI)
                except PageError as error:
                    raise InputError(f"page {number}: {error}") from error


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_TEXT_BYTES:
            raise InputError(f"a text is limited to {_MAX_TEXT_BYTES >> 20} MB")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(cause(error)) from error
    except UnicodeError as error:
        raise InputError("the text is not in UTF-8; save it so") from error


def prepare_folder(folder: Path) -> None:
    """Finishes what a killed run has left, and refuses a folder that is not empty."""
    Staging(folder, TRUTH).recover()
    check_empty(folder)


def _write_strips(shredded: Shredded, folder: Path) -> None:
    prepare_folder(folder)
    with Staging(folder, TRUTH).held() as staging:

        def save(position: int) -> str:
            strip = shredded.strips[position]
            image = Image.fromarray(strip.pixels())
            image.save(staging.file(position), "PNG", compress_level=1, dpi=(strip.dpi,) * 2)
            return strip.name

        names = list(Workers(0).map(save, range(len(shredded.strips))))
        staging.publish_with_manifest([*names, TRUTH], json_bytes(shredded.as_json()), [])
