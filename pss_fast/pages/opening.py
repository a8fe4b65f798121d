"""Lists a stream's pages in a child process, since a parser too can crash, hang or inflate."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from pss_fast.errors import DecoderError
from pss_fast.pages.stream import Source, Stream, open_stream
from pss_fast.runtime.child import WorkerCrash
from pss_fast.runtime.workers import Workers


def open_safely(
    workers: Workers, source: Source, password: str | None, *, probe: bool = True
) -> Stream:
    """Calls `open_stream` in a child process, under its limits of time and memory.

    Data in memory is opened in this process, as is a file if `workers` has no child.
    """
    opening = partial(open_stream, probe=probe)
    if not isinstance(source, str | os.PathLike):
        return opening(source, password)
    # A child keeps the working folder that it was started in.
    path, size = os.fspath(source) and Path(source).absolute(), 0
    with suppress(OSError, ValueError):
        size = Path(path).stat().st_size
    try:
        return workers.call_again_if_killed(opening, path, password, effort=5, file_bytes=size)
    except WorkerCrash as error:
        raise DecoderError("the parser crashed on this file") from error
