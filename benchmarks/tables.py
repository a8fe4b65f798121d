"""What the benchmarks share: their tables are the Markdown that docs/benchmarks/ shows."""

import tempfile
from collections.abc import Iterable
from contextlib import contextmanager
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from pss_fast.runtime.machine import this_machine


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    for row in chain([header, ["---"] + ["---:"] * (len(header) - 1)], rows):
        print("| " + " | ".join(row) + " |", flush=True)


def machine(*libraries: str) -> str:
    packages = ", ".join(f"{name} {version(name)}" for name in libraries)
    return f"{this_machine()}, {packages}"


@contextmanager
def streams_folder(keep: Path | None):
    """For the generated streams. One that is kept saves the next run from making them."""
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        yield (keep or Path(scratch)).absolute()
