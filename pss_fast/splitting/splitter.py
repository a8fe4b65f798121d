"""The main job from end to end: read, encode, score, decode."""

import os
import weakref
from collections.abc import Iterable
from contextlib import closing
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from pss_fast.errors import OptionError
from pss_fast.pages import Source, Stream, open_stream
from pss_fast.pages.ocr import OcrEngine
from pss_fast.runtime.sessions import Device, choose_device
from pss_fast.runtime.workers import IN_PROCESS, Workers
from pss_fast.splitting import decoding
from pss_fast.splitting.by_vectors import ByVectors
from pss_fast.splitting.encoding import EncodedPage, Progress, encode_stream
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.scoring import PageScore, judge, printed, score_pages
from pss_fast.splitting.second_look import read_around_doubts
from pss_fast.splitting.segmentation import Segmentation, assemble
from pss_fast.splitting.vector_methods import Examples, Linkage, VectorMethod, VectorSplitter

Method = Literal["sequence"] | VectorMethod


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
        method: Method = "sequence",
        linkage: Linkage = 1,
        ocr: bool = False,
        sure: float | None = None,
        workers: int = 0,
    ) -> None:
        self.device, self.method = choose_device(device), method
        vector_splitter = None if method == "sequence" else VectorSplitter(method, linkage)
        if method == "sequence" and linkage != 1:
            raise OptionError("linkage is for the method cluster, not for sequence")
        if method != "sequence" and ocr:
            raise OptionError(f"OCR is for the method sequence; {method} reads no text")
        if sure is not None and not 0.5 <= sure <= 1:
            raise OptionError(f"sure must be a probability from 0.5 to 1, not {sure}")
        # Before the model, so that forked children do not carry the inference runtime.
        self._workers = Workers(workers)
        self._stop_workers = weakref.finalize(self, self._workers.close)
        try:
            self._model = SplittingModel(model)
            self._by_vectors = ByVectors(vector_splitter, self._model) if vector_splitter else None
            if method == "sequence":
                _ = self._model.scorer  # a model without one is refused now, not for each stream
            self._ocr = OcrEngine() if ocr else None
        except BaseException:
            self.close()
            raise
        self._sure = self._model.sure_threshold if sure is None else sure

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
        stream = source if isinstance(source, Stream) else open_stream(source, password)
        if count is not None:
            decoding.check_count(count, len(stream.pages))
        # Sending data in memory to a child would cost more than decoding it here.
        workers = self._workers if stream.on_disk else IN_PROCESS
        pages = encode_stream(self._model.encoder, stream.pages, workers, progress)
        with closing(stream), closing(pages):
            if self._by_vectors is None:
                scores, starts = self._as_sequence(pages, stream, workers, count)
            else:
                scores, starts = self._by_vectors.split(
                    pages, len(stream.pages), count, vectors, examples
                )
        stream.check_unchanged()

        if all(score.role == "blank" for score in scores):
            stream.warnings.append("every page is blank")
        origin = stream.name, self._model.name, self.method, self.device
        return Segmentation(*origin, *assemble(scores, starts, self._sure), stream, workers)

    def close(self) -> None:
        """Stops the child processes. The splitter and its results then work on threads."""
        self._stop_workers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _as_sequence(
        self, pages: Iterable[EncodedPage], stream: Stream, workers: Workers, count: int | None
    ) -> tuple[list[PageScore], decoding.Starts]:
        judged = judge(self._model.scorer, printed(pages))
        if self._ocr is not None:
            with_text = read_around_doubts(judged, self._sure, self._ocr, stream.pages, workers)
            judged = judge(self._model.scorer, with_text)
        scores = score_pages(judged, len(stream.pages))
        probabilities = np.array([score.start_probability for score in scores])
        if count is None:
            return scores, decoding.by_threshold(probabilities, self._model.start_threshold)
        return scores, decoding.by_count(probabilities, count)


def split(
    source: Source,
    *,
    count: int | None = None,
    password: str | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
    method: Method = "sequence",
    ocr: bool = False,
) -> Segmentation:
    """Splits one stream. A `Splitter` has more options, and loads the model once for many."""
    splitter = Splitter(model, device, method=method, ocr=ocr)
    return splitter.split(source, count=count, password=password)
