"""Latency in a process, start-up, and the HTTP server beside the command.

python benchmarks/service.py        needs the extras `serve` and `train`, and Linux
"""

import argparse
import http.client
import io
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import baseline
import numpy as np
from PIL import Image
from real_pages import add_pages_options, scans_folder
from tables import machine, print_table

from pss_fast import Rules, Splitter
from pss_fast.bench.processes import run_python, run_split
from pss_fast.bench.scans import CODECS, scanned_stream
from pss_fast.bench.stages import push_times, single_pages
from pss_fast.example.mail import generate_mail

CLIENTS, FILE_PAGES, PAGES, LONG_PAGES, PUSHES = 8, 20, 1200, 2000, 3000


def latency(folder):
    scan = scanned_stream(folder, "g4", 300)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    peer, splitter = sum(baseline.seconds_per_page(scan)), Splitter(device="cpu")
    times = push_times(splitter, single_pages(splitter, scan, folder, None), PUSHES)
    os.sched_setaffinity(0, cores)
    for share in (50, 99):
        ours = np.percentile(times, share)
        yield [f"A G4 page pushed, p{share}", ms(ours), ms(peer), f"1/{peer / ours:.0f}"]


def start_up(folder, runs=15):
    scan = scanned_stream(folder, "g4", 10)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the peer

    def importing(statement):
        return lambda: run_python("-c", statement)

    for name, ours, peer in (
        ("`import pss_fast`; NumPy", importing("import pss_fast"), importing("import numpy")),
        (
            "The command on 10 pages; importing ONNX Runtime",
            lambda: run_split(scan, folder),
            importing("import onnxruntime"),
        ),
    ):
        pairs = [(ours().seconds, peer().seconds) for _ in range(runs)]
        own, other = map(statistics.median, zip(*pairs, strict=True))
        yield [name, ms(own), ms(other), f"{own / other:.2f}"]


@contextmanager
def server(folder):
    with tempfile.TemporaryDirectory(dir=folder) as spool:
        command = [sys.executable, "-P", "-m", "pss_fast", "serve", "--port", "0"]
        variables = os.environ | {"TMPDIR": spool}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables, text=True) as process:
            process.port = int(process.stdout.readline().rpartition(":")[2])
            process.spool = Path(spool)
            try:
                yield process
            finally:
                process.terminate()


def post(process, body, query=""):
    connection = http.client.HTTPConnection("127.0.0.1", process.port)
    connection.request("POST", f"/v1/split?{query}", body)
    response = connection.getresponse()
    response.read()
    connection.close()
    return response.status


def post_all(process, bodies, query=""):
    with ThreadPoolExecutor(CLIENTS) as clients:
        return Counter(clients.map(lambda body: post(process, body, query), bodies))


def throughput(folder, process, runs):
    """The command gets the same pages in one file. Unlike the server, it has to start."""
    cutter = Splitter(rules=Rules(fixed_pages=FILE_PAGES, separators=False))
    for codec, label in CODECS.items():
        scan = scanned_stream(folder, codec, PAGES)
        with tempfile.TemporaryDirectory(dir=folder) as out:
            files = [document["file"] for document in cutter.split(scan).write(out)["documents"]]
            bodies = [Path(out, file).read_bytes() for file in files]
        for output, options in (("manifest", ["--dry-run"]), ("zip", [])):
            pairs = []
            for _ in range(runs):
                os.sync()
                start = time.perf_counter()
                assert post_all(process, bodies, f"output={output}") == {200: len(bodies)}
                pairs.append(
                    (time.perf_counter() - start, run_split(scan, folder, *options).seconds)
                )
            served, command = map(statistics.median, zip(*pairs, strict=True))
            start_up = min(
                run_split(scanned_stream(folder, codec, 1), folder).seconds for _ in range(runs)
            )
            rates = (f"{PAGES / seconds:.0f}" for seconds in (served, command))
            shares = (f"{seconds / served:.0%}" for seconds in (command, command - start_up))
            yield [f"{label}, {output}", *rates, *shares]


def overtaking(folder, process):
    short, long = (scanned_stream(folder, "g4", n).read_bytes() for n in (FILE_PAGES, LONG_PAGES))

    def timed(body):
        start = time.perf_counter()
        assert post(process, body) == 200
        return time.perf_counter() - start

    alone, beside = [timed(short) for _ in range(20)], []
    with ThreadPoolExecutor(1) as other:
        long_request = other.submit(timed, long)
        while not long_request.done():
            beside.append(timed(short))
    yield [f"{FILE_PAGES} pages alone, median", ms(statistics.median(alone))]
    yield [f"Beside {LONG_PAGES:,} pages, median", ms(statistics.median(beside))]
    yield [f"Beside {LONG_PAGES:,} pages, the slowest", ms(max(beside))]
    yield [f"Those {LONG_PAGES:,} pages", ms(long_request.result())]


def broken(good, chance):
    kind, place = chance.randrange(4), chance.randrange(len(good))
    if kind == 0:
        return good[:place]
    if kind == 1:
        return chance.randbytes(chance.choice((0, 10, 100_000)))
    if kind == 2:
        return good[:place] + good[place + 5000 :]
    return bytes(b if chance.random() > 0.002 else chance.randrange(256) for b in good)


def megabytes(process):
    """Of the server and its children, with shared memory counted once."""
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    pids = [process.pid, *(pid for task in tasks for pid in task.read_text().split())]
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups) * 1024 / 1e6


def soak(folder, process, requests):
    chance, sheets = random.Random(0), [Image.new("1", (2550, 3300), 1)] * 2
    sheets[0].save(tiff := io.BytesIO(), "TIFF", compression="group4", append_images=sheets[1:])
    files = [scanned_stream(folder, *kind).read_bytes() for kind in (("g4", 5), ("jpeg", 1))]
    files += [generate_mail(1, seed=0)[0], tiff.getvalue()]
    for quarter in range(1, 5):
        bodies = [chance.choice(files) for _ in range(requests // 4)]
        bodies[::10] = [broken(body, chance) for body in bodies[::10]]
        half = len(bodies) // 2
        statuses = post_all(process, bodies[:half]) + post_all(process, bodies[half:], "output=zip")
        left = sum(path.name != "lock" for path in process.spool.glob("*/*"))
        counts = (sum(n for s, n in statuses.items() if s // 100 == kind) for kind in (2, 4, 5))
        yield [
            f"{quarter * len(bodies):,}",
            *map(str, (*counts, left)),
            f"{megabytes(process):.0f}",
        ]


def ms(seconds):
    return f"{1000 * seconds:,.{0 if seconds >= 0.1 else 1}f}"


def main() -> None:
    parts = "latency", "throughput", "overtaking", "soak"
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--runs", type=int, default=3, help="the median run counts")
    parser.add_argument("--requests", type=int, default=2000)
    add_pages_options(parser)
    options = parser.parse_args()
    print(machine("onnxruntime", "torch", "fastapi", "uvicorn"))
    with scans_folder(options) as folder:
        for part in options.only or parts:
            print()
            if part == "latency":
                rows = [*latency(folder), *start_up(folder)]
                print_table(["Measure", "Ours, ms", "Peer, ms", "Ratio"], rows)
                continue
            with server(folder) as process:
                if part == "throughput":
                    header = [
                        "Pages per second",
                        "Server",
                        "Command",
                        "Share",
                        "Without its start-up",
                    ]
                    rows = throughput(folder, process, options.runs)
                elif part == "overtaking":
                    header, rows = ["A request of", "ms"], overtaking(folder, process)
                else:
                    header = ["Requests so far", "2xx", "4xx", "5xx", "Uploads left", "Memory, MB"]
                    rows = soak(folder, process, options.requests)
                print_table(header, list(rows))


if __name__ == "__main__":
    main()
