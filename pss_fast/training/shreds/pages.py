"""Makes whole pages for simulated cuts: scanned documents, and text in many fonts and scripts."""

from collections.abc import Iterator
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from pss_fast.errors import InputError
from pss_fast.files.atomic import whole_file
from pss_fast.pages import PageRef, Pixels, Size, open_stream
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.stream import close_files
from pss_fast.shreds.simulate.typeset import Style, find_font, typeset
from pss_fast.training.shreds.recipe import Recipe

DPI = 200
_PAGES_READ_FOR_WORDS = 60  # of each file


class PageMaker:
    def __init__(self, recipe: Recipe, data: Path) -> None:
        self._recipe, self._data = recipe, data

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        close_files(file[0] for file in vars(self).get("_files", ()))

    @property
    def kinds(self) -> dict[str, int]:
        scripts = {name: script.pages for name, script in self._recipe.scripts.items()}
        counts = scripts | {"document": self._recipe.document_pages}
        return {kind: count for kind, count in counts.items() if count}

    def pages(self, kind: str, random: np.random.Generator, dpi: float = DPI) -> Iterator[Pixels]:
        """Yields grey pages without end. Typeset ones look alike, as those of one file do."""
        if kind == "document":
            refs = self._files[random.integers(len(self._files))]
            start = random.integers(len(refs))
            return (read_at_dpi(ref, dpi) for ref in cycle([*refs[start:], *refs[:start]]))
        font = find_font("", str(random.choice(self._recipe.scripts[kind].fonts)))
        return typeset(self._paragraphs(kind, random), font, dpi, _style(kind, random))

    def cached_pages(self, work: Path) -> list[Pixels]:
        """Returns all the pages that the recipe asks for, as ink."""
        work.mkdir(parents=True, exist_ok=True)
        pages = []
        for kind_number, (kind, count) in enumerate(self.kinds.items()):
            for number in range(count):
                if not (path := work / f"{kind}-{number}.png").exists():
                    page = next(self.pages(kind, np.random.default_rng([kind_number, number])))
                    with whole_file(path) as file:
                        Image.fromarray(page).save(file, "PNG", compress_level=1)
                pages.append(255 - np.asarray(Image.open(path)))
        return pages

    @cached_property
    def _files(self) -> list[list[PageRef]]:
        folder = self._data / self._recipe.documents
        if not (paths := sorted(folder.glob("*.pdf"))):
            raise InputError(f"{folder} holds no PDF")
        return [list(open_stream(path).pages) for path in paths]

    @cached_property
    def _words(self) -> list[str]:
        refs = (ref for file in self._files for ref in file[:_PAGES_READ_FOR_WORDS])
        lines = (line.text for ref in refs for line in ref.read(Size(8, 8)).lines)
        return " ".join(line for line in lines if len(line) > 40 and line.isascii()).split()

    @cached_property
    def _chinese(self) -> list[str]:
        texts = ((self._data / name).read_text("utf-8") for name in self._recipe.chinese_texts)
        return [line for text in texts for line in text.splitlines()]

    def _paragraphs(self, kind: str, random: np.random.Generator) -> Iterator[str]:
        if kind == "chinese":
            start = random.integers(len(self._chinese))
            yield from cycle(self._chinese[start:] + self._chinese[:start])
        ends = [ord(letter) for letter in self._recipe.scripts[kind].letters]
        ranges = zip(ends[::2], ends[1::2], strict=True)
        letters = [chr(code) for first, last in ranges for code in range(first, last + 1)]
        while True:
            count = int(random.integers(3, 140))
            if letters:
                words = ["".join(random.choice(letters, n)) for n in random.integers(2, 9, count)]
            else:
                words = self._words[random.integers(len(self._words)) :][:count]
            yield " ".join(words)


def _style(kind: str, random: np.random.Generator) -> Style:
    if kind == "chinese" and random.random() < 0.5:
        return Style()
    points = random.choice([9, 10, 10.5, 11, 12, 12, 14, 16])
    return Style(
        points=float(points),
        line_points=points * random.choice([1.15, 1.2, 1.3, 1.5, 1.7, 2]),
        side_mm=random.uniform(15, 35),
        indent=float(random.choice([0, 2, 3])),
        justified=bool(random.integers(2)),
        paragraph_gap=float(random.choice([0, 0, 0.5, 1])),
    )
