"""Makes the temporary folders for uploads. Only this user can read them, and nothing stays."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from pathlib import Path

from pss_fast.errors import OutputError, cause
from pss_fast.files.atomic import lock

_PREFIX, _LOCK, _UPLOAD = "pss-fast-serve-", "lock", "upload-"


@contextmanager
def server_spool() -> Iterator[Path]:
    """Makes the server's temporary folder, after removing those of servers that were killed."""
    try:
        for earlier in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
            with suppress(OSError):  # another user's
                if not earlier.is_symlink() and (holder := lock(earlier)):
                    holder.close()
                    shutil.rmtree(earlier.parent)
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        holder = lock(folder / _LOCK)
    except OSError as error:
        raise OutputError(f"there is no room for uploads; set TMPDIR: {cause(error)}") from error
    try:
        with holder or nullcontext():
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@asynccontextmanager
async def request_folder(spool: Path) -> AsyncIterator[Path]:
    """Makes a folder for one request, and removes it after the block."""
    spool.mkdir(0o700, exist_ok=True)  # a cleaner of temporary files may have been here
    folder = Path(tempfile.mkdtemp(dir=spool))
    try:
        yield folder
    finally:
        await asyncio.to_thread(_remove, folder)


def upload_path(folder: Path, position: int) -> Path:
    """Returns where a request's file is stored. The client's name for it is never a path here."""
    return folder / f"{_UPLOAD}{position + 1}"


def _remove(folder: Path) -> None:
    for path in folder.glob(f"{_UPLOAD}*"):
        with suppress(OSError):  # A worker may have it open, which would keep its data.
            os.truncate(path, 0)
    shutil.rmtree(folder, ignore_errors=True)
