"""Accuracy of the default model on labelled streams that it was neither trained nor tuned on.

PSS_FAST_DATA=... python benchmarks/accuracy.py
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
from tables import print_table

from pss_fast import Splitter
from pss_fast.metrics import (
    BoundaryScores,
    mean_scores,
    read_documents,
    score_boundaries,
    start_vector,
)
from pss_fast.pages import Size, open_stream, read_pages
from pss_fast.splitting.model import DEFAULT_MODEL

HEADER = ["Accuracy", "Precision", "Recall", "Page F1", "RQ", "SQ", "PQ"]


def measure(splitter: Splitter, path: Path) -> dict[str, BoundaryScores]:
    documents = read_documents(path.with_suffix(".json"))
    pictures = [page.thumbnail for page in read_pages(open_stream(path).pages, Size(768, 1024))]
    results = {
        "default": splitter.split(path),
        "`--count` given": splitter.split(path, count=len(documents)),
        "without the text layer": splitter.split(pictures),
        "that, every second page upside down": splitter.split(
            np.rot90(picture, 2 * index) for index, picture in enumerate(pictures)
        ),
    }
    truth = start_vector(documents, len(pictures))
    found = {
        name: start_vector((document.pages for document in result.documents), len(truth))
        for name, result in results.items()
    } | {"every page a document": np.ones_like(truth)}
    doubtful = np.array([page.doubtful for page in results["default"].pages])
    wrong = truth != found["default"]
    print(
        f"{path.stem}: {len(truth)} pages, {doubtful.sum()} doubtful, "
        f"which hold {(wrong & doubtful).sum()} of the {wrong.sum()} errors"
    )
    return {name: score_boundaries(truth, starts) for name, starts in found.items()}


def openpss_check(data: Path) -> BoundaryScores:
    """Checks the measures, not the model: stored predictions whose scores are known."""
    gold, found = (
        json.loads((data / f"openpss/openpss_long_test_{name}.json").read_bytes())
        for name in ("gold", "bert_predictions")
    )
    return mean_scores(score_boundaries(gold[stream], found[stream]) for stream in gold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=DEFAULT_MODEL)
    splitter = Splitter(parser.parse_args().model)
    if not os.environ.get("PSS_FAST_DATA"):
        parser.error("set PSS_FAST_DATA to the data folder; see docs/benchmarks.md")
    data = Path(os.environ["PSS_FAST_DATA"])

    rows = {}
    for label, folder in (("Tobacco800", "test"), ("Unseen", "unseen")):
        paths = sorted((data / "streams" / folder).glob("*.pdf"))
        streams = {path.stem: measure(splitter, path) for path in paths}
        for variant in streams[paths[0].stem]:
            rows[f"{label}, {variant}"] = mean_scores(s[variant] for s in streams.values())
        if len(streams) > 1:
            rows |= {f"`{name}`, default": scores["default"] for name, scores in streams.items()}
    print()
    print_table(["Streams", *HEADER], [[n, *(f"{v:.3f}" for v in s)] for n, s in rows.items()])
    check = openpss_check(data)
    print(f"\nOpenPSS check: page F1 {check.f1:.4f} (0.8351), PQ {check.pq:.4f} (0.7845)")


if __name__ == "__main__":
    main()
