"""Takes one measurement, and holds it beside its baseline."""

import time
from collections.abc import Callable
from dataclasses import dataclass

RATE = "pages/s"  # the one unit of which more is better
_LEAST_RUNS, _LEAST_SECONDS = 3, 0.3


@dataclass(frozen=True)
class Measure:
    section: str
    name: str
    unit: str
    value: float
    baseline: float | None = None
    baseline_name: str | None = None

    @property
    def times_better(self) -> float | None:
        if not (self.baseline and self.value):
            return None
        return self.value / self.baseline if self.unit == RATE else self.baseline / self.value


def seconds_for(work: Callable[[], object], *, on_gpu: bool = False) -> float:
    """Returns the mean time of a call, after a warm-up. On a CPU it is processor time."""
    clock = time.perf_counter if on_gpu else time.process_time
    work()
    start, runs = clock(), 0
    while runs < _LEAST_RUNS or clock() - start < _LEAST_SECONDS:
        work()
        runs += 1
    return (clock() - start) / runs


def rounded(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
