"""Splits a whole stream: has its pages processed, scores them, and cuts."""

import copy
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from pss_fast.errors import OptionError
from pss_fast.manifest import Manifest
from pss_fast.pages import PageRef, Source, Stream
from pss_fast.pages.joining import open_joined
from pss_fast.pages.parallel import open_in_worker, workers_for, workers_needed
from pss_fast.pages.stream import fingerprint_files
from pss_fast.reading.ocr import OcrEngine
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.cancellation import AsyncRunner
from pss_fast.runtime.forks import PerProcess
from pss_fast.runtime.model_cache import ModelCache
from pss_fast.runtime.network import Device
from pss_fast.runtime.workers import DEFAULT_TIMEOUT, Progress, Workers
from pss_fast.splitting.code_finder import CodeFinder
from pss_fast.splitting.colour_warning import colour_warnings
from pss_fast.splitting.cuts import Cuts
from pss_fast.splitting.embedding import Embedding, collect
from pss_fast.splitting.feed import Feed
from pss_fast.splitting.indexing.indexer import Indexer
from pss_fast.splitting.indexing.options import DateOrder, Indexing
from pss_fast.splitting.indexing.results import index_manifest, index_result
from pss_fast.splitting.indexing.tags import Templates, load_tagger, tag_manifest, tag_result
from pss_fast.splitting.marks import Mark, MarkReader
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.paper.methods import Examples, Linkage, VectorMethod, VectorSplitter
from pss_fast.splitting.paper.on_pages import PaperMethod
from pss_fast.splitting.pipeline import PageSteps, kept_dpi, process_stream
from pss_fast.splitting.record import PageRecord
from pss_fast.splitting.rules import Rules, changed_fields
from pss_fast.splitting.scoring import (
    PageScore,
    page_scores,
    printed,
    score_in_worker,
    score_records,
)
from pss_fast.splitting.second_pass import SecondPass, read_beside_doubts
from pss_fast.splitting.segmentation import Document, PageResult, Segmentation, assemble
from pss_fast.splitting.settling import SettledDocument, Settler, needs_whole_stream
from pss_fast.splitting.starts import by_threshold, check_count
from pss_fast.splitting.text_sources import READ_BELOW, OcrSource, ReaderSource
from pss_fast.splitting.two_pass import check_passes

Method = Literal["sequence"] | VectorMethod
OnSettled = Callable[[list[SettledDocument]], None]


_PAGES_BETWEEN_SETTLING = 128
_BYTES_WORTH_A_TASK = 4 << 20  # for the fingerprint
_BYTES_PER_TIMEOUT = 100 << 20


class _Owner:
    """Held by a splitter and its copies. The workers stop when the last of them is gone."""


class Splitter:
    """Loads a model once and splits any number of streams with it.

    `workers` is the number of worker processes, which read and write the pages; None is up to one
    for each core, as the work needs them. With 0, the work runs on `threads`, by default one for
    each core. A worker that gives no answer for `timeout` seconds is killed, and its stream
    refused. Without `read`, pages that have no text layer are judged by their look alone.
    `templates` is a template index and `classes` a file from `teach`, by which each document is
    tagged. `fields` are values to take from each: a regular expression, `@date` or `@barcode` for
    each name. `upright` finds the way up of each page, and has it turned when it is written.
    Splitters that are given the same `models` load what they have in common only once.

    Any number of threads and tasks may share a splitter, and it may be used after a fork.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        device: Device = "auto",
        *,
        method: Method = "sequence",
        linkage: Linkage = 1,
        read: bool = True,
        ocr: bool = False,
        sure: float | None = None,
        rules: Rules | None = None,
        templates: Templates | None = None,
        classes: Templates | None = None,
        fields: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        upright: bool = False,
        workers: int | None = 0,
        threads: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        models: ModelCache | None = None,
    ) -> None:
        self.method, self.rules = method, rules or Rules()
        self.indexing = Indexing(fields=fields, date_order=date_order, upright=upright)
        options = {"linkage": linkage != 1 and linkage, "ocr": ocr, "sure": sure}
        self._settings: dict[str, Any] = {name: value for name, value in options.items() if value}
        if not read:
            self._settings["read"] = False
        vector_splitter = None if method == "sequence" else VectorSplitter(method, linkage)
        if method == "sequence" and linkage != 1:
            raise OptionError("linkage is for the method cluster, not for sequence")
        if method != "sequence" and ocr:
            raise OptionError(f"OCR is for the method sequence; {method} reads no text")
        if sure is not None and not 0.5 <= sure <= 1:
            raise OptionError(f"sure must be a probability from 0.5 to 1, not {sure}")

        models = models or ModelCache()
        self._model = models.load(SplittingModel, model, device)
        self._paper_method = PaperMethod(vector_splitter, self._model) if vector_splitter else None
        if method == "sequence":
            _ = self._model.scorer  # a model without one is refused now, not for each stream
        # The published methods use no text.
        reads = read and method == "sequence"
        others: Device = "cpu" if self._model.encoder.network.device == "cpu" else device
        self._load_recogniser = partial(models.load, Recogniser, device=others)
        self._recogniser = self._load_recogniser() if reads else None
        if self.indexing.is_wanted:
            self._load_recogniser()  # before the workers, which then share it
        self._ocr = models.load(OcrEngine) if ocr else None
        self._finder = models.load(CodeFinder, others)
        self.tagger = load_tagger(templates, classes, device, read=read, ocr=ocr, models=models)
        if self.tagger:
            self._settings |= self.tagger.fingerprints
        self._sure = self._model.sure_threshold if sure is None else sure
        self.model, self.network = self._model.name, self._model.encoder.network
        self.device, self.device_reason = self.network.device, self.network.device_reason

        self.workers, self._owner = Workers(workers, timeout, threads), _Owner()
        self._stop_workers = weakref.finalize(self._owner, self.workers.close)
        if self.device == "cuda" and threads is None:
            self.workers.threads *= 2  # While some wait for the GPU, the others decode pages.
        self._async_runner = PerProcess(partial(AsyncRunner, 4 * self.workers.threads))

    def with_rules(self, rules: Rules) -> Self:
        """Returns a splitter with other rules, which shares this one's model and workers."""
        other = copy.copy(self)
        other.rules = rules
        return other

    def with_indexing(self, indexing: Indexing) -> Self:
        """Returns a splitter with other fields or another `upright`, as `with_rules` does."""
        other = copy.copy(self)
        other.indexing = indexing
        return other

    def with_workers_of(self, owner: "Splitter") -> Self:
        """Returns this splitter on another's workers, which stop when either of them is closed."""
        other = copy.copy(self)
        other.workers, other._owner = owner.workers, owner._owner
        other._stop_workers, other._async_runner = owner._stop_workers, owner._async_runner
        return other

    def open(self, source: Source, password: str | None = None, *, join: bool = False) -> Stream:
        """Lists the pages of a source, in a worker process if there is one."""
        return (open_joined if join else open_in_worker)(self.workers, source, password)

    def manifest_settings(self, count: int | None) -> dict[str, Any]:
        """Returns the keys of a manifest that say how its stream was split."""
        settings = self._settings | changed_fields(self.rules) | changed_fields(self.indexing)
        settings |= {} if count is None else {"count": int(count)}
        model = {"model": self.model, "weights": self._model.digest}
        return model | {"method": self.method, "settings": settings}

    def split(
        self,
        source: Source | Stream,
        *,
        count: int | None = None,
        password: str | None = None,
        vectors: ArrayLike | None = None,
        examples: Examples | None = None,
        join: bool = False,
        progress: Progress | None = None,
        on_settled: OnSettled | None = None,
    ) -> Segmentation:
        """Splits a PDF, TIFF or folder of images, an open file or its bytes, or a list of pages.

        With `join`, a list of files and folders, or a folder with PDFs, is one stream.
        `count` is the number of documents, if known. `vectors` and `examples` are those of
        `split_vectors`, and take the place of the model's. `progress` is called with the number
        of pages done and the total. `on_settled` is called with the first documents of a long
        stream, in order, while later pages are read.
        """
        if self.method == "sequence" and (vectors is not None or examples is not None):
            raise OptionError("vectors and examples are for a method other than sequence")
        if vectors is not None and self.rules.two_pass:
            raise OptionError("vectors cannot be combined with two_pass")
        self.rules.check_count(count)
        stream = source if isinstance(source, Stream) else self.open(source, password, join=join)
        if self.rules.two_pass and stream.members:
            stream.warnings += check_passes(stream.members)
        if count is not None:
            check_count(count, len(stream.pages))
        order = self.rules.reading_order(len(stream.pages))
        refs, workers = [stream.pages[index] for index in order], workers_for(stream, self.workers)
        marks: dict[int, Mark] = {}
        self.start_workers(len(refs))
        with (
            closing(stream),
            _fingerprinting(stream, workers) as get_fingerprint,
            closing(
                process_stream(self._page_steps(reads_ahead=True), refs, workers, progress)
            ) as records,
        ):
            pages = _collect_marks(records, marks)
            if self._paper_method:
                scores, wanted = self._paper_method.split(
                    pages, len(refs), count, vectors, examples
                )
            else:
                # A page's way up is found last, so with `upright` no document is ready before.
                early = None if count or self.indexing.upright else on_settled
                scores = self._score(pages, refs, workers, marks, early)
                probabilities = np.array([score.start_probability for score in scores])
                # A count goes by the probabilities alone.
                wanted = by_threshold(probabilities, 0.5 if count else self._model.start_threshold)
            if self.rules.colour_separators:
                stream.warnings += colour_warnings(refs, scores, marks, workers)
            fingerprint = get_fingerprint()
        cuts = Cuts(scores, wanted, marks, self.rules, count)
        stream.warnings += _warnings(cuts.scores, marks, self.rules)
        documents, results = assemble(cuts, marks, order, self._sure)
        return self._result(
            stream,
            documents,
            results,
            workers=workers,
            order=[index + 1 for index in order] if self.rules.two_pass else None,
            fingerprint=fingerprint,
            count=count,
            progress=progress,
        )

    def index_again(self, stream: Stream, manifest: Manifest) -> None:
        """Brings the tags, fields and rotations of a corrected manifest up to date."""
        if self.tagger:
            tag_manifest(self.tagger, stream, manifest, self.workers)
        if self.indexing.is_wanted:
            index_manifest(self._indexer(), stream, manifest, self.workers)

    async def split_async(
        self,
        source: Source | Stream,
        *,
        count: int | None = None,
        password: str | None = None,
        vectors: ArrayLike | None = None,
        examples: Examples | None = None,
        join: bool = False,
    ) -> Segmentation:
        """Runs `split` off the event loop. Cancelling the task stops the work."""
        work = partial(
            self.split,
            source,
            count=count,
            password=password,
            vectors=vectors,
            examples=examples,
            join=join,
        )
        return await self._async_runner.get().run(work)

    def feed(self, *, keep_pages: bool = False) -> Feed:
        """Returns a `Feed` for one stream, whose pages are pushed as a scanner delivers them.

        With `keep_pages` its documents can be written. Tags, fields and `upright` imply that.
        """
        if self.method != "sequence":
            raise OptionError(f"a feed splits by the method sequence, not by {self.method}")
        keeps = keep_pages or self.tagger or self.indexing.is_wanted
        describe = partial(self._result, workers=self.workers.on_threads()) if keeps else None
        steps, passes = self._page_steps(), self._passes()
        return Feed(self._model, steps, self.rules, self._sure, passes, describe)

    def embed(
        self,
        source: Source | Stream,
        *,
        password: str | None = None,
        progress: Progress | None = None,
    ) -> Embedding:
        """Returns the model's vector for each page of anything that `split` takes."""
        stream = source if isinstance(source, Stream) else self.open(source, password)
        steps = PageSteps(self._model.encoder, keep_text=False)
        pages = process_stream(steps, stream.pages, workers_for(stream, self.workers), progress)
        with closing(stream), closing(pages):
            return collect(pages, stream, self.model, self.device)

    def close(self) -> None:
        """Stops the worker processes. The splitter and its results then work on threads."""
        self._stop_workers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start_workers(self, page_count: int) -> None:
        """Starts the worker processes that so many pages can keep busy."""
        self.workers.start(page_count if self._ocr or self.tagger else workers_needed(page_count))

    def _result(
        self,
        stream: Stream,
        documents: list[Document],
        pages: list[PageResult],
        *,
        workers: Workers,
        order: list[int] | None = None,
        fingerprint: str | None = None,
        count: int | None = None,
        progress: Progress | None = None,
    ) -> Segmentation:
        """Returns the result for a stream that has been cut, with tags, fields and rotations."""
        result = Segmentation(
            source=stream.name,
            device=self.device,
            documents=documents,
            pages=pages,
            order=order,
            fingerprint=fingerprint,
            stream=stream,
            workers=workers,
            **self.manifest_settings(count),
        )
        if self.tagger:
            result = tag_result(self.tagger, result)
        if self.indexing.is_wanted:
            result = index_result(self._indexer(), result, progress)
        stream.check_unchanged()
        return result

    def _indexer(self) -> Indexer:
        return Indexer(self.indexing, self._load_recogniser(), self._model.encoder)

    def _marks(self) -> MarkReader | None:
        recogniser = self._load_recogniser() if self.rules.separator_text else None
        return MarkReader(self.rules, self._finder, recogniser) if self.rules.reads_marks else None

    def _page_steps(self, *, reads_ahead: bool = False) -> PageSteps:
        marks = self._marks()
        will_read = self._recogniser is not None and self.rules.asks_the_model
        ahead = self._passes()[0] if will_read and reads_ahead else None
        # OCR gives pages text later, which is then compared with that of their neighbours.
        return PageSteps(self._model.encoder, marks, will_read, ahead, self._ocr is not None)

    def _passes(self) -> list[SecondPass]:
        """Returns the passes that give pages text, in their order."""
        passes = []
        if self._recogniser:
            source = ReaderSource(self._recogniser, kept_dpi(self._marks(), will_read=True))
            passes.append(SecondPass(source, self._model.scorer, max(READ_BELOW, self._sure)))
        if self._ocr:
            passes.append(SecondPass(OcrSource(self._ocr), self._model.scorer, self._sure))
        return passes if self.rules.asks_the_model else []

    def _score(
        self,
        pages: Iterable[PageRecord],
        refs: list[PageRef],
        workers: Workers,
        marks: dict[int, Mark],
        on_settled: OnSettled | None,
    ) -> list[PageScore]:
        """Scores the records as they come, and passes on the documents that are settled."""
        scorer, scores = self._model.scorer, list[PageScore]()
        with ExitStack() as stack:
            records = printed(pages)
            for second_pass in self._passes():
                with_text = read_beside_doubts(second_pass, records, refs, workers)
                records = stack.enter_context(closing(with_text))
            in_worker = partial(score_in_worker, scorer, workers, refs[0])
            scored = score_records(scorer, records, in_worker)
            if on_settled is None or needs_whole_stream(self.rules):
                return list(page_scores(scored, len(refs)))
            start = self._model.start_threshold
            settler = Settler(self.rules, start, self._sure, _PAGES_BETWEEN_SETTLING)
            for index, score in enumerate(page_scores(scored, len(refs))):
                scores.append(score)
                if documents := settler.add(score, marks.get(index)):
                    on_settled(documents)
        return scores


@contextmanager
def _fingerprinting(stream: Stream, workers: Workers) -> Iterator[Callable[[], str | None]]:
    """Yields a function that gives the fingerprint. A large file is hashed while it is read."""
    size = stream.size
    # The files of a joined stream were hashed as they were opened.
    if size < _BYTES_WORTH_A_TASK or stream.members or (files := stream.stored_files()) is None:
        yield stream.fingerprint
        return
    task = partial(workers.call, fingerprint_files, files, effort=size / _BYTES_PER_TIMEOUT)
    with workers.task_group() as group:
        yield group.submit(task).result


def _collect_marks(pages: Iterable[PageRecord], marks: dict[int, Mark]) -> Iterator[PageRecord]:
    """Passes the records on, and notes in `marks` those that have one."""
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
    has_cut_mark = not all(mark.is_of_blank_page for mark in marks.values())
    if rules.start_barcode and not any(mark.kind == "barcode" for mark in marks.values()):
        yield f"no barcode's whole text matches {rules.start_barcode}"
    elif rules.only_separators and not has_cut_mark and "separator" not in roles:
        yield "no separator sheet was found"
    if rules.duplex and len(scores) % 2:
        yield "the number of pages is odd, so a sheet lacks its back; was a blank page removed?"


def split(
    source: Source,
    *,
    count: int | None = None,
    password: str | None = None,
    join: bool = False,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
    method: Method = "sequence",
    read: bool = True,
    ocr: bool = False,
    rules: Rules | None = None,
    templates: Templates | None = None,
    classes: Templates | None = None,
    fields: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    upright: bool = False,
) -> Segmentation:
    """Splits one stream. A `Splitter` has more options, and loads the model once for many."""
    splitter = Splitter(
        model,
        device,
        method=method,
        read=read,
        ocr=ocr,
        rules=rules,
        templates=templates,
        classes=classes,
        fields=fields,
        date_order=date_order,
        upright=upright,
    )
    return splitter.split(source, count=count, password=password, join=join)


def embed(
    source: Source,
    *,
    password: str | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
) -> Embedding:
    """Returns a vector for each page of one stream."""
    return embedder(model, device).embed(source, password=password)


def embedder(model: str | os.PathLike[str], device: Device, workers: int | None = 0) -> Splitter:
    """Returns a splitter for `embed`. Its method needs only vectors, so every model will do."""
    return Splitter(model, device, method="cluster", workers=workers)
