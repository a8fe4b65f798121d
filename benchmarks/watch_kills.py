"""Kills `pss-fast watch` at random moments, and counts every page that it delivers.

python benchmarks/watch_kills.py          needs Linux or macOS; fails if a page is lost or doubled
"""

import argparse
import io
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import numpy as np
import pikepdf
from PIL import Image, ImageDraw
from tables import print_table

from pss_fast.example.scanner import append_scan
from pss_fast.files.images.samples import encode_g4
from pss_fast.pages import Size

NAMES = ["scan.pdf", "SCAN0001.PDF", *(f"box {number}.pdf" for number in range(6))]


def make_scan(number, random):
    """No two pages are alike, so a page's data names it."""
    with pikepdf.new() as pdf:
        for page in range(random.randint(1, 12)):
            sheet = Image.new("L", (425, 550), 255)
            text = f"File {number}, page {page}\n" * random.randint(3, 20)
            ImageDraw.Draw(sheet).text((40, random.randint(30, 120)), text, 0, font_size=16)
            append_scan(pdf, encode_g4(np.asarray(sheet) > 127), Size(*sheet.size), "g4")
        pdf.save(file := io.BytesIO())
    return file.getvalue()


def pages_of(data):
    with pikepdf.open(io.BytesIO(data), attempt_recovery=False) as pdf:
        return [page.Resources.XObject.Scan.read_raw_bytes() for page in pdf.pages]


def feed(inbox, scans, stop):
    """A scanner that reuses a few names, and pauses in the middle of some files."""
    random = Random(1)
    for scan in scans:
        while not (free := [name for name in NAMES if not (inbox / name).exists()]):
            if stop.wait(0.005):
                return
        path, half = inbox / random.choice(free), random.randrange(len(scan))
        path.write_bytes(scan[:half])
        time.sleep(0.15 * (random.random() < 0.1))
        with path.open("ab") as file:
            file.write(scan[half:])


def collect(out, stop):
    """The next system, which takes away each file as soon as it appears."""
    delivered, is_last = Counter(), False
    while not is_last:
        is_last = stop.wait(0.005)
        for path in out.glob("[!.]*"):
            if path.suffix == ".pdf":
                delivered.update(pages_of(path.read_bytes()))
            path.unlink()
    return delivered


def run_with_kills(folder, files, kills, random):
    """Returns how many of the kills met a scan in work."""
    command = [sys.executable, "-m", "pss_fast", "watch", "in", "--settle=0.05", "--interval=0.02"]
    in_work, done = 0, folder / "in/done"
    for kill in range(kills + 1):
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log(folder), process_group=0
        ) as watcher:
            # The kills are spread over the files, each a random time after one was finished.
            goal = max(files * (kill + 1) // (kills + 1) - 2 * (kill < kills), count(done) + 1)
            deadline = time.monotonic() + 60 + files
            while count(done) < min(goal, files) and time.monotonic() < deadline:
                time.sleep(0.002)
            if kill == kills:
                time.sleep(0.5)
                watcher.terminate()
                break
            time.sleep(random.uniform(0, 0.08))
            # Alone, it leaves its children behind, and they may still be writing.
            random.choice((os.kill, os.killpg))(watcher.pid, signal.SIGKILL)
        in_work += any((folder / "in/working").glob("[!.]*"))
    return in_work


def log(folder):
    return (folder / "log").open("a")


def count(folder):
    return sum(path.suffix != ".json" for path in folder.glob("[!.]*"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=200)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random, stop = Random(options.seed), threading.Event()
    scans = [make_scan(number, random) for number in range(options.files)]
    sent = {page for scan in scans for page in pages_of(scan)}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        (inbox := Path(scratch, "in")).mkdir()
        pool.submit(feed, inbox, scans, stop)
        collector = pool.submit(collect, Path(scratch, "out"), stop)
        try:
            in_work = run_with_kills(Path(scratch), options.files, options.kills, random)
        finally:
            stop.set()
        delivered = collector.result()
        kept = [path.read_bytes() for path in (inbox / "done").iterdir()]
        faults = {
            "Pages lost": len(sent - delivered.keys()),
            "Pages delivered twice": sum(times > 1 for times in delivered.values()),
            "Scans not in `done`": len(set(scans) - set(kept)),
            "Files left behind": len([*Path(scratch, "out").iterdir(), *inbox.glob("*/*/")]),
        }
        if any(faults.values()):
            print(Path(scratch, "log").read_text(), file=sys.stderr)
    facts = {
        "Files": len(scans),
        "Pages": len(sent),
        "Kills": options.kills,
        "With a scan in work": in_work,
    }
    print_table(list(facts | faults), [[f"{value:,}" for value in (facts | faults).values()]])
    return int(any(faults.values()))


if __name__ == "__main__":
    raise SystemExit(main())
