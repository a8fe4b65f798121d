"""Settings that only the owner of a process may make: the command, a worker, a Ray actor."""

import atexit
import ctypes
import gc
import logging
import os
import sys
import warnings

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# qpdf's limit for one Flate stream. A file that inflates without end stops here.
MAX_INFLATED_BYTES = 256 << 20


def configure_process() -> None:
    # Nothing here multiplies matrices in NumPy, and its idle threads would spin at start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # or Python would search all the libraries' objects as it ends
    # What matters in the decoders' remarks reaches the user as a page's or a file's cause.
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc would hand each page's buffers back to the kernel, and fault them in again.
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)


def limit_inflation() -> None:
    import pikepdf.settings

    pikepdf.settings.set_qpdf_limits(flate_max_memory=MAX_INFLATED_BYTES)
