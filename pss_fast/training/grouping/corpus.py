"""Reads and generates the training pages, and caches them straightened in the work folder."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageFilter

from pss_fast.errors import PssFastError
from pss_fast.files.atomic import replace_whole
from pss_fast.grouping.first_page import (
    THUMBNAIL_SIZE,
    decode_page,
    picture_for_ocr,
    read_page,
)
from pss_fast.grouping.straighten import DPI, ContentBox, find_content_box, remove_shadows
from pss_fast.pages import PageRef, Pixels, Size, Word, open_stream
from pss_fast.reading.ocr import WordReader
from pss_fast.training.grouping.recipe import FileSet, Recipe, Source, SyntheticSet
from pss_fast.training.grouping.synthetic.documents import generate_document

# A stored view is wider and finer than the encoder's, which leaves room to shift and zoom it.
MARGIN = 1.125
STORED = Size(256, 344)
_MOST_OF_A_SET, _MOST_OF_A_TEMPLATE = 100, 24
# OCR reads so many pages of a set, if its type has few text layers elsewhere.
_MOST_READ_BY_OCR = 20
_SHORT_OF_TEXT = {
    "advertisement",
    "card",
    "drawing",
    "handwritten",
    "invoice",
    "news",
    "receipt",
    "web_page",
}

log = logging.getLogger(__name__)


@dataclass
class Sample:
    type: str
    publisher: str
    template: str | None  # None if it is not known
    words: list[Word]  # in the frame
    file: str = ""  # under the data folder
    page: int = 0


def source_pages(source: Source, files: FileSet, data: Path) -> Iterator[tuple[Sample, PageRef]]:
    """Yields a set's pages, without words. A page can be read until the next is asked for."""
    root = data / source.repository
    paths = {path for pattern in files.files for path in root.glob(pattern) if path.is_file()}
    paths -= {path for pattern in files.exclude for path in root.glob(pattern)}
    names = sorted((path.relative_to(root).as_posix() for path in paths), key=_digest)
    counts: dict[str | None, int] = {}
    for name in names:
        match = re.search(files.template, name) if files.template else None
        template = f"{_digest(files)} {match[1]}" if match else None
        if counts.get(template, 0) >= (_MOST_OF_A_TEMPLATE if match else _MOST_OF_A_SET):
            continue
        with suppress(PssFastError), closing(open_stream(root / name)) as stream:
            for index, page in enumerate(stream.pages[: files.pages]):
                counts[template] = counts.get(template, 0) + 1
                publisher, file = source.repository.partition("/")[0], f"{source.repository}/{name}"
                yield Sample(files.type, publisher, template, [], file, index), page


def read_set(source: Source, files: FileSet, data: Path, cache: Path) -> Path:
    def read() -> Iterator[tuple[Sample, Pixels]]:
        for sample, page in source_pages(source, files, data):
            with suppress(PssFastError):
                if first_page := read_page(page):
                    sample.words = first_page.content_box.relative_words(first_page.words)
                    yield (
                        sample,
                        _stored_view(
                            first_page.content_box, remove_shadows(decode_page(page, DPI, 0))
                        ),
                    )

    return _cached(cache / f"{_digest((source.repository, files))}.json", read())


def generate_set(
    kind: str, amount: SyntheticSet, prose: Sequence[Sequence[str]], cache: Path
) -> Path:
    def draw() -> Iterator[tuple[Sample, Pixels]]:
        for number, copy in np.ndindex(amount.templates, amount.copies):
            house, layout = divmod(number, amount.siblings)
            seed = int(_digest((kind, house)), 16)
            page, words = generate_document(kind, seed, layout, copy, prose)
            aged = _aged(page, Random(f"{seed} {layout} {copy}"))
            flat = remove_shadows(decode_page(open_stream(aged).pages[0], DPI, 0))
            if frame := find_content_box(flat):
                sample = Sample(kind, f"invented {kind} {house}", f"{kind} {number}", [])
                sample.words = frame.relative_words(words)
                yield sample, _stored_view(frame, flat)

    return _cached(cache / f"{_digest((kind, amount))}.json", draw())


def prose_for(kind: str, samples: Sequence[Sample]) -> list[list[str]]:
    """Returns running English text: scientific for a paper, and everyday for all else."""
    others = {"letter", "memo", "email", "minutes", "report", "news", "advertisement"}
    kinds = {"paper"} if kind == "paper" else others
    pages = ([word.text for word in sample.words] for sample in samples if sample.type in kinds)
    return [
        page for page in pages if sum(map(page.count, ("the", "of", "and"))) > len(page) / 14 > 7
    ]


def add_ocr_words(path: Path, data: Path, reader: WordReader) -> None:
    """Adds words by OCR to a cached set in which hardly a page has a text layer."""
    samples = load_samples([path])
    worded = sum(bool(sample.words) for sample in samples)
    if worded >= min(len(samples), _MOST_READ_BY_OCR) / 2 or samples[0].type not in _SHORT_OF_TEXT:
        return
    for sample in samples[:_MOST_READ_BY_OCR]:
        with closing(open_stream(data / sample.file)) as stream:
            if first_page := read_page(page := stream.pages[sample.page]):
                sample.words = first_page.content_box.relative_words(
                    reader.read(picture_for_ocr(page, first_page))
                )
    _save(samples, path)


def real_sets(recipe: Recipe) -> list[tuple[Source, FileSet]]:
    return [(s, files) for s in recipe.sources if not s.held_out for files in s.sets]


def load_samples(paths: Iterable[Path]) -> list[Sample]:
    return [
        Sample(**stored | {"words": [Word(*word) for word in stored["words"]]})
        for path in paths
        for stored in json.loads(path.read_text())
    ]


def load_views(paths: Iterable[Path]) -> Pixels:
    return np.concatenate([np.load(path.with_suffix(".npy")) for path in paths])


def _cached(path: Path, pages: Iterable[tuple[Sample, Pixels]]) -> Path:
    if not path.exists():
        found = list(pages)
        views = np.array([view for _, view in found], np.uint8)
        np.save(path.with_suffix(".npy"), views.reshape(-1, STORED.height, STORED.width))
        _save([sample for sample, _ in found], path)
    return path


def _save(samples: Sequence[Sample], path: Path) -> None:
    replace_whole(path, json.dumps([asdict(sample) for sample in samples]).encode())


def _stored_view(frame: ContentBox, flat: Pixels) -> Pixels:
    border = frame.width * (MARGIN - 1) / 2
    top = frame.top - border * THUMBNAIL_SIZE.height / THUMBNAIL_SIZE.width
    return frame._replace(left=frame.left - border, top=top, width=frame.width * MARGIN).crop(
        flat, STORED
    )


def _aged(page: Pixels, random: Random) -> Pixels:
    """Simulates a copier or a fax on half of the pages, which thickens or thins the type."""
    if random.random() < 0.5:
        return page
    blurred = np.asarray(Image.fromarray(page).filter(ImageFilter.GaussianBlur(0.55)), np.float32)
    grain = np.random.default_rng(random.getrandbits(32)).integers(-25, 25, page.shape, np.int8)
    return np.asarray(
        (128 + (blurred + grain - random.uniform(135, 195)) * 3).clip(0, 255), np.uint8
    )


def _digest(settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:12]
