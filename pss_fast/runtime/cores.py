"""Counts the processor cores that this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


def core_count() -> int:
    """Returns the cores that the process may run on, or its container's CPU quota if less."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    return math.ceil(min(cores, cpu_quota(Path("/"))))


@cache
def cpu_quota(root: Path) -> float:
    """Returns the lowest CPU quota, in cores, of this process's cgroups; infinite if none."""
    quotas = [math.inf]
    for folder in _cgroup_folders(root):
        # The files of cgroup version 2, then of version 1. No quota is written "max" or -1.
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                if quota > 0:
                    quotas.append(quota / period)
    return min(quotas)


def _cgroup_folders(root: Path) -> Iterator[Path]:
    """Yields the folder of each cgroup that can limit processor time, with its ancestors."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(path.lstrip("/"))
                for folder in (group, *group.parents):
                    yield root / "sys/fs/cgroup" / controllers / folder
