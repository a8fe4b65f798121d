"""Names the template of each document of a split stream."""

from collections.abc import Sequence
from functools import partial

import xxhash

from pss_fast.grouping.describing import describe, describe_all
from pss_fast.grouping.index import TemplateIndex, as_index
from pss_fast.grouping.model import DEFAULT_MODEL, GroupingModel, stacked
from pss_fast.grouping.reading import DocumentPages, Reader
from pss_fast.pages import Stream
from pss_fast.pages.stream import PathLike
from pss_fast.reading.ocr import WordReader
from pss_fast.runtime.workers import Workers


class Tagger:
    def __init__(self, templates: PathLike | TemplateIndex, device: str, *, ocr: bool) -> None:
        self._index = as_index(templates)
        self._model = GroupingModel(DEFAULT_MODEL, device)
        self._index.check_model(self._model.identity)
        self._ocr = WordReader() if ocr else None
        # In a manifest's settings, so that a batch with another index is not taken to be done.
        self.fingerprint = xxhash.xxh3_64_hexdigest(ascii(self._index.as_json()).encode())

    def tags(self, stream: Stream, pages: Sequence[int], workers: Workers) -> dict[int, str | None]:
        """For each of these page numbers. None if the page fits no template."""
        documents = [DocumentPages([stream.pages[number - 1]]) for number in pages]
        found = describe_all(partial(describe, self._model), Reader(workers, self._ocr), documents)
        stream.close()
        described = {number: d.parts for number, d in zip(pages, found, strict=True) if d.parts}
        blends = self._model.blends(self._index.level)
        positions = self._index.match(stacked(list(described.values())), blends).positions
        return dict.fromkeys(pages) | {
            number: self._index.templates[at].tag
            for number, at in zip(described, positions, strict=True)
            if at >= 0
        }
