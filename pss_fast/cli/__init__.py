"""The `pss-fast` command. Each subcommand is one thin module."""

import argparse
import os
import signal
import sys
import time
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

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
    regions,
    render,
    review,
    serve,
    shred,
    split,
    templates,
    train,
    unshred,
    watch,
)
from pss_fast.cli.console import EXIT_USAGE, say
from pss_fast.cli.hints import with_hint
from pss_fast.errors import PssFastError, cause
from pss_fast.runtime.process import configure_process


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message} (see {self.prog} --help)")
        raise SystemExit(EXIT_USAGE)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="pss-fast", description="Puts scanned paper back into documents.")
    parser.add_argument("--version", action="version", version=f"pss-fast {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    jobs = split, review, export, watch, serve, group, templates, unshred, regions
    for command in (*jobs, embed, evaluate, train, explain, example, shred, render, bench, doctor):
        command.add_to(commands)
    options = parser.parse_args(arguments, argparse.Namespace(started=time.perf_counter()))

    configure_process()
    signal.signal(signal.SIGTERM, _leave)
    try:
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


def _leave(number: int, _: FrameType | None) -> NoReturn:
    """Unwinds, so that half-written outputs are removed."""
    raise SystemExit(128 + number)
