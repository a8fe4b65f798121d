"""Draws a bar for each measure: its ratio to the baseline, on a logarithmic scale."""

import io
import math
import textwrap

from PIL import Image, ImageDraw, ImageFont

from pss_fast.bench.timing import Measure, rounded

_WIDTH, _MARGIN, _ROW = 1500, 30, 32
_LEFT, _RIGHT = 470, 1130  # of the bars
_INK, _PALE, _GRID, _BETTER, _WORSE = "#1c2430", "#5b6572", "#dde1e6", "#2b6cb0", "#c05621"


def chart_png(title: str, measures: list[Measure]) -> bytes:
    bars = [(measure, ratio) for measure in measures if (ratio := measure.times_better)]
    powers = [0, 1, *(math.log10(ratio) for _, ratio in bars)]
    least, most = math.floor(min(powers)), math.ceil(max(powers))
    heading = textwrap.wrap(title, 135)
    top = _MARGIN + _ROW * (len(heading) + 3)
    bottom = top + _ROW * (len(bars) + len({measure.section for measure, _ in bars}))
    image = Image.new("RGB", (_WIDTH, bottom + _MARGIN), "white")
    pen, font, large = ImageDraw.Draw(image), *map(ImageFont.load_default, (20, 24))

    def place(power: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (power - least) / (most - least)

    pen.text((_MARGIN, _MARGIN), "Times better than the baseline", _INK, large)
    pen.text((_MARGIN, _MARGIN + _ROW + 6), "\n".join(heading), _PALE, font)
    for power in range(least, most + 1):
        pen.line((place(power), top, place(power), bottom), _GRID if power else _PALE, 2)
        pen.text((place(power), top - 6), f"{10**power:,}", _PALE, font, "mb")
    middle, section = top - _ROW // 2, None
    for measure, ratio in bars:
        if measure.section != section:
            section, middle = measure.section, middle + _ROW
            name = " ".join(section.split())
            pen.text(
                (_MARGIN, middle), name if len(name) < 36 else f"...{name[-33:]}", _INK, large, "lm"
            )
        middle += _ROW
        start, end = sorted((place(0), place(math.log10(ratio))))
        pen.text((_MARGIN + 20, middle), measure.name, _PALE, font, "lm")
        pen.rectangle((start, middle - 10, end, middle + 10), _BETTER if ratio >= 1 else _WORSE)
        pen.text((end + 8, middle), rounded(ratio), _INK, font, "lm")
        figure = f"{rounded(measure.value)} {measure.unit}"
        pen.text((_WIDTH - _MARGIN, middle), figure, _INK, font, "rm")
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
