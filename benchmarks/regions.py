"""How well the bundled model finds regions, and sorts pages by layout.

python benchmarks/regions.py [--keep DIR]      needs the extra `render`, and Chromium
"""

from pathlib import Path

import numpy as np
import region_sets
from sklearn.metrics import adjusted_rand_score
from tables import print_table, streams_folder

from pss_fast import Grouper, RegionFinder
from pss_fast.metrics.masks import confusion, score_confusion
from pss_fast.regions.labelme import find_labels
from pss_fast.regions.shapes import CLASSES, draw_mask

MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F1 and Dice", "iou": "IoU"}


def counted(finder: RegionFinder, folder: Path, density: float) -> tuple[np.ndarray, str]:
    """Each screenshot's confusion by default and if told its density; how often that is right."""
    counts, right = [], 0
    for file in find_labels([folder]):
        truth, gauged = draw_mask(file.regions, file.size, CLASSES), finder.find(file.image)
        right += (is_right := gauged.density == density)
        told = gauged if is_right else finder.find(file.image, density=density)
        counts.append([confusion(truth, page.mask(), len(CLASSES)) for page in (gauged, told)])
    return np.array(counts), f"{right} of {len(counts)}"


def mean_iou(counts: np.ndarray) -> float:
    return score_confusion(counts.sum(0), CLASSES).mean_iou


def real_sites(finder: RegionFinder) -> None:
    both, right = counted(finder, region_sets.real("test"), 0.5)
    scores = score_confusion((counts := both[:, 0]).sum(0), CLASSES)
    rows = [
        [name, *(f"{getattr(measures, m):.3f}" for m in MEASURES)]
        for name, measures in scores.classes.items()
    ]
    rows.append(["Mean", *(f"{scores.mean(m):.3f}" for m in MEASURES)])
    print_table(["Class", *MEASURES.values()], rows)
    blank = counts.sum(2, keepdims=True) * (np.arange(len(CLASSES)) == 0)
    draws = np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))
    low, high = np.percentile([mean_iou(counts[drawn]) for drawn in draws], [5, 95])
    print(f"\nPixel accuracy {scores.pixel_accuracy:.3f}; all background {mean_iou(blank):.3f}")
    print(f"mIoU of 90% of resamples of the sites: {low:.3f} to {high:.3f}")
    print(f"Density right: {right}; mIoU if told {mean_iou(both[:, 1]):.3f}\n")


def screens(finder: RegionFinder, keep: Path) -> None:
    rows = []
    for width, density in (*region_sets.SCREENS, region_sets.PHONE):
        counts, found = counted(finder, region_sets.front_pages(keep, width, density), density)
        scores, if_told = (score_confusion(part, CLASSES) for part in counts.sum(0))
        ious = [f"{scores.classes[c].iou:.2f}" if c in scores.classes else "" for c in CLASSES[1:]]
        name = f"{width * density} = {width} x {density}"
        rows.append([name, *ious, f"{scores.mean_iou:.3f}", found, f"{if_told.mean_iou:.3f}"])
    names = [name.title() for name in CLASSES[1:]]
    print_table(
        ["Pixels = window x density", *names, "mIoU", "Density right", "mIoU if told"], rows
    )


def layouts(folder: Path, kind: str) -> None:
    files = sorted(folder.glob("*/*.png"))
    sites = [file.parent.name for file in files]
    rows = []
    for name, encoder in (("`--encoder regions`", "regions"), ("The model for documents", None)):
        grouper = Grouper(encoder=encoder, ocr=False)
        read = grouper.read(files)
        results = (grouper.group(read, count=count).items for count in (len(set(sites)), None))
        groups = ([-n if i.group is None else i.group for n, i in enumerate(r, 1)] for r in results)
        rows.append([name, *(f"{adjusted_rand_score(sites, found):.2f}" for found in groups)])
    print()
    print_table(
        [f"{len(files)} pages of {len(set(sites))} {kind}", "ARI, number known", "Unknown"], rows
    )


if __name__ == "__main__":
    with streams_folder(region_sets.parser(__doc__).parse_args().keep) as folder:
        real_sites(bundled := RegionFinder())
        screens(bundled, folder)
        layouts(region_sets.refilled_layouts(folder), "layouts")
        layouts(region_sets.site_folders(folder), "sites")
