"""Adds to the library's error messages the option or the command that would cure the error."""

import argparse

from pss_fast.errors import ErrorMessage, Hint, PssFastError

# For each hint, the option that a command must have for it to apply, and its words.
_HINTS: dict[Hint, tuple[str | None, str]] = {
    "force-replace": ("force", "use --force to replace it"),
    "force-leave": ("force", "--force leaves it there and goes on"),
    "force-train": ("force", "if each file really is one document, use --force"),
    "password": ("password", "give it with --password"),
    "labels": ("labels", "name the labels with --labels"),
    "no-labels": ("labels", "leave out --labels"),
    "source": ("source", "name it with --source"),
    "join": ("join", "to make one stream of them all, use --join"),
    "join-passes": ("join", "use --join if so, or --no-join if each holds both passes"),
    "format-pdf": ("format", "use --format pdf"),
    "format-tiff": ("format", "use --format tiff"),
    "fit": ("fit", "choose it with --fit"),
    "save-templates": (None, "pss-fast group --save-templates or pss-fast teach makes such a file"),
    "ray-last": ("ray", "put --ray after the inputs"),
    "doctor": (None, "run pss-fast doctor"),
}


def with_hint(error: PssFastError | ErrorMessage, options: argparse.Namespace) -> str:
    """Returns the error's message and, if this command can follow it, its hint."""
    if error.hint is None:
        return str(error)
    option, words = _HINTS[error.hint]
    if option is not None and option not in options:
        return str(error)
    return f"{error}; {words}"
