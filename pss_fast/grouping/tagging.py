"""Names the template and the class of each document of a split stream."""

from collections.abc import Sequence
from functools import partial

import xxhash

from pss_fast.grouping.features import stack_features
from pss_fast.grouping.index import TemplateIndex, as_index
from pss_fast.grouping.matching import Tag, match
from pss_fast.grouping.model import DEFAULT_MODEL, GroupingModel
from pss_fast.grouping.pipeline import (
    DocumentPages,
    DocumentRecord,
    embed_document,
    embed_documents,
)
from pss_fast.grouping.words import Readers
from pss_fast.pages import Stream
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.model_cache import ModelCache
from pss_fast.runtime.workers import Workers

__all__ = ["Tag", "Tagger"]

_SETTINGS = {"template": "templates", "class": "classes"}


class Tagger:
    """Loads the grouping model and the indexes, and matches pages with them."""

    def __init__(
        self,
        templates: PathLike | TemplateIndex | None,
        classes: PathLike | TemplateIndex | None,
        device: str,
        *,
        read: bool,
        ocr: bool,
        models: ModelCache | None = None,
    ) -> None:
        models = models or ModelCache()
        given = {"template": templates, "class": classes}
        self._indexes = {key: as_index(file) for key, file in given.items() if file is not None}
        self._model = models.load(GroupingModel, DEFAULT_MODEL, device)
        for index in self._indexes.values():
            index.check_model(self._model.identity)
        self._readers = models.load(Readers.load, self._model.device, read=read, ocr=ocr)
        # In a manifest's settings, so that a batch with another index is not taken to be done.
        self.fingerprints = {_SETTINGS[key]: _digest(index) for key, index in self._indexes.items()}

    def tags(
        self, stream: Stream, pages: Sequence[int], workers: Workers
    ) -> dict[int, dict[str, Tag]]:
        """Returns the tags of these page numbers, under the keys "template" and "class"."""
        documents = [DocumentPages([stream.pages[number - 1]]) for number in pages]
        task = partial(embed_document, self._model)
        records = embed_documents(task, documents, workers, self._readers)
        stream.close()
        by_page = dict(zip(pages, records, strict=True))
        embedded = {number: r.features for number, r in by_page.items() if r.features}
        features = stack_features(list(embedded.values()))
        tags = {
            number: dict.fromkeys(self._indexes, _unmatched(r)) for number, r in by_page.items()
        }
        for key, index in self._indexes.items():
            found = match(index, features, self._model.settings)
            for number, tag in zip(embedded, found.tags, strict=True):
                tags[number][key] = tag
        return tags


def _unmatched(record: DocumentRecord) -> Tag:
    """Returns the tag of a page that has no features."""
    return (
        Tag(None, 0, "the page cannot be read")
        if record.error
        else Tag(None, 1, "the page is blank")
    )


def _digest(index: TemplateIndex) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(index.as_json()).encode())
