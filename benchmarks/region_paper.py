"""The web page paper's three networks with its three optimisers, each on the same budget.

python benchmarks/region_paper.py [--keep DIR] [--plot PNG]      needs `train`, `render`, Chromium
"""

import json
from pathlib import Path

import region_sets
from tables import machine, print_table, streams_folder

from pss_fast import RegionFinder, evaluate_regions, train_regions
from pss_fast.training.regions.curves import plot_curves
from pss_fast.training.regions.fit import CurvePoint, Measures

NETWORKS = {"seg-unet": "Seg-UNet", "unet": "UNet", "fcn8": "FCN-8"}
OPTIMISERS = {"adam": "Adam", "adagrad": "Adagrad", "sgd": "SGD"}
EPOCHS, CHANNELS = 8, 16


def trained(keep: Path, network: str, optimiser: str) -> tuple[Path, dict]:
    folder = keep / f"{network}-{optimiser}"
    if not (notes := keep / f"{folder.name}.json").exists():
        inputs = [region_sets.real("train"), region_sets.front_pages(keep, 1280, 1, held_out=False)]
        budget = {"epochs": EPOCHS, "channels": CHANNELS}
        report = train_regions(
            inputs, folder, fit=network, optimiser=optimiser, force=True, **budget
        )
        facts = {"taught": report.taught, "held_out": report.after.mean_iou}
        notes.write_text(json.dumps(facts))
    return folder, json.loads(notes.read_text())


def curve_of(folder: Path) -> list[CurvePoint]:
    points = json.loads((folder / "curves.json").read_text())["curve"]
    return [
        CurvePoint(p["step"], Measures(**p["training"]), Measures(**p["held_out"])) for p in points
    ]


def compare(keep: Path, plot: Path | None) -> None:
    rows, curves, best = [], {}, {}
    for network, name in NETWORKS.items():
        runs = {optimiser: trained(keep, network, optimiser) for optimiser in OPTIMISERS}
        curves[name] = {OPTIMISERS[o]: curve_of(folder) for o, (folder, _) in runs.items()}
        best[name] = max(runs.values(), key=lambda run: run[1]["held_out"])[0]
        for optimiser, (folder, _) in runs.items():
            scores = evaluate_regions(region_sets.real("test"), finder=RegionFinder(folder))
            figures = scores.pixel_accuracy, *map(scores.mean, ("precision", "recall", "f1", "iou"))
            row = [f"{name}, {OPTIMISERS[optimiser]}"]
            rows.append([*row, *(f"{figure:.3f}" for figure in figures)])
    steps = curves[name]["Adam"][-1].step
    taught = runs["adam"][1]["taught"]
    print(f"{taught} screenshots, {EPOCHS} epochs, {steps} steps, {CHANNELS} channels\n")
    print_table(["", "Accuracy", "Precision", "Recall", "F1 and Dice", "mIoU"], rows)
    if plot:
        plot_curves(curves, steps / EPOCHS, plot)

    sets = {"Real sites": region_sets.real("test")}
    sets |= {f"{w} x {d}": region_sets.front_pages(keep, w, d) for w, d in region_sets.SCREENS}
    finders = {"Bundled": RegionFinder()} | {name: RegionFinder(f) for name, f in best.items()}
    rows = [
        [name, *(f"{region_sets.mean_iou(finder, s):.3f}" for s in sets.values())]
        for name, finder in finders.items()
    ]
    print()
    print_table(["mIoU", *sets], rows)


if __name__ == "__main__":
    parser = region_sets.parser(__doc__)
    parser.add_argument("--plot", type=Path, help="for the training curves")
    options = parser.parse_args()
    print(machine("torch"), end="\n\n")
    with streams_folder(options.keep) as scratch:
        compare(scratch, options.plot)
