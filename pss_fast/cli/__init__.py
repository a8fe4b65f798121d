"""The `pss-fast` command. Each subcommand is one thin module."""

import argparse
import os
import signal
import sys
import time
from collections.abc import Sequence
from types import FrameType
from typing import Any, NoReturn

from pss_fast import __version__
from pss_fast.cli import (
    bench,
    doctor,
    embed,
    evaluate,
    example,
    explain,
    export,
    group,
    read,
    regions,
    render,
    report,
    review,
    serve,
    shred,
    split,
    teach,
    templates,
    train,
    unshred,
    watch,
)
from pss_fast.cli.console import EXIT_USAGE, say
from pss_fast.cli.hints import with_hint
from pss_fast.errors import PssFastError, cause
from pss_fast.runtime.process import configure_process, limit_inflation

# These commands open no PDF of the user's. They start sooner without qpdf, and `doctor` must
# run even where a library is broken.
_READ_NO_PDF = "doctor", "example", "render", "report", "templates"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message} (see {self.prog} --help)")
        raise SystemExit(EXIT_USAGE)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """Takes leftover words as inputs, since options may follow the name of a job."""
        options, rest = super().parse_known_args(args, namespace)
        if "job" in options and not any(word.startswith("-") for word in rest):
            options.inputs += rest
            return options, []
        return options, rest


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit code."""
    options = _parse(arguments)
    configure_process()
    signal.signal(signal.SIGTERM, _exit_on_signal)
    try:
        if options.command not in _READ_NO_PDF:
            limit_inflation()
        return int(options.run(options))
    except PssFastError as error:
        say(f"pss-fast: {with_hint(error, options)}")
        return error.exit_code
    except KeyboardInterrupt:
        say("pss-fast: interrupted")
        return 128 + signal.SIGINT
    except OSError as error:  # standard output is closed or full
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            say(f"pss-fast: {cause(error)}")
        return 1


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="pss-fast", description="Puts scanned paper back into documents.")
    parser.add_argument("--version", action="version", version=f"pss-fast {__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", required=True, metavar="COMMAND"
    )
    jobs = split, review, export, watch, serve, read, group, templates, teach, unshred, regions
    tools = report, embed, evaluate, train, explain, example, shred, render, bench, doctor
    for command in (*jobs, *tools):
        command.add_to(commands)
    return parser.parse_args(arguments, argparse.Namespace(started=time.perf_counter()))


def _exit_on_signal(number: int, _: FrameType | None) -> NoReturn:
    """Raises `SystemExit`, so that half-written outputs are removed on the way out."""
    raise SystemExit(128 + number)
