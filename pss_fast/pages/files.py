"""Reads a file on disk, a file in memory or a part of either, with the same functions."""

import io
import stat
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

FileData = Path | bytes


class Span(NamedTuple):
    """A file's bytes from `start` to before `end`."""

    start: int
    end: int


def open_file(data: FileData, span: Span | None = None) -> IO[bytes]:
    """Opens the file, or only `span` of it, for reading."""
    if span is not None:
        return io.BufferedReader(_SpanReader(open_file(data), span))
    if isinstance(data, bytes):
        return io.BytesIO(data)
    if not stat.S_ISREG(data.stat().st_mode):  # opening a pipe would wait for ever
        raise OSError("not a regular file")
    return data.open("rb")


def read_file(data: FileData, span: Span | None = None, size: int = -1) -> bytes:
    with open_file(data, span) as file:
        return file.read(size)


def file_size(data: FileData, span: Span | None = None) -> int:
    if span is not None:
        return span.end - span.start
    return data.stat().st_size if isinstance(data, Path) else len(data)


class _SpanReader(io.RawIOBase):
    """A part of an open file, read as if it were a whole file."""

    def __init__(self, file: IO[bytes], span: Span) -> None:
        self._file, self._span = cast(io.BufferedIOBase, file), span
        file.seek(span.start)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(memoryview(buffer)[: max(self._span.end - self._file.tell(), 0)])

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = (self._span.start, self._file.tell(), self._span.end)[whence]
        return self._file.seek(max(origin + offset, self._span.start)) - self._span.start

    def close(self) -> None:
        self._file.close()
        super().close()
