"""Measures `teach` and template tags, on `groups` and on business papers that nothing was tuned on.

python benchmarks/classes.py [--papers DIR] [--keep DIR]
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import numpy as np
import pikepdf
from group_sets import group_sets
from tables import machine, print_table, streams_folder

from pss_fast import Grouper
from pss_fast.example.scanner import SENSOR_NOISE, append_scan, scan_page
from pss_fast.grouping.features import stack_features
from pss_fast.grouping.model import DEFAULT_MODEL, GroupingModel
from pss_fast.grouping.teaching import index_of_classes
from pss_fast.pages import open_stream

EXAMPLES, DRAWS, MOST_OF_A_CLASS, DPI = 5, 20, 25, 200
SHOPS = "JekeelShah-20CS080/Invoice-Classification-JPL/Raw Data/Invoices_img"
SYNTEX = "pnp/syntex-samples"
SYNTEX_INVOICES = f"{SYNTEX}/scenario-samples/ChatGPT-Integration/SampleData/Invoices"
# Patterns under --papers. The labels are the publishers' own folders.
BY_SENDER = {
    name: [f"{SHOPS}/{name}/*.png"] for name in ("Ajio", "Amazon", "Flipkart", "Myntra", "Redbus")
} | {name: [f"{SYNTEX_INVOICES}/{name}/*/*.pdf"] for name in ("Adatum", "Contoso")}
BY_TYPE = {
    "invoice": [
        "invoice-x/invoice2data/tests/compare/*.pdf",
        f"{SYNTEX_INVOICES}/*/*/*.pdf",
        *(f"{SHOPS}/{name}/*.png" for name in ("Ajio", "Amazon", "Flipkart", "Myntra")),
    ],
    "order": [f"{SYNTEX}/models/Purchase-Order/training-files/*.pdf"],
    "trade confirmation": [f"{SYNTEX}/models/Trade-Confirmation/training-files/*.pdf"],
    "ticket": [f"{SHOPS}/Redbus/*.png", f"{SHOPS}/BookMyShow/*.png"],
    "receipt": ["softmatic/vision-data/**/*_????????_*.jpg"],
}


def rescanned(papers: Path, classes: dict[str, list[str]], keep: Path) -> list[Path]:
    """Returns G4 scans of first pages, each in a folder that is named after its class."""
    random, scans = Random(0), []
    for name, patterns in classes.items():
        files = sorted(file for pattern in patterns for file in papers.glob(pattern))
        (keep / name).mkdir(parents=True, exist_ok=True)
        for number, file in enumerate(random.sample(files, min(len(files), MOST_OF_A_CLASS))):
            scans.append(path := keep / name / f"{number}.pdf")
            if not path.exists():
                page = open_stream(file).pages[0]
                with pikepdf.new() as pdf:
                    append_scan(
                        pdf, *scan_page(page, "g4", DPI, Random(number), SENSOR_NOISE), "g4"
                    )
                    pdf.save(path)
    return scans


def draws(labels: np.ndarray):
    """Yields which documents are the examples, and which class is then left untaught."""
    random, rows = Random(0), defaultdict(list)
    for row, label in enumerate(labels):
        rows[label].append(row)
    for draw in range(DRAWS):
        is_example = np.zeros(len(labels), bool)
        for own in rows.values():
            is_example[random.sample(own, EXAMPLES)] = True
        yield is_example, sorted(rows)[draw % len(rows)]


def taught(read, labels: np.ndarray, rows: np.ndarray):
    model = GroupingModel(DEFAULT_MODEL, "cpu")
    names, numbers = np.unique(labels[rows], return_inverse=True)
    features = stack_features([read.records[row].features for row in rows])
    return index_of_classes(model.identity, features, numbers, names.tolist(), model.settings)


def grouped_and_named(grouper: Grouper, read, labels: np.ndarray, rows: np.ndarray):
    """Groups the examples by template, and names each group as most of its members are."""
    grouping = grouper.group(read.subset(rows))
    index, groups = grouping.template_index(), np.array([item.group for item in grouping.items])
    for group in grouping.groups:
        ((name, _),) = Counter(labels[rows][groups == group.number].tolist()).most_common(1)
        index = index.named(group.number, name)
    return index


def scores(grouper: Grouper, files: list[Path], *, as_tags: bool = False) -> list[str]:
    read, labels = grouper.read(files), np.array([file.parent.name for file in files])

    def names(examples: np.ndarray, asked: np.ndarray) -> list[str | None]:
        rows = np.flatnonzero(examples)
        index = (
            grouped_and_named(grouper, read, labels, rows)
            if as_tags
            else taught(read, labels, rows)
        )
        by_group = {template.group: template.name for template in index.templates}
        items = grouper.group(read.subset(np.flatnonzero(asked)), templates=index).items
        return [by_group.get(item.group) for item in items]

    outcomes, refused = Counter(), []
    for is_example, untaught in draws(labels):
        for name, truth in zip(names(is_example, ~is_example), labels[~is_example], strict=True):
            outcomes["none" if name is None else "right" if name == truth else "wrong"] += 1
        is_untaught = labels == untaught
        refused += [name is None for name in names(is_example & ~is_untaught, is_untaught)]
    shares = [outcomes[kind] / outcomes.total() for kind in ("right", "wrong", "none")]
    size = f"{len(set(labels))}, {len(files)}"
    return [size, *(f"{share:.1%}" for share in shares), f"{np.mean(refused):.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--papers", type=Path, help="holds clones, each as OWNER/NAME")
    parser.add_argument("--keep", type=Path, help="keep the rescans in this folder")
    options, grouper = parser.parse_args(), Grouper()
    print(machine("onnxruntime"), end="\n\n")
    with streams_folder(options.keep) as keep:
        sets = {f"`{s.name}`": s.files for s in group_sets(keep) if "degraded" not in s.name}
        senders = {"`templates`": sets["`templates`"]}
        if options.papers:
            sets["Business papers by type"] = rescanned(options.papers, BY_TYPE, keep / "by-type")
            by_sender = rescanned(options.papers, BY_SENDER, keep / "by-sender")
            sets["Invoices by sender"] = senders["Invoices by sender"] = by_sender
        header = ["Classes, documents", "Right", "Wrong", "None", "None for an untaught class"]
        print_table(["`teach`", *header], ([n, *scores(grouper, f)] for n, f in sets.items()))
        print()
        rows = ([n, *scores(grouper, f, as_tags=True)] for n, f in senders.items())
        print_table(["Template tags", *header], rows)
        started, folder = time.perf_counter(), sets["`types`"][0].parent.parent
        examples = len(grouper.teach(folder).examples)
        print(f"\nTeaching from {examples} examples: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()
