"""`pss-fast evaluate`, for groups."""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path

from pss_fast.cli.console import EXIT_DONE, EXIT_PARTLY_FAILED, print_table, progress_bar
from pss_fast.cli.group import report_problems
from pss_fast.cli.group_options import LEVELS, add_paper_options, grouper_of
from pss_fast.cli.shared_options import given

_FORMAT = 1
_TITLES = "ARI", "NMI", "Homogeneity", "Completeness", "V-measure", "Silhouette"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("groups, in place of splits").add_argument
    add("--level", choices=LEVELS, help="group the documents; each one's folder is its label")
    add("--plot", type=Path, metavar="SVG", help="write a t-SNE plot, coloured by the labels")
    add("--force", action="store_true", help="replace an earlier plot")
    add_paper_options(parser)


def is_asked_for(options: argparse.Namespace) -> bool:
    return bool(
        given(options, ("level", "plot", "encoder", "pooling", "algorithm", "eps"))
    ) or _is_stored(options)


def run(options: argparse.Namespace) -> int:
    from pss_fast import evaluate_groups
    from pss_fast.files.outputs import Inputs, check_file

    if options.plot:
        check_file(options.plot, (".svg",), Inputs(), options.force)
    settings = given(options, ("level", "give_count", "algorithm", "eps", "password"))
    with (
        nullcontext() if _is_stored(options) else grouper_of(options) as grouper,
        progress_bar("Reading", 0, "documents") as progress,
    ):
        result = evaluate_groups(
            options.inputs, options.labels, grouper=grouper, progress=progress, **settings
        )
    if options.plot:
        result.write_plot(options.plot, force=options.force)
    scores = result.scores
    if options.json:
        print(json.dumps({"format": _FORMAT, "scores": scores._asdict()}))
    else:
        values = ("-" if value is None else f"{value:.4f}" for value in scores)
        rows = [[title, value] for title, value in zip(_TITLES, values, strict=False)]
        print_table(
            [
                *rows,
                ["Clusters", f"{scores.cluster_count:,}"],
                ["Noise", f"{scores.noise_share:.1%}"],
            ]
        )
    if result.grouping is None:
        return EXIT_DONE
    report_problems(result.grouping)
    return EXIT_PARTLY_FAILED if any(item.error for item in result.grouping.items) else EXIT_DONE


def _is_stored(options: argparse.Namespace) -> bool:
    from pss_fast.grouping.evaluation import is_stored_grouping

    return len(options.inputs) == 1 and is_stored_grouping(options.inputs[0])
