"""An output that is one file: it appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pss_fast.errors import OptionError, OutputError, cause
from pss_fast.export.destination import Inputs, check_free
from pss_fast.export.durable import whole_file


def check_file(path: Path, suffixes: tuple[str, ...], inputs: Inputs, force: bool) -> None:
    """The ending also keeps an output from replacing a scan."""
    if suffixes and path.suffix.lower() not in suffixes:
        raise OptionError(f"{path} must end in {' or '.join(suffixes)}")
    check_free(path, inputs, force)


@contextmanager
def one_file(
    path: Path, inputs: Inputs, force: bool, suffixes: tuple[str, ...] = ()
) -> Iterator[IO[bytes]]:
    check_file(path, suffixes, inputs, force)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            yield file
    except OSError as error:
        raise OutputError(f"{path}: {cause(error)}") from error
