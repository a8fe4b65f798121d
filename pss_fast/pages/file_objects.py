"""Takes the content and the name from a file that the caller has opened."""

import inspect
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeGuard

from pss_fast.errors import InputError, cause

_BLOCK = 1 << 20
_TEXT_MODE = 'the file is open in text mode; open it with "rb"'


class BinaryFile(Protocol):
    def read(self, size: int, /) -> bytes: ...


def is_open_file(item: object) -> TypeGuard[BinaryFile]:
    return hasattr(item, "read")


def content_of(file: BinaryFile) -> bytes:
    """Reads the whole file, or what is left of one that cannot seek, and leaves it open.

    Pages are read again when they are written, and by then the file may be closed or gone.
    """
    if isinstance(file, io.TextIOBase):
        raise InputError(_TEXT_MODE)
    content = io.BytesIO()
    try:
        _rewind(file)
        while block := _checked(file.read(_BLOCK)):
            content.write(block)
    except InputError:
        raise
    except UnicodeDecodeError as error:  # A temporary file hides its text mode in a wrapper.
        raise InputError(_TEXT_MODE) from error
    except io.UnsupportedOperation as error:
        raise InputError("the file is not open for reading", code="unreadable") from error
    except Exception as error:  # Archives and network streams have exceptions of their own.
        raise InputError(f"the file cannot be read: {cause(error)}", code="unreadable") from error
    return content.getvalue()


def copy_of(file: BinaryFile) -> BinaryFile:
    """Returns a file in memory with the same content and name."""
    copy = io.BytesIO(content_of(file))
    copy.name = getattr(file, "name", None)
    return copy


def path_of(file: BinaryFile) -> Path | None:
    """Returns the path that the file was opened by, or None if it is no file on disk."""
    name = getattr(file, "name", None)
    if isinstance(name, str | bytes | os.PathLike) and os.path.isfile(name):  # noqa: PTH113
        return Path(os.fsdecode(name)).absolute()
    return None


def _rewind(file: Any) -> None:
    if not hasattr(file, "seekable") or file.seekable():
        with suppress(AttributeError, OSError):
            if not inspect.iscoroutinefunction(file.seek):
                file.seek(0)


def _checked(block: object) -> bytes | bytearray | memoryview:
    if isinstance(block, bytes | bytearray | memoryview):
        return block
    if isinstance(block, str):
        raise InputError(_TEXT_MODE)
    if inspect.iscoroutine(block):
        block.close()
        raise InputError("the file is asynchronous; pass the bytes that its read gives")
    raise InputError("the file gives no bytes; is it in non-blocking mode?", code="unreadable")
