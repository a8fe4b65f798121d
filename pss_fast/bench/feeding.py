"""Simulates a device that takes no time, to find the rate at which this host could feed one.

The whole command runs twice. In the first run the networks answer on the CPU, and in the second
those answers are replayed. So the same pages are read, and the same documents written, as on a GPU.
"""

import io
import runpy
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from pss_fast.runtime.network import simulate_gpu
from pss_fast.runtime.sessions import Outputs, Session
from pss_fast.splitting.splitter import Splitter


class Replay:
    """Gives a network's outputs for pictures that it has had before, without running it.

    Hashing the pictures stands for copying them into the batch.
    """

    def __init__(self, path: Path) -> None:
        self._session, self._answers = Session(path), dict[int, Outputs]()
        self.output_names = self._session.output_names

    def run(self, *parts: NDArray[np.uint8]) -> Outputs:
        answers = list(map(self._answer, parts))
        return {name: np.concatenate([a[name] for a in answers]) for name in self.output_names}

    def _answer(self, pictures: NDArray[np.uint8]) -> Outputs:
        if (key := xxhash.xxh3_64_intdigest(pictures.data)) not in self._answers:
            self._answers[key] = self._session.run(thumbnails=pictures)
        return self._answers[key]


def simulate(scan: str, model: str, scratch: str) -> tuple[float, float]:
    """Returns the split's seconds, and the coordinator's processor seconds, without start-up."""
    simulate_gpu(cache(Replay))

    def split(out: Path) -> None:
        sys.argv[1:] = "split", scan, "-o", str(out), "--model", model, "--device", "cuda"
        try:
            with redirect_stdout(io.StringIO()):
                runpy.run_module("pss_fast", run_name="__main__")
        except SystemExit as end:
            if end.code not in (0, 1):  # 1 is an unreadable page
                raise

    with tempfile.TemporaryDirectory(dir=scratch) as out:
        split(Path(out, "first"))
        whole = _times(lambda: split(Path(out, "second")))
    # On a very short scan, the difference is noise.
    seconds, own = np.maximum(whole - _times(lambda: Splitter(model, "cuda")), whole / 10)
    return seconds, own


def _times(work: Callable[[], object]) -> NDArray[np.float64]:
    start = time.perf_counter(), time.process_time()
    work()
    return np.subtract((time.perf_counter(), time.process_time()), start)


if __name__ == "__main__":  # in a process of its own, since every network in it is replaced
    print(*simulate(*sys.argv[1:]))
