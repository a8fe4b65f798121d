"""Decodes a scan on all cores and does nothing else: the rate with an encoder that took no time."""

import os
import sys
import time
from contextlib import closing

from pss_fast.pages import Size, open_stream
from pss_fast.pages.parallel import read_in_workers
from pss_fast.runtime.process import configure_process
from pss_fast.runtime.workers import Workers, default_workers


def pages_per_second(scan: str, size: Size, password: str | None) -> float:
    refs = open_stream(scan, password).pages
    with closing(Workers(default_workers())) as workers:
        start = time.perf_counter()
        pages = sum(1 for _ in read_in_workers(refs, size, workers))
        return pages / (time.perf_counter() - start)


if __name__ == "__main__":  # in a process of its own, which may start children
    configure_process()
    thumbnail = Size(int(sys.argv[2]), int(sys.argv[3]))
    print(pages_per_second(sys.argv[1], thumbnail, os.environ.get("PSS_FAST_PASSWORD")))
