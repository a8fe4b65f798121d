"""Options that several commands have."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from pss_fast.errors import PasswordError

if TYPE_CHECKING:
    from pss_fast import Splitter

METHODS = ("sequence", "classifier", "top-k", "cluster", "switch", "viterbi", "mean-length")
# No real page's operators come near this. A file that inflates without end stops here.
_MAX_INFLATED_BYTES = 256 << 20


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add, password = parser.add_argument, os.environ.get("PSS_FAST_PASSWORD")
    add("--password", default=password, help="for encrypted PDFs; or set PSS_FAST_PASSWORD")
    add("--model", metavar="M", help="a bundled model's name or a model folder")


def add_labels_option(parser: argparse.ArgumentParser) -> None:
    help_text = "a file or folder; default: beside each scan"
    parser.add_argument("--labels", type=Path, metavar="PATH", help=help_text)


def add_workers_option(parser: argparse.ArgumentParser) -> None:
    help_text = "child processes; default: one for each core"
    parser.add_argument("--workers", type=int, metavar="N", help=help_text)


def add_splitter_options(parser: argparse.ArgumentParser) -> None:
    add_reading_options(parser)
    add = parser.add_argument
    add("--ocr", action="store_true", help="read the pages around doubtful cuts (extra `ocr`)")
    add("--method", choices=METHODS, default="sequence", help="default: sequence, the best")
    add(
        "--linkage",
        type=lambda text: int(text) if text.isdecimal() else text,
        default=1,
        metavar="N|all",
        help="for cluster: the pages to compare on each side of a gap; default: 1",
    )
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="where the model runs")
    add_workers_option(parser)


def prepare_reading(options: argparse.Namespace) -> None:
    """Fills in the defaults that need heavy imports, and limits what a PDF may inflate to."""
    import pikepdf.settings

    from pss_fast.runtime.workers import MAX_WORKERS, core_count
    from pss_fast.splitting.model import DEFAULT_MODEL

    pikepdf.settings.set_qpdf_limits(flate_max_memory=_MAX_INFLATED_BYTES)
    options.model = options.model or DEFAULT_MODEL
    if getattr(options, "workers", None) is None:
        options.workers = min(core_count(), MAX_WORKERS)


def start_splitter(options: argparse.Namespace, sure: float | None = None) -> "Splitter":
    from pss_fast import Splitter, export  # noqa: F401 - loaded once, before the workers fork

    prepare_reading(options)
    return Splitter(
        options.model,
        options.device,
        method=options.method,
        linkage=options.linkage,
        ocr=options.ocr,
        sure=sure,
        workers=options.workers,
    )


def explained(error: Exception, options: argparse.Namespace) -> str:
    needs_password = isinstance(error, PasswordError) and not options.password
    return f"{error}{'; give it with --password' if needs_password else ''}"
