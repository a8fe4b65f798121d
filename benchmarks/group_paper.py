"""The template clustering paper's tables and pooling ablation, with the weights that can be had.

python benchmarks/group_paper.py [--keep DIR]      needs the extras `encoders` and `ocr`
"""

import argparse
import sys
from functools import cache
from pathlib import Path
from typing import get_args

import numpy as np
from group_sets import group_sets
from tables import machine, print_table, streams_folder

from pss_fast.errors import ModelError
from pss_fast.grouping.first_page import deskewed_picture, find_first_page
from pss_fast.grouping.paper.algorithms import centre_and_normalise, dbscan, k_means
from pss_fast.grouping.paper.catalogue import ENCODERS, Pooling
from pss_fast.grouping.paper.encoders import PaperEncoder, States
from pss_fast.grouping.paper.pooling import combine, pool
from pss_fast.grouping.pipeline import open_pages
from pss_fast.grouping.words import Readers, add_words
from pss_fast.metrics.clusters import score_clusters
from pss_fast.reading.ocr import WordReader
from pss_fast.runtime.workers import Workers
from pss_fast.training.grouping.cached_ocr import CachedOcr

HEADER = "Encoder", "Algorithm", "ARI", "NMI", "HS", "CS", "VM", "SS", "PC", "% noise"


@cache
def encoder(name: str) -> PaperEncoder | None:
    try:
        return PaperEncoder(name)
    except ModelError as error:
        print(f"left out {name}: {error}"[:150], file=sys.stderr)
        return None


def hidden_states(
    name: str, files: list[Path], ocr: WordReader, workers: Workers, folder: Path
) -> list[States]:
    """Returns the states, and keeps them on disk, since the encoders take most of the time."""

    def of_file(file: Path) -> States:
        path = folder / name / file.parent.name / f"{file.stem}.npz"
        if not path.exists():
            with open_pages(file, None) as pages:
                ref, page = find_first_page(pages)
                page = add_words(ref, page, Readers(ocr=ocr))
                states = encoder(name).states(deskewed_picture(ref, page), page.words)
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **states._asdict())
        with np.load(path) as stored:
            return States(**stored)

    return list(workers.map(of_file, files))


def rows(name: str, states: list[States], pooling: Pooling, labels: list[str]):
    units = centre_and_normalise(combine([pool(page, pooling) for page in states], pooling))
    for algorithm, found in (
        ("k-means", k_means(units, len(set(labels)))),
        ("DBSCAN", dbscan(units)),
    ):
        scores = score_clusters(labels, [None if n < 0 else n for n in found.tolist()], units)
        measures = ["" if value is None else f"{value:.2f}" for value in scores[:6]]
        yield [
            name,
            algorithm,
            *measures,
            str(scores.cluster_count),
            f"{100 * scores.noise_share:.0f}",
        ]


def ablation(states: dict[str, list[States]], labels: list[str]) -> list[list[str]]:
    # No encoder with both kinds of token may be at hand, so two lend one kind each.
    pairs = zip(states["layoutlm"], states["dinov2"], strict=True)
    states = states | {"layoutlm and dinov2": [States(a.text, b.image) for a, b in pairs]}
    table = []
    for name, pages in states.items():
        cells = []
        for pooling in get_args(Pooling):
            fits = (
                pooling in ENCODERS[name].poolings
                if name in ENCODERS
                else pooling not in ("mean", "cls")
            )
            cells.append(
                " / ".join(row[2] for row in rows(name, pages, pooling, labels)) if fits else ""
            )
        table.append([name, *cells])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="for the words and the states, to use them again")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    names = [name for name in ENCODERS if encoder(name)]
    print(machine("onnxruntime", "transformers", "scikit-learn"))
    with streams_folder(options.keep) as keep:
        workers, ocr = Workers(0, threads=options.threads), CachedOcr(keep)
        for documents in group_sets(keep):
            folder, labels = keep / "states" / documents.name, documents.labels
            states = {
                name: hidden_states(name, documents.files, ocr, workers, folder) for name in names
            }
            print(f"\n{documents.name}\n")
            table = [
                row
                for name, pages in states.items()
                for row in rows(name, pages, ENCODERS[name].pooling, labels)
            ]
            print_table(list(HEADER), table)
            if documents.name == "types":
                print("\ntypes, ARI of k-means / DBSCAN\n")
                print_table(["Encoder", *get_args(Pooling)], ablation(states, labels))


if __name__ == "__main__":
    main()
