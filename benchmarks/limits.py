"""Small files that inflate: the time and the memory until each job has named a limit.

python benchmarks/limits.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pikepdf
from PIL import Image
from tables import machine, print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import inflating

JOBS = {"split": ["-o", "out", "--force"], "group": ["--no-ocr"], "unshred": [], "regions": []}


def write_files(folder):
    for kind in (
        *inflating.KINDS,
        inflating.metadata,
        inflating.shared_by_many_pages,
        inflating.slow_drawing,
    ):
        (folder / f"{kind.__name__}.pdf").write_bytes(inflating.inflating(kind))
    pdf = pikepdf.new()
    tree = pdf.Root.Pages
    page = {"/Type": pikepdf.Name.Page, "/Parent": tree}
    tree.Kids = [pdf.make_indirect(pikepdf.Dictionary(page)) for _ in range(200_001)]
    tree.Count = 200_001
    pdf.save(folder / "too_many_pages.pdf")
    for mode in ("L", "RGBA"):
        Image.new(mode, (13_000, 13_000), "white").save(folder / f"169_megapixels_{mode}.png")


def run(folder, *arguments):
    """The seconds, the largest process in MB, and whether it ended without a traceback."""
    start, command = time.perf_counter(), [sys.executable, "-m", "pss_fast", *arguments]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, text=True, **output) as process:
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    is_clean = os.WIFEXITED(status) and "Traceback" not in said
    return time.perf_counter() - start, usage.ru_maxrss / 1000, is_clean


def main() -> None:
    print(machine("pikepdf", "pypdfium2"), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak begins at its parent's size.
        subprocess.run([sys.executable, __file__, folder], check=True)
        rows = []
        for path in sorted(Path(folder).iterdir()):
            rows.append([f"`{path.name}`", f"{path.stat().st_size / 1000:,.0f}"])
            for job, options in JOBS.items():
                seconds, megabytes, is_clean = run(folder, job, path.name, *options)
                rows[-1].append(
                    f"{seconds:.1f} s, {megabytes:,.0f} MB{'' if is_clean else ', crash'}"
                )
        print_table(["File", "kB", *(f"`{job}`" for job in JOBS)], rows)


if __name__ == "__main__":
    write_files(Path(sys.argv[1])) if sys.argv[1:] else main()
