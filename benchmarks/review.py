"""Measures what review learns, what a model keeps of it, and how soon an answer is rescored.

python benchmarks/review.py [--pdfs DIR] [--model M] [--keep DIR] [--time]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random

import numpy as np
import pikepdf
from finishing import without_text
from labelled import streams, true_documents
from real_pages import repeated
from tables import machine, print_table, streams_folder

from pss_fast import PssFastError, Splitter
from pss_fast.example.scanner import SENSOR_NOISE, append_scan, scan_page
from pss_fast.labels import read_labels
from pss_fast.pages import open_stream
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting.evaluation.simulated_review import SimulatedReview
from pss_fast.splitting.learning.adapter import Adapter, Examples
from pss_fast.splitting.learning.examples import label_printed, page_records, score_labelled
from pss_fast.splitting.learning.review import StreamLearner
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel

MOST_PAGES, MOST_OF_A_DOCUMENT, DPI = 140, 8, 150
SHARES, RIGHT = (0.05, 0.1), 0.99
TIMED_PAGES, TIMED_ANSWERS = 5000, 200


def save(pdf: pikepdf.Pdf, lengths: list[int], path: Path) -> Path:
    numbers = count(1)
    labels = [{"pages": [next(numbers) for _ in range(length)]} for length in lengths]
    pdf.save(path)
    path.with_suffix(".json").write_text(json.dumps({"documents": labels}))
    return path


def rescanned(publisher: Path, path: Path) -> Path:
    """Scans a random sample of a publisher's PDFs, in the order of their names."""
    random, files, scans = Random(0), sorted(publisher.rglob("*.[pP][dD][fF]")), {}
    for file in () if path.exists() else random.sample(files, len(files)):
        with suppress(PssFastError):
            if len(pages := open_stream(file).pages) <= MOST_OF_A_DOCUMENT:
                scans[file] = [scan_page(page, "g4", DPI, random, SENSOR_NOISE) for page in pages]
        if sum(map(len, scans.values())) >= MOST_PAGES:
            break
    pdf = pikepdf.new()
    for scan in (scan for file in sorted(scans) for scan in scans[file]):
        append_scan(pdf, *scan, "g4")
    return save(pdf, [len(scans[file]) for file in sorted(scans)], path) if scans else path


def joined(paths: list[Path], path: Path) -> Path:
    """Makes one stream of these, without text layers."""
    pdf, sources = pikepdf.new(), list(map(pikepdf.open, paths))
    for source in sources:
        without_text(source)
        pdf.pages.extend(source.pages)
    return save(pdf, [len(pages) for one in paths for pages in true_documents(one)], path)


def error_curves(splitter: Splitter, path: Path):
    """Returns the errors after each answer, with the fixed list and with learning."""
    result, labels = splitter.split(path), read_labels(path.with_suffix(".json"))[path.stem]
    curves, stops = [], []
    for learner in None, StreamLearner(result.manifest(), result.stream, result.workers):
        simulated = SimulatedReview(result.manifest(), labels, learner)
        curves.append(curve := [simulated.errors])
        while len(curve) <= simulated.decision_count:
            if learner and not stops and simulated.review.is_safe_to_stop:
                stops.append(len(curve) - 1)
            simulated.answer(1)
            curve.append(simulated.errors)
    return np.array(curves), stops[0]


def review_rows(title: str, splitter: Splitter, paths: list[Path]):
    curves, stops = zip(*(error_curves(splitter, path) for path in paths), strict=True)
    decisions, before = sum(c.shape[1] - 1 for c in curves), sum(c[0, 0] for c in curves)
    for row, way in enumerate(("fixed list", "learning")):
        own = [c[row] for c in curves]
        left = [sum(c[round(share * (len(c) - 1))] for c in own) for share in SHARES]
        needed = sum(int((c <= (1 - RIGHT) * (len(c) - 1)).argmax()) for c in own)
        wrong = sum(c[stop] for c, stop in zip(own, stops, strict=True))
        at_stop = f"{sum(stops) / decisions:.0%}, {1 - wrong / decisions:.1%}" if row else ""
        removed = (f"{1 - errors / before:.0%}" for errors in left)
        yield [f"{title}, {way}", f"{before} of {decisions}", *removed, str(needed), at_stop]


def examples_of(model: SplittingModel, splitter: Splitter, path: Path) -> tuple[Examples, int]:
    labels = read_labels(path.with_suffix(".json"))[path.stem]
    records = page_records(model, Recogniser(), open_stream(path).pages, splitter.workers)
    return score_labelled(model, records, label_printed(labels, records)), len(records[0].vector)


def lasting_rows(name: str, splitter: Splitter, paths: list[Path], other: Path):
    """Learns from each source's first half, and scores its second half and all other paper."""
    model = SplittingModel(name)
    sources, sizes = zip(*(examples_of(model, splitter, p) for p in (*paths, other)), strict=True)
    totals = {key: np.zeros(2, int) for key in ("Its second half", "The other sources", other.stem)}
    for source in sources[:-1]:
        documents = np.cumsum(source.starts)
        is_first = documents <= documents[-1] // 2
        adapter = Adapter.fit(source.subset(is_first), sizes[0])
        others = Examples.joined(one for one in sources[:-1] if one is not source)
        for key, asked in zip(totals, (source.subset(~is_first), others, sources[-1]), strict=True):
            after = asked.logits + adapter.corrections(asked.features)
            totals[key] += [
                ((logits >= 0) != asked.starts).sum() for logits in (asked.logits, after)
            ]
    for key, (before, after) in totals.items():
        yield [key, str(before), str(after), f"{after / before - 1:+.0%}"]


def answer_times(paths: list[Path]) -> None:
    """Times answers as the page sends them: rescored, saved to the disk, and sent back."""
    with tempfile.TemporaryDirectory() as scratch:
        scan = repeated(paths, TIMED_PAGES, Path(scratch, "scan.pdf"))
        with Splitter(workers=None) as splitter:
            splitter.split(scan).write(Path(scratch, "out"))
        command = [sys.executable, "-m", "pss_fast", "review", f"{scratch}/out", "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            url, started = server.stdout.readline().strip(), time.time()
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def ask(address: str, body: object = None):
                return json.load(opener.open(url + address, body and json.dumps(body).encode()))

            stream, seconds = f"streams/{ask('streams')[0]['id']}", []
            state = ask(stream)
            while ask(f"{stream}/learning")["learning"] == "preparing":
                time.sleep(0.2)
            ready = time.time() - started
            for number in range(TIMED_ANSWERS):
                edit = {"kind": "answer", "index": state["next"], "value": number % 3 == 0}
                started = time.perf_counter()
                state = ask(f"{stream}/edit", {"revision": state["revision"], "edit": edit})
                seconds.append(time.perf_counter() - started)
            server.terminate()
    median, slow = 1000 * statistics.median(seconds), 1000 * np.percentile(seconds, 95)
    print(f"Ready in {ready:.0f} s. An answer takes {median:.0f} ms, and 95% take under {slow:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pdfs", type=Path, help="a subfolder of PDFs for each publisher")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="one that has not seen them")
    parser.add_argument("--keep", type=Path, help="keep the scans in this folder")
    parser.add_argument("--time", action="store_true", help="only time the answers")
    options = parser.parse_args()
    print(machine("onnxruntime"), end="\n\n")
    with streams_folder(options.keep) as keep:
        if options.pdfs:
            paths = [
                rescanned(one, keep / f"{one.name}.pdf") for one in sorted(options.pdfs.iterdir())
            ]
        else:
            paths = [joined([path], keep / path.name) for path in streams("unseen")]
        if options.time:
            answer_times(paths)
            return
        splitter = Splitter(options.model)
        header = ["Review", "Errors", *(f"Removed at {share:.0%}" for share in SHARES)]
        rows = [*review_rows("Each source", splitter, paths)]
        rows += review_rows("All as one scan", splitter, [joined(paths, keep / "all.pdf")])
        print_table(
            [*header, f"Questions for {RIGHT:.0%}", "Safe to stop at, and then right"], rows
        )
        print()
        rows = lasting_rows(options.model, splitter, paths, streams("test")[0])
        print_table(["After learning a first half", "Errors before", "After", "Change"], rows)


if __name__ == "__main__":
    main()
