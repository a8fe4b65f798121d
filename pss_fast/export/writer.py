"""Writes a stream's documents on all cores, then publishes them together."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import date
from functools import partial
from pathlib import Path

from pss_fast.errors import NameTaken, OptionError, OutputError
from pss_fast.export.destination import Destination
from pss_fast.export.durable import durable_file
from pss_fast.export.index import index_of
from pss_fast.export.jobs import Job, failing_clearly, plan_jobs
from pss_fast.export.layout import Layout
from pss_fast.export.manifests import Manifest, manifest_bytes, page_problem
from pss_fast.export.staging import Staging
from pss_fast.pages import Stream
from pss_fast.pages.pdf import PdfPage
from pss_fast.runtime.child import WorkerCrash
from pss_fast.runtime.workers import Progress, Workers

_PAGES_PER_BATCH, _TRIES_FOR_NAMES = 24, 5


def check_writable(stream: Stream, destination: Destination) -> None:
    """Refuses early what `write_documents` would refuse after all the work."""
    if destination.layout.format == "tiff" and isinstance(stream.pages[0], PdfPage):
        raise OptionError("a PDF is split into PDFs, because a TIFF would lose its text and forms")
    if stream.path and stream.path.resolve() == destination.folder.resolve():
        raise OutputError(f"{destination.folder} is the input; write the documents elsewhere")
    destination.files_to_replace([], stream.files)


def write_documents(
    stream: Stream,
    manifest: Manifest,
    destination: Destination,
    workers: Workers,
    progress: Progress | None = None,
) -> Manifest:
    """Returns the manifest as it is stored. After an error, the output folder is as it was."""
    staging = Staging(destination.folder, destination.stem)
    staging.recover()
    check_writable(stream, destination)
    for tries_left in reversed(range(_TRIES_FOR_NAMES)):
        with staging.held():
            try:
                stored = stage_documents(stream, manifest, destination, workers, staging, progress)
                staging.publish()
                staging.unseal()
                break
            except BaseException as error:
                if staging.is_sealed:
                    staging.undo()
                # Another process was quicker with a name. The next try takes others.
                if not (isinstance(error, NameTaken) and tries_left):
                    raise
    return stored


def stage_documents(
    stream: Stream,
    manifest: Manifest,
    destination: Destination,
    workers: Workers,
    staging: Staging,
    progress: Progress | None = None,
) -> Manifest:
    """Writes all the files into the staging folder, and seals it."""
    layout = destination.layout
    names = (
        name_documents(stream, manifest, destination) + [f"{destination.stem}.csv"] * layout.index
    )
    replaced = destination.files_to_replace(names, stream.files)

    left = (f"{name} is not the earlier split's file, and stays" for name in destination.strangers)
    manifest["warnings"] = list(dict.fromkeys([*manifest["warnings"], *left]))

    write_files(stream, manifest, layout, workers, staging.file, progress)

    if layout.index:
        with durable_file(staging.file(len(names) - 1)) as file:
            file.write(index_of(manifest))
    manifest = with_source_path(manifest, destination.source_at or stream.path, destination.folder)
    manifest["output"] = destination.settings
    manifest["files"] = [destination.entry(name, staging.file(i)) for i, name in enumerate(names)]
    with durable_file(staging.file(len(names))) as file:
        file.write(manifest_bytes(manifest))
    staging.seal([*names, destination.manifest_name], replaced)
    return manifest


def write_files(
    stream: Stream,
    manifest: Manifest,
    layout: Layout,
    workers: Workers,
    path_of: Callable[[int], Path],
    progress: Progress | None,
    *,
    durable: bool = True,
) -> None:
    """The documents alone, each where `path_of` its position says. Marks placeholders."""
    jobs = plan_jobs(stream, manifest, layout, workers)
    files = ((job, path_of(position)) for position, job in enumerate(jobs))
    batches = _batches(files, min(_PAGES_PER_BATCH, len(stream.pages) // 4))
    done, results = (
        0,
        workers.map(partial(_write_in, workers, durable, stream.largest_file), batches),
    )
    with closing(stream), closing(results):
        try:
            for pages, failures in results:
                _mark_placeholders(manifest, failures)
                done += pages
                if progress:
                    progress(done, len(stream.pages))
        except WorkerCrash as error:
            raise OutputError("a worker process died while it was writing") from error
    stream.check_unchanged()


def with_source_path(manifest: Manifest, source: Path | None, folder: Path) -> Manifest:
    """Relative, so that it holds wherever a share is mounted."""
    way = None
    with suppress(ValueError):  # another drive
        way = source and Path(os.path.relpath(source.resolve(), folder.resolve())).as_posix()
    # The first three come first, for a reader.
    head = {"format": manifest.get("format", 1), "source": manifest["source"], "source_path": None}
    return head | manifest | {"source_path": way or (source and source.as_posix())}


def name_documents(stream: Stream, manifest: Manifest, destination: Destination) -> list[str]:
    """The first step of all writing, and so the one that refuses to lose a page."""
    if problem := page_problem(manifest):
        raise OutputError(f"every page must be in exactly one document: {problem}")
    stream.check_unchanged()
    layout, documents = destination.layout, manifest["documents"]
    scanned = date.today()
    with suppress(ValueError, OverflowError, OSError):  # no file, or an impossible date
        scanned = date.fromtimestamp(max(version[1] for version in stream.files.values()) / 1e9)
    titles = layout.titles(destination.stem, documents, scanned)
    names = layout.file_names(destination.stem, titles, destination.belongs_to_another_stream)
    for position, (document, title) in enumerate(zip(documents, titles, strict=True)):
        document.pop("bookmark", None)
        document["file"] = names[0 if layout.bookmarked else position]
        if layout.bookmarked:
            document["bookmark"] = title
    return names


def _batches(jobs: Iterator[tuple[Job, Path]], least: int) -> Iterator[list[tuple[Job, Path]]]:
    batch, pages = [], 0
    for job, path in jobs:
        batch.append((job, path))
        pages += len(job.pages)
        if pages >= least:
            yield batch
            batch, pages = [], 0
    if batch:
        yield batch


def _write_in(
    workers: Workers, durable: bool, file_bytes: int, batch: list[tuple[Job, Path]]
) -> tuple[int, dict[int, str]]:
    pages = sum(len(job.pages) for job, _ in batch)
    return pages, workers.call_again_if_killed(
        _write_batch, batch, durable, effort=pages / 8, file_bytes=file_bytes
    )


def _write_batch(batch: list[tuple[Job, Path]], durable: bool) -> dict[int, str]:
    failures: dict[int, str] = {}
    for job, path in batch:
        with durable_file(path) if durable else path.open("wb") as file, failing_clearly():
            failures |= job.write(file)
    return failures


def _mark_placeholders(manifest: Manifest, failures: dict[int, str]) -> None:
    for number, reason in failures.items():
        entry = manifest["pages"][number - 1]
        if entry["role"] != "unreadable":
            entry["reasons"].append(reason)
        entry.update(role="unreadable", placeholder=True)
