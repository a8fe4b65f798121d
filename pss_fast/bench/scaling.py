"""Measures how the command scales from one worker to all, and the rate that a device could get."""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from pss_fast.bench import feeding
from pss_fast.bench.processes import run_python, run_split
from pss_fast.bench.timing import RATE, Measure
from pss_fast.runtime.workers import default_workers

ScanFor = Callable[[int], tuple[Path, int]]  # gives so many workers a scan, and its page count


def worker_counts() -> list[int]:
    """Returns 1, 2, 4 and so on, and one for each core."""
    most = default_workers()
    return sorted({most, *(2**power for power in range(most.bit_length()))})


def scaling_rates(
    label: str,
    scan_for: ScanFor,
    scratch: Path,
    options: list[str],
    runs: int,
    password: str | None,
) -> Iterator[Measure]:
    first_rate = None
    for workers in worker_counts():
        (scan, pages), flags = scan_for(workers), (*options, "--workers", str(workers))
        times = (run_split(scan, scratch, *flags, password=password).seconds for _ in range(runs))
        rate = pages / statistics.median(times)
        first_rate = first_rate or rate
        name = f"{workers} worker{'s' * (workers > 1)}, {pages:,} pages"
        yield Measure(f"Scaling, {label}", name, RATE, rate, first_rate, "one worker")


def simulated_rates(
    label: str,
    scan_for: ScanFor,
    scratch: Path,
    model: Path,
    password: str | None,
    real_rate: float | None = None,
) -> Iterator[Measure]:
    scan, pages = scan_for(default_workers())
    arguments = feeding.__name__, str(scan.absolute()), str(model), str(scratch)
    seconds, own = map(float, run_python("-m", *arguments, password=password).output.split())
    section = f"Simulation of an instant device, {label}"
    beside_real = real_rate, "the real command" if real_rate else None
    yield Measure(section, "Simulated, on these cores", RATE, pages / seconds, *beside_real)
    yield Measure(section, "Simulated, the coordinator's limit", RATE, pages / own, *beside_real)
    yield Measure(section, "Simulated, the coordinator's time", "ms/page", 1000 * own / pages)
