"""Writes a stream's documents on all cores, then publishes them together."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

from pss_fast.errors import OptionError, OutputError, PssFastError, cause
from pss_fast.export.destination import Destination, durable_file
from pss_fast.export.images_to_pdf import ImagesToPdf
from pss_fast.export.images_to_tiff import ImagesToTiff
from pss_fast.export.pdf_copy import bookmarks, catalog, encryption
from pss_fast.export.pdf_copy.document import PdfDocument
from pss_fast.pages import Stream
from pss_fast.pages.images import ImagePage
from pss_fast.pages.pdf import PdfPage
from pss_fast.runtime.workers import WorkerCrash, Workers

Manifest = dict[str, Any]
Job = PdfDocument | ImagesToPdf | ImagesToTiff

_PAGES_PER_BATCH = 24


def check_writable(stream: Stream, destination: Destination) -> None:
    """Refuses early what `write_documents` would refuse after all the work."""
    if destination.format == "tiff" and isinstance(stream.pages[0], PdfPage):
        raise OptionError("a PDF is split into PDFs, because a TIFF would lose its text and forms")
    if stream.path and stream.path.resolve() == destination.folder.resolve():
        raise OutputError(f"{destination.folder} is the input; write the documents elsewhere")
    destination.files_to_replace(destination.file_names(1), stream.files)


def write_documents(
    stream: Stream,
    manifest: Manifest,
    destination: Destination,
    workers: Workers,
    progress: Callable[[int, int], None] | None = None,
) -> Manifest:
    """Fills in the manifest's file names, and returns it."""
    _check_every_page_once(manifest)
    check_writable(stream, destination)
    stream.check_unchanged()
    names = destination.file_names(len(manifest["documents"]))
    replaced = destination.files_to_replace(names, stream.files)

    with closing(stream), destination.staging() as staging:
        jobs = _jobs(stream, manifest, destination.format)
        batches = _batches((job, staging.file(position)) for position, job in enumerate(jobs))
        done = 0
        with closing(workers.map(lambda batch: _write_in(workers, batch), batches)) as results:
            for pages, failures in results:
                _mark_placeholders(manifest, failures)
                done += pages
                if progress:
                    progress(done, len(stream.pages))
        stream.check_unchanged()
        for document, name in zip(manifest["documents"], names, strict=True):
            document["file"] = name
        with durable_file(staging.file(len(names))) as file:
            file.writelines(line.encode() for line in _manifest_lines(manifest))
        staging.publish([*names, destination.manifest_name], replaced)
    return manifest


def _check_every_page_once(manifest: Manifest) -> None:
    listed = [document["pages"] for document in manifest["documents"]]
    pages = sorted(page for pages in listed for page in pages)
    if pages != list(range(1, manifest["page_count"] + 1)) or not all(listed):
        raise OutputError("every page must be in exactly one document, and no document be empty")


def _jobs(stream: Stream, manifest: Manifest, output_format: str) -> Iterator[Job]:
    documents: list[list[int]] = [document["pages"] for document in manifest["documents"]]
    if isinstance(stream.pages[0], PdfPage):
        file = stream.pages[0].source.file
        with _failing_clearly(), file.use() as pdf:
            marks = bookmarks.bookmarks_by_page(pdf)
            manifest["warnings"] += catalog.losses(pdf, len(documents))
            blank = encryption.encrypted_blank(file) if pdf.is_encrypted else None
        file.close()
        for numbers in documents:
            pages = [cast(PdfPage, stream.pages[number - 1]) for number in numbers]
            yield PdfDocument(pages, [b for p in pages for b in marks.get(p.object_id, ())], blank)
        return
    for numbers in documents:
        entries = (manifest["pages"][number - 1] for number in numbers)
        yield (ImagesToTiff if output_format == "tiff" else ImagesToPdf)(
            {number: cast(ImagePage, stream.pages[number - 1]) for number in numbers},
            {e["page"]: e["reasons"][-1] for e in entries if e["role"] == "unreadable"},
        )


def _batches(jobs: Iterator[tuple[Job, Path]]) -> Iterator[list[tuple[Job, Path]]]:
    batch, pages = [], 0
    for job, path in jobs:
        batch.append((job, path))
        pages += len(job.pages)
        if pages >= _PAGES_PER_BATCH:
            yield batch
            batch, pages = [], 0
    if batch:
        yield batch


def _write_in(workers: Workers, batch: list[tuple[Job, Path]]) -> tuple[int, dict[int, str]]:
    try:
        return sum(len(job.pages) for job, _ in batch), workers.call(_write_batch, batch)
    except WorkerCrash as error:
        raise OutputError("a worker process died while it was writing") from error


def _write_batch(batch: list[tuple[Job, Path]]) -> dict[int, str]:
    failures: dict[int, str] = {}
    for job, path in batch:
        with durable_file(path) as file, _failing_clearly():
            failures |= job.write(file)
    return failures


@contextmanager
def _failing_clearly() -> Iterator[None]:
    try:
        yield
    except (PssFastError, OSError):
        raise
    except Exception as error:  # Damaged files break the libraries in many ways.
        raise OutputError(f"the documents cannot be written: {cause(error)}") from error


def _mark_placeholders(manifest: Manifest, failures: dict[int, str]) -> None:
    for number, reason in failures.items():
        entry = manifest["pages"][number - 1]
        if entry["role"] != "unreadable":
            entry["reasons"].append(reason)
        entry.update(role="unreadable", placeholder=True)


def _manifest_lines(manifest: Manifest) -> Iterator[str]:
    """One document or page to a line, which suits both an editor and a diff."""
    for position, (key, value) in enumerate(manifest.items()):
        yield f"{',' if position else '{'}\n  {json.dumps(key)}: "
        if isinstance(value, list) and value:
            for index, item in enumerate(value):
                yield f"{',' if index else '['}\n    {json.dumps(item)}"
            yield "\n  ]"
        else:
            yield json.dumps(value)
    yield "\n}\n"
