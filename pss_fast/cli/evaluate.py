"""`pss-fast evaluate`"""

import argparse
import json
from pathlib import Path
from typing import Any

from pss_fast.cli import evaluate_groups, evaluate_regions, evaluate_shreds
from pss_fast.cli.console import EXIT_DONE, EXIT_PARTLY_FAILED, counted, say, show_log
from pss_fast.cli.profile_options import profile_of
from pss_fast.cli.scores import print_scores
from pss_fast.cli.shared_options import (
    add_command,
    add_labels_option,
    add_splitter_options,
)
from pss_fast.errors import OptionError
from pss_fast.runtime.process import limit_inflation

_FORMAT = 1


def add_to(commands: Any) -> None:
    parser = add_command(
        commands, "evaluate", "score splits, groups, rebuilt pages or regions against labels"
    )
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a scan to split, a manifest or OpenPSS file with results, or a folder of either; for "
        "groups, the documents, or the .json file that group wrote; for shreds, the "
        "pages.json that unshred wrote; for regions, LabelMe files or their folder",
    )
    add_labels_option(parser)
    add(
        "--give-count",
        action="store_true",
        help="tell the method the true number of documents or groups",
    )
    add("--json", action="store_true", help="print one JSON object, with the pages of each error")
    add_splitter_options(parser)
    evaluate_groups.add_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import evaluate
    from pss_fast.metrics import mean_scores

    show_log()
    limit_inflation()
    if options.inputs[0].suffix.lower() == ".csv":
        raise OptionError(f"{options.inputs[0]}: a result is scored from its .json form")
    for job in (evaluate_shreds, evaluate_groups, evaluate_regions):
        if job.is_asked_for(options):
            if options.method or options.linkage:
                raise OptionError(
                    "--method and --linkage are for splits; for groups, see --algorithm"
                )
            return int(job.run(options))
    with profile_of(options).splitter(options.workers) as splitter:
        results = evaluate(
            options.inputs,
            options.labels,
            splitter=splitter,
            give_count=options.give_count,
            password=options.password,
        )
    overall = mean_scores(result.scores for result in results.values())
    if options.json:
        streams = [
            {"source": name, **result._asdict(), "scores": result.scores.as_json()}
            for name, result in results.items()
        ]
        print(json.dumps({"format": _FORMAT, "scores": overall.as_json(), "streams": streams}))
    else:
        rows = [(name, result.scores) for name, result in results.items()]
        total = [(f"All {counted(len(rows), 'stream')}", overall)] * (len(rows) > 1)
        print_scores("Stream", rows + total, streams=True)
    damaged = {name: r.unreadable_at for name, r in results.items() if r.unreadable_at}
    for name, pages in damaged.items():
        say(f"pss-fast: {name}: {counted(len(pages), 'unreadable page')}, from page {pages[0]}")
    return EXIT_PARTLY_FAILED if damaged else EXIT_DONE
