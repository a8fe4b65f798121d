"""Sets paragraphs on A4 pages as a word processor does, by default in the paper's format."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pss_fast.errors import OptionError
from pss_fast.pages import Pixels
from pss_fast.shreds.simulate.shredder import MM_PER_INCH

Font = ImageFont.FreeTypeFont

_A4 = 210, 297
_SONG_FONTS = "gbsn00lp.ttf", "simsun.ttc", "Songti.ttc", "NotoSerifCJK-Regular.ttc", "uming.ttc"
_LATIN_FONTS = "LiberationSerif-Regular.ttf", "times.ttf", "Times.ttc", "DejaVuSerif.ttf"
_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_OPENS, _CLOSES = "“‘（《【「『", "”’）》】」』，。、；：？！…—"  # noqa: RUF001
# What a line may not be broken in: a word, or a Chinese character with its punctuation.
_UNIT = re.compile(rf"[{_OPENS}]*(?:[{_WIDE}]|[^\s{_WIDE}]{{1,30}})[{_CLOSES}]{{0,3}}\s*")


@dataclass(frozen=True)
class Style:
    points: float = 12
    line_points: float = 23.4  # 1.5 lines of Word's Chinese grid
    side_mm: float = 31.7
    top_mm: float = 25.4
    indent: float = 2  # characters
    justified: bool = True
    paragraph_gap: float = 0  # lines


def find_font(text: str, font: str | os.PathLike[str] | None = None) -> Font:
    """Loads a font by its path or its file's name.

    The default is Song for Chinese, and else one like Times.
    """
    is_chinese = len(re.findall(f"[{_WIDE}]", text)) > len(text) / 20
    for name in (font,) if font else _SONG_FONTS if is_chinese else _LATIN_FONTS:
        try:
            return ImageFont.truetype(os.fspath(name))
        except OSError:
            continue
    if font:
        raise OptionError(f"the font {os.fspath(font)!r} cannot be found or read")
    built_in = ImageFont.load_default(10)
    if text.isascii() and isinstance(built_in, Font):
        return built_in
    package = "fonts-arphic-gbsn00lp" if is_chinese else "fonts-liberation"
    raise OptionError(f"no font for this text is installed; give one, or install {package}")


def typeset(paragraphs: Iterable[str], font: Font, dpi: float, style: Style) -> Iterator[Pixels]:
    """Yields grey A4 pages until the paragraphs end."""
    per_mm, per_point = dpi / MM_PER_INCH, dpi / 72
    width, height = (round(side * per_mm) for side in _A4)
    font = font.font_variant(size=style.points * per_point)
    left, top, pitch = style.side_mm * per_mm, style.top_mm * per_mm, style.line_points * per_point
    lines = _lines(paragraphs, cache(font.getlength), font.size, width - 2 * left, style)
    while batch := list(islice(lines, int((height - 2 * top) / pitch))):
        page = Image.new("L", (width, height), 255)
        pen, y = ImageDraw.Draw(page), top + (pitch + font.size * 0.75) / 2
        for units, gap in batch:
            for x, unit in units:
                pen.text((round(left + x), round(y)), unit, 0, font, "ls")
            y += pitch * (1 + gap)
        yield np.asarray(page)


def _lines(
    paragraphs: Iterable[str], length: Callable[[str], float], em: float, room: float, style: Style
) -> Iterator[tuple[list[tuple[float, str]], float]]:
    """Breaks paragraphs into lines, and yields each one's placed units and the gap below it."""
    for paragraph in paragraphs:
        units: list[tuple[float, str]] = []
        x = style.indent * em
        for unit in _UNIT.findall(paragraph.strip()):
            if units and x + length(unit.rstrip()) > room:
                slack = room - units[-1][0] - length(units[-1][1].rstrip())
                step = slack / max(len(units) - 1, 1) if style.justified else 0
                yield [(at + number * step, text) for number, (at, text) in enumerate(units)], 0
                units, x = [], 0
            units.append((x, unit))
            x += length(unit)
        if units:
            yield units, style.paragraph_gap
