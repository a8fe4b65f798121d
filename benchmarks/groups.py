"""How well `pss-fast group` finds templates and types, and flags unseen templates.

python benchmarks/groups.py [--ocr] [--no-read] [--keep DIR]
"""

import argparse
from pathlib import Path

import numpy as np
from group_sets import GroupSet, group_sets
from sklearn.metrics import roc_auc_score
from tables import machine, print_table, streams_folder

from pss_fast import Grouper
from pss_fast.grouping.pipeline import EmbeddedCollection
from pss_fast.metrics.clusters import score_clusters
from pss_fast.training.grouping.cached_ocr import CachedOcr


def accuracy(grouper: Grouper, read: EmbeddedCollection, documents: GroupSet) -> list[str]:
    def scores(count: int | None):
        grouping = grouper.group(read, level=documents.level, count=count)
        return score_clusters(documents.labels, [item.group for item in grouping.items])

    count = len(set(documents.labels))
    given, unknown = scores(count), scores(None)
    found = f"{unknown.cluster_count} of {count}"
    return [f"{given.ari:.3f}", f"{unknown.ari:.3f}", found, f"{unknown.noise_share:.0%}"]


def unseen(grouper: Grouper, read: EmbeddedCollection, documents: GroupSet) -> list[str]:
    """Each template is left out in turn. Half of the others' documents are grouped and saved."""
    labels = np.array(documents.labels)
    is_saved = np.array(
        [(labels[:row] == label).sum() % 2 == 0 for row, label in enumerate(labels)]
    )
    results = []
    for left_out in np.unique(labels):
        is_in_index = is_saved & (labels != left_out)
        index = grouper.group(read.subset(np.flatnonzero(is_in_index))).template_index()
        items = grouper.group(read.subset(np.flatnonzero(~is_in_index)), templates=index).items
        is_new = labels[~is_in_index] == left_out
        flagged = np.array([item.unseen is not False for item in items])
        novelty = [np.finfo("f4").max if item.novelty is None else item.novelty for item in items]
        results.append(
            (roc_auc_score(is_new, novelty), flagged[is_new].mean(), flagged[~is_new].mean())
        )
    auroc, caught, false_alarms = np.mean(results, axis=0)
    return [f"{auroc:.3f}", f"{caught:.0%}", f"{false_alarms:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ocr", action="store_true", help="read with the extra `ocr`")
    parser.add_argument("--no-read", action="store_true", help="judge by the picture alone")
    parser.add_argument("--keep", type=Path, help="for the degraded pages, and what OCR reads")
    options, grouped, flagged = parser.parse_args(), [], []
    with streams_folder(options.keep) as keep:
        grouper = Grouper(read=not options.no_read, ocr=options.ocr and CachedOcr(keep))
        for documents in group_sets(keep):
            name, read = f"`{documents.name}`", grouper.read(documents.files)
            grouped.append([name, *accuracy(grouper, read, documents)])
            if documents.level == "template":
                flagged.append([name, *unseen(grouper, read, documents)])
    print(machine("onnxruntime"), end="\n\n")
    print_table(["", "ARI, K given", "ARI, K unknown", "Groups found", "Ungrouped"], grouped)
    print()
    print_table(["Unseen templates", "AUROC", "Flagged", "Known ones flagged"], flagged)


if __name__ == "__main__":
    main()
