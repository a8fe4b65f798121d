"""Scans the training sources once, and caches their pictures, bitmaps and text layers."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from pss_fast._core import Runs
from pss_fast.errors import InputError, OptionError, PageError
from pss_fast.example.mail import generate_mail
from pss_fast.example.phrases import LANGUAGES
from pss_fast.files.atomic import replace_whole
from pss_fast.labels import read_labels
from pss_fast.pages import Page, PageRef, Pixels, Size, TextLine, open_stream, read_pages
from pss_fast.pages.magnify import size_at_dpi, width_by_height
from pss_fast.reading.ocr import OCR_SIZE, OcrEngine
from pss_fast.splitting.cues import text_cues
from pss_fast.splitting.model import DEFAULT_MODEL, PageEncoder, SplittingModel, turn_thumbnail
from pss_fast.splitting.page_text import read_page_text
from pss_fast.training.common.parallel import map_on_all_cores
from pss_fast.training.splitting.bitmap_pack import PackedBitmap, save_bitmaps
from pss_fast.training.splitting.picture_pack import (
    STORED_HEIGHT,
    STORED_WIDTH,
    TRAITS,
    UNKNOWN,
    PicturePack,
    compress,
)
from pss_fast.training.splitting.recipe import Recipe, SourceSpec

# A source's bitonal pages have one of these resolutions. The reader takes grey pages at 150 dpi.
_BITONAL_DPI, _GREY_DPI = (150, 200, 200), 150
_BITONAL_SHARE = 0.55
# Long files would crowd out the starts, which are what is scarce.
_KEPT_AT_START, _KEPT_IN_MIDDLE, _KEPT_AT_END = 4, 2, 2
_MAX_DOCUMENT_PAGES = 80  # longer ones are books and bundles

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SourceText:
    lines: list[tuple[TextLine, ...]]  # of each page
    after_gap: set[int]  # pages whose true predecessor was left out

    @classmethod
    def load(cls, path: Path) -> "SourceText":
        stored = json.loads(path.read_text())
        lines = [tuple(TextLine(*line) for line in page) for page in stored["lines"]]
        return cls(lines, set(stored["after_gap"]))


class _ScannedPage(NamedTuple):
    picture: bytes
    bitmap: PackedBitmap
    layer: tuple[TextLine, ...]


def read_sources(recipe: Recipe, data: Path, work: Path) -> None:
    """Caches the sources that the work folder lacks, on all cores."""
    (cache := work / "cache").mkdir(parents=True, exist_ok=True)
    cached = {path.name for path in cache.iterdir()}
    missing = [s for s in recipe.sources if not {f"{s.key}.json", f"{s.key}.bitmaps"} <= cached]
    counts = map_on_all_cores(partial(read_source, data=data, cache=cache), missing)
    for spec, (documents, pages) in zip(missing, counts, strict=True):
        log.info("%s: %d documents, %d pages", spec.name, documents, pages)


def read_source(spec: SourceSpec, data: Path, cache: Path) -> tuple[int, int]:
    """Caches a source's pictures, bitmaps and text layers. Returns its documents and pages."""
    random = Random(spec.name)
    found: dict[bytes, tuple[str, bool, dict[int, _ScannedPage]]] = {}
    page_count, engine = 0, OcrEngine() if spec.ocr else None
    encoder = SplittingModel(DEFAULT_MODEL).encoder
    bitonal_dpi = random.choice(_BITONAL_DPI)
    for name, refs in _documents(spec, data, random):
        bitonal = bool(spec.stream) or random.random() < _BITONAL_SHARE
        kept = range(len(refs)) if spec.stream else _shorten(len(refs), random)
        threshold = random.uniform(140, 205) if bitonal and not spec.stream else None
        dpi = bitonal_dpi if threshold else _GREY_DPI
        pages = [_render(refs[position], dpi) for position in kept]
        if any(page.error for page in pages) or _is_blank(pages[0]):
            continue
        scans = {}
        for position, page in zip(kept, pages, strict=True):
            if not _is_blank(page):
                picture, bitmap = _scan(page.thumbnail, threshold, encoder)
                layer = page.lines
                if engine and not layer:
                    layer = engine.read(refs[position].read(OCR_SIZE).thumbnail)
                scans[position] = _ScannedPage(compress(picture), bitmap, layer)
        # Copies of one file would be starts that follow themselves.
        first = scans[0]
        fingerprint = repr(first.layer).encode() if len(first.layer) > 5 else first.picture
        if found.setdefault(fingerprint, (name, bitonal, scans))[2] is scans:
            page_count += len(scans)
        if page_count >= spec.max_pages:
            break
    if not found:
        raise OptionError(f"source {spec.name}: no readable document under {data}")

    # By name, so that neighbours are as alike as they are in a filing cabinet.
    _, modes, documents = zip(*sorted(found.values(), key=lambda d: d[0]), strict=True)
    scanned = (scan for document in documents for scan in document.values())
    files, bitmaps, lines = zip(*scanned, strict=True)
    gaps = [i > 0 and i - 1 not in document for document in documents for i in document]
    traits, lengths = [page_traits(page) for page in lines], [len(d) for d in documents]
    index = cache / f"{spec.key}.json"
    PicturePack.of(list(files), traits, lengths, list(modes)).save(index.with_suffix(".npz"))
    save_bitmaps(bitmaps, index.with_suffix(".bitmaps"))
    after_gap = np.flatnonzero(gaps).tolist()
    replace_whole(index, json.dumps({"lines": lines, "after_gap": after_gap}).encode())
    return len(documents), len(lines)


def page_traits(lines: Sequence[TextLine]) -> list[int]:
    text = read_page_text(lines)
    if text is None:
        return [UNKNOWN] * len(TRAITS)
    opening, ending = text_cues(None, text), text_cues(text, None)
    traits = {
        "numbered_first": text.number == 1,
        "numbered_later": (text.number or 0) > 1,
        "numbered_last": ending.previous_was_last,
        "begins_mid_sentence": opening.begins_mid_sentence,
        "ends_mid_sentence": ending.previous_ends_mid_sentence,
        "salutation": text.has_salutation,
        "heading_fields": text.heading_fields > 1,
        "title": text.has_title,
        "annex": text.is_annex,
        "closing": text.has_closing,
    }
    return [int(traits[name]) for name in TRAITS]


def _documents(
    spec: SourceSpec, data: Path, random: Random
) -> Iterator[tuple[str, Sequence[PageRef]]]:
    if spec.generated:
        for batch in range(spec.max_pages):
            pdf, lengths = generate_mail(20, random.getrandbits(32), LANGUAGES)
            with closing(open_stream(pdf)) as stream:
                for end, length in zip(np.cumsum(lengths), lengths, strict=True):
                    yield f"{batch:06}-{end:03}", stream.pages[end - length : end]
    elif spec.stream:
        path = data / spec.stream
        if not path.is_file():
            return
        with closing(open_stream(path)) as stream:
            for numbers in read_labels(path.with_suffix(".json"))[path.stem].documents:
                yield f"{numbers[0]:06}", [stream.pages[number - 1] for number in numbers]
    else:
        root = data / spec.repository
        paths = {path for pattern in spec.files for path in root.glob(pattern)}
        paths -= {path for pattern in spec.exclude for path in root.glob(pattern)}
        names = [path.relative_to(root).as_posix() for path in paths if path.is_file()]
        # By hash, so that a file more or less in the folder leaves the rest of the choice alone.
        for name in sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest()):
            try:
                with closing(open_stream(root / name)) as stream:
                    if len(stream.pages) <= _MAX_DOCUMENT_PAGES:
                        yield name, stream.pages
            except InputError as error:
                log.debug("left out %s: %s", root / name, error)


def _shorten(length: int, random: Random) -> Sequence[int]:
    if length <= _KEPT_AT_START + _KEPT_IN_MIDDLE + _KEPT_AT_END:
        return range(length)
    middle = random.randint(_KEPT_AT_START, length - _KEPT_AT_END - _KEPT_IN_MIDDLE)
    return [
        *range(_KEPT_AT_START),
        *range(middle, middle + _KEPT_IN_MIDDLE),
        *range(length - _KEPT_AT_END, length),
    ]


def _render(ref: PageRef, dpi: int) -> Page:
    try:
        size = size_at_dpi(width_by_height(ref), dpi)
    except PageError as error:
        return Page.unreadable(str(error), Size(1, 1))
    return read_pages([ref], size)[0]


def _is_blank(page: Page) -> bool:
    return bool(np.count_nonzero(page.thumbnail < 190) < page.thumbnail.size / 20_000)


def _scan(
    grey: Pixels, threshold: float | None, encoder: PageEncoder
) -> tuple[Image.Image, PackedBitmap]:
    """Scans a page in grey or, with a threshold, in black and white, and sets it upright.

    Returns the picture for the encoder and the ink for the reader.
    """
    if threshold is None:
        # The reader's own thresholding gives four columns for a pixel. Two keep its detail.
        shown, ink = grey, Runs.of_grey(grey).pixels()[:, ::2]
    else:
        # Scanners set their threshold against the paper, or tinted paper would come out black.
        paper = max(float(np.percentile(grey[::16, ::16], 80)), 128)
        ink = grey <= int(threshold * paper / 255)
        shown = ink.view(np.uint8) - np.uint8(1)
    picture = Image.fromarray(shown).resize(
        (STORED_WIDTH, STORED_HEIGHT), Image.Resampling.HAMMING, reducing_gap=1.4
    )
    thumbnail = np.asarray(picture.resize(encoder.size, Image.Resampling.HAMMING))
    turns = encoder.encode([thumbnail])[0].turns
    pixel_width = grey.shape[1] / ink.shape[1]
    bitmap = PackedBitmap.of(np.rot90(ink, turns), 1 / pixel_width if turns % 2 else pixel_width)
    return Image.fromarray(turn_thumbnail(np.asarray(picture), turns)), bitmap
