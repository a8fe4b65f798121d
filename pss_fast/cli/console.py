"""What commands print. Standard output is for results; all else goes to standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from pss_fast.errors import cause

EXIT_DONE, EXIT_PARTLY_FAILED, EXIT_USAGE = 0, 1, 2


def printable(text: str) -> str:
    """A file name must not be able to move the cursor or break a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(line: str, file: TextIO | None = None) -> None:
    file = file or sys.stderr
    encoding = file.encoding or "utf-8"
    print(
        printable(line).encode(encoding, "backslashreplace").decode(encoding), file=file, flush=True
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_bar(
    label: str, pages: int, unit: str = "pages"
) -> Iterator[Callable[[int, int], None] | None]:
    """Shows nothing unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # With its thread running, workers could not be forked.

    with tqdm(desc=printable(label), total=pages, unit=f" {unit}", leave=False) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance


def print_table(rows: list[list[str]]) -> None:
    """The first column to the left, and the others to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        say("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]), sys.stdout)


def show_log(*libraries: str) -> None:
    """Our remarks and progress go to standard error, and so do these libraries' warnings."""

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
