"""Defines the options that several commands have."""

import argparse
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pss_fast.service.choices import choice

METHODS = ("sequence", "classifier", "top-k", "cluster", "switch", "viterbi", "mean-length")


def add_command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    sentence = f"{summary[0].upper()}{summary[1:]}."
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=sentence)
    return parser


def add_password_option(parser: argparse.ArgumentParser) -> None:
    password, help_text = os.environ.get("PSS_FAST_PASSWORD"), "or set PSS_FAST_PASSWORD"
    parser.add_argument("--password", default=password, help=f"for encrypted PDFs; {help_text}")


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add_password_option(parser)
    add_model_option(parser)


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="M", help="a bundled model's name or a model folder")


def add_join_option(parser: argparse.ArgumentParser, help_text: str) -> None:
    parser.add_argument("--join", action=argparse.BooleanOptionalAction, help=help_text)


def add_source_option(parser: argparse.ArgumentParser) -> None:
    help_text = "if the scan has moved; for joined files, their folder"
    parser.add_argument("--source", type=Path, metavar="SCAN", help=help_text)


def add_labels_option(parser: argparse.ArgumentParser) -> None:
    help_text = "a file or folder; default: beside each scan"
    parser.add_argument("--labels", type=Path, metavar="PATH", help=help_text)


def add_workers_option(parser: argparse.ArgumentParser, more: str = "") -> None:
    help_text = f"worker processes; default: up to one for each core{more}"
    parser.add_argument("--workers", type=int, metavar="N", help=help_text)


def add_device_option(
    parser: argparse.ArgumentParser, purpose: str = "where the model runs"
) -> None:
    help_text = f"{purpose}; default: auto"
    parser.add_argument("--device", type=choice, choices=("auto", "cpu", "cuda"), help=help_text)


def add_read_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--read",
        action=argparse.BooleanOptionalAction,
        help="read the head and foot of pages without a text layer; default: on",
    )


def add_splitter_options(parser: argparse.ArgumentParser, more_workers: str = "") -> None:
    add_reading_options(parser)
    add_read_option(parser)
    add = parser.add_argument
    add(
        "--ocr",
        action=argparse.BooleanOptionalAction,
        help="read the pages around doubtful cuts (extra `ocr`)",
    )
    add("--method", type=choice, choices=METHODS, help="default: sequence, the best")
    add(
        "--linkage",
        type=lambda text: int(text) if text.isdecimal() else text,
        metavar="N|all",
        help="for cluster: the pages to compare on each side of a gap; default: 1",
    )
    add_device_option(parser)
    add_workers_option(parser, more_workers)


def given(options: argparse.Namespace, names: Collection[str]) -> dict[str, Any]:
    """Returns those of the named options that were given, so the rest keep the API's defaults."""
    return {
        key: value for key, value in vars(options).items() if key in names and value is not None
    }
