"""Groups a collection from end to end: embeds its documents, matches them, and clusters them."""

import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import OptionError
from pss_fast.grouping.clustering.labels import Labels, number_by_size, similarity_to_rest
from pss_fast.grouping.clustering.method import LevelSettings, cluster_documents
from pss_fast.grouping.drift import Drift, measure_drift
from pss_fast.grouping.features import Features, Level, stack_features
from pss_fast.grouping.groups import Group, GroupedFile
from pss_fast.grouping.index import TemplateIndex, as_index
from pss_fast.grouping.matching import Matches, match
from pss_fast.grouping.model import DEFAULT_MODEL, GroupingModel
from pss_fast.grouping.paper.algorithms import dbscan, k_means
from pss_fast.grouping.paper.catalogue import LAYOUT, Pooling
from pss_fast.grouping.paper.method import PaperMethod
from pss_fast.grouping.pipeline import (
    EmbeddedCollection,
    EmbedTask,
    embed_document,
    embed_documents,
)
from pss_fast.grouping.result import Grouping
from pss_fast.grouping.teaching import Teaching, class_folders, learn_classes
from pss_fast.grouping.words import Readers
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

_NO_WORDS = "the index holds no words, so it may mistake one sender for another; make it again"


class _Assignment(NamedTuple):
    """The groups that were found. Each array has an entry for each document that has features."""

    groups: Labels
    similarity: NDArray[np.float64]
    vectors: Vectors
    make_index: Callable[[], TemplateIndex] | None = None
    matched_with: TemplateIndex | None = None
    matches: Matches | None = None
    drift: Drift | None = None
    warnings: tuple[str, ...] = ()


class Grouper:
    """Loads a model once and groups any number of collections with it.

    `read` lets the built-in reader read the documents that have no text layer. With `ocr`, the
    slower engine of the extra `ocr` does.
    `encoder` is `regions` or one of the paper's, and `model` is then other weights for it.
    `workers` and `timeout` are those of `Splitter`.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        device: Device = "auto",
        *,
        read: bool = True,
        ocr: bool | WordReader | None = False,
        encoder: str | None = None,
        pooling: Pooling | None = None,
        workers: int | None = 0,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        if pooling and encoder in (None, LAYOUT):
            raise OptionError("pooling is for one of the paper's encoders; name one")
        self._method: GroupingModel | PaperMethod | LayoutMethod
        self._collect: Callable[[Sources], Collection] = collect
        self._more_bytes = 0
        self._embed: EmbedTask
        if encoder == LAYOUT:
            from pss_fast.grouping import web_layout  # only now, since it imports another job

            self._method = layout = web_layout.LayoutMethod(model, device)
            self._embed, reads_words, self._collect = layout.embed_document, False, layout.collect
            self._more_bytes = layout.more_bytes
        elif encoder:
            self._method = paper = PaperMethod(encoder, pooling, model, device)
            self._embed, reads_words = paper.embed_document, paper.reads_words
        else:
            self._method = GroupingModel(model or DEFAULT_MODEL, device)
            self._embed, reads_words = partial(embed_document, self._method), True
        self.model, self.device = self._method.name, self._method.device
        # Never "cuda": a small search is quicker on the CPU, and FAISS may be a build for it alone.
        self._search_device: Device = "auto" if self.device == "cuda" else "cpu"

        self._readers = Readers()
        if reads_words:
            self._readers = Readers.load(self.device, read=read, ocr=ocr)

        self._workers = Workers(workers, timeout)  # last, so that forked workers have the models
        self._stop_workers = weakref.finalize(self, self._workers.close)

    def read(
        self, sources: Sources, *, password: str | None = None, progress: Progress | None = None
    ) -> EmbeddedCollection:
        """Embeds the documents, which is the slow part. `group` takes the result many times."""
        collection, workers = self._collect(sources), self._workers
        records = embed_documents(
            self._embed,
            collection.documents,
            workers,
            self._readers,
            password,
            progress,
            self._more_bytes,
        )
        return EmbeddedCollection(collection, records, self.model, self.device, workers, password)

    def group(
        self,
        sources: Sources | EmbeddedCollection,
        *,
        level: Level | None = None,
        count: int | None = None,
        templates: PathLike | TemplateIndex | None = None,
        classes: PathLike | TemplateIndex | None = None,
        algorithm: Algorithm | None = None,
        eps: float | None = None,
        password: str | None = None,
        progress: Progress | None = None,
    ) -> Grouping:
        """Groups documents. Each file, item in memory and file under a folder is one.

        `count` is the number of groups, if known. `templates` is an index to assign them to; the
        documents that fit none of its templates are grouped among themselves. `classes` are what
        `teach` has learnt; a document that is like none of them stays ungrouped.
        """
        if templates is not None and classes is not None:
            raise OptionError("documents are assigned to templates or to classes, not to both")
        given = classes if templates is None else templates
        index = None if given is None else as_index(given)
        level = level or (index.level if index else "template")
        if not algorithm and isinstance(self._method, GroupingModel):
            algorithm = "linkage"
        elif not algorithm:
            algorithm = "kmeans" if count else "dbscan"
        self._check_options(level, count, index, algorithm, eps)
        if not isinstance(sources, EmbeddedCollection):
            sources = self.read(sources, password=password, progress=progress)
        if sources.model != self.model:
            raise OptionError(f"the documents were read with {sources.model}, not {self.model}")
        embedded = [record.features for record in sources.records if record.features]
        if count and embedded and count > len(embedded):
            raise OptionError(
                f"count is {count}, but only {len(embedded)} documents can be grouped"
            )

        if not isinstance(method := self._method, GroupingModel):  # another encoder
            vectors = method.vectors(embedded) if embedded else np.zeros((0, 1), np.float32)
            labels = _k_means_or_dbscan(vectors, count, eps or method.eps)
            found = _Assignment(labels, similarity_to_rest(vectors, labels), vectors)
            return _build_grouping(sources, level, found)

        features, settings = stack_features(embedded), method.settings.levels[level]
        vectors = features.weighted(settings.common(features).weights)
        names = sources.names_with_features()
        if index:
            matches = match(index, features, method.settings, self._search_device)
            if index.holds_classes:
                found = _assign_to_classes(index, matches, vectors)
            else:
                found = _assign_to_templates(
                    index, matches, features, vectors, names, settings, self._search_device
                )
            return _build_grouping(sources, level, found)
        if algorithm == "linkage":
            labels = cluster_documents(features, settings, count, self._search_device)
        else:
            labels = _k_means_or_dbscan(vectors, count, eps)
        empty_index = TemplateIndex(method.identity, level)
        make_index = partial(empty_index.with_groups, features, labels, names, settings)
        found = _Assignment(labels, similarity_to_rest(vectors, labels), vectors, make_index)
        return _build_grouping(sources, level, found)

    def teach(
        self, folder: PathLike, *, password: str | None = None, progress: Progress | None = None
    ) -> Teaching:
        """Learns a class from the documents under each subfolder, and names it after the folder."""
        if not isinstance(model := self._method, GroupingModel):
            raise OptionError("classes are taught with the bundled model, not with an encoder")
        folders, warnings = class_folders(Path(folder))
        embedded = self.read(folders, password=password, progress=progress)
        embedded.collection.warnings += warnings
        return learn_classes(folders, embedded, model.identity, model.settings)

    def close(self) -> None:
        """Stops the worker processes. The grouper and its results then work on threads."""
        self._stop_workers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_options(
        self,
        level: str,
        count: int | None,
        index: TemplateIndex | None,
        algorithm: str,
        eps: float | None,
    ) -> None:
        """Refuses options that do not go together, before anything is read."""
        if level not in get_args(Level):
            raise OptionError(f"level must be template or type, not {level!r}")
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise OptionError(f"count must be a whole number from 1, not {count!r}")
        if algorithm not in get_args(Algorithm):
            raise OptionError(f"there is no algorithm {algorithm!r}")
        if algorithm == "linkage" and not isinstance(self._method, GroupingModel):
            raise OptionError("an encoder takes kmeans or dbscan")
        if algorithm == "kmeans" and not count:
            raise OptionError("kmeans needs a count")
        if algorithm == "dbscan" and count:
            raise OptionError("dbscan takes no count")
        if eps is not None and algorithm != "dbscan":
            raise OptionError("eps is for dbscan")
        if eps is not None and not 0 < eps <= 2:
            raise OptionError(f"eps must be above 0 and at most 2, not {eps}")
        if index is None:
            return
        if count or algorithm != "linkage" or not isinstance(self._method, GroupingModel):
            raise OptionError("templates and classes take no count, encoder or algorithm")
        if index.level != level:
            raise OptionError(f"the index is by {index.level}, not by {level}")
        index.check_model(self._method.identity)


def group(
    sources: Sources,
    *,
    level: Level | None = None,
    count: int | None = None,
    templates: PathLike | TemplateIndex | None = None,
    classes: PathLike | TemplateIndex | None = None,
    read: bool = True,
    ocr: bool | None = False,
    password: str | None = None,
    model: PathLike | None = None,
    device: Device = "auto",
) -> Grouping:
    """Groups one collection. A `Grouper` has more options, and loads the model once for many."""
    grouper = Grouper(model, device, read=read, ocr=ocr)
    return grouper.group(
        sources, level=level, count=count, templates=templates, classes=classes, password=password
    )


def teach(
    folder: PathLike,
    *,
    read: bool = True,
    ocr: bool = False,
    password: str | None = None,
    device: Device = "auto",
) -> Teaching:
    """Learns classes from examples. Each subfolder holds those of one class."""
    return Grouper(device=device, read=read, ocr=ocr).teach(folder, password=password)


def _assign_to_classes(index: TemplateIndex, matches: Matches, vectors: Vectors) -> _Assignment:
    """Gives each document the group of its class, if it has one."""
    groups = np.array([*(template.group for template in index.templates), -1])[matches.positions]
    similarity = np.where(groups < 0, np.nan, matches.similarity)
    return _Assignment(groups, similarity, vectors, None, index, matches)


def _assign_to_templates(
    index: TemplateIndex,
    matches: Matches,
    features: Features,
    vectors: Vectors,
    names: list[str],
    settings: LevelSettings,
    device: Device,
) -> _Assignment:
    """Gives the documents their templates' groups, and clusters those that fit none."""
    is_known = matches.positions >= 0
    known, unseen = matches.positions[is_known], np.flatnonzero(matches.novelty > 0)
    unseen_features, labels = features.subset(unseen), np.full(len(names), -1)
    labels[unseen] = cluster_documents(unseen_features, settings, device=device)
    similarity = np.where(is_known, matches.similarity, similarity_to_rest(vectors, labels))
    groups = np.where(labels < 0, -1, labels + index.next_group)
    groups[is_known] = [index.templates[at].group for at in known]
    drift = measure_drift(index, matches, np.bincount(labels[labels >= 0]).tolist())

    def make_index() -> TemplateIndex:
        unseen_names, grown = [names[row] for row in unseen], index.with_documents(known)
        return grown.with_groups(unseen_features, labels[unseen], unseen_names, settings)

    lacks_words = features.has_words.any() and not any(t.words for t in index.templates)
    warnings = (_NO_WORDS,) if lacks_words and index.templates else ()
    return _Assignment(groups, similarity, vectors, make_index, index, matches, drift, warnings)


def _k_means_or_dbscan(vectors: Vectors, count: int | None, eps: float | None) -> Labels:
    if not len(vectors):
        return np.zeros(0, np.int64)
    return number_by_size(k_means(vectors, count) if count else dbscan(vectors, eps))


def _build_grouping(embedded: EmbeddedCollection, level: Level, found: _Assignment) -> Grouping:
    """Makes the result, which also lists the documents that are blank or unreadable."""
    collection, items, at = embedded.collection, [], 0
    vectors = np.zeros((len(collection.names), found.vectors.shape[1]), np.float32)
    for row, (name, record) in enumerate(zip(collection.names, embedded.records, strict=True)):
        if record.features:
            items.append(_grouped_file(name, found, at))
            vectors[row] = found.vectors[at]
            at += 1
        elif record.error:
            items.append(GroupedFile(name, None, error=record.error, hint=record.hint))
        else:
            items.append(GroupedFile(name, None, blank=True))
    names = {t.group: t.name for t in found.matched_with.templates} if found.matched_with else {}
    sizes = Counter(item.group for item in items if item.group is not None)
    groups = [
        Group(number, size, names.get(number), bool(found.matched_with) and number not in names)
        for number, size in sorted(sizes.items())
    ]
    paths = [document if isinstance(document, Path) else None for document in collection.documents]
    return Grouping(
        level,
        embedded.model,
        embedded.device,
        items,
        groups,
        found.drift,
        [*collection.warnings, *found.warnings],
        vectors,
        paths,
        embedded.previews,
        found.make_index,
    )


def _grouped_file(name: str, found: _Assignment, at: int) -> GroupedFile:
    number, similarity = int(found.groups[at]), float(found.similarity[at])
    group = None if number < 0 else number
    likeness = None if np.isnan(similarity) else round(similarity, 3)
    if found.matches is None:
        return GroupedFile(name, group, likeness)
    novelty, (_, confidence, reason) = float(found.matches.novelty[at]), found.matches.tags[at]
    return GroupedFile(
        name, group, likeness, novelty > 0, round(novelty, 3), confidence=confidence, reason=reason
    )
