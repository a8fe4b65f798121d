"""What `pss-fast train` gains from half of an unseen stream, and how long it takes.

PSS_FAST_DATA=... python benchmarks/adaptation.py      the adapted models are thrown away
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import pikepdf
from labelled import streams, true_documents
from tables import machine, print_table

from pss_fast import Splitter, evaluate, train
from pss_fast.splitting.model import DEFAULT_MODEL

TIMED_PAGES = 500
HALVES = {
    "First and second half": lambda items: (items[: len(items) // 2], items[len(items) // 2 :]),
    "Every second document": lambda items: (items[::2], items[1::2]),
}


def write_part(stream: Path, documents: list[list[int]], path: Path) -> Path:
    with pikepdf.open(stream) as source, pikepdf.new() as pdf:
        pdf.pages.extend(source.pages[page - 1] for pages in documents for page in pages)
        pdf.save(path)
    numbers = count(1)
    labels = [{"pages": [next(numbers) for _ in pages]} for pages in documents]
    path.with_suffix(".json").write_text(json.dumps({"documents": labels}))
    return path


def errors(stream: Path, model: str | Path) -> int:
    [result] = evaluate(stream, splitter=Splitter(model)).values()
    return result.scores.missed_cuts + result.scores.extra_cuts


def both_ways(stream: Path, halve, folder: Path, model: str, fit: str) -> tuple[int, int]:
    """Errors before and after, with each half learnt from in turn and the other scored."""
    halves = [
        write_part(stream, part, folder / f"half{number}.pdf")
        for number, part in enumerate(halve(true_documents(stream)))
    ]
    before = after = 0
    for known, other in (halves, halves[::-1]):
        train(known, folder / "model", model=model, fit=fit, force=True)
        before, after = before + errors(other, model), after + errors(other, folder / "model")
    return before, after


def seconds_to_train(folder: Path, model: str) -> tuple[int, float]:
    """The whole command, on scans that have a text layer."""
    scans, pages = [], 0
    for path in streams("train"):
        if pages < TIMED_PAGES:
            scans.append(path)
            pages += true_documents(path)[-1][-1]
    command = [sys.executable, "-m", "pss_fast", "train", *scans, "--model", model]
    started = time.perf_counter()
    subprocess.run([*command, "-o", folder / "timed"], check=True, capture_output=True)
    return pages, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--fit", choices=("scorer", "encoder"), default="scorer")
    options = parser.parse_args()
    print(machine("onnxruntime"), end="\n\n")
    paths, rows = streams("unseen"), []
    with tempfile.TemporaryDirectory() as scratch:
        for name, halve in HALVES.items():
            counts = [both_ways(p, halve, Path(scratch), options.model, options.fit) for p in paths]
            before, after = map(sum, zip(*counts, strict=True))
            cells = (f"{a} to {b}" for a, b in (*counts, (before, after)))
            rows.append([name, *cells, f"{1 - after / max(before, 1):.0%}"])
        pages, seconds = seconds_to_train(Path(scratch), options.model)
    print_table(["Errors", *(f"`{path.stem}`" for path in paths), "All", "Removed"], rows)
    print(f"\n`pss-fast train` on {pages} pages: {seconds:.1f} s")


if __name__ == "__main__":
    main()
