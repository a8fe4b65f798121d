"""Tables 1 to 3 of the clustering paper on the labelled streams, with our default beside them.

PSS_FAST_DATA=... python benchmarks/paper.py --keep DIR      needs the extra `train`
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
from labelled import found_starts, streams, true_documents, true_starts
from tables import machine, print_table

from pss_fast import Splitter, split_vectors
from pss_fast.metrics import entry_problems, mean_scores, score_boundaries
from pss_fast.pages import Size, open_stream, read_pages
from pss_fast.runtime.models import CARD
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.model import SplittingModel
from pss_fast.splitting.pipeline import PageSteps, process_stream
from pss_fast.training.common.device import choose_device
from pss_fast.training.splitting import fine_tune, vgg16

SWITCH = "Clustering, fine-tuned, with the switch"
VITERBI = "The same vectors, decoded as a whole (`viterbi`)"
CLASSIFIER, TOP_K = "VGG16", "VGG16, K given"


def build_models(folder: Path, pages: int, epochs: int) -> dict[str, Path]:
    """Fine-tunes on whole documents: a third of the pages from Tobacco800, the rest evenly."""
    models = {"pretrained": folder / "vgg16", "tuned": folder / f"vgg16-{pages}x{epochs}"}
    if not (models["pretrained"] / CARD).exists():
        fine_tune.export_pretrained_vgg16(models["pretrained"])
    if (models["tuned"] / CARD).exists():
        return models
    thumbnails, starts, paths = [], [], streams("train")
    for path in paths:
        share = 1 / 3 if path.stem == "tobacco800" else 2 / 3 / (len(paths) - 1)
        documents, numbers = true_documents(path), []
        Random(0).shuffle(documents)
        while documents and len(numbers) < share * pages:
            numbers += documents.pop()
        refs = open_stream(path).pages
        read = read_pages([refs[number - 1] for number in numbers], Size(vgg16.SIDE, vgg16.SIDE))
        thumbnails += [page.thumbnail for page in read]
        starts += true_starts(path)[np.array(numbers) - 1].tolist()
    network, started = vgg16.Vgg16(fine_tuned=True), time.perf_counter()
    network.load_pretrained()
    vgg16.fine_tune(network, thumbnails, np.array(starts), epochs, choose_device("auto"))
    minutes = (time.perf_counter() - started) / 60
    fine_tune.save_vgg16(network, models["tuned"], epochs)
    budget = (
        f"VGG16 fine-tuned on {len(starts):,} pages for {epochs} epochs, in {minutes:.0f} minutes"
    )
    (models["tuned"] / "budget.txt").write_text(budget)
    return models


def encoded(model: Path, stream: Path) -> tuple[np.ndarray, np.ndarray]:
    """Vectors and start probabilities, from ONNX Runtime. They are kept beside the model."""
    kept = model / f"{stream.stem}.npz"
    if not kept.exists():
        encoder = SplittingModel(model).encoder
        pages = list(process_stream(PageSteps(encoder), open_stream(stream).pages, Workers(0)))
        np.savez(
            kept, [page.vector for page in pages], [page.first_page_chance or 0 for page in pages]
        )
    with np.load(kept) as arrays:
        return arrays["arr_0"], arrays["arr_1"]


def predictions(models: dict[str, Path], stream: Path) -> dict[str, np.ndarray]:
    (pretrained, _), (tuned, scores) = (encoded(model, stream) for model in models.values())
    count = len(true_documents(stream))
    estimate = len(split_vectors(scores, "top-k").documents)

    def starts(vectors, method, count=count, **options):
        return split_vectors(vectors, method, count=count, **options).starts

    return {
        "Mean document length, K given": starts(scores, "mean-length"),
        CLASSIFIER: starts(scores, "classifier", None),
        TOP_K: starts(scores, "top-k"),
        "VGG16, K estimated": starts(scores, "top-k", None),
        "Clustering, pretrained": starts(pretrained, "cluster"),
        "Clustering, pretrained, with the switch": starts(pretrained, "switch"),
        "Clustering, pretrained, linkage over all pairs": starts(
            pretrained, "cluster", linkage="all"
        ),
        "Clustering, pretrained, linkage over 3 pages": starts(pretrained, "cluster", linkage=3),
        "Clustering, fine-tuned": starts(tuned, "cluster"),
        "Clustering, fine-tuned, linkage over all pairs": starts(tuned, "cluster", linkage="all"),
        "Clustering, fine-tuned, linkage over 3 pages": starts(tuned, "cluster", linkage=3),
        SWITCH: starts(tuned, "switch"),
        "The same, K estimated by the classifier": starts(tuned, "switch", estimate),
        "The same, K estimated from the vectors": starts(tuned, "switch", None),
        VITERBI: starts(tuned, "viterbi"),
        "**pss_fast default, K not given**": found_starts(Splitter().split(stream)),
    }


def table_1(groups: dict[str, list[Path]], found: dict[Path, dict[str, np.ndarray]]) -> None:
    rows = []
    for method in next(iter(found.values())):
        means = (
            mean_scores(score_boundaries(true_starts(path), found[path][method]) for path in paths)
            for paths in groups.values()
        )
        rows.append([method, *(f"{value:.2f}" for m in means for value in (m.f1, m.pq))])
    print_table(["Table 1", *(f"{g} {m}" for g in groups for m in ("page F1", "PQ"))], rows)


def table_2(model: Path, paths: list[Path]) -> None:
    """Mean normalised distance between neighbours, by what the classifier takes each for."""
    gaps, before, after = [], [], []
    for vectors, scores in (encoded(model, path) for path in paths):
        gaps += split_vectors(vectors, count=1).scores[1:].tolist()
        before += (scores[:-1] >= 0.5).tolist()
        after += (scores[1:] >= 0.5).tolist()
    gaps, before, after = map(np.array, (gaps, before, after))
    rows = [
        [name, *(f"{gaps[(before == a) & (after == b)].mean():.2f}" for b in (True, False))]
        for name, a in (("Start", True), ("Other page", False))
    ]
    print_table(["Table 2", "Then a start", "Then another page"], rows)


def table_3(found: dict[Path, dict[str, np.ndarray]]) -> None:
    rows = []
    for method in (CLASSIFIER, TOP_K, SWITCH, VITERBI):
        pairs = [(true_starts(path), starts[method]) for path, starts in found.items()]
        scores = mean_scores(score_boundaries(*pair) for pair in pairs)
        entry = sum(len(run) for pair in pairs for run in entry_problems(*pair))
        errors = scores.extra_cuts, scores.missed_cuts, scores.extra_cuts + scores.missed_cuts
        rows.append([method, *map(str, (*errors, entry))])
    header = ["False positives", "False negatives", "Total", "Pages in entry problems"]
    print_table(["Table 3", *header], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=1000, help="to fine-tune VGG16 on")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="keep the models and vectors in this folder")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pss_fast").setLevel(logging.INFO)
    groups = {"Tobacco800": streams("test"), "Unseen": streams("unseen")}
    paths = [path for group in groups.values() for path in group]
    with tempfile.TemporaryDirectory() as scratch:
        models = build_models(options.keep or Path(scratch), options.pages, options.epochs)
        found = {path: predictions(models, path) for path in paths}
        print(
            machine("onnxruntime", "torch"),
            (models["tuned"] / "budget.txt").read_text(),
            sep="\n",
            end="\n\n",
        )
        table_1(groups, found)
        print()
        table_2(models["tuned"], paths)
        print()
        table_3(found)


if __name__ == "__main__":
    main()
