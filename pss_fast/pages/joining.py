"""Opens several files as one stream, whose pages are numbered straight through."""

import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pss_fast.errors import DecoderError, InputError, WorkerCrash, cause
from pss_fast.pages import folders
from pss_fast.pages.file_objects import content_of, copy_of, is_open_file, path_of
from pss_fast.pages.files import FileData, file_size, read_file
from pss_fast.pages.images import array_page
from pss_fast.pages.inputs import stream_name, with_real_name
from pss_fast.pages.limits import MAX_PAGES, too_many_pages
from pss_fast.pages.parallel import open_in_worker, workers_needed
from pss_fast.pages.pdf import PdfPage
from pss_fast.pages.stream import (
    Buffer,
    Member,
    PageRef,
    Source,
    Stream,
    file_format,
    fingerprint_files,
    image_pages,
    pages_of_file,
    version_of,
)
from pss_fast.runtime.worker_process import heartbeat
from pss_fast.runtime.workers import MEMORY_PER_FILE_BYTE, Workers

_MOST_FILES_PER_TASK, _MOST_BYTES_PER_TASK = 64, 8 << 20
_MOST_BYTES_READ_WHOLE = 4 << 20
_MOST_NAMED = 3


class NamedFile(NamedTuple):
    """One thing to join, under the name that messages and the manifest give it."""

    name: str
    data: Any  # an absolute path, the bytes of a file, or a page in memory
    folder: Path | None = None  # the input that it was found in


class _Listing(NamedTuple):
    pages: Sequence[PageRef]
    fingerprint: str | None


def open_joined(workers: Workers, source: Source, password: str | None) -> Stream:
    """Lists the pages of the inputs in the order given, and of a folder's files in natural order.

    The stream is named after its first input. A single file is opened as it is without joining.
    """
    items = _items(source)
    if len(items) == 1 and not (_is_path(items[0]) and os.path.isdir(items[0])):  # noqa: PTH112
        return open_in_worker(workers, items[0], password)
    files, warnings = _find_files(items)
    stream = join_files(workers, files, password)
    stream.warnings += warnings
    stream.copied += filter(None, map(path_of, filter(is_open_file, items)))
    if stream.path:
        stream.path = files[0].folder or stream.path
        stream.name = with_real_name(stream.path).name or "stream"
        stream.stem = stream_name(stream.path) or "stream"
    return stream


def join_files(workers: Workers, files: Sequence[NamedFile], password: str | None) -> Stream:
    """Lists the pages of the files on all cores. It refuses them all if one may lack pages."""
    if len(files) > MAX_PAGES:
        raise too_many_pages()
    paths = [file.data if isinstance(file.data, Path) else None for file in files]
    versions = {path: version_of(path) for path in paths if path}
    pages: list[PageRef] = []
    members, failures = [], []
    with closing(_listings(workers, files, password or "")) as listings:
        for file, path, listing in zip(files, paths, listings, strict=True):
            if isinstance(listing, InputError):
                failures.append((file.name, listing))
                continue
            count, fingerprint = len(listing.pages), listing.fingerprint
            members.append(Member(file.name, len(pages) + 1, count, fingerprint, path, file.folder))
            pages += listing.pages
            if len(pages) > MAX_PAGES:
                raise too_many_pages()
    if failures:
        raise _refusal(failures)
    return Stream(
        "stream",
        "stream",
        pages,
        paths[0] if all(paths) else None,
        files=versions,
        folders=list(dict.fromkeys(file.folder for file in files if file.folder)),
        members=members,
    )


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _items(source: Any) -> list[Any]:
    is_one = _is_path(source) or isinstance(source, Buffer | np.ndarray) or is_open_file(source)
    if is_one or not isinstance(source, Iterable):
        return [source]
    items = list(source if isinstance(source, Sequence) else map(_detached, source))
    if not items:
        raise InputError("there are no pages", code="empty")
    return items


def _detached(item: Any) -> Any:
    """Copies an item of a generator, which may fill its buffer again or close its file."""
    if is_open_file(item):
        return copy_of(item)
    return item.copy() if isinstance(item, np.ndarray) else item


def _find_files(items: Sequence[Any]) -> tuple[list[NamedFile], list[str]]:
    """Returns the files of the inputs, and warnings of what the user may not have meant."""
    files, warnings = list[NamedFile](), list[str]()
    for number, item in enumerate(items, 1):
        if isinstance(item, Buffer):
            files.append(NamedFile(f"item {number}", bytes(item)))
        elif is_open_file(item):
            name = origin.name if (origin := path_of(item)) else f"item {number}"
            files.append(NamedFile(name, content_of(item)))
        elif not _is_path(item):
            files.append(NamedFile(f"item {number}", array_page(item, number, copy=False)))
        elif not os.fspath(item):
            raise InputError("the path is empty", code="unreadable")
        elif os.path.isdir(path := Path(item).absolute()):  # noqa: PTH112 - it raises on no name
            found, skipped = _list_folder(path, is_alone=len(items) == 1)
            files += (NamedFile(file.name, file, path) for file in found)
            warnings += (f"skipped {name}, which is not a PDF or an image" for name in skipped)
        else:
            files.append(NamedFile(path.name, path))
    files = _with_distinct_names(files)
    return files, [*warnings, *_doubts(files)]


def _list_folder(folder: Path, *, is_alone: bool) -> tuple[list[Path], list[str]]:
    prefix = "" if is_alone else f"{with_real_name(folder).name}: "
    try:
        return folders.list_folder(folder, with_pdfs=True)
    except InputError as error:
        raise InputError(prefix + cause(error), code=error.code) from error
    except OSError as error:
        raise InputError(prefix + cause(error), code="unreadable") from error


def _with_distinct_names(files: list[NamedFile]) -> list[NamedFile]:
    """Puts the folder's name before that of each file, if two different files have one name."""
    paths = {file.data for file in files if isinstance(file.data, Path)}
    if len({path.name for path in paths}) == len(paths):
        return files
    return [
        file._replace(name=f"{with_real_name(file.data.parent).name}/{file.name}")
        if isinstance(file.data, Path)
        else file
        for file in files
    ]


def _doubts(files: Sequence[NamedFile]) -> Iterator[str]:
    on_disk = [file for file in files if isinstance(file.data, Path)]
    counts = Counter(file.data for file in on_disk)
    for name in dict.fromkeys(file.name for file in on_disk if counts[file.data] > 1):
        yield f"{name} is named more than once, and its pages are repeated"
    # A shell sorts the matches of a pattern letter by letter.
    pairs = list(pairwise(file.data for file in on_disk if file.folder is None))
    if all(first.parent == then.parent and first.name < then.name for first, then in pairs):
        for first, then in pairs:
            if folders.natural_key(first) > folders.natural_key(then):
                yield (
                    f"the files are joined in the order given, with {first.name} before "
                    f"{then.name}; name their folder to join them in natural order"
                )
                return


def _listings(
    workers: Workers, files: Sequence[NamedFile], password: str
) -> Generator[_Listing | InputError, None, None]:
    if not all(isinstance(file.data, Path) for file in files):
        workers = workers.on_threads()  # Data in memory is costly to send.
    workers.start(workers_needed(len(files)))
    tasks = _tasks(files, min(len(files) // (2 * workers.threads), _MOST_FILES_PER_TASK))
    with closing(workers.map(partial(_run_task, workers, password), tasks)) as results:
        for listings in results:
            yield from listings


def _tasks(files: Sequence[NamedFile], most_files: int) -> Iterator[tuple[list[NamedFile], int]]:
    """Yields runs of files, each with its size in bytes."""
    task, size = [], 0
    for file in files:
        task.append(file)
        with suppress(OSError, ValueError):
            size += file_size(file.data) if isinstance(file.data, FileData) else 0
        if len(task) >= most_files or size >= _MOST_BYTES_PER_TASK:
            yield task, size
            task, size = [], 0
    if task:
        yield task, size


def _run_task(
    workers: Workers, password: str, task: tuple[list[NamedFile], int]
) -> list[_Listing | InputError]:
    """Lists the files in a worker. If that crashes or hangs, each is tried alone, to name it."""
    files, size = task
    try:
        room = MEMORY_PER_FILE_BYTE * size
        return workers.call(_list_each, files, password, effort=5, more_bytes=room)
    except DecoderError as error:
        if len(files) > 1:
            return [_run_task(workers, password, ([file], size))[0] for file in files]
        is_crash = isinstance(error, WorkerCrash)
        return [DecoderError("the parser crashed on this file") if is_crash else error]


def _list_each(files: Sequence[NamedFile], password: str) -> list[_Listing | InputError]:
    results: list[_Listing | InputError] = []
    for file in files:
        heartbeat()
        try:
            results.append(_list_one(file, password))
        except InputError as error:
            results.append(error)
        except (OSError, ValueError) as error:  # the second for a name that no file can have
            results.append(InputError(cause(error), code="unreadable"))
    return results


def _list_one(file: NamedFile, password: str) -> _Listing:
    """Lists one file's pages.

    A broken image is an unreadable page. Any other broken file is refused, since nobody can tell
    how many pages it had.
    """
    if not isinstance(file.data, FileData):
        return _Listing([file.data], None)
    # Listing opens a file nine times, which for one of a single page would be most of the work.
    is_small = isinstance(file.data, Path) and file_size(file.data) <= _MOST_BYTES_READ_WHOLE
    data = read_file(file.data) if is_small else file.data
    kind = file_format(data)
    if kind in ("PDF", "archive") or (kind is None and not folders.is_named_like_image(file.name)):
        pages = pages_of_file(data, password, probe=False)
    else:
        pages = image_pages(data, kind)
    return _Listing([_in_file(page, file.data) for page in pages], fingerprint_files([data]))


def _in_file(page: PageRef, data: FileData) -> PageRef:
    """Points a page that was listed from a copy in memory to the file itself."""
    if isinstance(page, PdfPage):
        page.source.file.data = data
        return page
    return replace(page, data=data)


def _refusal(failures: list[tuple[str, InputError]]) -> InputError:
    """Returns the first file's error, which also names the other files that cannot be read."""
    (name, error), *others = failures
    message = f"{name}: {error}"
    if others:
        more = f" and {len(others) - _MOST_NAMED:,} more" if len(others) > _MOST_NAMED else ""
        message += f" (also refused: {', '.join(n for n, _ in others[:_MOST_NAMED])}{more})"
    return error.reworded(message)
