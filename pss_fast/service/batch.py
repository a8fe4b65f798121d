"""Many streams into one folder. A batch that was stopped goes on where it was."""

import os
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pss_fast.errors import InputError, OptionError, OutputError, PssFastError, cause
from pss_fast.export import Destination, Inputs, check_writable, write_documents
from pss_fast.export.layout import name_key
from pss_fast.export.manifests import Manifest, read_manifest
from pss_fast.export.staging import Staging
from pss_fast.pages import Stream
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.workers import Progress
from pss_fast.service.profile import Profile
from pss_fast.service.stream_names import stream_names
from pss_fast.splitting.splitter import Splitter

# Given a label and a number of pages, it shows a step's progress.
Meter = Callable[[str, int], AbstractContextManager[Progress | None]]


class Outcome(NamedTuple):
    source: str
    manifest: Manifest | None = None
    error: PssFastError | None = None  # in place of the manifest
    was_done: bool = False  # by an earlier run


class Task(NamedTuple):
    source: str
    name: str  # what its files begin with


def _no_meter(label: str, pages: int) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True)
class Batch:
    folder: Path | None  # None writes nothing
    profile: Profile
    force: bool
    resume: bool
    password: str | None = field(repr=False)
    protect: Inputs
    _delivered: set[str] = field(default_factory=set, repr=False)

    def run(self, splitter: Splitter, task: Task, meter: Meter = _no_meter, **own: Any) -> Outcome:
        outcome = self._run(splitter, task, meter, **own)
        for document in outcome.manifest["documents"] if outcome.manifest else ():
            if isinstance(name := document.get("file"), str):
                self._delivered.add(name_key(name))
        return outcome

    def _run(self, splitter: Splitter, task: Task, meter: Meter, **own: Any) -> Outcome:
        try:
            stream, destination = splitter.open(task.source, self.password), None
            if self.folder is not None:
                was_killed = Staging(self.folder, task.name).recover()
                resumes = self.resume or (was_killed and not self.force)
                layout = self.profile.layout
                destination = Destination(
                    self.folder,
                    task.name,
                    layout,
                    self.force,
                    self.protect,
                    delivered=self._delivered,
                )
                if resumes and (manifest := self._done_before(splitter, stream, destination)):
                    return Outcome(task.source, manifest, was_done=True)
                check_writable(stream, destination)
            with meter(f"Reading {stream.name}", len(stream.pages)) as progress:
                result = splitter.split(stream, count=self.profile.count, progress=progress, **own)
            manifest = result.manifest()
            if destination is not None:
                with meter(f"Writing {stream.name}", len(stream.pages)) as progress:
                    manifest = write_documents(
                        stream, manifest, destination, result.workers, progress
                    )
            return Outcome(task.source, manifest)
        except PssFastError as error:
            return Outcome(task.source, error=error)
        except OSError as error:
            return Outcome(task.source, error=InputError(cause(error)))

    def _done_before(
        self, splitter: Splitter, stream: Stream, destination: Destination
    ) -> Manifest | None:
        """The manifest, if this very scan has been split in this very way."""
        earlier = destination.earlier_manifest
        expected = splitter.recipe(self.profile.count) | {"output": destination.settings}
        if not isinstance(earlier, dict) or "fingerprint" not in earlier:
            return None
        is_alike = all(earlier.get(key) == value for key, value in expected.items())
        if not is_alike or earlier["fingerprint"] != stream.fingerprint():
            if self.force or destination.holds_labels():
                return None
            origin = "of another scan" if is_alike else "made with other options"
            path = destination.folder / destination.manifest_name
            raise OutputError(f"{path} exists, {origin}; use --force to replace it")
        return read_manifest(destination.folder / destination.manifest_name)


def split_batch(
    inputs: Iterable[PathLike],
    folder: PathLike | None,
    profile: Profile | None = None,
    *,
    force: bool = False,
    resume: bool | None = None,
    password: str | None = None,
    workers: int = 0,
    ray: str | None = None,
    meter: Meter = _no_meter,
    **own: Any,
) -> Generator[Outcome, None, None]:
    """Yields an outcome for each input. One that fails does not stop the others.

    `resume` passes over what `folder` has already; it is the default without `force`. `ray` is
    "local" or a cluster's address. `own` takes the `vectors` and `examples` of `Splitter.split`.
    """
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    if folder is not None:  # An input that is named twice is delivered once.
        inputs = list({os.path.realpath(path): path for path in inputs}.values())
    sources, out = [os.fspath(path) for path in inputs], None if folder is None else Path(folder)
    tasks = list(map(Task, sources, stream_names(list(map(Path, sources)), out)))
    resume = not force if resume is None else resume
    batch = Batch(out, profile or Profile(), force, resume, password, _inputs_in(out, tasks))
    if ray is None:
        with batch.profile.splitter(workers) as splitter:
            yield from (batch.run(splitter, task, meter, **own) for task in tasks)
        return
    if own:
        raise OptionError("vectors and examples cannot be combined with ray")
    from pss_fast.service.ray_job import run_on_ray

    # A file that is tried again may find the outputs of its first try.
    batch = replace(batch, resume=resume or not force)
    batch = replace(batch, folder=out and out.absolute(), profile=batch.profile.anywhere())
    yield from run_on_ray(batch, tasks, ray, workers)


def _inputs_in(folder: Path | None, tasks: list[Task]) -> Inputs:
    """One input's documents must not replace another input, even with `force`."""
    paths = (Path(os.path.realpath(task.source)) for task in tasks if folder)
    real_folder = Path(os.path.realpath(folder or ""))
    return Inputs([path for path in paths if path.parent == real_folder])
