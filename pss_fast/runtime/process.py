"""Configures a process that is ours (the command, a worker, a Ray actor), and limits memory."""

import atexit
import ctypes
import gc
import logging
import mmap
import os
import sys
import warnings
from contextlib import suppress

from pss_fast.errors import OptionError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# qpdf's limit for one Flate stream. A file that inflates without end stops here.
MAX_INFLATED_BYTES = 256 << 20
_VARIABLE, _DEFAULT_MB = "PSS_FAST_MEMORY_MB", 1100


def configure_process() -> None:
    """Makes the process-wide settings that a library must leave to the owner of a process."""
    # NumPy multiplies only small matrices here, and its idle threads would spin at start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # or Python would search all the libraries' objects as it ends
    # What matters in the decoders' remarks reaches the user as a page's or a file's cause.
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc would hand each page's buffers back to the kernel, and fault them in again.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def limit_inflation() -> None:
    """Sets qpdf's process-wide limit for the inflated size of a stream."""
    import pikepdf.settings

    pikepdf.settings.set_qpdf_limits(flate_max_memory=MAX_INFLATED_BYTES)


def memory_limit() -> int:
    """Returns the bytes of memory that the work on one file may take."""
    given = os.environ.get(_VARIABLE, "").strip() or str(_DEFAULT_MB)
    if not given.isdecimal() or not int(given):
        raise OptionError(f"{_VARIABLE} must be a whole number of megabytes, not {given!r}")
    return int(given) * 10**6


def over_memory_limit(work: str) -> str:
    """Returns the message that says that `work` is over the memory limit."""
    return f"{work} is over the memory limit of {memory_limit() // 10**6:,} MB; {_VARIABLE} sets it"


def resident_bytes(process: int) -> int:
    """Returns a process's resident memory; 0 if it has ended, and on systems other than Linux."""
    # Without pathlib and buffers, since this is polled.
    with suppress(OSError, IndexError), open(f"/proc/{process}/statm", "rb", 0) as file:  # noqa: PTH123
        return int(file.read(200).split()[1]) * mmap.PAGESIZE
    return 0
