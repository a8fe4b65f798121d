"""Names the template and the class of each document of a split stream."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import xxhash

from pss_fast.grouping.features import stack_features
from pss_fast.grouping.index import TemplateIndex, as_index
from pss_fast.grouping.model import DEFAULT_MODEL, GroupingModel
from pss_fast.grouping.pipeline import DocumentPages, embed_document, embed_documents
from pss_fast.grouping.words import Readers
from pss_fast.pages import Stream
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.workers import Workers


class Tag(NamedTuple):
    """A document's template or class."""

    name: str | None
    confidence: float  # from 0 to 1: that the name is right or, without one, that none fits
    reason: str | None = None  # why there is no name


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
    ) -> None:
        given = {"template": templates, "class": classes}
        self._indexes = {key: as_index(file) for key, file in given.items() if file is not None}
        self._model = GroupingModel(DEFAULT_MODEL, device)
        for index in self._indexes.values():
            index.check_model(self._model.identity)
        self._readers = Readers.load(self._model.device, read=read, ocr=ocr)
        # In a manifest's settings, so that a batch with another index is not taken to be done.
        self.fingerprints = {
            {"template": "templates", "class": "classes"}[key]: xxhash.xxh3_64_hexdigest(
                ascii(index.as_json()).encode()
            )
            for key, index in self._indexes.items()
        }

    def tags(
        self, stream: Stream, pages: Sequence[int], workers: Workers
    ) -> dict[int, dict[str, Tag]]:
        """Returns the tags of these page numbers, under the keys "template" and "class"."""
        documents = [DocumentPages([stream.pages[number - 1]]) for number in pages]
        task = partial(embed_document, self._model)
        records = embed_documents(task, documents, workers, self._readers)
        stream.close()
        embedded = {n: r.features for n, r in zip(pages, records, strict=True) if r.features}
        features = stack_features(list(embedded.values()))
        tags = {n: dict.fromkeys(self._indexes, Tag(None, 1, "the page is blank")) for n in pages}
        for key, index in self._indexes.items():
            matches = index.match(features, self._model.levels[index.level])
            for number, at, novelty in zip(
                embedded, matches.positions, matches.novelty.tolist(), strict=True
            ):
                confidence = min(0.5 + abs(novelty), 1)
                tags[number][key] = (
                    Tag(index.templates[at].tag, confidence)
                    if at >= 0
                    else Tag(None, confidence, f"like no {key}")
                )
        return tags
