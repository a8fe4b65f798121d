"""The main job from end to end: read, encode, score, decode."""

import os
import weakref
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from typing import Self

import numpy as np

from pss_fast.pages import Page, PageRef, Size, Source, Stream, open_stream, read_pages
from pss_fast.runtime.sessions import Device, choose_device
from pss_fast.runtime.workers import IN_PROCESS, WorkerCrash, Workers
from pss_fast.splitting import decoding
from pss_fast.splitting.model import DEFAULT_MODEL, BoundaryModel
from pss_fast.splitting.scoring import EncodedPage, encode_pages, score_pages
from pss_fast.splitting.segmentation import Segmentation, assemble

# Larger batches are no faster on a CPU, and each thread holds one batch's activations.
BATCH_PAGES = 8

Progress = Callable[[int, int], None]


class Splitter:
    """Loads a model once and splits any number of streams with it.

    Work always runs on all cores. `workers` is the number of child processes that decode and
    write pages; with 0 that happens on threads, and no process is started.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        device: Device = "auto",
        *,
        workers: int = 0,
    ) -> None:
        self.device = choose_device(device)
        # Before the model, so that forked children do not carry the inference runtime.
        self._workers = Workers(workers)
        self._stop_workers = weakref.finalize(self, self._workers.close)
        try:
            self._model = BoundaryModel(model)
        except BaseException:
            self.close()
            raise

    def split(
        self,
        source: Source | Stream,
        *,
        count: int | None = None,
        password: str | None = None,
        progress: Progress | None = None,
    ) -> Segmentation:
        """Splits a PDF, TIFF or folder of images, the bytes of a file, or a list of page arrays.

        `count` is the number of documents, if known. `progress` is called with the number of
        pages done and the total.
        """
        stream = source if isinstance(source, Stream) else open_stream(source, password)
        if count is not None:
            decoding.check_count(count, len(stream.pages))
        # Sending data in memory to a child would cost more than decoding it here.
        workers = self._workers if stream.on_disk else IN_PROCESS
        with closing(stream), closing(self._encode(stream, workers, progress)) as pages:
            scores = score_pages(self._model, pages)
        stream.check_unchanged()

        probabilities = np.array([score.start_probability for score in scores])
        if count is None:
            starts = decoding.by_threshold(probabilities, self._model.start_threshold)
        else:
            starts = decoding.by_count(probabilities, count)
        if all(score.role == "blank" for score in scores):
            stream.warnings.append("every page is blank")
        documents, results = assemble(scores, starts, self._model.sure_threshold)
        return Segmentation(
            stream.name, self._model.name, self.device, documents, results, stream, workers
        )

    def close(self) -> None:
        """Stops the child processes. The splitter and its results then work on threads."""
        self._stop_workers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _encode(
        self, stream: Stream, workers: Workers, progress: Progress | None
    ) -> Generator[EncodedPage, None, None]:
        def read_and_encode(start: int) -> list[EncodedPage]:
            refs = stream.pages[start : start + BATCH_PAGES]
            return encode_pages(self._model, _read(workers, refs, self._model.size))

        done, total = 0, len(stream.pages)
        with closing(workers.map(read_and_encode, range(0, total, BATCH_PAGES))) as batches:
            for batch in batches:
                done += len(batch)
                if progress:
                    progress(done, total)
                yield from batch


def _read(workers: Workers, refs: Sequence[PageRef], size: Size) -> list[Page]:
    try:
        return workers.call(read_pages, refs, size)
    except WorkerCrash:
        return [_read_alone(workers, ref, size) for ref in refs]


def _read_alone(workers: Workers, ref: PageRef, size: Size) -> Page:
    # Twice, because the first child to hand may have been killed while it was idle.
    for _ in range(2):
        with suppress(WorkerCrash):
            return workers.call(read_pages, [ref], size)[0]
    return Page.unreadable("the decoder crashed on this page", size)


def split(
    source: Source,
    *,
    count: int | None = None,
    password: str | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
) -> Segmentation:
    """Splits one stream. For several, a `Splitter` saves loading the model each time."""
    return Splitter(model, device).split(source, count=count, password=password)
