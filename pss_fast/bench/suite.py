"""Takes all the measurements."""

import logging
import os
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pss_fast.bench import baseline, decoding, stages
from pss_fast.bench.encoder import encoder_rates
from pss_fast.bench.kernels import kernel_times
from pss_fast.bench.processes import run_python, run_split
from pss_fast.bench.report import Report
from pss_fast.bench.scaling import scaling_rates, simulated_rates
from pss_fast.bench.scans import CODECS, scanned_stream
from pss_fast.bench.timing import RATE, Measure
from pss_fast.errors import OptionError, OutputError, cause, naming
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.machine import this_machine
from pss_fast.runtime.network import Device
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.splitter import Splitter

DEFAULT_PAGES, DEFAULT_RUNS = 400, 3
_MAX_PAGES = 12_000  # 10 GB as JPEG, which is built in memory
_DISTINCT_DOCUMENTS, _MAX_PUSHES = 6, 300
_READ = "reading at full size"

log = logging.getLogger(__name__)


def benchmark(
    inputs: PathLike | Iterable[PathLike] = (),
    *,
    pages: int = DEFAULT_PAGES,
    runs: int = DEFAULT_RUNS,
    model: PathLike = DEFAULT_MODEL,
    device: Device = "auto",
    password: str | None = None,
) -> Report:
    """Measures speed and memory on `inputs`, or on a generated G4 and JPEG scan of `pages`."""
    if not 1 <= pages <= _MAX_PAGES or runs < 1:
        raise OptionError(f"pages must be from 1 to {_MAX_PAGES:,}, and runs at least 1")
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    splitter = Splitter(model, device)
    for path in paths:  # a wrong one is refused before the wait
        with naming(path):
            splitter.open(path, password)
    loaded, scans = SplittingModel(model, splitter.device), {os.fspath(p): Path(p) for p in paths}
    try:
        with tempfile.TemporaryDirectory(prefix="pss-fast-bench-") as scratch:
            for codec, label in () if paths else CODECS.items():
                log.info("generating %d %s pages", pages, label)
                documents = min(_DISTINCT_DOCUMENTS, pages // 10 + 1)
                scans[label] = scanned_stream(Path(scratch), codec, pages, documents)
            log.info("measuring the encoder and the kernels")
            parts = [*encoder_rates(loaded), *kernel_times(splitter.device)]
            bench = _ScanBench(splitter, loaded, Path(scratch), runs, password, _gpu_peer(parts))
            measures: list[Measure] = []
            for label, scan in scans.items():
                log.info("measuring %s", label)
                with naming(label):
                    measures += bench.measures(label, scan)
            # The first scan alone, since JPEG for many cores would fill the disk.
            label, scan = next(iter(scans.items()))
            log.info(
                "measuring %s on 1 to %d workers, and simulating a device", label, core_count()
            )
            with naming(label):
                measures += bench.scaling(label, scan, 0 if paths else pages)
    except OSError as error:
        raise OutputError(f"cannot use the folder for temporary files: {cause(error)}") from error
    facts = splitter.model, splitter.device, splitter.device_reason
    return Report(this_machine(), *facts, measures + parts)


def _gpu_peer(measures: list[Measure]) -> float | None:
    return next((m.baseline for m in measures if m.section == "Encoder on CUDA"), None)


@dataclass(frozen=True)
class _ScanBench:
    splitter: Splitter
    model: SplittingModel
    scratch: Path
    runs: int
    password: str | None
    gpu_peer: float | None  # VGG16's pages a second on the GPU, where one is used

    def scaling(self, label: str, scan: Path, pages_per_worker: int) -> Iterator[Measure]:
        """Without `pages_per_worker`, any number of workers get this very scan."""

        def scan_for(workers: int) -> tuple[Path, int]:
            if pages := min(pages_per_worker * workers, _MAX_PAGES):
                return scanned_stream(self.scratch, "g4", pages), pages
            return scan, len(self.splitter.open(scan, self.password).pages)

        common = Path(label).name or label, scan_for, self.scratch
        yield from (rates := list(scaling_rates(*common, self._options, self.runs, self.password)))
        yield from simulated_rates(*common, self.model.folder.path, self.password, rates[-1].value)

    @property
    def _options(self) -> list[str]:
        return ["--model", str(self.model.folder.path), "--device", self.splitter.device]

    def measures(self, label: str, scan: Path) -> Iterator[Measure]:
        splitter, scratch, password, cores = (
            self.splitter,
            self.scratch,
            self.password,
            core_count(),
        )
        pages = len(splitter.open(scan, password).pages)
        section = f"{Path(label).name or label}, {pages:,} pages"
        peer = run_python("-m", baseline.__name__, str(scan.absolute()), password=password)
        reading, network = map(float, peer.output.split())
        peer_rate = cores / (reading + network)
        if self.gpu_peer:
            network, peer_rate = 1 / self.gpu_peer, min(cores / reading, self.gpu_peer)

        options = self._options
        runs = [run_split(scan, scratch, *options, password=password) for _ in range(self.runs)]
        rate = pages / statistics.median(run.seconds for run in runs)
        yield Measure(section, "Whole command", RATE, rate, peer_rate, baseline.NAME)
        times = stages.stage_times(splitter, self.model, scan, scratch, password)
        arguments = decoding.__name__, str(scan.absolute()), *map(str, self.model.encoder.size)
        floor = float(run_python("-m", *arguments, password=password).output)
        yield Measure(section, "Decoding alone, on all cores", RATE, floor, cores / reading, _READ)
        peers = {stages.DECODE: (1000 * reading, _READ), stages.ENCODE: (1000 * network, "VGG16")}
        for name, seconds in times.items():
            yield Measure(section, name, "ms/page", 1000 * seconds, *peers.get(name, (None, None)))

        singles = stages.single_pages(splitter, scan, scratch, password)
        pushes = stages.push_times(splitter, singles, min(max(pages, 100), _MAX_PUSHES), password)
        beside_peer = partial(Measure, section, baseline_name=baseline.NAME)
        for share in (50, 90, 99):
            ms = 1000 * float(np.percentile(pushes, share))
            yield beside_peer(f"A pushed page, p{share}", "ms", ms, 1000 * (reading + network))
        if peak := max(run.megabytes for run in runs):
            yield beside_peer("Peak memory of a process", "MB", peak, peer.megabytes)
