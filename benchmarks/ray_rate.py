"""A batch on a local Ray, beside the same batch without it.

python benchmarks/ray_rate.py          needs the extra `ray`
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from real_pages import add_pages_options, scans_folder
from tables import machine, print_table

from pss_fast.bench.scans import CODECS, scanned_stream


def run_batch(files, pages, *options):
    """Seconds of start-up, and pages per second after it.

    Start-up ends when the first manifest is written. That file is left out of the rate, and the
    next is too, as Ray works on two at once.
    """
    with tempfile.TemporaryDirectory(dir=files[0].parent) as out:
        start = time.time()
        command = [sys.executable, "-m", "pss_fast", "split", *files, "-o", out, *options]
        subprocess.run(command, check=True, capture_output=True)
        ends = sorted(path.stat().st_mtime for path in Path(out).glob("*.json"))
    return ends[0] - start, pages * (len(files) - 2) / (ends[-1] - ends[1])


def measure(folder, codec, count, pages, runs):
    with tempfile.TemporaryDirectory(dir=folder) as inputs:
        files = [Path(inputs, f"{number}.pdf") for number in range(count)]
        for file in files:
            os.link(scanned_stream(folder, codec, pages), file)
        results = [
            (*run_batch(files, pages), *run_batch(files, pages, "--ray")) for _ in range(runs)
        ]
    _, local, start_up, on_ray = map(statistics.median, zip(*results, strict=True))
    share = statistics.median(result[3] / result[1] for result in results)
    batch = f"{CODECS[codec]}, {count} files of {pages} pages"
    return [batch, f"{local:.0f}", f"{on_ray:.0f}", f"**{share:.0%}**", f"{start_up:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3, help="the median run counts")
    add_pages_options(parser)
    options = parser.parse_args()
    with scans_folder(options) as folder:
        batches = ("g4", 30, 100), ("g4", 200, 10), ("jpeg", 24, 50)
        rows = [measure(folder, *batch, options.runs) for batch in batches]
    print(machine("onnxruntime", "ray"), end="\n\n")
    header = "Batch", "Local, pages per second", "On Ray", "Share", "Ray's first file after, s"
    print_table(list(header), rows)


if __name__ == "__main__":
    main()
