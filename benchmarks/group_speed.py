"""Embedding beside `--ocr` and a ViT-Base in torch, and clustering beside scikit-learn's HDBSCAN.

python benchmarks/group_speed.py      needs the extras `encoders` and `ocr`
"""

import argparse
import statistics
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from labelled import data_folder
from PIL import Image
from sklearn.cluster import HDBSCAN
from tables import machine, print_table

from pss_fast import Grouper
from pss_fast.grouping.clustering.method import cluster_vectors
from pss_fast.grouping.model import DEFAULT_MODEL, GroupingModel
from pss_fast.metrics.clusters import score_clusters
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.neighbours import unit_vectors
from pss_fast.runtime.process import configure_process

PEER_BATCH, TURNS = 8, 3


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def embedding(files: list[Path]) -> None:
    """From files to vectors, on all cores. Random weights take as long as DiT's."""
    grouper = Grouper(workers=core_count())
    config = transformers.BeitConfig(use_absolute_position_embeddings=True)
    network = transformers.BeitModel(config).eval()
    torch.set_num_threads(core_count())

    @torch.inference_mode()
    def peer(files: list[Path]) -> None:
        for start in range(0, len(files), PEER_BATCH):
            images = (Image.open(file).convert("RGB") for file in files[start : start + PEER_BATCH])
            pixels = np.stack(
                [np.asarray(image.resize((224, 224)), np.float32) for image in images]
            )
            network(
                torch.from_numpy(pixels).permute(0, 3, 1, 2) / 127.5 - 1
            ).last_hidden_state.mean(1)

    few = files[::6]
    peer(few[:PEER_BATCH]), grouper.read(few)
    turns = [
        (len(files) / timed(grouper.read, files)[0], len(few) / timed(peer, few)[0])
        for _ in range(TURNS)
    ]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    rows = [["`Grouper.read`", f"{ours:.1f}"], ["ViT-Base in torch", f"{theirs:.1f}"]]
    print_table(["", "Pages a second"], [*rows, ["**Times faster**", f"**{ours / theirs:.1f}**"]])
    grouper.close()


def commands(files: list[Path]) -> None:
    """The whole command on the same files, with each way of reading."""

    def seconds(*options: str) -> float:
        command = [sys.executable, "-m", "pss_fast", "group", *map(str, files), *options]
        return timed(partial(subprocess.run, command, check=True, capture_output=True))[0]

    times = {"`--no-read`": seconds("--no-read"), "Default": seconds(), "`--ocr`": seconds("--ocr")}
    rows = [[n, f"{len(files) / t:.1f}", f"{times['`--ocr`'] / t:.0f}"] for n, t in times.items()]
    print_table(["`pss-fast group`", "Pages a second", "Times as fast as `--ocr`"], rows)


def templates(count: int, width: int):
    """Their sizes follow Zipf's law, their copies vary in quality, and a twentieth are one-offs."""
    random, families = np.random.default_rng(0), count // 100
    shares = 1 / np.arange(1, families + 1)
    labels = random.choice(families, count, p=shares / shares.sum())
    labels = np.where(random.random(count) < 0.05, families + np.arange(count), labels)
    labels = np.unique(labels, return_inverse=True)[1]

    def directions(rows: int):
        return unit_vectors(random.standard_normal((rows, width), np.float32))

    kinds = directions(20)[random.integers(20, size=labels.max() + 1)]
    centres = 0.2**0.5 * kinds + 0.8**0.5 * directions(len(kinds))
    similarity = random.uniform(0.65, 0.9, len(kinds))[labels] * random.uniform(0.6, 1, count)
    similarity = similarity.astype(np.float32)[:, None]
    return unit_vectors(
        centres[labels] * similarity**0.5 + directions(count) * (1 - similarity) ** 0.5
    ), labels


def clustering(count: int, width: int, *, with_peer: bool) -> dict[str, str]:
    vectors, labels = templates(count, width)
    settings = GroupingModel(DEFAULT_MODEL, "cpu").settings.levels["template"].words

    def ari(found) -> str:
        return f"{score_clusters(labels, [None if n < 0 else n for n in found]).ari:.3f}"

    tracemalloc.start()
    seconds, found = timed(cluster_vectors, vectors, settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    column = {
        "Seconds": f"{seconds:.1f}",
        "ARI": ari(found),
        "Peak of arrays, MB": f"{peak / 1e6:.0f}",
    }
    if with_peer:
        peer_seconds, found = timed(HDBSCAN(n_jobs=-1, copy=True).fit_predict, vectors)
        column |= {"HDBSCAN, seconds": f"{peer_seconds:.1f}", "HDBSCAN, ARI": ari(found)}
        column["**Times faster**"] = f"**{peer_seconds / seconds:.0f}**"
    return column


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-size", type=int, default=20_000, help="vectors for HDBSCAN")
    size = parser.parse_args().peer_size
    configure_process()
    print(machine("onnxruntime", "torch", "faiss-cpu", "scikit-learn"), end="\n\n")
    files = sorted((data_folder() / "groups" / "templates").glob("*/*.webp"))
    commands(files[::2])
    print()
    embedding(files)
    # The widths of the picture alone, and of picture and words together.
    shapes = dict.fromkeys([(size, 256), (100_000, 256), (100_000, 1792)])
    columns = [clustering(*shape, with_peer=shape == (size, 256)) for shape in shapes]
    print()
    rows = [[name, *(column.get(name, "") for column in columns)] for name in columns[0]]
    print_table(["Clustering", *(f"{count:,} x {width:,}" for count, width in shapes)], rows)


if __name__ == "__main__":
    main()
