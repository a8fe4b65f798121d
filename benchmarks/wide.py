"""What a real page costs in every form that scanners write, and through every interface.

python benchmarks/wide.py [--pdfs DIR]          needs Linux, and the extra `serve` for the server

Times are processor milliseconds for a page, in all processes together and without start-up.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

from real_pages import add_pdfs_option, joined, real_pages, repeated, small_files
from scan_forms import FORMS, write_forms, write_tiff
from tables import machine, print_table, streams_folder

import pss_fast
from pss_fast.bench.stages import share_read, single_pages
from pss_fast.pages import Size, open_stream
from pss_fast.splitting.text_layers import is_whole

AT_OTHER_RESOLUTIONS = "g4", "g4-strips", "lzw", "jbig2", "stencil", "jpeg"
SECONDS_OF_A_RUN, MOST_COPIES, SMALL_FILE = 3, 8, 6
API = """
import sys, pss_fast
pss_fast.split(sys.argv[1]).write(sys.argv[2])
"""


class Inputs:
    """Makes each file once. The same sheets are in all of them."""

    def __init__(self, folder: Path, pdfs: Path | None, sheets: int):
        self.folder, self.sheets = folder, sheets
        self.real = cache(partial(real_pages, pdfs))

    def make(self, keys, dpi: int) -> None:
        missing = {key: path for key in keys if not (path := self.path(key, dpi)).exists()}
        if scans := {key: path for key, path in missing.items() if FORMS[key].store}:
            write_forms(scans, self.real(self.sheets)[: self.sheets], dpi)
        if "public" in missing:
            joined(self.real(4 * self.sheets), missing["public"])
        if "digital" in missing:
            joined(list(filter(is_born_digital, self.real(4 * self.sheets))), missing["digital"])

    def path(self, key: str, dpi: int) -> Path:
        return self.folder / f"{key}-{dpi}.{FORMS[key].suffix}"

    def copies(self, key: str, dpi: int, count: int) -> Path:
        """Returns a file with all the pages `count` times, or with the first alone for 0."""
        source = self.path(key, dpi)
        path = source.with_stem(f"{source.stem}-x{count}")
        pages = len(open_stream(source).pages) * count or 1
        if source.suffix == ".pdf":
            return repeated([source], pages, path)
        if not path.exists():
            frames = single_pages(pss_fast.Splitter(), source, self.folder, None)
            write_tiff(list(islice(cycle(frames), pages)), path)
        return path


def is_born_digital(page) -> bool:
    with page.as_scan() as scan:
        return scan is None and is_whole(page.read(Size(8, 8)).lines)


def run(folder: Path, *arguments) -> tuple[float, float]:
    """Returns the processor seconds and the seconds of Python. OUT stands for a new folder."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        words = [f"{scratch}/out" if word == "OUT" else str(word) for word in arguments]
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run([sys.executable, "-P", *words], check=True, capture_output=True)
        seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), seconds


def split(folder: Path, *arguments) -> tuple[float, float]:
    return run(folder, "-m", "pss_fast", "split", *arguments, "-o", "OUT")


def measure_form(inputs: Inputs, key: str, dpi: int, runs: int) -> list[str]:
    form, source, folder = FORMS[key], inputs.path(key, dpi), inputs.folder
    pages = len(open_stream(source).pages)
    copies = round(SECONDS_OF_A_RUN / max(split(folder, source)[0] - 0.3, 0.1))
    copies = min(max(copies, 1), MOST_COPIES)
    scan = inputs.copies(key, dpi, 1 + copies)

    def cost(key: str, copies: int, pages: int, *options: str) -> tuple[float, float]:
        """Takes off a run on one copy. A single page would not start the workers."""
        (whole, seconds), (start_up, _) = (
            split(folder, inputs.copies(key, dpi, count), *options) for count in (1 + copies, 1)
        )
        return 1000 * (whole - start_up) / (copies * pages), seconds

    def floor(factor: int) -> float:
        start = time.process_time()
        form.floor(source, sample := pages if form.store is None else min(pages, 12), factor)
        return 1000 * (time.process_time() - start) / sample

    def turn() -> tuple[float, ...]:
        """The host's speed drifts, so each input takes turns with G4."""
        (ours, seconds), (unread, _) = (
            cost(key, copies, pages, *options) for options in ((), ("--no-read",))
        )
        # As many copies as the input, since a short run costs more for each page than a long one.
        peer, peer_unread = (
            cost("g4", copies, inputs.sheets, *options)[0] for options in ((), ("--no-read",))
        )
        # The least sizes for a thumbnail and for the reader.
        small, large = (floor(max(dpi // least, 1)) if form.floor else 0 for least in (37, 150))
        # A page that is not read, as one with a text layer, is held against a G4 page that is not.
        reading = (peer - peer_unread) * min(share / plain_share, 1)
        least = small + share * (large - small) + peer_unread + reading
        api = run(folder, "-c", API, scan, "OUT")[1]
        return ours, unread, small, ours / least, unread / (small + peer_unread), seconds / api

    share, plain_share = (share_read(path) for path in (source, inputs.path("g4", dpi)))
    *times, ratio, unread_ratio, api = map(
        statistics.median, zip(*(turn() for _ in range(runs)), strict=True)
    )
    cells = [f"{ms:.1f}" if ms else "" for ms in times]
    size = f"{source.stat().st_size / pages / 1000:,.0f}"
    return [
        form.name,
        size,
        f"{share:.0%}",
        *cells,
        f"{ratio:.2f}",
        f"{unread_ratio:.2f}",
        f"{api:.0%}",
    ]


def interfaces(inputs: Inputs, runs: int):
    """Yields a row for each way to have the same G4 pages split."""
    from service import post_all, server

    inputs.make(["g4", "barcodes"], 300)
    folder, pages, one = inputs.folder, 20 * inputs.sheets, inputs.copies("g4", 300, 0)
    scan, labelled = inputs.copies("g4", 300, 20), inputs.copies("barcodes", 300, 20)
    small, splitter = small_files(scan, SMALL_FILE), pss_fast.Splitter()
    singles = single_pages(splitter, inputs.path("g4", 300), folder, None)
    shutil.rmtree(done := folder / "done", ignore_errors=True)
    pss_fast.split(inputs.path("g4", 300)).write(done / "samples")
    pss_fast.group(done / "samples").template_index().save(index := done / "templates.json")
    splitter.split(scan).write(done)
    manifest = done / f"{scan.stem}.json"

    def marginal(measure, whole, least=(one,)) -> float:
        return measure(*whole)[0] - measure(*least)[0]

    def with_options(scan: Path, *options) -> float:
        return marginal(partial(split, folder), (scan, *options), (one, *options))

    def feed() -> float:
        start, pushing = time.process_time(), splitter.feed()
        for page in islice(cycle(singles), pages):
            pushing.push(page)
        pushing.finish()
        return time.process_time() - start

    def watch(*files: Path) -> tuple[float, float]:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            (inbox := Path(scratch, "in")).mkdir()
            for file in files:
                os.utime(shutil.copy(file, inbox), (0, 0))
            return run(
                folder, "-m", "pss_fast", "watch", inbox, "-o", "OUT", "--once", "--settle", 0
            )

    def http() -> float:
        with server(folder) as process:
            before = seconds_of_tree(process.pid)
            bodies = [file.read_bytes() for file in small]
            assert post_all(process, bodies, "output=zip") == {200: len(bodies)}
            return seconds_of_tree(process.pid) - before

    def export() -> float:
        whole = run(folder, "-m", "pss_fast", "export", manifest, "-o", "OUT")[0]
        return whole - split(folder, one)[0]

    files = f"{len(small)} files of {SMALL_FILE} pages"
    ways = {
        "`split`": partial(with_options, scan),
        "The API with its defaults": lambda: marginal(
            lambda file: run(folder, "-c", API, file, "OUT"), (scan,)
        ),
        "`feed`, which writes nothing": feed,
        f"`split`, {files}": lambda: marginal(partial(split, folder), small),
        f"`watch`, {files}": lambda: marginal(watch, small),
        f"HTTP with `output=zip`, {files}": http,
        "`--bookmarked`": partial(with_options, scan, "--bookmarked"),
        "`--templates`": partial(with_options, scan, "--templates", index),
        "`--start-barcode`": partial(with_options, labelled, "--start-barcode", r"DOC\d+"),
        "`export`": export,
    }
    turns = [[1000 * way() / pages for way in ways.values()] for _ in range(runs)]
    medians = list(map(statistics.median, zip(*turns, strict=True)))
    for name, ms in zip(ways, medians, strict=True):
        yield [name, f"{ms:.1f}", f"{ms / medians[0]:.2f}"]


def seconds_of_tree(process: int) -> float:
    """Returns the processor time so far of a running process and its children."""
    tasks = Path(f"/proc/{process}/task").glob("*/children")
    processes = [process, *(child for task in tasks for child in task.read_text().split())]
    fields = (Path(f"/proc/{p}/stat").read_text().rpartition(")")[2].split() for p in processes)
    return sum(int(row[11]) + int(row[12]) for row in fields) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_pdfs_option(parser)
    parser.add_argument("--sheets", type=int, default=48, help="the distinct ones")
    parser.add_argument("--dpi", type=int, nargs="*", default=[300, 200, 600])
    parser.add_argument("--forms", nargs="*", choices=FORMS, help="default: all at 300 dpi")
    parser.add_argument("--no-interfaces", action="store_true")
    parser.add_argument("--runs", type=int, default=3, help="the median run counts")
    parser.add_argument("--keep", type=Path, help="keep the generated streams in this folder")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(machine("onnxruntime", "pillow", "pypdfium2", "imagecodecs"))
    with streams_folder(options.keep) as folder:
        inputs = Inputs(folder, options.pdfs, options.sheets)
        for dpi in options.dpi:
            keys = options.forms or (FORMS if dpi == 300 else AT_OTHER_RESOLUTIONS)
            inputs.make({"g4", *keys}, dpi)
            header = [f"{dpi} dpi", "kB", "Read", "ms", "`--no-read`", "Floor"]
            header += "Times floor and G4", "`--no-read`", "API's rate"
            print()
            print_table(header, (measure_form(inputs, key, dpi, options.runs) for key in keys))
        if not options.no_interfaces:
            print()
            print_table(["G4 at 300 dpi", "ms", "Times `split`"], interfaces(inputs, options.runs))


if __name__ == "__main__":
    main()
