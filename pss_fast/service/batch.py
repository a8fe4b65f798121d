"""Splits many streams into one folder, several at a time. A batch that was stopped resumes."""

import os
import threading
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pss_fast.errors import InputError, OptionError, OutputError, PssFastError, cause
from pss_fast.files.names import name_key
from pss_fast.files.outputs import Inputs
from pss_fast.files.staging import Staging
from pss_fast.manifest import Manifest, read_manifest
from pss_fast.pages import Stream
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.models import current_name
from pss_fast.runtime.threads import ThreadPool
from pss_fast.runtime.workers import Progress
from pss_fast.service.in_flight import InFlight, Turn
from pss_fast.service.profile import Profile
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.documents import DocumentWriter
from pss_fast.splitting.output.publish import publish
from pss_fast.splitting.output.stream_names import stream_names
from pss_fast.splitting.splitter import Splitter

# While one long input is in work, so many later ones may finish and wait to be reported.
_OUTCOMES_AHEAD = 256


class Outcome(NamedTuple):
    """What became of one input."""

    source: str
    manifest: Manifest | None = None
    error: PssFastError | None = None  # in place of the manifest
    was_done: bool = False  # by an earlier run


class BatchInput(NamedTuple):
    source: str
    name: str  # what its files begin with
    joined: tuple[str, ...] = ()  # the paths to join; `source` is then only what they are called

    def anywhere(self) -> "BatchInput":
        """Returns the input with absolute paths, for a process with another working folder."""
        source, *joined = (p and str(Path(p).absolute()) for p in (self.source, *self.joined))
        return BatchInput(source, self.name, tuple(joined))


@dataclass(frozen=True)
class BatchSettings:
    """What is the same for all inputs of a batch. It can be sent to a Ray actor."""

    folder: Path | None  # None writes nothing
    profile: Profile
    force: bool
    resume: bool
    password: str | None = field(repr=False)
    protect: Inputs
    arrays: Mapping[str, Any]  # the `vectors` and `examples` of `Splitter.split`


def split_batch(
    inputs: Iterable[PathLike],
    folder: PathLike | None,
    profile: Profile | None = None,
    *,
    join: bool | None = None,
    force: bool = False,
    resume: bool | None = None,
    password: str | None = None,
    workers: int | None = 0,
    ray: str | None = None,
    progress: Progress | None = None,
    **arrays: Any,
) -> Generator[Outcome, None, None]:
    """Splits each input, and yields their outcomes in order. One that fails stops no other.

    With `join`, here or in the profile, all inputs are one stream, which has one outcome.
    `resume` passes over what `folder` has already; it is the default without `force`. `ray` is
    "local" or a cluster's address. `progress` is called with the pages read and the estimated
    total. `arrays` takes the `vectors` and `examples` of `Splitter.split`.
    """
    profile = profile or Profile()
    profile = profile if join is None else replace(profile, join=join)
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    sources = [os.fspath(path) for path in inputs]
    out, resume = None if folder is None else Path(folder), not force if resume is None else resume
    named = _streams(sources, out, profile)
    if out is not None and ray is None:
        profile.layout.check_installed()
    settings = BatchSettings(
        out, profile, force, resume, password, _inputs_in(out, sources), arrays
    )
    if ray is None:
        with profile.splitter(workers) as splitter:
            yield from SplitBatch(settings, splitter).run(named, progress)
        return
    if arrays:
        raise OptionError("vectors and examples cannot be combined with ray")
    from pss_fast.service.ray.actors import run_on_ray

    # A file that is tried again may find the outputs of its first try.
    settings = replace(settings, resume=resume or not force)
    settings = replace(settings, folder=out and out.absolute(), profile=profile.anywhere())
    yield from run_on_ray(settings, named, ray, workers)


def _streams(sources: list[str], folder: Path | None, profile: Profile) -> list[BatchInput]:
    """Decides which streams the inputs are, and names them."""
    if profile.join and sources:
        first, *others = sources
        called = f"{first} and {len(others):,} more" if others else first
        return [BatchInput(called, stream_names([Path(first)], folder)[0], tuple(sources))]
    if profile.join is None and profile.rules.two_pass and len(sources) == 2:
        message = "the two inputs may be fronts and backs, which must be joined"
        raise OptionError(message, hint="join-passes")
    if folder is not None:  # An input that is named twice is delivered once.
        sources = list({os.path.realpath(path): path for path in sources}.values())
    return list(map(BatchInput, sources, stream_names(list(map(Path, sources)), folder)))


class SplitBatch:
    """Splits inputs into the batch's folder with one splitter."""

    def __init__(self, settings: BatchSettings, splitter: Splitter) -> None:
        self._settings, self._splitter, self._in_flight = settings, splitter, InFlight(splitter)
        self._delivered: set[str] = set()  # the `name_key` of each file so far

    def run(
        self, inputs: Sequence[BatchInput], progress: Progress | None = None
    ) -> Generator[Outcome, None, None]:
        """Yields the outcome of each input, in order."""
        counter, opened = _PageCounter(len(inputs), progress), self._start_workers(inputs)

        def run_one(item: tuple[BatchInput, Turn]) -> Outcome:
            one, turn = item
            try:
                stream = opened.pop(one, None) or self._open(one)
                return self._outcome(one, stream, turn, counter)
            finally:
                turn.ended.set()

        items = ((one, self._in_flight.next_turn()) for one in inputs)
        if len(inputs) == 1:
            yield from map(run_one, items)
            return
        limit = self._in_flight.limit
        with ThreadPool().task_group(limit) as group:
            yield from group.map(run_one, items, limit + 1, _OUTCOMES_AHEAD)

    def _start_workers(self, inputs: Sequence[BatchInput]) -> dict[BatchInput, Stream | Outcome]:
        """Opens inputs until their pages are work for every worker, and returns those it opened."""
        opened, page_count = {}, 0
        for one in inputs:
            if self._splitter.workers.is_full:
                break
            opened[one] = stream = self._open(one)
            page_count += len(stream.pages) if isinstance(stream, Stream) else 1
            self._splitter.start_workers(page_count)
        return opened

    def _open(self, one: BatchInput) -> Stream | Outcome:
        try:
            return self._splitter.open(
                one.joined or one.source, self._settings.password, join=bool(one.joined)
            )
        except (PssFastError, OSError) as error:
            return _failed(one, error)

    def _outcome(
        self, one: BatchInput, stream: Stream | Outcome, turn: Turn, counter: "_PageCounter"
    ) -> Outcome:
        if isinstance(stream, Outcome):
            counter.add_input(0)
            return stream
        progress = counter.add_input(len(stream.pages))
        try:
            outcome = self._split(one, stream, turn, progress)
        except (PssFastError, OSError) as error:
            outcome = _failed(one, error)
        progress(len(stream.pages), len(stream.pages))
        for document in outcome.manifest["documents"] if outcome.manifest else ():
            if isinstance(name := document.get("file"), str):
                self._delivered.add(name_key(name))
        return outcome

    def _split(self, one: BatchInput, stream: Stream, turn: Turn, progress: Progress) -> Outcome:
        settings = self._settings
        options = {"count": settings.profile.count, "progress": progress, **settings.arrays}
        split = partial(self._in_flight.split, stream, **options)
        if settings.folder is None:
            return Outcome(one.source, split().manifest())

        destination = settings.profile.destination(
            settings.folder, one.name, force=settings.force, protect=settings.protect
        )
        staging = Staging(settings.folder, one.name)
        was_killed = staging.recover()
        resumes = settings.resume or (was_killed and not settings.force)
        if resumes and (manifest := self._done_before(stream, destination)):
            return Outcome(one.source, manifest, was_done=True)

        destination.check_writable(stream)
        with ExitStack() as stack:

            @cache
            def writer() -> DocumentWriter:
                # Only once there is a document, so that a refused input makes no folder.
                stack.enter_context(staging.held())
                return stack.enter_context(self._in_flight.writer(stream, destination, staging))

            manifest = split(on_settled=lambda documents: writer().start(documents)).manifest()
            # Only OCR takes long enough for the progress to begin again.
            writer().finish(manifest, progress if destination.layout.searchable else None)
            # Streams that may want the same name, or replace files, publish in the order given.
            if settings.force or not destination.is_per_stream:
                turn.wait()
                destination = replace(destination, delivered=self._delivered)
            return Outcome(one.source, publish(stream, manifest, destination, staging))

    def _done_before(self, stream: Stream, destination: Destination) -> Manifest | None:
        """Returns the manifest in the folder, if this very scan was split in this very way."""
        earlier = destination.earlier_manifest
        expected = self._splitter.manifest_settings(self._settings.profile.count)
        expected["output"] = destination.settings
        if not isinstance(earlier, dict) or "fingerprint" not in earlier:
            return None
        path = destination.folder / destination.manifest_name
        # A new release's model does not make finished work undone.
        made = earlier | {"model": current_name(str(earlier.get("model")))}
        expected["model"] = current_name(expected["model"])
        if "weights" not in earlier or made["model"] != earlier.get("model"):
            del expected["weights"]
        # A manifest of 0.1.0 does not say that it was made without reading.
        if isinstance(earlier.get("settings"), dict) and "read" not in earlier["settings"]:
            expected["settings"].pop("read", None)
        is_alike = all(made.get(key) == value for key, value in expected.items())
        if is_alike and earlier["fingerprint"] == stream.fingerprint():
            return read_manifest(path)
        if self._settings.force or destination.holds_labels():
            return None
        origin = "of another scan" if is_alike else "made with other options"
        if made.get("weights") != expected.get("weights", made.get("weights")):
            origin = "made with other weights of the model"
        raise OutputError(f"{path} exists, {origin}", hint="force-replace")


class _PageCounter:
    """Adds up the progress of all inputs. Those not yet opened count as of the mean length."""

    def __init__(self, input_count: int, progress: Progress | None) -> None:
        self._input_count, self._progress, self._lock = input_count, progress, threading.Lock()
        self._opened = self._pages = self._done = 0

    def add_input(self, page_count: int) -> Progress:
        """Counts an input as opened, and returns the function for its own progress."""
        with self._lock:
            self._opened, self._pages = self._opened + 1, self._pages + page_count
        counted = 0

        def advance(done: int, _: int) -> None:
            nonlocal counted
            with self._lock:
                self._done, counted = self._done + done - counted, done
                if self._progress:
                    self._progress(self._done, self._pages * self._input_count // self._opened)

        return advance


def _failed(one: BatchInput, error: PssFastError | OSError) -> Outcome:
    known = error if isinstance(error, PssFastError) else InputError(cause(error))
    return Outcome(one.source, error=known)


def _inputs_in(folder: Path | None, sources: list[str]) -> Inputs:
    """Returns the inputs in the output folder, which no document may replace, even with `force`."""
    paths = (Path(os.path.realpath(source)) for source in sources if folder)
    real_folder = Path(os.path.realpath(folder or ""))
    return Inputs([path for path in paths if path.parent == real_folder])
