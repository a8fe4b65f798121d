"""Draws a t-SNE plot of documents as SVG."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.runtime.neighbours import Vectors

MOST_POINTS = 2000
_WIDTH, _HEIGHT, _BORDER = 1000, 620, 40
_MOST_CAPTIONS, _CAPTION_LENGTH = 60, 22


class Point(NamedTuple):
    """One document's dot."""

    name: str
    caption: str | None  # of its colour; None is grey
    colour: int = 0
    link: str | None = None


def colour(number: int) -> str:
    """Returns a group's CSS colour. Neighbouring numbers get hues that lie far apart."""
    return f"hsl({(210 + number * 137.5) % 360:.0f},65%,{(42, 55, 32)[number % 3]}%)"


def escaped(text: str) -> str:
    """Escapes text for markup, and replaces what is not printable, which XML would refuse."""
    return escape("".join(c if c.isprintable() else "\ufffd" for c in text))


def plot_svg(vectors: Vectors, points: Sequence[Point]) -> str:
    """Plots the documents, or a sample of a large collection. A row of zeros is left out."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(vectors.any(axis=1)))[:MOST_POINTS]
    places = _project(vectors[rows]) * (_WIDTH - 4 * _BORDER, _HEIGHT - 2 * _BORDER)
    places += 2 * _BORDER, _BORDER
    marks = []
    captions: dict[tuple[int, str], list[NDArray[np.float64]]] = {}
    for row, place in zip(rows, places, strict=True):
        point = points[row]
        fill = "#9aa3ad" if point.caption is None else colour(point.colour)
        title = escaped(point.name + (f": {point.caption}" if point.caption else ""))
        circle = f'cx="{place[0]:.0f}" cy="{place[1]:.0f}" r="5" fill="{fill}"'
        mark = f"<circle {circle}><title>{title}</title></circle>"
        marks.append(f'<a href="{point.link}">{mark}</a>' if point.link else mark)
        if point.caption is not None:
            captions.setdefault((point.colour, point.caption), []).append(place)
    largest = sorted(captions.items(), key=lambda item: -len(item[1]))[:_MOST_CAPTIONS]
    labels = []
    for (number, caption), members in largest:
        # Above the highest of the members that lie near its middle one.
        dots = np.array(members)
        middle = dots[np.abs(dots - np.median(dots, axis=0)).sum(axis=1).argmin()]
        x, y = middle[0], dots[np.abs(dots - middle).max(axis=1) < _BORDER, 1].min()
        text = escaped(
            caption if len(caption) <= _CAPTION_LENGTH else caption[: _CAPTION_LENGTH - 1] + "…"
        )
        labels.append(f'<text x="{x:.0f}" y="{y - 10:.0f}" fill="{colour(number)}">{text}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'aria-label="Map of the documents"><rect width="100%" height="100%" fill="#fff"/>'
        f'<g stroke="#fff" fill-opacity=".85">{"".join(marks)}</g>'
        '<g font-family="sans-serif" font-size="13" font-weight="600" text-anchor="middle" '
        'stroke="#fff" stroke-width="3" paint-order="stroke" pointer-events="none">'
        f"{''.join(labels)}</g></svg>\n"
    )


def _project(vectors: Vectors) -> NDArray[np.float64]:
    """Projects the vectors into the unit square with t-SNE."""
    count = len(vectors)
    if count < 4:
        return np.stack([np.linspace(0, 1, count + 2)[1:-1], np.full(count, 0.5)], axis=1)
    from sklearn.manifold import TSNE

    # A little noise, since copies of one file would leave t-SNE nothing to spread.
    noisy = vectors + np.random.default_rng(0).normal(0, 1e-4, vectors.shape)
    # The default steps are too long for a few points, and would tear their groups apart.
    rate, perplexity = max(count / 48, 4), min(max(count / 5, 2), 15)
    found = TSNE(perplexity=perplexity, learning_rate=rate, random_state=0).fit_transform(noisy)
    return np.asarray((found - found.min(axis=0)) / np.ptp(found, axis=0).clip(1e-9), np.float64)
