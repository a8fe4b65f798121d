"""Reads whole pages of anything that `split` takes."""

import os
import weakref
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

from pss_fast.errors import ModelError
from pss_fast.pages import PageRef, Source, Stream, why_unreadable
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.pages.parallel import CRASHED, map_pages, open_in_worker, run_on_pages, workers_for
from pss_fast.reading.pipeline import Line, read_whole_page
from pss_fast.reading.recogniser import DEFAULT_MODEL, Recogniser
from pss_fast.runtime.network import Device
from pss_fast.runtime.worker_process import heartbeat
from pss_fast.runtime.workers import DEFAULT_TIMEOUT, Progress, Workers

FORMAT = 1
_LEAST_DPI = 200


class ReadPage(NamedTuple):
    """The text of one page, or why the page cannot be decoded."""

    page: int  # from 1
    lines: Sequence[Line] = ()
    rotation: int = 0  # the degrees, clockwise, by which the page must be turned to stand upright
    error: str | None = None

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    def as_json(self) -> dict[str, Any]:
        lines = [
            {"text": text, "box": [round(side, 4) for side in box], "confidence": round(chance, 3)}
            for text, box, chance, _ in self.lines
        ]
        return {"page": self.page, "lines": lines, "rotation": self.rotation, "error": self.error}


@dataclass(frozen=True)
class Transcript:
    """The text of every page of one stream."""

    source: str
    model: str
    device: str
    pages: list[ReadPage]
    warnings: list[str]

    def as_json(self) -> dict[str, Any]:
        pages = [page.as_json() for page in self.pages]
        return {"format": FORMAT, **vars(self), "pages": pages}


class Reader:
    """Loads the recogniser once and reads any number of streams with it.

    `workers` and `timeout` are those of `Splitter`. Any number of threads may share a reader.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        device: Device = "auto",
        *,
        workers: int | None = 0,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        self._recogniser = Recogniser(model, device)
        self.model, self.device = self._recogniser.name, self._recogniser.network.device
        self._workers = Workers(workers, timeout)
        self._stop_workers = weakref.finalize(self, self._workers.close)

    def read(
        self, source: Source, *, password: str | None = None, progress: Progress | None = None
    ) -> Transcript:
        """Reads every page from its pixels, also one that has a text layer."""
        with closing(open_in_worker(self._workers, source, password)) as stream:
            with closing(self._read_stream(stream, progress)) as results:
                pages = [page._replace(page=number) for number, page in enumerate(results, 1)]
            stream.check_unchanged()
        return Transcript(stream.name, self.model, self.device, pages, list(stream.warnings))

    def close(self) -> None:
        """Stops the worker processes. The reader then works on threads."""
        self._stop_workers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read_stream(
        self, stream: Stream, progress: Progress | None
    ) -> Generator[ReadPage, None, None]:
        workers, crashed = workers_for(stream, self._workers), ReadPage(0, error=CRASHED)
        task = partial(_read_pages, recogniser=self._recogniser)
        run_task = partial(run_on_pages, task, workers=workers, after_crash=lambda _: crashed)
        return map_pages(run_task, stream.pages, workers, progress)


def _read_pages(refs: Sequence[PageRef], recogniser: Recogniser) -> list[ReadPage]:
    """Reads pages, as a worker's task. They are numbered afterwards."""
    pages = []
    for ref in refs:
        heartbeat()
        try:
            lines, turns = read_whole_page(read_bitmap(ref, _LEAST_DPI), recogniser)
            pages.append(ReadPage(0, lines, -90 * turns % 360))
        except ModelError:
            raise
        except Exception as error:  # Decoders raise all kinds of things on damaged data.
            pages.append(ReadPage(0, error=why_unreadable(error)))
    return pages


def read(
    source: Source,
    *,
    password: str | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: Device = "auto",
) -> Transcript:
    """Reads the text of one stream. A `Reader` loads the model once for many."""
    return Reader(model, device).read(source, password=password)
