"""Defines the options and messages that `group`, `teach` and `evaluate` share."""

import argparse
from collections.abc import Iterable
from typing import TYPE_CHECKING, get_args

from pss_fast.cli.console import say
from pss_fast.cli.hints import with_hint
from pss_fast.cli.shared_options import given
from pss_fast.errors import InputError
from pss_fast.grouping.paper.catalogue import ENCODERS, LAYOUT, Pooling

if TYPE_CHECKING:
    from pss_fast import Grouper
    from pss_fast.grouping.groups import GroupedFile
    from pss_fast.grouping.teaching import Example

LEVELS = "template", "type"


def add_words_options(parser: argparse.ArgumentParser) -> None:
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("--read", action=switch, help="read first pages that have no text layer; default: on")
    add("--ocr", action=switch, help="read them with the slower OCR engine (extra `ocr`)")


def add_timeout_option(parser: argparse.ArgumentParser) -> None:
    help_text = "for a decoder that hangs; default: 120"
    parser.add_argument("--timeout", type=float, metavar="S", help=help_text)


def add_paper_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("other encoders and algorithms").add_argument
    help_text = f"{LAYOUT} sorts screenshots by layout; the others need the extra `encoders`"
    add("--encoder", choices=(*ENCODERS, LAYOUT), help=help_text)
    add("--pooling", choices=get_args(Pooling), help="for an encoder; default: the paper's")
    help_text = "default: linkage; for an encoder, kmeans with a count and dbscan without"
    add("--algorithm", choices=("linkage", "kmeans", "dbscan"), help=help_text)
    add("--eps", type=float, metavar="D", help="dbscan's cosine distance; default: at the knee")


def grouper_of(options: argparse.Namespace) -> "Grouper":
    from pss_fast import Grouper

    names = "model", "device", "read", "ocr", "encoder", "pooling", "timeout"
    return Grouper(workers=options.workers, **given(options, names))


def report_problems(
    files: "Iterable[GroupedFile | Example]", warnings: Iterable[str], options: argparse.Namespace
) -> None:
    """Prints each unreadable file's error with its hint, and the warnings."""
    for item in files:
        if item.error:
            error = InputError(item.error, hint=item.hint)
            say(f"pss-fast: {item.file}: {with_hint(error, options)}")
    for warning in warnings:
        say(f"pss-fast: {warning}")
