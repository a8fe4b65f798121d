"""How much memory the work on one file may take, and how much a process has taken."""

import mmap
import os
from contextlib import suppress
from pathlib import Path

from pss_fast.errors import OptionError

_VARIABLE, _DEFAULT_MB = "PSS_FAST_MEMORY_MB", 1100


def memory_limit() -> int:
    """In bytes."""
    given = os.environ.get(_VARIABLE, "").strip() or str(_DEFAULT_MB)
    if not given.isdecimal() or not int(given):
        raise OptionError(f"{_VARIABLE} must be a whole number of megabytes, not {given!r}")
    return int(given) * 10**6


def over_memory_limit(work: str) -> str:
    """The message that names the limit."""
    return f"{work} is over the memory limit of {memory_limit() // 10**6:,} MB; {_VARIABLE} sets it"


def resident_bytes(process: int) -> int:
    """0 for a process that has ended, and on systems other than Linux."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{process}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    return 0
