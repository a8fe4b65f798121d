"""Prints for the commands: results on standard output, and all else on standard error."""

import json
import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, TextIO

from pss_fast.errors import PssFastError, cause

EXIT_DONE, EXIT_PARTLY_FAILED, EXIT_USAGE = 0, 1, PssFastError.exit_code

_bars: list[Any] = []  # the progress bars that are on the terminal now


def exit_code_of(errors: Sequence[PssFastError]) -> int:
    """Returns the exit code of a run in which every input has failed, with these errors."""
    return max((error.exit_code for error in errors), default=EXIT_USAGE)


def printable(text: str) -> str:
    """Escapes control characters, so that a file name cannot move the cursor or break a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(line: str, file: TextIO | None = None) -> None:
    """Prints one line for a person, by default on standard error."""
    file = file or sys.stderr
    encoding = file.encoding or "utf-8"
    text = printable(line).encode(encoding, "backslashreplace").decode(encoding)
    with _above_progress_bar():
        print(text, file=file, flush=True)


def print_json(content: object) -> None:
    """Prints one line of JSON on standard output."""
    text = json.dumps(content, default=str)
    with _above_progress_bar():
        print(text, flush=True)


def _above_progress_bar() -> AbstractContextManager[None]:
    """Clears the progress bar, if there is one, and draws it again after the block."""
    return _bars[0].external_write_mode() if _bars else nullcontext()


def counted(count: int, noun: str) -> str:
    """Returns the count with its noun, such as "1 page" or "2,000 pages"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_bar(
    label: str, pages: int, unit: str = "pages"
) -> Iterator[Callable[[int, int], None] | None]:
    """Shows a progress bar, and yields the function that advances it. Without a terminal, None."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # With its thread running, workers could not be forked.
    tqdm.set_lock(threading.RLock())  # Its own lock is shared with workers, which may be killed.

    with tqdm(desc=printable(label), total=pages, unit=f" {unit}", leave=False) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        _bars.append(bar)
        try:
            yield advance
        finally:
            _bars.pop()


def print_table(rows: list[list[str]]) -> None:
    """Prints a table, with the first column aligned left and the others right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        say("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]), sys.stdout)


def show_log(*libraries: str) -> None:
    """Prints the package's log, and these libraries' warnings, on standard error."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            line = record.getMessage().strip()
            if record.exc_info and (error := record.exc_info[1]):
                line += f": {type(error).__name__}: {cause(error)}"
            with suppress(OSError):  # A server outlives its terminal.
                say(("pss-fast: " if record.levelno > logging.INFO else "") + line)

    logging.getLogger("pss_fast").setLevel(logging.INFO)
    for name in ("pss_fast", *libraries):
        logging.getLogger(name).addHandler(Handler())
