"""A file on disk and a file in memory, behind one pair of functions."""

import io
from pathlib import Path
from typing import IO

FileData = Path | bytes


def open_file(data: FileData) -> IO[bytes]:
    return data.open("rb") if isinstance(data, Path) else io.BytesIO(data)


def file_size(data: FileData) -> int:
    return data.stat().st_size if isinstance(data, Path) else len(data)
