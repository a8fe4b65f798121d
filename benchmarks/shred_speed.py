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
from pss_fast.shreds.codes import packed, packed_types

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
    types = np.random.default_rng(0).integers(1, 6, (STRIPS, LINES))
    codes, planes = packed(types > 1), packed_types(types)
    # NumPy gets the same packed words, and its own popcount.
    words, (first, second, third) = codes[:, 0], planes[..., 0].T.copy()
    pairs = {
        "Containment": (
            lambda: _core.count_uncovered(codes, codes),
            lambda: np.bitwise_count(words[:, None] & ~words),
        ),
        "XOR": (
            lambda: _core.count_different(codes, codes),
            lambda: np.bitwise_count(words[:, None] ^ words),
        ),
        "TS, over five types": (
            lambda: _core.count_same_types(planes, planes, LINES),
            lambda: (
                LINES
                - np.bitwise_count(
                    (first[:, None] ^ first) | (second[:, None] ^ second) | (third[:, None] ^ third)
                )
            ),
        ),
    }
    strokes = packed(np.random.default_rng(0).random((STRIPS // 5, 33 * LINES)) < 0.1)
    pairs["XOR of edge strokes, 16 words, 1,000 strips"] = (
        lambda: _core.count_different(strokes, strokes),
        lambda: np.bitwise_count(strokes[:, None] ^ strokes).sum(2, dtype=np.uint16),
    )
    rows = []
    for name, (ours, plain) in pairs.items():
        assert np.array_equal(ours(), plain())
        fast, slow = seconds_for(ours), seconds_for(plain)
        rows.append([name, f"{1000 * fast:.1f}", f"{1000 * slow:.1f}", f"{slow / fast:.1f}"])
    print_table(["All pairs of 5,000 strips", "Kernel, ms", "NumPy, ms", "Times"], rows)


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
