"""Prints results as the Markdown that docs/benchmarks.md shows."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

from pss_fast.runtime.workers import core_count


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
        print("| " + " | ".join(row) + " |")


def machine(*libraries: str) -> str:
    processor = platform.processor()
    if (info := Path("/proc/cpuinfo")).exists():
        text = info.read_text()
        names = re.findall(r"model name\s*: (.*)", text)[:1]
        vectors = [flag for flag in ("avx2", "avx512f", "avx512_vnni", "avx_vnni") if flag in text]
        processor = f"{''.join(names)} ({', '.join(vectors)})"
    packages = ", ".join(f"{name} {version(name)}" for name in libraries)
    return f"{core_count()} cores of {processor}, Python {platform.python_version()}, {packages}"
