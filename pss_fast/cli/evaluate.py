"""`pss-fast evaluate`"""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    counted,
    print_json,
    print_table,
    progress_bar,
    say,
    show_log,
)
from pss_fast.cli.group_options import LEVELS, add_paper_options, grouper_of, report_problems
from pss_fast.cli.jobs import add_job_option, check_job_inputs, check_job_options, take_job
from pss_fast.cli.profile_options import add_profile_options, given_settings, profile_of
from pss_fast.cli.reports import print_boundary_scores
from pss_fast.cli.shared_options import add_command, add_labels_option, add_splitter_options, given
from pss_fast.errors import OptionError

_FORMAT = 1
# Any of these options asks for the job `group`.
_GROUP_OPTIONS = "level", "plot", "encoder", "pooling", "algorithm", "eps"
_OPTIONS_BY_JOB = {
    "split": ("model", "device", "read", "ocr", "give_count", "method", "linkage"),
    "group": ("model", "device", "read", "ocr", "give_count", *_GROUP_OPTIONS),
    "unshred": (),
    "regions": ("model", "device"),
}
_GROUP_MEASURES = "ARI", "NMI", "Homogeneity", "Completeness", "V-measure", "Silhouette"
_REGION_MEASURES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "dice": "Dice",
    "iou": "IoU",
}


def add_to(commands: Any) -> None:
    parser = add_command(
        commands, "evaluate", "score splits, groups, rebuilt pages or regions against labels"
    )
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="for split, a scan, a manifest or OpenPSS file with results, or a folder of either; "
        "for group, the documents, or the .json file that group wrote; for unshred, the "
        "pages.json that it wrote; for regions, LabelMe files or their folder",
    )
    add_job_option(parser, _OPTIONS_BY_JOB)
    add_labels_option(parser)
    add(
        "--give-count",
        action="store_true",
        help="tell the method the true number of documents or groups",
    )
    add("--json", action="store_true", help="print one JSON object, with the pages of each error")
    add(
        "--simulate-review",
        type=_share,
        metavar="SHARE",
        help="first let the labels answer this share of the decisions, such as 0.1 or 10%%",
    )
    add_splitter_options(parser)
    add_profile_options(parser, of_files=False)
    add = parser.add_argument_group("for the job group").add_argument
    add("--level", choices=LEVELS, help="group the documents; each one's folder is its label")
    add("--plot", type=Path, metavar="SVG", help="write a t-SNE plot, coloured by the labels")
    add("--force", action="store_true", help="replace an earlier plot")
    add_paper_options(parser)
    parser.set_defaults(run=run)


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no share, such as 0.1 or 10%") from None


def run(options: argparse.Namespace) -> int:
    show_log()
    take_job(options, _OPTIONS_BY_JOB)
    if options.inputs[0].suffix.lower() == ".csv":
        raise OptionError(f"{options.inputs[0]}: a result is scored from its .json form")
    if options.job:
        check_job_options(options, _OPTIONS_BY_JOB)
        check_job_inputs(options)
    job = options.job or _inferred_job(options)
    if job == "split":
        return _evaluate_splits(options)
    if options.method or options.linkage:
        raise OptionError("--method and --linkage are for splits; for groups, see --algorithm")
    others = given_settings(options).keys() - {*_OPTIONS_BY_JOB["group"], "timeout"}
    for name in [*others, *given(options, ("profile", "simulate_review"))]:
        raise OptionError(f"--{name.replace('_', '-')} is for the job split, not for {job}")
    if job == "group":
        return _evaluate_groups(options)
    if job == "unshred":
        return _evaluate_shreds(options)
    return _evaluate_regions(options)


def _inferred_job(options: argparse.Namespace) -> str:
    from pss_fast.regions.labelme import holds_labelme
    from pss_fast.shreds.evaluation import is_stored_unshredding

    if is_stored_unshredding(_unshred_result(options)):
        return "unshred"
    if given(options, _GROUP_OPTIONS) or _is_stored_grouping(options):
        return "group"
    if holds_labelme(options.labels or options.inputs[0]):
        return "regions"
    return "split"


def _evaluate_splits(options: argparse.Namespace) -> int:
    from pss_fast import Indexing, Layout, evaluate
    from pss_fast.metrics import mean_scores

    # Tags, fields and names change no cut.
    untagged = {"templates": None, "classes": None, "indexing": Indexing(), "layout": Layout()}
    profile = replace(profile_of(options), **untagged)  # type: ignore[arg-type]
    with profile.splitter(options.workers) as splitter:
        settings = given(options, ("give_count", "password", "simulate_review"))
        settings["count"] = profile.count
        results = evaluate(options.inputs, options.labels, splitter=splitter, **settings)
    overall = mean_scores(result.scores for result in results.values())
    if options.json:
        streams = [
            {"source": name, **result._asdict(), "scores": result.scores.as_json()}
            for name, result in results.items()
        ]
        print_json({"format": _FORMAT, "scores": overall.as_json(), "streams": streams})
    else:
        rows = [(name, result.scores) for name, result in results.items()]
        if len(rows) > 1:
            rows.append((f"All {counted(len(rows), 'stream')}", overall))
        print_boundary_scores("Stream", rows, streams=True)
    damaged = {name: r.unreadable_at for name, r in results.items() if r.unreadable_at}
    for name, pages in damaged.items():
        say(f"pss-fast: {name}: {counted(len(pages), 'unreadable page')}, from page {pages[0]}")
    return EXIT_PARTLY_FAILED if damaged else EXIT_DONE


def _evaluate_groups(options: argparse.Namespace) -> int:
    from pss_fast import evaluate_groups
    from pss_fast.files.outputs import Inputs, check_file

    if options.plot:
        check_file(options.plot, (".svg",), Inputs(), options.force)
    settings = given(options, ("level", "give_count", "algorithm", "eps", "password"))
    with (
        nullcontext() if _is_stored_grouping(options) else grouper_of(options) as grouper,
        progress_bar("Reading", 0, "documents") as progress,
    ):
        result = evaluate_groups(
            options.inputs, options.labels, grouper=grouper, progress=progress, **settings
        )
    if options.plot:
        result.write_plot(options.plot, force=options.force)
    scores = result.scores
    if options.json:
        print_json({"format": _FORMAT, "scores": scores._asdict()})
    else:
        values = ("-" if value is None else f"{value:.4f}" for value in scores)
        rows = [[title, value] for title, value in zip(_GROUP_MEASURES, values, strict=False)]
        rows += [["Clusters", f"{scores.cluster_count:,}"], ["Noise", f"{scores.noise_share:.1%}"]]
        print_table(rows)
    if result.grouping is None:
        return EXIT_DONE
    report_problems(result.grouping.items, result.grouping.warnings, options)
    return EXIT_PARTLY_FAILED if any(item.error for item in result.grouping.items) else EXIT_DONE


def _is_stored_grouping(options: argparse.Namespace) -> bool:
    from pss_fast.grouping.evaluation import is_stored_grouping

    return len(options.inputs) == 1 and is_stored_grouping(options.inputs[0])


def _evaluate_shreds(options: argparse.Namespace) -> int:
    from pss_fast import evaluate_shreds

    result = _unshred_result(options)
    if len(options.inputs) > 1 or not options.labels or result.suffix.lower() != ".json":
        raise OptionError("name one result of unshred, and its true order with --labels")
    scores = evaluate_shreds(result, options.labels)
    if options.json:
        print_json({"format": _FORMAT, "scores": scores._asdict()})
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


def _unshred_result(options: argparse.Namespace) -> Path:
    """Returns the first input or, if that is the folder that `unshred` wrote, its result file."""
    from pss_fast.shreds.manifest import MANIFEST

    path: Path = options.inputs[0]
    # The same folder may hold a split too.
    is_meant = options.job == "unshred" or (options.labels and options.labels.name == "truth.json")
    return path / MANIFEST if is_meant and path.is_dir() else path


def _evaluate_regions(options: argparse.Namespace) -> int:
    from pss_fast import RegionFinder, evaluate_regions

    settings = given(options, ("model", "device"))
    finder = None
    if settings or not options.labels:
        finder = RegionFinder(**settings, workers=options.workers)
    with progress_bar("Finding regions", 0, "screenshots") as progress:
        scores = evaluate_regions(options.inputs, options.labels, finder=finder, progress=progress)
    if options.json:
        print_json({"format": _FORMAT, "scores": scores.as_json()})
        return EXIT_DONE
    rows = [
        [name, *(f"{getattr(measures, measure):.3f}" for measure in _REGION_MEASURES)]
        for name, measures in scores.classes.items()
    ]
    mean = ["Mean", *(f"{scores.mean(measure):.3f}" for measure in _REGION_MEASURES)]
    print_table([["Class", *_REGION_MEASURES.values()], *rows, mean])
    print(f"Pixel accuracy {scores.pixel_accuracy:.3f}, mIoU {scores.mean_iou:.3f}")
    return EXIT_DONE
