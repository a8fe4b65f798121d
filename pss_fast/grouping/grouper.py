"""Grouping from end to end: read, describe, cluster."""

import weakref
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np

from pss_fast.errors import OptionError
from pss_fast.grouping.assembly import Described, Found, assemble
from pss_fast.grouping.blend import Level
from pss_fast.grouping.choice import Labels, likeness_to_rest, numbered
from pss_fast.grouping.describing import Describe, describe, describe_all
from pss_fast.grouping.drift import measure_drift
from pss_fast.grouping.index import TemplateIndex, as_index
from pss_fast.grouping.model import DEFAULT_MODEL, GroupingModel, stacked
from pss_fast.grouping.paper.algorithms import dbscan, k_means
from pss_fast.grouping.paper.catalogue import LAYOUT, Pooling
from pss_fast.grouping.paper.method import PaperMethod
from pss_fast.grouping.reading import Reader
from pss_fast.grouping.result import Grouping
from pss_fast.pages.collection import Collection, collect
from pss_fast.pages.stream import Item, PathLike
from pss_fast.reading.ocr import WordReader
from pss_fast.runtime.neighbours import Vectors
from pss_fast.runtime.network import Device
from pss_fast.runtime.workers import DEFAULT_TIMEOUT, Progress, Workers

if TYPE_CHECKING:
    from pss_fast.grouping.web_layout import LayoutMethod

Algorithm = Literal["linkage", "kmeans", "dbscan"]
Sources = Item | Iterable[Item]


class Grouper:
    """Loads a model once and groups any number of collections with it.

    `ocr` reads the documents that have no text layer; by default, if the extra is installed.
    `encoder` is `regions` or one of the paper's, and `model` is then other weights for it.
    `workers` and `timeout` are those of `Splitter`.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        device: Device = "auto",
        *,
        ocr: bool | WordReader | None = None,
        encoder: str | None = None,
        pooling: Pooling | None = None,
        workers: int | None = 0,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        if pooling and encoder in (None, LAYOUT):
            raise OptionError("pooling is for one of the paper's encoders; name one")
        # Before the model, so that forked children do not carry the inference runtime.
        self._workers = Workers(workers, timeout)
        self._stop_workers = weakref.finalize(self, self._workers.close)
        self._method: GroupingModel | PaperMethod | LayoutMethod
        self._collect: Callable[[Sources], Collection] = collect
        self._describe: Describe
        try:
            if encoder == LAYOUT:
                from pss_fast.grouping import web_layout as descriptor

                self._method = layout = descriptor.LayoutMethod(model, device)
                self._describe, reads_words, self._collect = layout.describe, False, layout.collect
            elif encoder:
                self._method = paper = PaperMethod(encoder, pooling, model, device)
                self._describe, reads_words = paper.describe, paper.reads_words
            else:
                self._method = GroupingModel(model or DEFAULT_MODEL, device)
                self._describe, reads_words = partial(describe, self._method), True
            self._lacks_ocr = ocr is None and reads_words and not find_spec("rapidocr")
            ocr = reads_words and not self._lacks_ocr if ocr is None else ocr
            self._ocr = ocr if isinstance(ocr, WordReader) else WordReader() if ocr else None
        except BaseException:
            self.close()
            raise
        self.model, self.device = self._method.name, self._method.device
        self.uses_ocr = self._ocr is not None

    def read(
        self, sources: Sources, *, password: str | None = None, progress: Progress | None = None
    ) -> Described:
        """The slow part, whose result `group` takes any number of times."""
        collection, reader = self._collect(sources), Reader(self._workers, self._ocr, password)
        descriptions = describe_all(self._describe, reader, collection.documents, progress)
        wordless = sum(not d.has_words for d in descriptions if d.parts)
        if wordless and self._lacks_ocr:
            collection.warnings.append(
                f"documents without a text layer: {wordless:,}. The extra `ocr` would read them, "
                "which tells alike ones apart better"
            )
        return Described(collection, descriptions, reader, self.model, self.device)

    def group(
        self,
        sources: Sources | Described,
        *,
        level: Level | None = None,
        count: int | None = None,
        templates: PathLike | TemplateIndex | None = None,
        algorithm: Algorithm | None = None,
        eps: float | None = None,
        password: str | None = None,
        progress: Progress | None = None,
    ) -> Grouping:
        """Each file, each item in memory and each file under a folder is one document.

        `count` is the number of groups, if known. `templates` is an index to assign them to; the
        documents that fit none of its templates are grouped among themselves.
        """
        index = None if templates is None else as_index(templates)
        level = level or (index.level if index else "template")
        algorithm = self._checked(level, count, index, algorithm, eps)
        if not isinstance(sources, Described):
            sources = self.read(sources, password=password, progress=progress)
        if sources.model != self.model:
            raise OptionError(f"the documents were read with {sources.model}, not {self.model}")
        parts = [d.parts for d in sources.descriptions if d.parts]
        if count and parts and count > len(parts):
            raise OptionError(f"count is {count}, but only {len(parts)} documents can be grouped")
        if not isinstance(self._method, GroupingModel):
            vectors = self._method.vectors(parts) if parts else np.zeros((0, 1), np.float32)
            labels = _as_in_the_paper(vectors, count, eps or self._method.eps)
            return assemble(
                sources, level, Found(labels, likeness_to_rest(vectors, labels), vectors)
            )

        features, blends = stacked(parts), self._method.blends(level)
        vectors = blends.common(features).vectors(features)
        earlier = index or TemplateIndex(self._method.identity, level)
        matches = earlier.match(features, blends)
        is_known, labels = matches.positions >= 0, np.full(len(parts), -1)
        rest = np.flatnonzero(~is_known)
        unseen = features.of(rest) if index else features
        if algorithm != "linkage":
            labels = _as_in_the_paper(vectors, count, eps)
        elif len(rest):
            labels[rest] = blends.groups(unseen, count)
        likeness = np.where(is_known, matches.likeness, likeness_to_rest(vectors, labels))

        def extended() -> TemplateIndex:
            names = sources.names_with_vectors()
            counted = earlier.counting(matches.positions[is_known])
            return counted.with_groups(unseen, labels[rest], [names[row] for row in rest], blends)

        numbers = np.where(labels < 0, -1, labels + earlier.next_group)
        numbers[is_known] = [earlier.templates[at].group for at in matches.positions[is_known]]
        found = Found(numbers, likeness, vectors, extended)
        if index:
            drift = measure_drift(index, matches, np.bincount(labels[labels >= 0]).tolist())
            found = found._replace(assigned_to=index, novelty=matches.novelty, drift=drift)
        return assemble(sources, level, found)

    def close(self) -> None:
        """Stops the child processes. The grouper and its results then work on threads."""
        self._stop_workers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _checked(
        self,
        level: str,
        count: int | None,
        index: TemplateIndex | None,
        algorithm: Algorithm | None,
        eps: float | None,
    ) -> Algorithm:
        """Refuses options that do not go together, before anything is read."""
        is_paper = not isinstance(self._method, GroupingModel)
        algorithm = algorithm or (("kmeans" if count else "dbscan") if is_paper else "linkage")
        is_count = count is None or (isinstance(count, Integral) and count >= 1)
        problems = {
            f"level must be template or type, not {level!r}": level not in get_args(Level),
            f"count must be a whole number from 1, not {count!r}": not is_count,
            f"there is no algorithm {algorithm!r}": algorithm not in get_args(Algorithm),
            "an encoder takes kmeans or dbscan": is_paper and algorithm == "linkage",
            "kmeans needs a count": algorithm == "kmeans" and not count,
            "dbscan takes no count": algorithm == "dbscan" and count,
            "eps is for dbscan": eps is not None and algorithm != "dbscan",
            f"eps must be above 0 and at most 2, not {eps}": eps is not None and not 0 < eps <= 2,
            "a template index takes no count, encoder or algorithm": index
            and (count or algorithm != "linkage"),
            f"the template index is by {index and index.level}, not by {level}": index
            and index.level != level,
        }
        for problem in filter(problems.get, problems):
            raise OptionError(problem)
        if index and isinstance(self._method, GroupingModel):
            index.check_model(self._method.identity)
        return algorithm


def _as_in_the_paper(vectors: Vectors, count: int | None, eps: float | None) -> Labels:
    if not len(vectors):
        return np.zeros(0, np.int64)
    return numbered(k_means(vectors, count) if count else dbscan(vectors, eps))


def group(
    sources: Sources,
    *,
    level: Level | None = None,
    count: int | None = None,
    templates: PathLike | TemplateIndex | None = None,
    ocr: bool | None = None,
    password: str | None = None,
    model: PathLike | None = None,
    device: Device = "auto",
) -> Grouping:
    """Groups one collection. A `Grouper` has more options, and loads the model once for many."""
    grouper = Grouper(model, device, ocr=ocr)
    return grouper.group(sources, level=level, count=count, templates=templates, password=password)
