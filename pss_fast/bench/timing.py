"""How a measurement is taken and kept."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

RATE = "pages/s"  # the one unit of which more is better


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


def median_seconds(work: Callable[[], object], seconds: float = 0.3, runs: int = 3) -> float:
    """After a run to warm up, over at least so many runs and seconds."""
    work()
    times: list[float] = []
    while len(times) < runs or sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def rounded(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
