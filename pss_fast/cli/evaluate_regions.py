"""`pss-fast evaluate`, for the regions of screenshots."""

import argparse
import json
from typing import TYPE_CHECKING

from pss_fast.cli.console import EXIT_DONE, print_table, progress_bar
from pss_fast.cli.shared_options import given

if TYPE_CHECKING:
    from pss_fast import RegionScores

_FORMAT = 1
_MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F1", "dice": "Dice", "iou": "IoU"}


def is_asked_for(options: argparse.Namespace) -> bool:
    from pss_fast.regions.labelme import holds_labelme

    return holds_labelme(options.labels or options.inputs[0])


def run(options: argparse.Namespace) -> int:
    from pss_fast import RegionFinder, evaluate_regions

    settings = given(options, ("model", "device"))
    finder = None
    if settings or not options.labels:
        finder = RegionFinder(**settings, workers=options.workers)
    with progress_bar("Finding regions", 0, "screenshots") as progress:
        scores = evaluate_regions(options.inputs, options.labels, finder=finder, progress=progress)
    if options.json:
        print(json.dumps({"format": _FORMAT, "scores": scores.as_json()}))
    else:
        print_region_scores(scores)
    return EXIT_DONE


def print_region_scores(scores: "RegionScores") -> None:
    rows = [
        [name, *(f"{getattr(measures, measure):.3f}" for measure in _MEASURES)]
        for name, measures in scores.classes.items()
    ]
    mean = ["Mean", *(f"{scores.mean(measure):.3f}" for measure in _MEASURES)]
    print_table([["Class", *_MEASURES.values()], *rows, mean])
    print(f"Pixel accuracy {scores.pixel_accuracy:.3f}, mIoU {scores.mean_iou:.3f}")
