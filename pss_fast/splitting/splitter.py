"""The main job from end to end: read, encode, score, decode."""

import copy
import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from pss_fast.errors import OptionError
from pss_fast.metrics.labels import front_page
from pss_fast.pages import PageRef, Source, Stream
from pss_fast.pages.ocr import OcrEngine
from pss_fast.pages.opening import open_safely
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.awaiting import Awaiter
from pss_fast.runtime.forks import PerProcess
from pss_fast.runtime.network import Device
from pss_fast.runtime.workers import DEFAULT_TIMEOUT, Progress, Workers
from pss_fast.splitting.by_vectors import ByVectors
from pss_fast.splitting.code_finder import CodeFinder
from pss_fast.splitting.cuts import Cuts
from pss_fast.splitting.decoding import Starts, by_threshold, check_count
from pss_fast.splitting.embedding import Embedding, collect
from pss_fast.splitting.encoding import EncodedPage, encode_stream
from pss_fast.splitting.feed import Feed
from pss_fast.splitting.marks import SHOW_THROUGH, Mark, MarkReader
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.rules import Rules, changed_fields
from pss_fast.splitting.scoring import PageScore, judge, printed, score_pages
from pss_fast.splitting.second_look import read_around_doubts
from pss_fast.splitting.segmentation import Segmentation, assemble
from pss_fast.splitting.vector_methods import Examples, Linkage, VectorMethod, VectorSplitter

if TYPE_CHECKING:
    from pss_fast.grouping.index import TemplateIndex

Method = Literal["sequence"] | VectorMethod


class _Owner:
    """The child processes live as long as any splitter holds this."""


class Splitter:
    """Loads a model once and splits any number of streams with it.

    Work runs on `threads`, by default one for each core. `workers` is the number of child
    processes that decode and write pages; with 0 no process is started. A child that gives no
    answer for `timeout` seconds is killed, and its stream refused. `templates` is a template
    index, by which each document is tagged.

    Any number of threads and tasks may share a splitter, and it may be used after a fork.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        device: Device = "auto",
        *,
        method: Method = "sequence",
        linkage: Linkage = 1,
        ocr: bool = False,
        sure: float | None = None,
        rules: Rules | None = None,
        templates: "PathLike | TemplateIndex | None" = None,
        workers: int = 0,
        threads: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        self.method, self.rules = method, rules or Rules()
        options = {"linkage": linkage != 1 and linkage, "ocr": ocr, "sure": sure}
        self._settings: dict[str, Any] = {name: value for name, value in options.items() if value}
        vector_splitter = None if method == "sequence" else VectorSplitter(method, linkage)
        if method == "sequence" and linkage != 1:
            raise OptionError("linkage is for the method cluster, not for sequence")
        if method != "sequence" and ocr:
            raise OptionError(f"OCR is for the method sequence; {method} reads no text")
        if sure is not None and not 0.5 <= sure <= 1:
            raise OptionError(f"sure must be a probability from 0.5 to 1, not {sure}")
        # Before the model, so that forked children do not carry the inference runtime.
        self.workers = Workers(workers, timeout, threads)
        self._owner = _Owner()
        self._stop_workers = weakref.finalize(self._owner, self.workers.close)
        try:
            self._model = SplittingModel(model, device)
            self._by_vectors = ByVectors(vector_splitter, self._model) if vector_splitter else None
            if method == "sequence":
                _ = self._model.scorer  # a model without one is refused now, not for each stream
            self._ocr = OcrEngine() if ocr else None
            self._finder = CodeFinder()
            self.tagger = None
            if templates is not None:
                from pss_fast.grouping.tagging import Tagger

                self.tagger = Tagger(templates, device, ocr=ocr)
                self._settings["templates"] = self.tagger.fingerprint
        except BaseException:
            self.close()
            raise
        self._sure = self._model.sure_threshold if sure is None else sure
        self.model, self.network = self._model.name, self._model.encoder.network
        self.device, self.device_reason = self.network.device, self.network.device_reason
        if self.device == "cuda" and threads is None:
            self.workers.threads *= 2  # While some wait for the GPU, the others have pages decoded.
        self._awaiter = PerProcess(partial(Awaiter, 4 * self.workers.threads))

    def with_rules(self, rules: Rules) -> Self:
        """A splitter with other rules, which shares this one's model, threads and children."""
        other = copy.copy(self)
        other.rules = rules
        return other

    def open(self, source: Source, password: str | None = None) -> Stream:
        """Lists the pages, in a child if there is one, since a parser too can crash or hang."""
        return open_safely(self.workers, source, password)

    def recipe(self, count: int | None) -> dict[str, Any]:
        """The keys of a manifest that say how its stream was split."""
        settings = self._settings | changed_fields(self.rules)
        settings |= {} if count is None else {"count": int(count)}
        return {"model": self.model, "method": self.method, "settings": settings}

    def split(
        self,
        source: Source | Stream,
        *,
        count: int | None = None,
        password: str | None = None,
        vectors: ArrayLike | None = None,
        examples: Examples | None = None,
        progress: Progress | None = None,
    ) -> Segmentation:
        """Splits a PDF, TIFF or folder of images, the bytes of a file, or a list of page arrays.

        `count` is the number of documents, if known. `vectors` and `examples` are those of
        `split_vectors`, and take the place of the model's. `progress` is called with the number
        of pages done and the total.
        """
        if self.method == "sequence" and (vectors is not None or examples is not None):
            raise OptionError("vectors and examples are for a method other than sequence")
        if vectors is not None and self.rules.two_pass:
            raise OptionError("vectors cannot be combined with two_pass")
        self.rules.check_count(count)
        stream = source if isinstance(source, Stream) else self.open(source, password)
        if count is not None:
            check_count(count, len(stream.pages))
        order = self.rules.reading_order(len(stream.pages))
        refs = [stream.pages[index] for index in order]
        workers = self._workers_for(stream)
        encoded = encode_stream(self._model.encoder, refs, workers, progress, self._mark_reader())
        marks: dict[int, Mark] = {}
        with closing(stream), closing(encoded):
            pages = _noting_marks(encoded, marks)
            if self._by_vectors is None:
                scores, wanted = self._as_sequence(pages, refs, workers, count)
            else:
                scores, wanted = self._by_vectors.split(pages, len(refs), count, vectors, examples)
        cuts = Cuts(scores, wanted, marks, self.rules, count)
        stream.warnings += _warnings(cuts.scores, marks, self.rules)
        documents, results = assemble(cuts, marks, order, self._sure)
        if self.tagger:
            roles = [page.role for page in results]
            fronts = [front_page(document.pages, roles) for document in documents]
            tags = self.tagger.tags(stream, fronts, workers)
            documents = [
                replace(d, template=tags[n]) for d, n in zip(documents, fronts, strict=True)
            ]
        fingerprint = stream.fingerprint()
        stream.check_unchanged()
        return Segmentation(
            source=stream.name,
            device=self.device,
            documents=documents,
            pages=results,
            order=[index + 1 for index in order] if self.rules.two_pass else None,
            fingerprint=fingerprint,
            stream=stream,
            workers=workers,
            **self.recipe(count),
        )

    async def split_async(
        self,
        source: Source | Stream,
        *,
        count: int | None = None,
        password: str | None = None,
        vectors: ArrayLike | None = None,
        examples: Examples | None = None,
    ) -> Segmentation:
        """`split`, off the event loop. Cancelling the task stops the work."""
        work = partial(
            self.split, source, count=count, password=password, vectors=vectors, examples=examples
        )
        return await self._awaiter.get().run(work)

    def feed(self) -> Feed:
        """For one stream whose pages are pushed as a scanner delivers them."""
        if self.method != "sequence":
            raise OptionError(f"a feed splits by the method sequence, not by {self.method}")
        if self.tagger:
            raise OptionError("a feed does not tag its documents; use a splitter without templates")
        workers = self.workers.without_children()
        return Feed(self._model, self.rules, self._sure, self._mark_reader(), self._ocr, workers)

    def embed(
        self,
        source: Source | Stream,
        *,
        password: str | None = None,
        progress: Progress | None = None,
    ) -> Embedding:
        """The model's vector for each page of anything that `split` takes."""
        stream = source if isinstance(source, Stream) else self.open(source, password)
        workers = self._workers_for(stream)
        pages = encode_stream(self._model.encoder, stream.pages, workers, progress)
        with closing(stream), closing(pages):
            return collect(pages, stream, self.model, self.device)

    def close(self) -> None:
        """Stops the child processes. The splitter and its results then work on threads."""
        self._stop_workers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _workers_for(self, stream: Stream) -> Workers:
        """Sending data in memory to a child would cost more than decoding it here."""
        return self.workers if stream.on_disk else self.workers.without_children()

    def _mark_reader(self) -> MarkReader | None:
        return MarkReader(self.rules, self._finder) if self.rules.reads_marks else None

    def _as_sequence(
        self, pages: Iterable[EncodedPage], refs: list[PageRef], workers: Workers, count: int | None
    ) -> tuple[list[PageScore], Starts]:
        judged = judge(self._model.scorer, printed(pages))
        if self._ocr is not None and self.rules.asks_the_model:
            with_text = read_around_doubts(judged, self._sure, self._ocr, refs, workers)
            judged = judge(self._model.scorer, with_text)
        scores = score_pages(judged, len(refs))
        probabilities = np.array([score.start_probability for score in scores])
        # A count goes by the probabilities alone.
        return scores, by_threshold(probabilities, 0.5 if count else self._model.start_threshold)


def _noting_marks(pages: Iterable[EncodedPage], marks: dict[int, Mark]) -> Iterator[EncodedPage]:
    for index, page in enumerate(pages):
        if page.mark:
            marks[index] = page.mark
        yield page


def _warnings(scores: list[PageScore], marks: dict[int, Mark], rules: Rules) -> Iterator[str]:
    roles = {score.role for score in scores}
    if roles == {"blank"}:
        yield "every page is blank"
    elif roles == {"separator"}:
        yield "there are only separator sheets, and so no documents"
    if rules.start_barcode and not any(mark.kind == "barcode" for mark in marks.values()):
        yield f"no barcode's whole text matches {rules.start_barcode}"
    elif rules.only_separators and set(marks.values()) <= {SHOW_THROUGH}:
        yield "no separator sheet was found"
    if rules.duplex and len(scores) % 2:
        yield "the number of pages is odd, so a sheet lacks its back; was a blank page removed?"


def split(
    source: Source,
    *,
    count: int | None = None,
    password: str | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
    method: Method = "sequence",
    ocr: bool = False,
    rules: Rules | None = None,
    templates: "PathLike | TemplateIndex | None" = None,
) -> Segmentation:
    """Splits one stream. A `Splitter` has more options, and loads the model once for many."""
    splitter = Splitter(model, device, method=method, ocr=ocr, rules=rules, templates=templates)
    return splitter.split(source, count=count, password=password)


def embed(
    source: Source,
    *,
    password: str | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
) -> Embedding:
    """A vector for each page of one stream."""
    return embedder(model, device).embed(source, password=password)


def embedder(model: str | os.PathLike[str], device: Device, workers: int = 0) -> Splitter:
    """By a method that needs nothing but the vectors, so that every model will do."""
    return Splitter(model, device, method="cluster", workers=workers)
