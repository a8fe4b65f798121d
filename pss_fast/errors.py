"""The errors that a user can cause or cure. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, Self

# What would cure an error. Messages name no flags; the command words each hint in its own terms.
Hint = Literal[
    "force-replace",  # an output exists
    "force-leave",  # a file that is not ours has an output's name
    "force-train",  # a check on the training files has failed
    "password",
    "labels",
    "no-labels",
    "source",
    "join",
    "join-passes",
    "format-pdf",
    "format-tiff",
    "fit",
    "save-templates",
    "ray-last",
    "doctor",
]

# What has gone wrong, for programs. A message may be reworded, but a code is never renamed.
Code = Literal[
    "truncated",
    "damaged",
    "unsupported",
    "empty",
    "limit",
    "unreadable",
    "changed",
    "input",
    "password",
    "decoder",
    "option",
    "missing_extra",
    "model",
    "output",
]


class PssFastError(Exception):
    """Base of all the package's errors. The command ends with the error's `exit_code`.

    An error that is raised without a `code` has that of its class.
    """

    exit_code = 2
    code: Code = "input"

    def __init__(
        self, message: object = "", *, hint: Hint | None = None, code: Code | None = None
    ) -> None:
        super().__init__(message)
        self.hint, self.code = hint, code or self.code

    def reworded(self, message: str) -> Self:
        """Returns an error of the same class, hint and code, with another message."""
        return type(self)(message, hint=self.hint, code=self.code)


class ErrorMessage(str):
    """An error as plain text, for a result that lists its failed inputs, with hint and code."""

    hint: Hint | None = None
    code: Code = "input"

    @classmethod
    def of(cls, error: PssFastError) -> "ErrorMessage":
        message = cls(error)
        message.hint, message.code = error.hint, error.code
        return message


class InputError(PssFastError):
    """The input cannot be read as a whole stream."""


class PasswordError(InputError):
    """The PDF needs a password, or another one."""

    code: Code = "password"


class DecoderError(InputError):
    """The file makes a decoder hang or crash."""

    code: Code = "decoder"


class WorkerCrash(DecoderError):
    """A worker process died during a task."""


class PageError(PssFastError):
    """One page cannot be decoded. `split` marks it unreadable and goes on."""

    code: Code = "damaged"


class OptionError(PssFastError, ValueError):
    """An option has an impossible value."""

    code: Code = "option"


class ModelError(PssFastError):
    """The model cannot be found or loaded."""

    code: Code = "model"


class OutputError(PssFastError):
    """The outputs cannot be written. None of them is left behind."""

    code: Code = "output"


class NameTaken(OutputError):
    """A file has appeared under a name that was free a moment ago."""


def cause(error: BaseException) -> str:
    """Returns a library's exception as text for a one-line message."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())


def check_format(
    version: object, known: int, origin: object, error: type[PssFastError] = InputError
) -> None:
    """Refuses a stored file whose format version is not the known one."""
    if version != known:
        raise error(f"{origin} has format {version!r:.40}; this version reads format {known}")


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Turns a failed import in the block into an error that names the extra to install."""
    try:
        yield
    except ImportError as error:
        message = f"this needs the extra `{name}`: {cause(error)}"
        raise OptionError(message, code="missing_extra") from error


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Puts the input's name before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise error.reworded(f"{source}: {error}") from error
