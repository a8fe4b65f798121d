"""Training sources, read once through the product's own reader and kept on disk."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from pss_fast.errors import InputError, OptionError
from pss_fast.example.mail import generate_mail
from pss_fast.metrics.labels import read_documents
from pss_fast.pages import Page, PageRef, Pixels, Size, TextLine, open_stream, read_pages
from pss_fast.training.recipe import SourceSpec

THUMBNAIL = Size(192, 256)
# Twice the thumbnail, so that skewing a page does not blur it.
STORED = Size(2 * THUMBNAIL.width, 2 * THUMBNAIL.height)
# About 140 dpi: fine enough for a threshold to act on type as a bitonal scanner's does.
_SCAN_FACTOR = 3
# Long documents would crowd out the starts, which are what is scarce.
_KEPT_AT_START, _KEPT_AT_END = 6, 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    spec: SourceSpec
    pictures: Pixels  # (page, grey or bitonal, height, width)
    documents: list[list[int]]  # indexes of pictures
    lines: list[tuple[TextLine, ...]]
    after_gap: set[int]  # pages whose true predecessor was left out

    def split(self) -> tuple["Source", "Source"]:
        """Seven eighths of the documents, and the rest."""
        cut = len(self.documents) - len(self.documents) // 8
        parts = self.documents[:cut], self.documents[cut:]
        return replace(self, documents=parts[0]), replace(self, documents=parts[1])


def cache_source(spec: SourceSpec, data: Path, cache: Path) -> Path:
    """Reads the source unless `cache` has it, and returns its index file."""
    origin = asdict(replace(spec, licence="", weight=0, held_out=False))
    digest = hashlib.sha256(json.dumps(origin).encode()).hexdigest()[:12]
    index = cache / f"{digest}.json"
    if index.exists():
        return index

    random = Random(spec.name)
    documents, after_gap, seen = [], [], set()
    lines: list[tuple[TextLine, ...]] = []
    scan_size = Size(STORED.width * _SCAN_FACTOR, STORED.height * _SCAN_FACTOR)
    with index.with_suffix(".pixels").open("wb") as pixels:
        for refs in _documents(spec, data, random):
            has_gap = not spec.late and len(refs) > _KEPT_AT_START + _KEPT_AT_END
            kept = [*refs[:_KEPT_AT_START], *refs[-_KEPT_AT_END:]] if has_gap else refs
            pages = read_pages(kept, scan_size)
            fingerprint = hash(pages[0].thumbnail.tobytes())
            if any(page.error for page in pages) or fingerprint in seen or _is_blank(pages[0]):
                continue
            seen.add(fingerprint)
            start = len(lines)
            threshold = random.uniform(140, 205)
            for position, page in enumerate(pages):
                if has_gap and position == _KEPT_AT_START:
                    after_gap.append(len(lines))
                if not _is_blank(page):
                    pixels.write(_grey_and_bitonal(page, threshold + random.uniform(-12, 12)))
                    lines.append(page.lines)
            documents.append(list(range(start, len(lines))))
            if len(lines) >= spec.max_pages:
                break
    if not documents:
        raise OptionError(f"source {spec.name}: no readable document under {data}")
    index.write_text(json.dumps({"documents": documents, "lines": lines, "after_gap": after_gap}))
    log.info("%s: %d documents, %d pages", spec.name, len(documents), len(lines))
    return index


def load_source(spec: SourceSpec, index: Path) -> Source:
    stored = json.loads(index.read_text())
    lines = [tuple(TextLine(*line) for line in page) for page in stored["lines"]]
    shape = (len(lines), 2, STORED.height, STORED.width)
    pictures = np.memmap(index.with_suffix(".pixels"), np.uint8, "r", shape=shape)
    return Source(spec, pictures, stored["documents"], lines, set(stored["after_gap"]))


def _documents(spec: SourceSpec, data: Path, random: Random) -> Iterator[Sequence[PageRef]]:
    if spec.generated:
        for _ in range(spec.max_pages):
            pdf, lengths = generate_mail(20, random.getrandbits(32))
            with closing(open_stream(pdf)) as stream:
                for end, length in zip(np.cumsum(lengths), lengths, strict=True):
                    yield stream.pages[end - length : end]
    elif spec.stream:
        path = data / spec.stream
        if not path.is_file():
            return
        with closing(open_stream(path)) as stream:
            for numbers in read_documents(path.with_suffix(".json")):
                yield [stream.pages[number - 1] for number in numbers]
    else:
        root = data / spec.repository
        paths = sorted({path for pattern in spec.files for path in root.glob(pattern)})
        paths = [path for path in paths if path.name not in spec.exclude]
        random.shuffle(paths)
        for path in paths:
            try:
                with closing(open_stream(path)) as stream:
                    yield stream.pages
            except InputError as error:
                log.warning("left out %s: %s", path, error)


def _is_blank(page: Page) -> bool:
    return bool(np.count_nonzero(page.thumbnail < 160) < 40)


def _grey_and_bitonal(page: Page, threshold: float) -> bytes:
    grey = Image.fromarray(page.thumbnail)
    # Scanners set their threshold against the paper, or tinted paper would come out black.
    paper = max(float(np.percentile(page.thumbnail[::16, ::16], 80)), 128)
    bitonal = grey.point([255 * (value > threshold * paper / 255) for value in range(256)])
    return grey.reduce(_SCAN_FACTOR).tobytes() + bitonal.reduce(_SCAN_FACTOR).tobytes()
