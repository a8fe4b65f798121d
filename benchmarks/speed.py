"""Speed and memory of the whole `pss-fast split` command, beside the published pipeline.

python benchmarks/speed.py          needs the extra `train`, and Linux or macOS
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import baseline
from streams import scanned_stream
from tables import machine, print_table

from pss_fast import Splitter
from pss_fast.pages import open_stream, read_pages
from pss_fast.runtime.process import configure_process
from pss_fast.runtime.workers import core_count
from pss_fast.splitting.encoding import BATCH_PAGES, encode_pages
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.scoring import judge, printed, score_pages

CODECS = {"g4": "G4", "jpeg": "Colour JPEG"}

# A child inherits its parent's peak memory, so the command is started from a small process.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
"""


def run_command(path: Path, *options: str) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of the largest of its processes."""
    with tempfile.TemporaryDirectory(dir=path.parent) as out:
        command = [sys.executable, "-m", "pss_fast", "split", path.name, "-o", out, *options]
        figures = subprocess.check_output(
            [sys.executable, "-c", LAUNCHER, *command], cwd=path.parent
        )
    seconds, megabytes = map(float, figures.split())
    return seconds, megabytes


def stage_times(path: Path) -> dict[str, float]:
    """Processor milliseconds per page, with the stages run one after the other."""
    times = {}

    @contextmanager
    def stage(name):
        start = time.process_time()
        yield
        times[name] = 1000 * (time.process_time() - start) / len(stream.pages)

    model = SplittingModel(DEFAULT_MODEL)
    with stage("List the pages"):
        stream = open_stream(path)
    with stage("Decode"):
        pages = read_pages(stream.pages, model.encoder.size)
    with stage("Encode"):
        batches = (pages[i : i + BATCH_PAGES] for i in range(0, len(pages), BATCH_PAGES))
        encoded = [page for batch in batches for page in encode_pages(model.encoder, batch)]
    with stage("Score"):
        score_pages(judge(model.scorer, printed(encoded)), len(encoded))
    result = Splitter().split(path)
    with tempfile.TemporaryDirectory(dir=path.parent) as out, stage("Write"):
        result.write(out)
    return times


def measure(folder: Path, codec: str, pages: int, runs: int) -> dict[str, str]:
    path, cores = scanned_stream(folder, codec, pages), core_count()
    longer = scanned_stream(folder, codec, 10 * pages)
    os.sync()
    rendering, inference = baseline.seconds_per_page(path)
    peer = cores / (rendering + inference)
    seconds, memory = zip(*(run_command(path) for _ in range(runs)), strict=True)
    rate = pages / statistics.median(seconds)
    threads = pages / statistics.median(run_command(path, "--workers", "0")[0] for _ in range(runs))
    stages = stage_times(path)
    start_up = statistics.median(
        run_command(scanned_stream(folder, codec, 1))[0] for _ in range(runs)
    )
    longer_seconds, longer_memory = run_command(longer)
    return {
        "Stored size, kB per page": f"{path.stat().st_size / pages / 1000:.0f}",
        "Baseline: render + VGG16, ms per page on one core": (
            f"{1000 * rendering:.0f} + {1000 * inference:.0f}"
        ),
        f"Baseline times {cores} cores, pages per second": f"{peer:.1f}",
        "`pss-fast split`, pages per second": f"{rate:.0f}",
        "**Times the baseline**": f"**{rate / peer:.0f}**",
        "With `--workers 0`, times the baseline": f"{threads / peer:.0f}",
        "Decode-only floor, times the baseline": f"{1000 * cores / stages['Decode'] / peer:.0f}",
        **{f"{name}, ms per page on one core": f"{ms:.2f}" for name, ms in stages.items()},
        "Start-up (the command on one page), s": f"{start_up:.2f}",
        "Peak memory of the largest process, MB": f"{max(memory):.0f}",
        f"The same at {10 * pages:,} pages, MB": (
            f"{longer_memory:.0f} ({longer_memory / max(memory) - 1:+.0%})"
        ),
        f"Pages per second at {10 * pages:,} pages": f"{10 * pages / longer_seconds:.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=1200)
    parser.add_argument("--runs", type=int, default=5, help="the median run counts")
    parser.add_argument("--keep", type=Path, help="keep the generated streams in this folder")
    options = parser.parse_args()
    configure_process()  # so that the stages run as they do in the command
    folder = (options.keep or Path(tempfile.mkdtemp())).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        columns = [measure(folder, codec, options.pages, options.runs) for codec in CODECS]
    finally:
        if options.keep is None:
            shutil.rmtree(folder)
    print(machine("onnxruntime", "torch"), end="\n\n")
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print_table([f"{options.pages:,} letter pages at 300 dpi", *CODECS.values()], rows)


if __name__ == "__main__":
    main()
