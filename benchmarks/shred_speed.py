"""The time and memory of `pss-fast unshred`, and its bit kernels beside NumPy.

python benchmarks/shred_speed.py [--keep DIR]      needs Debian's fonts-arphic-gbsn00lp
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import shred_sets
from tables import machine, print_table, streams_folder

from pss_fast import _core, evaluate_shreds
from pss_fast.bench.processes import run_python
from pss_fast.bench.timing import seconds_for
from pss_fast.shreds.codes import packed

STRIPS = 5000
LINES = 30
TEXTS = "luxun_zhaohuaxishi.txt", "luxun_nahan.txt", "prc_law_food_safety.txt"


def command_row(name: str, folder: Path, *options: str) -> list[str]:
    with tempfile.TemporaryDirectory() as out:
        run = run_python("-m", "pss_fast", "unshred", str(folder), "-o", out, *options)
        scores = evaluate_shreds(Path(out, "pages.json"), folder / "truth.json")
    return [
        name,
        f"{sum(map(len, shred_sets.truth_of(folder))):,}",
        f"{run.seconds:.1f}",
        f"{run.megabytes:,.0f}",
        f"{scores.accuracy:.1%}",
        f"{scores.page_count} of {scores.true_page_count}",
    ]


def commands(keep: Path) -> None:
    isri = shred_sets.real(keep, "isri")
    lines = [line for text in TEXTS for line in shred_sets.chinese_lines(text)]
    large = shred_sets.simulated(keep, "large", lines, pages=100)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        rows = [
            command_row("`isri`, the first run after installing", isri),
            command_row("`isri`", isri),
            command_row("100 simulated Chinese pages", large),
            command_row("The same, `layout`", large, "--method", "layout"),
        ]
    print_table(["Pile", "Strips", "Seconds", "Peak MB", "On the right page", "Pages"], rows)


def kernels() -> None:
    """NumPy gets the same packed words, and its own popcount."""
    random = np.random.default_rng(0)
    first, second = packed(random.random((2, STRIPS, LINES)) < 0.7)
    ones, others, pages = first[:, 0], second[:, 0], np.arange(STRIPS) // 50
    strokes = packed(random.random((STRIPS // 5, 33 * LINES)) < 0.1)

    def sole_contained():
        contains = (others & ~ones[:, None]) == 0
        return np.where(np.count_nonzero(contains, 1) == 1, contains.argmax(1), -1)

    def most_alike_page():
        by_page = np.bitwise_count(ones[:, None] ^ others).reshape(STRIPS, -1, 50).min(2)
        is_single = (by_page == by_page.min(1, keepdims=True)).sum(1) == 1
        return np.where(is_single, by_page.argmin(1), -1)

    pairs = {
        "Containment of line codes, 5,000": (
            lambda: _core.sole_contained(first, second),
            sole_contained,
        ),
        "XOR of line codes, the highest, 5,000": (
            lambda: _core.most_different(first, second),
            lambda: np.bitwise_count(ones[:, None] ^ others).argmax(1),
        ),
        "TS, the best page, 5,000": (
            lambda: _core.most_alike_page(first, second, pages)[0],
            most_alike_page,
        ),
        "Uncovered edge strokes, every count, 1,000": (
            lambda: _core.count_uncovered(strokes, strokes),
            lambda: np.bitwise_count(strokes[:, None] & ~strokes).sum(2, dtype=np.uint16),
        ),
        "XOR of edge strokes, every count, 1,000": (
            lambda: _core.count_different(strokes, strokes),
            lambda: np.bitwise_count(strokes[:, None] ^ strokes).sum(2, dtype=np.uint16),
        ),
        "XOR of line codes, every count, 5,000": (
            lambda: _core.count_different(first, second),
            lambda: np.bitwise_count(ones[:, None] ^ others),
        ),
    }
    rows = []
    for name, (ours, plain) in pairs.items():
        assert np.array_equal(ours(), plain())
        fast, slow = seconds_for(ours), seconds_for(plain)
        rows.append([name, f"{1000 * fast:.1f}", f"{1000 * slow:.1f}", f"{slow / fast:.1f}"])
    print_table(["Kernel, and strips on each side", "Kernel, ms", "NumPy, ms", "Times"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the piles, to use again")
    options = parser.parse_args()
    print(machine("numpy", "onnxruntime", "numba", "scipy"), end="\n\n")
    kernels()
    print()
    with streams_folder(options.keep) as keep:
        commands(keep)


if __name__ == "__main__":
    main()
