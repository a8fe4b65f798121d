"""How well the bundled model finds regions, and sorts pages by layout.

python benchmarks/regions.py [--keep DIR]      needs the extra `render`, and Chromium
"""

from pathlib import Path

import numpy as np
import region_sets
from PIL import Image
from sklearn.metrics import adjusted_rand_score
from tables import print_table, streams_folder

from pss_fast import Grouper, RegionFinder, evaluate_regions
from pss_fast.metrics.masks import confusion, score_confusion
from pss_fast.regions.labelme import find_labels
from pss_fast.regions.shapes import CLASSES, draw_mask

MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F1 and Dice", "iou": "IoU"}


def real_sites(finder: RegionFinder) -> None:
    scores = evaluate_regions(region_sets.real("test"), finder=finder)
    rows = [
        [name, *(f"{getattr(measures, m):.3f}" for m in MEASURES)]
        for name, measures in scores.classes.items()
    ]
    rows.append(["Mean", *(f"{scores.mean(m):.3f}" for m in MEASURES)])
    print_table(["Class", *MEASURES.values()], rows)
    files = find_labels([region_sets.real("test")])
    masks = (draw_mask(file.regions, file.size, CLASSES) for file in files)
    blank = score_confusion(sum(confusion(m, Image.new("P", m.size), 5) for m in masks), CLASSES)
    print(
        f"\nPixel accuracy {scores.pixel_accuracy:.3f}; all background: mIoU {blank.mean_iou:.3f}\n"
    )


def screens(finder: RegionFinder, keep: Path) -> None:
    rows = []
    for width, density in (*region_sets.SCREENS, region_sets.PHONE):
        files = find_labels([region_sets.front_pages(keep, width, density)])
        counts, right = np.zeros((2, 5, 5), int), 0
        for file in files:
            truth, gauged = draw_mask(file.regions, file.size, CLASSES), finder.find(file.image)
            right += (is_right := gauged.density == density)
            told = gauged if is_right else finder.find(file.image, density=density)
            counts += [confusion(truth, page.mask(), 5) for page in (gauged, told)]
        scores, if_told = (score_confusion(part, CLASSES) for part in counts)
        ious = [f"{scores.classes[c].iou:.2f}" if c in scores.classes else "" for c in CLASSES[1:]]
        name = f"{width * density} = {width} x {density}"
        found = f"{right} of {len(files)}"
        rows.append([name, *ious, f"{scores.mean_iou:.3f}", found, f"{if_told.mean_iou:.3f}"])
    names = [name.title() for name in CLASSES[1:]]
    print_table(
        ["Pixels = window x density", *names, "mIoU", "Density right", "mIoU if told"], rows
    )


def layouts(keep: Path) -> None:
    files = sorted(region_sets.site_folders(keep).glob("*/*.png"))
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
        [f"{len(files)} pages of {len(set(sites))} sites", "ARI, number known", "Unknown"], rows
    )


if __name__ == "__main__":
    with streams_folder(region_sets.parser(__doc__).parse_args().keep) as folder:
        real_sites(bundled := RegionFinder())
        screens(bundled, folder)
        layouts(folder)
