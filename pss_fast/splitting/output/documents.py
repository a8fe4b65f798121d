"""Writes the files that hold a stream's documents, on the workers, as soon as each is settled."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Self, cast

from pikepdf import String

from pss_fast.errors import OutputError, WorkerCrash
from pss_fast.files.atomic import durable_file
from pss_fast.files.failures import failing_clearly
from pss_fast.files.finishing import Finish, TextLayerPage
from pss_fast.files.images.to_pdf import ImagesToPdf
from pss_fast.files.images.to_tiff import ImagesToTiff
from pss_fast.files.pdf_copy.bookmarks import Bookmark
from pss_fast.files.pdf_copy.document import PdfDocument
from pss_fast.files.pdf_copy.joined import JoinedDocument
from pss_fast.manifest import (
    Manifest,
    Numbered,
    add_warnings,
    documents_to_write,
    mark_placeholders,
    page_problem,
    page_ranges,
    set_text_layers,
)
from pss_fast.pages import PageRef, Stream
from pss_fast.pages.images import ImagePage
from pss_fast.pages.pdf import PdfPage, PdfSource
from pss_fast.runtime.workers import MEMORY_PER_FILE_BYTE, Progress, Workers
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.layout import SOURCE_FILE, SOURCE_PAGES
from pss_fast.splitting.output.pdf_facts import PdfFacts, SourceFacts
from pss_fast.splitting.settling import SettledDocument

_MOST_PAGES_PER_TASK, _PAGES_PER_TIMEOUT = 64, 8
_MOST_BOOKMARKS = 1 << 32  # in one PDF, whose objects are numbered in 31 bits

_Builder = PdfDocument | JoinedDocument | ImagesToPdf | ImagesToTiff


class _File(NamedTuple):
    """What one output file holds."""

    position: int
    documents: list[tuple[list[int], str | None]]  # each one's pages, and its bookmark if any
    unreadable: dict[int, str]  # the causes, by page number
    rotations: dict[int, int]  # of the pages that are turned

    @property
    def pages(self) -> list[int]:
        return [number for pages, _ in self.documents for number in pages]


class _Written(NamedTuple):
    placeholders: dict[int, str]  # the pages that could not be copied, by number, with the causes
    warnings: list[str]


class DocumentWriter:
    """Writes each file to the path that `path_of` gives for its position.

    `start` begins with the documents that are settled while later pages are still read. `finish`
    goes by the manifest alone: it keeps an early file only if the manifest asks for just that.
    """

    def __init__(
        self,
        stream: Stream,
        destination: Destination,
        workers: Workers,
        path_of: Callable[[int], Path],
        *,
        durable: bool = True,
    ) -> None:
        self._stream, self._destination, self._workers = stream, destination, workers
        self._path_of, self._durable = path_of, durable
        self._early: list[tuple[list[_File], Future[list[_Written]]]] = []
        self._early_count = 0
        self._text_layers: dict[int, TextLayerPage] = {}
        self._facts = SourceFacts(stream, workers)
        self._size, self._largest_file = stream.size, stream.largest_file

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(closing(self._stream))
            self._tasks = stack.enter_context(self._workers.task_group())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start(self, documents: Sequence[SettledDocument]) -> None:
        """Has the workers write the stream's next documents, and returns without waiting."""
        layout = self._destination.layout
        if layout.bookmarked or layout.searchable:  # They go into one file, or wait for their text.
            return
        files = []
        for position, document in enumerate(documents, self._early_count):
            unreadable = {r.page: r.reasons[-1] for r in document.results if r.role == "unreadable"}
            files.append(_File(position, [(document.pages, None)], unreadable, {}))
        self._early_count += len(files)
        for task in _tasks(files, _MOST_PAGES_PER_TASK):
            self._early.append((task, self._tasks.submit(self._write, task)))

    def finish(
        self,
        manifest: Manifest,
        progress: Progress | None = None,
        documents: Numbered | None = None,
    ) -> None:
        """Writes the remaining files, and notes losses and placeholders in the manifest.

        `documents` are by default all that it has yet to deliver.
        """
        documents = documents_to_write(manifest) if documents is None else documents
        if problem := page_problem(manifest):
            raise OutputError(f"every page must be in exactly one document: {problem}")
        self._stream.check_unchanged()
        self._recognise(manifest, documents, progress)
        files, page_count = self._files_of(manifest, documents), len(self._stream.pages)
        missing, done = {file.position: file for file in files}, 0
        losses: list[str] = []

        def record(task: list[_File], results: list[_Written]) -> None:
            nonlocal done
            for file, (placeholders, warnings) in zip(task, results, strict=True):
                if missing.get(file.position) == file:
                    mark_placeholders(manifest, placeholders)
                    losses.extend(warnings)
                    done += len(missing.pop(file.position).pages)
            if progress:
                progress(done, page_count)

        with _crash_as_output_error():
            for task, future in self._early:
                record(task, future.result())
            share = (page_count - done) // max(2 * self._workers.idle_threads, 1)
            tasks = list(_tasks(missing.values(), min(share, _MOST_PAGES_PER_TASK)))
            with closing(self._workers.map(self._write, tasks)) as written:
                for task, results in zip(tasks, written, strict=True):
                    record(task, results)
            add_warnings(manifest, self._facts.losses(file.pages for file in files) + losses)
        self._stream.check_unchanged()

    def _recognise(
        self, manifest: Manifest, documents: Numbered, progress: Progress | None
    ) -> None:
        """Has the text layers made, if the layout asks for them, and notes each page's outcome."""
        layout = self._destination.layout
        if not layout.searchable:
            set_text_layers(manifest, {})
            return
        from pss_fast.splitting.output.searchable import recognise_pages

        entries = (manifest["pages"][n - 1] for d in documents.values() for n in d["pages"])
        printed = [entry for entry in entries if entry["role"] not in ("blank", "unreadable")]
        rotations = {entry["page"]: entry.get("rotation") for entry in printed}
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="pss-fast-")))
        results = recognise_pages(
            self._stream.pages, rotations, layout.language, folder, self._workers, progress
        )
        self._text_layers = {number: one.layer for number, one in results.items() if one.layer}
        set_text_layers(manifest, {n: (one.state, one.error) for n, one in results.items()})

    def _files_of(self, manifest: Manifest, numbered: Numbered) -> list[_File]:
        documents = [document["pages"] for document in numbered.values()]
        contents: list[list[tuple[list[int], str | None]]] = [
            [(pages, None)] for pages in documents
        ]
        if self._destination.layout.bookmarked and documents:
            titles = self._destination.titles(self._stream, numbered)
            contents = [list(zip(documents, titles, strict=True))]
        files = []
        for position, content in enumerate(contents):
            entries = [manifest["pages"][number - 1] for pages, _ in content for number in pages]
            unreadable = {e["page"]: e["reasons"][-1] for e in entries if e["role"] == "unreadable"}
            rotations = {e["page"]: turn for e in entries if (turn := e.get("rotation"))}
            files.append(_File(position, content, unreadable, rotations))
        return files

    def _write(self, task: list[_File]) -> list[_Written]:
        refs = self._stream.pages
        pages = [refs[number - 1] for file in task for number in file.pages]
        facts = self._facts.of(pages)
        builders = [(self._builder(facts, file), self._path_of(file.position)) for file in task]
        # A document from several files is built in memory.
        is_joined = any(isinstance(builder, JoinedDocument) for builder, _ in builders)
        size = self._size if is_joined else self._largest_file
        return self._workers.call(
            _write_files,
            builders,
            self._durable,
            effort=len(pages) / _PAGES_PER_TIMEOUT,
            more_bytes=MEMORY_PER_FILE_BYTE * size,
        )

    def _builder(self, facts: dict[PdfSource, PdfFacts], file: _File) -> _Builder:
        pages = {number: self._stream.pages[number - 1] for number in file.pages}
        sources = [page.source if isinstance(page, PdfPage) else None for page in pages.values()]
        own = {source: facts[source] for source in sources if source}
        finish = self._finish(file)
        if not own:
            return (ImagesToTiff if self._destination.layout.format == "tiff" else ImagesToPdf)(
                cast(dict[int, ImagePage], pages),
                file.unreadable,
                {numbers[0]: _encodable(title) for numbers, title in file.documents if title},
                finish,
            )
        outline = _outline(file, pages, own)
        protections = [one.protection for one in own.values() if one.protection]
        if len(set(sources)) > 1:
            return JoinedDocument(pages, outline, file.unreadable, protections, finish)
        blank = protections[0].blank if protections else None
        return PdfDocument(cast(dict[int, PdfPage], pages), outline, blank, finish)

    def _finish(self, file: _File) -> Finish:
        layers = {n: self._text_layers[n] for n in file.pages if n in self._text_layers}
        numbers = self._stream.numbers_in_source(file.pages)
        origin = {SOURCE_FILE: self._stream.name, SOURCE_PAGES: page_ranges(numbers)}
        return Finish(
            file.rotations, layers, {**(self._destination.layout.metadata or {}), **origin}
        )


def _tasks(files: Iterable[_File], least_pages: int) -> Iterator[list[_File]]:
    task, pages = [], 0
    for file in files:
        task.append(file)
        pages += len(file.pages)
        if pages >= least_pages:
            yield task
            task, pages = [], 0
    if task:
        yield task


def _outline(
    file: _File, pages: dict[int, PageRef], facts: dict[PdfSource, PdfFacts]
) -> dict[Bookmark, int]:
    """Returns the file's bookmarks, each with the number of its page."""
    outline: dict[Bookmark, int] = {}
    offsets = {source: position * _MOST_BOOKMARKS for position, source in enumerate(facts)}
    # Below zero, so that they come before the sources' own bookmarks.
    for order, (numbers, title) in enumerate(file.documents, -len(file.documents)):
        own: dict[Bookmark, int] = {}
        for number in numbers:
            if isinstance(page := pages[number], PdfPage):
                for mark in facts[page.source].bookmarks.get(page.object_id, ()):
                    own.setdefault(mark.shifted(offsets[page.source]), number)
        if title:
            inside, text = {mark.order for mark in own}, bytes(String(_encodable(title)))
            own = {m if m.parent in inside else m._replace(parent=order): n for m, n in own.items()}
            own[Bookmark(order, None, text, b"[/Fit]", False)] = numbers[0]
        outline |= own
    return outline


def _write_files(builders: list[tuple[_Builder, Path]], durable: bool) -> list[_Written]:
    results = []
    for builder, path in builders:
        with durable_file(path) if durable else path.open("wb") as file, failing_clearly():
            placeholders = builder.write(file)
        warnings = builder.warnings if isinstance(builder, JoinedDocument) else []
        results.append(_Written(placeholders, warnings))
    return results


def _encodable(title: str) -> str:
    """Replaces what UTF-8 cannot hold, as in a file name whose bytes are not UTF-8."""
    return title.encode(errors="replace").decode()


@contextmanager
def _crash_as_output_error() -> Iterator[None]:
    try:
        yield
    except WorkerCrash as error:
        raise OutputError("a worker process died while it was writing") from error
