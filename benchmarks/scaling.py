"""What limits `pss-fast split` on many cores: the coordinator, small files and memory.

python benchmarks/scaling.py [--peer PYTHON]          needs Linux

`--peer` is the Python of another installation, such as the last release. It is then measured on
the same inputs, in turns with this one.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from real_pages import add_pages_options, repeated, scans_folder, small_files
from tables import machine, print_table

from pss_fast import Splitter
from pss_fast.bench.scaling import simulated_rates
from pss_fast.bench.scans import CODECS, scanned_stream
from pss_fast.bench.stages import single_pages
from pss_fast.example.mail import generate_mail
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.models import find_model
from pss_fast.splitting.model import DEFAULT_MODEL

SMALL_FILES, SMALL_PAGES = 200, 6

# These run in the measured installation, so they use only what every release has.
COMMAND = """
import json, resource, sys
from pss_fast.cli import main
assert main(sys.argv[2:]) == 0
usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
json.dump([usage.ru_utime + usage.ru_stime for usage in usages], open(sys.argv[1], "w"))
"""
LATENCY = """
import pathlib, statistics, sys, time, pss_fast
def median(action, items):
    times = []
    for item in items:
        start = time.perf_counter(); action(item); times.append(time.perf_counter() - start)
    return statistics.median(times)
pages = [path.read_bytes() for path in sorted(pathlib.Path(sys.argv[1]).iterdir())]
with pss_fast.Splitter(workers=int(sys.argv[2])) as splitter:
    print(median(splitter.feed().push, pages * 3), median(splitter.split, sys.argv[3:]))
"""


class Run(NamedTuple):
    seconds: float
    coordinator_share: float
    pss: float  # the peak of all processes together in MB, with shared pages counted once
    rss: float  # the same, with shared pages counted in each process


def run_split(python: str, inputs: list[Path], folder: Path, *, memory: bool = False) -> Run:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        report = Path(scratch, "times.json")
        command = [python, "-P", "-c", COMMAND, report, "split", *inputs, "-o", f"{scratch}/out"]
        os.sync()
        start, peaks = time.perf_counter(), [(0.0, 0.0)]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as ours:
            while memory and ours.poll() is None:
                peaks.append(megabytes(ours.pid))
                time.sleep(0.05)
        seconds, (own, workers) = time.perf_counter() - start, json.loads(report.read_text())
    return Run(seconds, own / (own + workers), *map(max, zip(*peaks, strict=True)))


def megabytes(coordinator: int) -> tuple[float, float]:
    """Returns the proportional and the resident memory of a process and its children."""
    text = ""
    with suppress(OSError):
        lists = Path(f"/proc/{coordinator}/task").glob("*/children")
        for process in (coordinator, *" ".join(path.read_text() for path in lists).split()):
            text += Path(f"/proc/{process}/smaps_rollup").read_text()
    pss, rss = (sum(map(int, re.findall(rf"(?m)^{key}: +(\d+)", text))) for key in ("Pss", "Rss"))
    return pss * 1024 / 1e6, rss * 1024 / 1e6


def text_layer_sources(folder: Path) -> dict[str, list[Path]]:
    (mail := folder / "mail.pdf").write_bytes(generate_mail(150, seed=5)[0])
    sources = {"born-digital": [mail]}
    if data := os.environ.get("PSS_FAST_DATA"):
        sources["scans with a text layer"] = sorted(Path(data, "streams/unseen").glob("*.pdf"))
    return sources


def output_of(python: str, script: str, *arguments: object) -> str:
    return subprocess.check_output([python, "-P", "-c", script, *map(str, arguments)], text=True)


def measure(
    python: str, folder: Path, long: int, small: list[Path], single: Path
) -> dict[str, float]:
    pages, cores, found = SMALL_FILES * SMALL_PAGES, core_count(), {}
    for number, (kind, sources) in enumerate(text_layer_sources(folder).items()):
        for count in (long // 10, long):
            scan = repeated(sources, count, folder / f"text-{number}-{count}.pdf")
            run = run_split(python, [scan], folder, memory=True)
            label = f"{count:,} pages, {kind}"
            found[f"Coordinator's share of processor time, %: {label}"] = (
                100 * run.coordinator_share
            )
            found[f"Memory for each worker, PSS, MB: {label}"] = run.pss / cores
            found[f"Memory for each worker, RSS, MB: {label}"] = run.rss / cores
    for count in (long // 10, long):
        run = run_split(python, [scanned_stream(folder, "g4", count)], folder, memory=True)
        found[f"Coordinator's share of processor time, %: {count:,} pages, G4 without text"] = (
            100 * run.coordinator_share
        )
        found[f"Memory for each worker, PSS, MB: {count:,} pages, G4 without text"] = (
            run.pss / cores
        )
        found[f"Memory for each worker, RSS, MB: {count:,} pages, G4 without text"] = (
            run.rss / cores
        )
    seconds = {}
    for codec, name in CODECS.items():
        seconds[codec] = run_split(python, [scanned_stream(folder, codec, pages)], folder).seconds
        found[f"{name}, one file of {pages:,} pages, pages a second"] = pages / seconds[codec]
    in_small = run_split(python, small, folder).seconds
    found[f"G4 in {SMALL_FILES} files of {SMALL_PAGES} pages, pages a second"] = pages / in_small
    found["The same, % of the rate for one file"] = 100 * seconds["g4"] / in_small
    found["The command on one page, ms"] = 1000 * run_split(python, [single / "0"], folder).seconds
    for workers in (0, cores):
        push, split = map(float, output_of(python, LATENCY, single, workers, *small[:100]).split())
        found[f"`split` of {SMALL_PAGES} pages with `workers={workers}`, median ms"] = 1000 * split
    return found | {"A pushed page, median ms": 1000 * push}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", metavar="PYTHON", help="another installation to compare with")
    parser.add_argument("--pages", type=int, default=12_000, help="of the long files")
    parser.add_argument("--runs", type=int, default=3, help="the median run counts")
    add_pages_options(parser)
    options = parser.parse_args()
    pythons = {"This version": sys.executable} | ({"Peer": options.peer} if options.peer else {})
    figures = defaultdict(lambda: defaultdict(list))
    with scans_folder(options) as folder:
        whole = scanned_stream(folder, "g4", SMALL_FILES * SMALL_PAGES)
        (single := folder / "single").mkdir(exist_ok=True)
        for number, page in enumerate(single_pages(Splitter(), whole, folder, None)):
            (single / str(number)).write_bytes(page)
        small = small_files(whole, SMALL_PAGES)
        for column, python in [*pythons.items()] * options.runs:
            for row, value in measure(python, folder, options.pages, small, single).items():
                figures[row][column].append(value)
        scan, model = scanned_stream(folder, "g4", options.pages // 4), find_model(DEFAULT_MODEL)
        for found in simulated_rates(
            "G4", lambda _: (scan, options.pages // 4), folder, model.path, None
        ):
            figures[f"{found.section}: {found.name}, {found.unit}"]["This version"].append(
                found.value
            )
    print(machine("onnxruntime"), end="\n\n")
    rows = [
        [row, *(f"{statistics.median(values):.3g}" for values in columns.values())]
        for row, columns in figures.items()
    ]
    print_table(
        ["Measure", *pythons], [[row[0], *(f"{float(v):,g}" for v in row[1:])] for row in rows]
    )


if __name__ == "__main__":
    main()
