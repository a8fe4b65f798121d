"""Names the template of each document of a split stream."""

from collections.abc import Sequence
from functools import partial

import xxhash

from pss_fast.grouping.features import stack_features
from pss_fast.grouping.index import TemplateIndex, as_index
from pss_fast.grouping.model import DEFAULT_MODEL, GroupingModel
from pss_fast.grouping.pipeline import DocumentPages, embed_document, embed_documents
from pss_fast.pages import Stream
from pss_fast.pages.stream import PathLike
from pss_fast.reading.ocr import WordReader
from pss_fast.runtime.workers import Workers


class Tagger:
    """Loads a template index and the grouping model, and matches pages with the templates."""

    def __init__(self, templates: PathLike | TemplateIndex, device: str, *, ocr: bool) -> None:
        self._index = as_index(templates)
        self._model = GroupingModel(DEFAULT_MODEL, device)
        self._index.check_model(self._model.identity)
        self._ocr = WordReader() if ocr else None
        # In a manifest's settings, so that a batch with another index is not taken to be done.
        self.fingerprint = xxhash.xxh3_64_hexdigest(ascii(self._index.as_json()).encode())

    def tags(self, stream: Stream, pages: Sequence[int], workers: Workers) -> dict[int, str | None]:
        """Returns the tag for each of these page numbers; None for a page that fits no template."""
        documents = [DocumentPages([stream.pages[number - 1]]) for number in pages]
        task = partial(embed_document, self._model)
        records = embed_documents(task, documents, workers, self._ocr)
        stream.close()
        embedded = {n: r.features for n, r in zip(pages, records, strict=True) if r.features}
        features = stack_features(list(embedded.values()))
        positions = self._index.match(features, self._model.levels[self._index.level]).positions
        return dict.fromkeys(pages) | {
            number: self._index.templates[at].tag
            for number, at in zip(embedded, positions, strict=True)
            if at >= 0
        }
