"""Writes the files that hold a stream's documents, on the workers, as soon as each is settled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self, cast

from pikepdf import String

from pss_fast.errors import OutputError, PssFastError, WorkerCrash, cause
from pss_fast.files.atomic import durable_file
from pss_fast.files.images.to_pdf import ImagesToPdf
from pss_fast.files.images.to_tiff import ImagesToTiff
from pss_fast.files.pdf_copy import bookmarks, catalog, encryption
from pss_fast.files.pdf_copy.bookmarks import Bookmark
from pss_fast.files.pdf_copy.document import PdfDocument
from pss_fast.manifest import Manifest, add_warnings, mark_placeholders, page_problem
from pss_fast.pages import Stream
from pss_fast.pages.images import ImagePage
from pss_fast.pages.pdf import PdfPage, PdfSource
from pss_fast.pages.pdf_file import ObjectId
from pss_fast.runtime.workers import MEMORY_PER_FILE_BYTE, Progress, Workers
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.settling import SettledDocument

_MOST_PAGES_PER_TASK, _PAGES_PER_TIMEOUT = 64, 8

_Builder = PdfDocument | ImagesToPdf | ImagesToTiff
_Placeholders = dict[int, str]  # the pages that could not be copied, by number, with the causes


class _File(NamedTuple):
    """What one output file holds."""

    position: int
    documents: list[tuple[list[int], str | None]]  # each one's pages, and its bookmark if any
    unreadable: dict[int, str]  # the causes, by page number

    @property
    def pages(self) -> list[int]:
        return [number for pages, _ in self.documents for number in pages]


class _PdfFacts(NamedTuple):
    """What all the files of a PDF need from the source as a whole."""

    bookmarks: dict[ObjectId, list[Bookmark]]  # by page
    losses: list[str]  # warnings of what no document can keep
    encrypted_blank: bytes | None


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
        self._early: list[tuple[list[_File], Future[list[_Placeholders]]]] = []
        self._early_count = 0
        self._pdf_facts: dict[bool, _PdfFacts] = {}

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
        if self._destination.layout.bookmarked:  # They all go into one file.
            return
        files = []
        for position, document in enumerate(documents, self._early_count):
            unreadable = {r.page: r.reasons[-1] for r in document.results if r.role == "unreadable"}
            files.append(_File(position, [(document.pages, None)], unreadable))
        self._early_count += len(files)
        with _crash_as_output_error():
            facts = self._facts(is_whole=False)
        for task in _tasks(files, _MOST_PAGES_PER_TASK):
            self._early.append((task, self._tasks.submit(self._write, facts, task)))

    def finish(self, manifest: Manifest, progress: Progress | None = None) -> None:
        """Writes the manifest's remaining files, and notes losses and placeholders in it."""
        if problem := page_problem(manifest):
            raise OutputError(f"every page must be in exactly one document: {problem}")
        self._stream.check_unchanged()
        files, page_count = self._files_of(manifest), len(self._stream.pages)
        missing, done = {file.position: file for file in files}, 0

        def record(task: list[_File], results: list[_Placeholders]) -> None:
            nonlocal done
            for file, placeholders in zip(task, results, strict=True):
                if missing.get(file.position) == file:
                    mark_placeholders(manifest, placeholders)
                    done += len(missing.pop(file.position).pages)
            if progress:
                progress(done, page_count)

        with _crash_as_output_error():
            for task, future in self._early:
                record(task, future.result())
            facts = self._facts(is_whole=len(files) == 1 and len(files[0].pages) == page_count)
            add_warnings(manifest, facts.losses if facts else ())
            share = (page_count - done) // max(2 * self._workers.idle_threads, 1)
            tasks = list(_tasks(missing.values(), min(share, _MOST_PAGES_PER_TASK)))
            with closing(self._workers.map(partial(self._write, facts), tasks)) as written:
                for task, results in zip(tasks, written, strict=True):
                    record(task, results)
        self._stream.check_unchanged()

    def _files_of(self, manifest: Manifest) -> list[_File]:
        documents = [document["pages"] for document in manifest["documents"]]
        contents: list[list[tuple[list[int], str | None]]] = [
            [(pages, None)] for pages in documents
        ]
        if self._destination.layout.bookmarked and documents:
            titles = self._destination.titles(self._stream, manifest)
            contents = [list(zip(documents, titles, strict=True))]
        files = []
        for position, content in enumerate(contents):
            entries = (manifest["pages"][number - 1] for pages, _ in content for number in pages)
            unreadable = {e["page"]: e["reasons"][-1] for e in entries if e["role"] == "unreadable"}
            files.append(_File(position, content, unreadable))
        return files

    def _facts(self, *, is_whole: bool) -> _PdfFacts | None:
        """Returns None for a stream of images. `is_whole` says that one file gets every page."""
        if not isinstance(first := self._stream.pages[0], PdfPage):
            return None
        if is_whole not in self._pdf_facts:
            size = self._stream.largest_file
            self._pdf_facts[is_whole] = self._workers.call(
                _read_pdf_facts,
                first.source,
                is_whole,
                effort=5,
                more_bytes=MEMORY_PER_FILE_BYTE * size,
            )
        return self._pdf_facts[is_whole]

    def _write(self, facts: _PdfFacts | None, task: list[_File]) -> list[_Placeholders]:
        builders = [(self._builder(facts, file), self._path_of(file.position)) for file in task]
        effort = sum(len(builder.pages) for builder, _ in builders) / _PAGES_PER_TIMEOUT
        size = self._stream.largest_file
        return self._workers.call(
            _write_files,
            builders,
            self._durable,
            effort=effort,
            more_bytes=MEMORY_PER_FILE_BYTE * size,
        )

    def _builder(self, facts: _PdfFacts | None, file: _File) -> _Builder:
        refs = self._stream.pages
        if facts is not None:
            return _pdf_builder(cast(Sequence[PdfPage], refs), facts, file)
        return (ImagesToTiff if self._destination.layout.format == "tiff" else ImagesToPdf)(
            {number: cast(ImagePage, refs[number - 1]) for number in file.pages},
            file.unreadable,
            {pages[0]: _encodable(title) for pages, title in file.documents if title},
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


def _pdf_builder(refs: Sequence[PdfPage], facts: _PdfFacts, file: _File) -> PdfDocument:
    pages, outline = [], []
    # Below zero, so that they come before the source's own bookmarks.
    for order, (numbers, title) in enumerate(file.documents, -len(file.documents)):
        pages += (own_pages := [refs[number - 1] for number in numbers])
        own = [mark for page in own_pages for mark in facts.bookmarks.get(page.object_id, ())]
        if title:
            inside, text = {mark.order for mark in own}, bytes(String(_encodable(title)))
            own = [mark if mark.parent in inside else mark._replace(parent=order) for mark in own]
            own.append(Bookmark(order, None, text, own_pages[0].object_id, b"[/Fit]", False))
        outline += own
    return PdfDocument(pages, outline, facts.encrypted_blank)


def _read_pdf_facts(source: PdfSource, is_whole: bool) -> _PdfFacts:
    with _failing_clearly(), source.file.use() as pdf:
        marks, losses = bookmarks.bookmarks_by_page(pdf), catalog.losses(pdf, is_whole)
        blank = encryption.encrypted_blank(source.file) if pdf.is_encrypted else None
    if marks:  # Following them has parsed objects all over the file, which qpdf would keep.
        source.file.close()
    return _PdfFacts(marks, losses, blank)


def _write_files(builders: list[tuple[_Builder, Path]], durable: bool) -> list[_Placeholders]:
    results = []
    for builder, path in builders:
        with durable_file(path) if durable else path.open("wb") as file, _failing_clearly():
            results.append(builder.write(file))
    return results


def _encodable(title: str) -> str:
    """Replaces what UTF-8 cannot hold, as in a file name whose bytes are not UTF-8."""
    return title.encode(errors="replace").decode()


@contextmanager
def _failing_clearly() -> Iterator[None]:
    try:
        yield
    except (PssFastError, OSError):
        raise
    except Exception as error:  # Damaged files break the libraries in many ways.
        raise OutputError(f"the documents cannot be written: {cause(error)}") from error


@contextmanager
def _crash_as_output_error() -> Iterator[None]:
    try:
        yield
    except WorkerCrash as error:
        raise OutputError("a worker process died while it was writing") from error
