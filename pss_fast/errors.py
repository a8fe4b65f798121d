"""Every failure that a user can cause or cure. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class PssFastError(Exception):
    """Base of the errors below."""


class InputError(PssFastError):
    """The input cannot be read as a whole stream."""


class PasswordError(InputError):
    """The PDF needs a password, or another one."""


class DecoderError(InputError):
    """The file makes a decoder hang or crash."""


class PageError(PssFastError):
    """One page cannot be decoded. `split` marks it unreadable and goes on."""


class OptionError(PssFastError, ValueError):
    """An option has an impossible value."""


class ModelError(PssFastError):
    """The model cannot be found or loaded."""


class OutputError(PssFastError):
    """The outputs cannot be written. None of them is left behind."""


class NameTaken(OutputError):
    """A file has appeared under a name that was free a moment ago."""


def cause(error: BaseException) -> str:
    """A library's exception as part of a one-line message."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())


def check_format(
    version: object, known: int, origin: object, error: type[PssFastError] = InputError
) -> None:
    if version != known:
        raise error(f"{origin} has format {version!r:.40}; this version reads format {known}")


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Around the imports that only an optional part of the package can satisfy."""
    try:
        yield
    except ImportError as error:
        raise OptionError(f"this needs the extra `{name}`: {cause(error)}") from error


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Puts the input's name before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from error
