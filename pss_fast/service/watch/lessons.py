"""Keeps, for each reviewed scan in `done`, the examples that a watch folder learns from.

They are kept apart from the scans, which may be archived, and need not be computed again.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from pss_fast.errors import PssFastError, cause, check_format
from pss_fast.files.atomic import whole_file
from pss_fast.files.json_csv import read_json
from pss_fast.labels import LEFT_OUT, Labels, checksum, labels_of_manifest
from pss_fast.manifest import Manifest, is_manifest, read_manifest
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.learning.adapter import Examples
from pss_fast.splitting.learning.examples import label_printed, page_records, score_labelled
from pss_fast.splitting.model import SplittingModel
from pss_fast.splitting.output.export import open_source

_FORMAT = 1
_MOST_PAGES = 50_000  # of the newest scans

log = logging.getLogger(__name__)


class Lesson(NamedTuple):
    """The examples of one reviewed scan."""

    name: str  # the same, whichever way the scan is corrected
    examples: Examples
    vector_size: int


class Lessons:
    """The lessons for one starting model, each in a file that is named after its scan's content."""

    def __init__(
        self,
        folder: Path,
        model: SplittingModel,
        workers: Workers,
        password: str | None,
        *,
        read: bool,
    ) -> None:
        self._folder, self._model, self._workers, self._password = folder, model, workers, password
        self._reader = Recogniser() if read else None
        self._read: dict[Path, int] = {}  # the manifests that need no look until their time changes
        self._problems: dict[Path, str] = {}

    def collect(self, done: Path) -> None:
        """Takes in the newest reviewed scans. One that fails is tried again the next time."""
        times, pages = {}, 0
        with os.scandir(done) as entries:
            for entry in (entry for entry in entries if entry.name.endswith(".json")):
                with suppress(FileNotFoundError):
                    times[Path(entry.path)] = entry.stat().st_mtime_ns
        for path in sorted(times, key=times.__getitem__, reverse=True):
            try:
                if self._read.get(path) != times[path] and pages < _MOST_PAGES:
                    pages += self._take_in(path, times[path])
            except (PssFastError, OSError) as error:
                if self._problems.get(path) != str(error):
                    log.warning("nothing is learnt from %s yet: %s", path.name, cause(error))
                self._problems[path] = str(error)
                del times[path]
        self._read = times

    def digest(self) -> str:
        """Returns a text that changes whenever a lesson does."""
        names = sorted(path.name for path in self._folder.glob("*.npz"))
        return xxhash.xxh3_64_hexdigest(ascii(names).encode())

    def newest(self) -> list[Lesson]:
        """Returns the latest lessons, the oldest first."""
        lessons, pages = list[Lesson](), 0
        for lesson in self._from_the_newest():
            if (pages := pages + len(lesson.examples.starts)) > _MOST_PAGES and len(lessons) > 1:
                break
            lessons.append(lesson)
        return lessons[::-1]

    def _from_the_newest(self) -> Iterator[Lesson]:
        for path in sorted(self._folder.glob("*.npz"), key=os.path.getmtime, reverse=True):
            try:
                with np.load(path) as stored:
                    check_format(stored["format"].item(), _FORMAT, path)
                    features = stored["features"].astype(np.float32)
                    examples = Examples(stored["starts"], stored["logits"], features)
                    yield Lesson(path.stem.partition("-")[0], examples, int(stored["vector_size"]))
            except Exception as error:  # NumPy lets through what zipfile and its parser raise.
                log.warning("%s is passed over: %s", path, error)

    def _take_in(self, path: Path, time: int) -> int:
        """Makes the lesson of a manifest, if it is reviewed and has none. Returns its pages."""
        if not is_manifest(content := read_json(path)) or not content.get("reviewed"):
            return 0
        manifest = read_manifest(path)
        labels = labels_of_manifest(manifest, str(path))
        name = xxhash.xxh3_128_hexdigest(ascii(manifest.get("fingerprint")).encode())
        lesson = self._folder / f"{name}-{checksum(labels.documents)}.npz"
        if not lesson.exists() and self._write(lesson, path, manifest, labels):
            os.utime(lesson, ns=(time, time))
            for earlier in set(self._folder.glob(f"{name}-*.npz")) - {lesson}:
                earlier.unlink()
        return manifest["page_count"]

    def _write(self, lesson: Path, path: Path, manifest: Manifest, labels: Labels) -> bool:
        with closing(open_source(path, manifest, None, self._password, self._workers)) as stream:
            refs = labels.in_order(stream.pages)
            records = page_records(self._model, self._reader, refs, self._workers)
        if not ((documents := label_printed(labels, records)) != LEFT_OUT).any():
            return False
        starts, logits, features = score_labelled(self._model, records, documents)
        self._folder.mkdir(parents=True, exist_ok=True)
        with whole_file(lesson) as file:
            size, halves = len(records[0].vector), features.astype(np.float16)
            np.savez(
                file,
                format=_FORMAT,
                starts=starts,
                logits=logits,
                features=halves,
                vector_size=size,
            )
        return True
