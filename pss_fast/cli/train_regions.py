"""`pss-fast train`, on labelled screenshots."""

import argparse
import json

from pss_fast.cli.console import EXIT_DONE, EXIT_PARTLY_FAILED, counted, print_table, say
from pss_fast.cli.shared_options import given, model_argument
from pss_fast.errors import OptionError

NETWORKS = "regions", "seg-unet", "unet", "fcn8"
NOT_WRITTEN = "pss-fast: the new model is worse, and was not written; --force writes it even so"

_FORMAT = 1


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the web page paper's networks").add_argument
    add("--optimiser", choices=("adam", "adagrad", "sgd"), help="default: adam")
    add("--channels", type=int, metavar="N", help="of the first level; default: 64, the full size")


def is_asked_for(options: argparse.Namespace) -> bool:
    from pss_fast.regions.labelme import holds_labelme

    is_named = options.fit in NETWORKS or given(options, ("optimiser", "channels"))
    return bool(is_named) or any(map(holds_labelme, options.inputs[:1]))


def run(options: argparse.Namespace) -> int:
    from pss_fast import train_regions

    if options.labels or not options.inputs:
        raise OptionError("name the LabelMe files as inputs; each of them names its screenshot")
    names = "model", "fit", "epochs", "optimiser", "channels", "force"
    report = train_regions(options.inputs, options.output, **given(options, names))
    if options.json:
        print(json.dumps({"format": _FORMAT, "model": str(options.output), **report.as_json()}))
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
        say(NOT_WRITTEN)
        return EXIT_PARTLY_FAILED
    model = model_argument(options.output)
    say(f"wrote {options.output}, with curves.png; use it with --model {model}")
    if report.is_worse:
        say("pss-fast: the new model is worse on these screenshots than the one before")
    return EXIT_DONE
