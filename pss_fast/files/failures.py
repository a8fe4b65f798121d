"""Turns whatever a library raises while documents are built into one clear error."""

from collections.abc import Iterator
from contextlib import contextmanager

from pss_fast.errors import OutputError, PssFastError, cause


@contextmanager
def failing_clearly() -> Iterator[None]:
    try:
        yield
    except (PssFastError, OSError):
        raise
    except Exception as error:  # Damaged files break the libraries in many ways.
        raise OutputError(f"the documents cannot be written: {cause(error)}") from error
