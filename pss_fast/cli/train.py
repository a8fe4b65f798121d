"""`pss-fast train`"""

import argparse
import json
from pathlib import Path
from typing import Any

from pss_fast.cli import train_regions
from pss_fast.cli.console import EXIT_DONE, EXIT_PARTLY_FAILED, counted, say, show_log
from pss_fast.cli.scores import print_scores
from pss_fast.cli.shared_options import (
    add_command,
    add_labels_option,
    add_reading_options,
    add_workers_option,
    model_argument,
)
from pss_fast.runtime.process import limit_inflation

_FORMAT = 1


def add_to(commands: Any) -> None:
    parser = add_command(commands, "train", "adapt a model to your own paper or screenshots")
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        type=Path,
        metavar="INPUT",
        help="a labelled scan, a folder of those, or a folder in which each file is one document; "
        "for regions, LabelMe files or their folder",
    )
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the model folder to write")
    add_labels_option(parser)
    add(
        "--fit",
        choices=("scorer", "encoder", "vgg16", *train_regions.NETWORKS),
        help="default: scorer for scans, in seconds, and regions for screenshots; all but scorer "
        "need the extra `train`",
    )
    help_text = "default: 10 for encoder, 20 for vgg16 and regions, 500 for the others"
    add("--epochs", type=int, metavar="N", help=help_text)
    add(
        "--force",
        action="store_true",
        help="replace a model in that folder, and write it even if it or the files fail a check",
    )
    add("--json", action="store_true", help="print the report as one JSON object")
    add_reading_options(parser)
    add_workers_option(parser)
    train_regions.add_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import train
    from pss_fast.splitting.model import DEFAULT_MODEL

    limit_inflation()
    show_log()
    if train_regions.is_asked_for(options):
        return train_regions.run(options)
    options.model, options.fit = options.model or DEFAULT_MODEL, options.fit or "scorer"
    names = "labels", "model", "fit", "epochs", "password", "force", "workers"
    report = train(options.inputs, options.output, **{n: getattr(options, n) for n in names})

    method = "" if options.fit != "vgg16" else f" --method {'classifier' if report else 'cluster'}"
    usage = f"wrote {options.output}; use it with --model {model_argument(options.output)}{method}"
    if options.json:
        facts = report.as_json() if report else {}
        print(json.dumps({"format": _FORMAT, "model": str(options.output), **facts}))
    if report is None:
        say(usage)
        return EXIT_DONE
    if not options.json:
        title = f"On {counted(report.held_out_pages, 'held-out page')}"
        print_scores(title, [("Before", report.before), ("After", report.after)], streams=False)
    if not report.was_written:
        say(train_regions.NOT_WRITTEN)
        return EXIT_PARTLY_FAILED
    say(f"{counted(report.documents, 'document')}, {counted(report.pages, 'page')}; {usage}")
    if report.is_worse:
        say(f"pss-fast: the new model is worse on these pages; keep using {options.model}")
    if report.unreadable_pages:
        say(f"pss-fast: {counted(report.unreadable_pages, 'unreadable page')} taught nothing")
    return EXIT_PARTLY_FAILED if report.unreadable_pages else EXIT_DONE
