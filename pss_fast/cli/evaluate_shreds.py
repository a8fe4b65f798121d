"""`pss-fast evaluate`, for pages that were put together from strips."""

import argparse
import json
from pathlib import Path

from pss_fast.cli.console import EXIT_DONE, print_table
from pss_fast.errors import OptionError

_FORMAT = 1


def is_asked_for(options: argparse.Namespace) -> bool:
    from pss_fast.shreds.evaluation import is_stored_unshredding

    return is_stored_unshredding(_result(options))


def _result(options: argparse.Namespace) -> Path:
    from pss_fast.shreds.earlier import MANIFEST

    path: Path = options.inputs[0]
    # The same folder may hold a split too.
    is_meant = path.is_dir() and options.labels and options.labels.name == "truth.json"
    return path / MANIFEST if is_meant else path


def run(options: argparse.Namespace) -> int:
    from pss_fast import evaluate_shreds

    if len(options.inputs) > 1 or not options.labels:
        raise OptionError("name one result of unshred, and its true order with --labels")
    scores = evaluate_shreds(_result(options), options.labels)
    if options.json:
        print(json.dumps({"format": _FORMAT, "scores": scores._asdict()}))
        return EXIT_DONE
    print_table(
        [
            ["Strips on the right page", f"{scores.accuracy:.4f}"],
            ["Purity", f"{scores.purity:.4f}"],
            ["Neighbour accuracy", f"{scores.neighbour_accuracy:.4f}"],
            ["Pages", f"{scores.page_count:,}"],
            ["True pages", f"{scores.true_page_count:,}"],
            ["Unplaced, but not blank", f"{scores.unplaced:,}"],
        ]
    )
    return EXIT_DONE
