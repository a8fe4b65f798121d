"""Speed and memory of the whole `pss-fast split` command, beside the published pipeline.

python benchmarks/speed.py [--pdfs DIR | --generated]

It needs the extra `train`, and Linux or macOS.
"""

import argparse
import os
import statistics
from pathlib import Path

import baseline
from real_pages import add_pages_options, scans_folder
from tables import machine, print_table

from pss_fast import Splitter
from pss_fast.bench.processes import run_split
from pss_fast.bench.scans import CODECS, scanned_stream
from pss_fast.bench.stages import share_read, stage_times
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.process import configure_process
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel


def measure(folder: Path, codec: str, pages: int, runs: int) -> dict[str, str]:
    path, cores = scanned_stream(folder, codec, pages), core_count()
    os.sync()

    def turn():
        """The host's speed drifts, so the baseline and the command take turns."""
        options = (), ("--workers", "0"), ("--no-read",)
        ours = [run_split(path, folder, *flags) for flags in options]
        return *baseline.seconds_per_page(path), ours[0].megabytes, *(run.seconds for run in ours)

    medians = map(statistics.median, zip(*(turn() for _ in range(runs)), strict=True))
    rendering, inference, memory, *seconds = medians
    peer, rate, threads, unread = cores / (rendering + inference), *(pages / s for s in seconds)
    stages = stage_times(Splitter(device="cpu"), SplittingModel(DEFAULT_MODEL), path, folder, None)
    one_page = scanned_stream(folder, codec, 1)
    start_up = statistics.median(run_split(one_page, folder).seconds for _ in range(runs))
    return {
        "Stored size, kB per page": f"{path.stat().st_size / pages / 1000:.0f}",
        "Pages that are read": f"{share_read(folder / f'{codec}-distinct.pdf'):.0%}",
        "Baseline: render + VGG16, ms per page on one core": (
            f"{1000 * rendering:.0f} + {1000 * inference:.0f}"
        ),
        f"Baseline times {cores} cores, pages per second": f"{peer:.1f}",
        "`pss-fast split`, pages per second": f"{rate:.0f}",
        "**Times the baseline**": f"**{rate / peer:.0f}**",
        "With `--workers 0`, times the baseline": f"{threads / peer:.0f}",
        "With `--no-read`, times the baseline": f"{unread / peer:.0f}",
        "Decode-only floor, times the baseline": f"{cores / stages['Decode'] / peer:.0f}",
        **{f"{name}, ms per page on one core": f"{1000 * s:.2f}" for name, s in stages.items()},
        "Start-up (the command on one page), s": f"{start_up:.2f}",
        "Peak memory of the largest process, MB": f"{memory:.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=1200)
    parser.add_argument("--runs", type=int, default=5, help="the median run counts")
    add_pages_options(parser)
    options = parser.parse_args()
    configure_process()  # so that the stages run as they do in the command
    with scans_folder(options) as folder:
        columns = [measure(folder, codec, options.pages, options.runs) for codec in CODECS]
    print(machine("onnxruntime", "torch"), end="\n\n")
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print_table([f"{options.pages:,} letter pages at 300 dpi", *CODECS.values()], rows)


if __name__ == "__main__":
    main()
