"""Cuts labelled lines out of synthetic and real pages with the reader's own line finder.

So the recogniser learns from lines that are cut, scaled and painted as they will be in use.
"""

import hashlib
import io
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from pss_fast.errors import InputError, OptionError, PageError
from pss_fast.files.atomic import replace_whole
from pss_fast.pages import PageRef, Pixels, Word, open_stream
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.pdf import PdfPage
from pss_fast.reading.alphabet import to_symbols
from pss_fast.reading.lines import FRAME, ROWS, PageLines
from pss_fast.reading.ocr import WordReader
from pss_fast.training.reading.recipe import Recipe, SourceSpec
from pss_fast.training.reading.rescan import rescan
from pss_fast.training.reading.typeset import Typesetter

_MOST_COLUMNS = 1400
_RENDER_DPI = 220
_PAGES_PER_FILE = 1  # or more, where a source has few files
_LINES_PER_PAGE = 80  # or a timetable would outweigh ten letters
_LINES_PER_SCAN, _LEAST_OCR_SCORE = 12, 0.93


class LabelledLine(NamedTuple):
    pixels: Pixels  # a row for each column of the painted line, with its gap
    text: str


def save_lines(lines: Sequence[LabelledLine], path: Path) -> None:
    """Stores the pixels as one array, and beside it the widths and texts. That file comes last."""
    np.save(
        path.with_suffix(".npy"),
        np.concatenate([np.zeros((0, ROWS), np.uint8), *(line.pixels for line in lines)]),
    )
    widths, texts = [len(line.pixels) for line in lines], [line.text for line in lines]
    np.savez_compressed(
        index := io.BytesIO(), widths=np.array(widths, int), texts=np.array(texts, str)
    )
    replace_whole(path, index.getvalue())


def load_lines(path: Path) -> list[LabelledLine]:
    pixels = np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r"))
    with np.load(path) as index:
        parts = np.split(pixels, np.cumsum(index["widths"]))
        return list(map(LabelledLine, parts, index["texts"].tolist()))


def synthetic_lines(recipe: Recipe, seeds: range) -> Iterator[LabelledLine]:
    typesetter = Typesetter(recipe)
    for random in map(Random, seeds):
        scale = random.choice([random.uniform(0.42, 0.65), *[random.uniform(0.6, 1.3)] * 2])
        bitmap, words = rescan(*typesetter.sheet(random), scale, random)
        yield from _labelled_by_words(PageLines(bitmap), words, is_complete=True)


def real_lines(spec: SourceSpec, data: Path) -> Iterator[LabelledLine]:
    """Yields the lines of a source's pages, as many as the recipe asks for."""
    random, ocr, pages = Random(spec.name), WordReader() if spec.ocr else None, 0
    for ref in source_pages(spec, data, random):
        with suppress(PageError):
            lines = list(_read_by_ocr(ref, ocr, random) if ocr else _read_from_layer(ref, random))
            yield from random.sample(lines, min(len(lines), _LINES_PER_PAGE))
            if (pages := pages + bool(lines)) == spec.pages:
                return


def source_pages(spec: SourceSpec, data: Path, random: Random) -> Iterator[PageRef]:
    """Yields a few pages of each of a source's files."""
    root = data / spec.repository
    paths = {path for pattern in spec.files for path in root.glob(pattern)}
    paths -= {path for pattern in spec.exclude for path in root.glob(pattern)}
    if not paths:
        raise OptionError(f"source {spec.name}: no file under {data}")
    most = max(_PAGES_PER_FILE, -(-2 * spec.pages // len(paths)))
    for path in sorted(paths, key=lambda p: hashlib.sha256(bytes(p.relative_to(root))).digest()):
        with suppress(InputError), closing(open_stream(path)) as stream:
            yield from random.sample(list(stream.pages), min(most, len(stream.pages)))


def _read_from_layer(ref: PageRef, random: Random) -> Iterator[LabelledLine]:
    if not isinstance(ref, PdfPage):
        return
    ref.check_cost()
    layer = ref.source.renderer().read_words(ref.index)
    if len(layer.words) >= 20 and layer.quarter_turns == 0:
        picture = Image.fromarray(read_at_dpi(ref, _RENDER_DPI))
        dpi = random.choice([130, 150, 200, 200, 240, 300, 300])
        bitmap, words = rescan(picture, layer.words, dpi / _RENDER_DPI, random)
        yield from _labelled_by_words(PageLines(bitmap), words, is_complete=False)


def _read_by_ocr(ref: PageRef, ocr: WordReader, random: Random) -> Iterator[LabelledLine]:
    lines = PageLines(read_bitmap(ref, 150))
    usable = np.flatnonzero((lines.letters >= 3) & (lines.columns < _MOST_COLUMNS)).tolist()
    for number in random.sample(usable, min(len(usable), _LINES_PER_SCAN)):
        pixels = lines.paint(lines.whole([number])).pixels
        text, score = ocr.read_line(255 - pixels)
        # The OCR engine reads scripts that the recogniser does not, and sees them in noise.
        if score >= _LEAST_OCR_SCORE and max(text) < "\u2e80" and (symbols := to_symbols(text)):
            yield LabelledLine(pixels.T, symbols)


def _labelled_by_words(
    lines: PageLines, words: Sequence[Word], *, is_complete: bool
) -> Iterator[LabelledLine]:
    """Gives each line the words that lie on it, and leaves out a line that cuts through one.

    `is_complete` says that the page has no text besides the words, as a picture might hold.
    """
    boxes = np.array([word[1:] for word in words]).reshape(-1, 4) * (
        [lines.width, lines.height] * 2
    )
    lefts, rights, middles = boxes[:, 0], boxes[:, 2], boxes[:, 1::2].mean(1)
    for number in np.flatnonzero(lines.columns < _MOST_COLUMNS).tolist():
        left, right, size = lines.left[number], lines.right[number], lines.size[number]
        baselines = lines.baseline_at(np.array([number]), (lefts + rights) / 2)
        shared = np.minimum(rights, right) - np.maximum(lefts, left)
        is_on_line = (abs(baselines - 0.4 * size - middles) < 0.6 * size) & (shared > 0.1 * size)
        found = sorted(np.flatnonzero(is_on_line).tolist(), key=lefts.item)
        text = to_symbols(" ".join(words[at].text for at in found))
        if found:
            before, after = lefts[found[0]] - left, right - rights[found].max()
            is_sound = min(before, after) > -0.6 * size and (
                is_complete or max(before, after) < size
            )
        else:
            is_sound = is_complete or lines.letters[number] == 1
        if is_sound and text is not None and len(text) <= lines.columns[number] / FRAME + 1:
            yield LabelledLine(lines.paint(lines.whole([number])).pixels.T, text)
