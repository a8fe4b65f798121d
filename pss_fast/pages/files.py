"""A file on disk and a file in memory, behind one pair of functions."""

import io
import stat
from pathlib import Path
from typing import IO

FileData = Path | bytes


def open_file(data: FileData) -> IO[bytes]:
    if isinstance(data, bytes):
        return io.BytesIO(data)
    if not stat.S_ISREG(data.stat().st_mode):  # opening a pipe would wait for ever
        raise OSError("not a regular file")
    return data.open("rb")


def file_size(data: FileData) -> int:
    return data.stat().st_size if isinstance(data, Path) else len(data)
