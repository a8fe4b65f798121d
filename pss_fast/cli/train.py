"""`pss-fast train`"""

import argparse
import shlex
from pathlib import Path
from typing import Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    counted,
    print_json,
    print_table,
    say,
    show_log,
)
from pss_fast.cli.jobs import add_job_option, check_job_inputs, check_job_options, take_job
from pss_fast.cli.reports import print_boundary_scores
from pss_fast.cli.shared_options import (
    add_command,
    add_device_option,
    add_labels_option,
    add_read_option,
    add_reading_options,
    add_workers_option,
    given,
)
from pss_fast.errors import OptionError

_FORMAT = 1
_FITS_BY_JOB = {
    "split": ("scorer", "encoder", "vgg16"),
    "regions": ("regions", "seg-unet", "unet", "fcn8"),
}
_OPTIONS_BY_JOB = {"split": ("labels", "read"), "regions": ("optimiser", "channels")}
_NOT_WRITTEN = "pss-fast: the new model is worse, and was not written; --force writes it even so"


def add_to(commands: Any) -> None:
    parser = add_command(commands, "train", "adapt a model to your own paper or screenshots")
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="a labelled scan, a folder of those, or a folder in which each file is one document; "
        "for regions, LabelMe files or their folder",
    )
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the model folder to write")
    add_job_option(parser, _OPTIONS_BY_JOB)
    add_labels_option(parser)
    add(
        "--fit",
        choices=(*_FITS_BY_JOB["split"], *_FITS_BY_JOB["regions"]),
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
    add_read_option(parser)
    add_device_option(parser, "where a network is trained")
    add_workers_option(parser)
    add = parser.add_argument_group("the web page paper's networks").add_argument
    add("--optimiser", choices=("adam", "adagrad", "sgd"), help="default: adam")
    add("--channels", type=int, metavar="N", help="of the first level; default: 64, the full size")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    show_log()
    take_job(options, _OPTIONS_BY_JOB)
    if options.job:
        check_job_options(options, _OPTIONS_BY_JOB)
        fits = _FITS_BY_JOB[options.job]
        if options.fit not in (None, *fits):
            raise OptionError(
                f"for the job {options.job}, --fit is one of {', '.join(fits)}, not {options.fit}"
            )
        check_job_inputs(options)
    if (options.job or _inferred_job(options)) == "regions":
        return _train_regions(options)
    return _train_splitting(options)


def _inferred_job(options: argparse.Namespace) -> str:
    from pss_fast.regions.labelme import holds_labelme

    if options.fit in _FITS_BY_JOB["regions"] or given(options, _OPTIONS_BY_JOB["regions"]):
        return "regions"
    if options.inputs and holds_labelme(options.inputs[0]):
        return "regions"
    return "split"


def _train_splitting(options: argparse.Namespace) -> int:
    from pss_fast import train
    from pss_fast.splitting.model import DEFAULT_MODEL

    base = options.model or DEFAULT_MODEL
    settings = given(options, ("labels", "fit", "read", "epochs", "password", "force", "device"))
    report = train(options.inputs, options.output, model=base, workers=options.workers, **settings)

    usage = f"wrote {options.output}; use it with --model {_model_argument(options.output)}"
    if options.fit == "vgg16":
        usage += f" --method {'classifier' if report else 'cluster'}"
    if options.json:
        facts = report.as_json() if report else {}
        print_json({"format": _FORMAT, "model": str(options.output), **facts})
    if report is None:
        say(usage)
        return EXIT_DONE
    if not options.json:
        title = f"On {counted(report.held_out_pages, 'held-out page')}"
        rows = [("Before", report.before), ("After", report.after)]
        print_boundary_scores(title, rows, streams=False)
    if not report.was_written:
        say(_NOT_WRITTEN)
        return EXIT_PARTLY_FAILED
    say(f"{counted(report.documents, 'document')}, {counted(report.pages, 'page')}; {usage}")
    if report.is_worse:
        say(f"pss-fast: the new model is worse on these pages; keep using {base}")
    if report.unreadable_pages:
        say(f"pss-fast: {counted(report.unreadable_pages, 'unreadable page')} taught nothing")
    return EXIT_PARTLY_FAILED if report.unreadable_pages else EXIT_DONE


def _train_regions(options: argparse.Namespace) -> int:
    from pss_fast import train_regions

    if options.labels or not options.inputs:
        raise OptionError("name the LabelMe files as inputs; each of them names its screenshot")
    names = "model", "fit", "epochs", "optimiser", "channels", "force", "device"
    report = train_regions(options.inputs, options.output, **given(options, names))
    if options.json:
        print_json({"format": _FORMAT, "model": str(options.output), **report.as_json()})
    elif report.before and report.after:
        both = report.before, report.after
        rows = [
            [name, *(f"{s.classes[name].iou:.3f}" if name in s.classes else "-" for s in both)]
            for name in report.before.classes | report.after.classes
        ]
        title = f"IoU on {counted(report.held_out, 'held-out screenshot')}"
        print_table(
            [[title, "Before", "After"], *rows, ["Mean", *(f"{s.mean_iou:.3f}" for s in both)]]
        )
    else:
        say("pss-fast: with fewer than 5 screenshots, none is held out to score the model on")
    if not report.was_written:
        say(_NOT_WRITTEN)
        return EXIT_PARTLY_FAILED
    model = _model_argument(options.output)
    say(f"wrote {options.output}, with curves.png; use it with --model {model}")
    if report.is_worse:
        say("pss-fast: the new model is worse on these screenshots than the one before")
    return EXIT_DONE


def _model_argument(folder: Path) -> str:
    """Returns the folder as it must be typed after `--model` in a shell."""
    from pss_fast.runtime.models import BUNDLED, current_name

    # The bare name would mean the bundled model.
    if (BUNDLED / current_name(folder.name)).exists():
        return shlex.quote(f"{folder}/")
    return shlex.quote(str(folder))
