"""The `pss-fast` command. Each subcommand is one thin module."""

import argparse
import ctypes
import logging
import os
import signal
import sys
import time
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from pss_fast import __version__
from pss_fast.cli import evaluate, example, explain, split, train
from pss_fast.cli.console import EXIT_USAGE, say
from pss_fast.cli.shared_options import explained
from pss_fast.errors import PssFastError, cause

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message} (see {self.prog} --help)")
        raise SystemExit(EXIT_USAGE)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="pss-fast", description="Puts scanned paper back into documents.")
    parser.add_argument("--version", action="version", version=f"pss-fast {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in (split, evaluate, train, explain, example):
        command.add_to(commands)
    options = parser.parse_args(arguments, argparse.Namespace(started=time.perf_counter()))

    configure_process()
    try:
        return int(options.run(options))
    except PssFastError as error:
        say(f"pss-fast: {explained(error, options)}")
        return EXIT_USAGE
    except KeyboardInterrupt:
        say("pss-fast: interrupted")
        return 128 + signal.SIGINT
    except OSError as error:  # standard output is closed or full
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            say(f"pss-fast: {cause(error)}")
        return 1


def configure_process() -> None:
    """Settings that only the owner of a process may make, and that the library leaves alone."""
    # Nothing here multiplies matrices in NumPy, and its idle threads would spin at start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What matters in the decoders' remarks reaches the user as a page's or a file's cause.
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())
    signal.signal(signal.SIGTERM, _leave)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc would hand each page's buffers back to the kernel, and fault them in again.
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)


def _leave(number: int, _: FrameType | None) -> NoReturn:
    """Unwinds, so that half-written outputs are removed."""
    raise SystemExit(128 + number)
