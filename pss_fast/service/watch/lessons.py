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

from pss_fast.errors import PssFastError, check_format
from pss_fast.files.atomic import whole_file
from pss_fast.labels import LEFT_OUT, labels_of_manifest
from pss_fast.manifest import Manifest, read_manifest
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

    name: str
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

    def collect(self, done: Path, since: int) -> tuple[int, bool]:
        """Takes in the reviewed manifests that have changed since a time, in nanoseconds.

        Returns the time of the newest manifest, and whether there was anything to learn.
        """
        with os.scandir(done) as entries:
            times = {
                Path(e.path): e.stat().st_mtime_ns for e in entries if e.name.endswith(".json")
            }
        has_new = False
        for path in sorted((path for path in times if times[path] > since), key=times.__getitem__):
            try:
                if (manifest := read_manifest(path)).get("reviewed"):
                    has_new |= self._add(path, manifest)
            except PssFastError as error:
                log.warning("nothing is learnt from %s: %s", path.name, error)
        return max([since, *times.values()]), has_new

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
                    yield Lesson(path.stem, examples, int(stored["vector_size"]))
            except Exception as error:  # NumPy lets through what zipfile and its parser raise.
                log.warning("%s is passed over: %s", path, error)

    def _add(self, path: Path, manifest: Manifest) -> bool:
        labels = labels_of_manifest(manifest, str(path))
        with closing(open_source(path, manifest, None, self._password, self._workers)) as stream:
            refs = labels.in_order(stream.pages)
            records = page_records(self._model, self._reader, refs, self._workers)
        if not ((documents := label_printed(labels, records)) != LEFT_OUT).any():
            return False
        starts, logits, features = score_labelled(self._model, records, documents)
        with suppress(FileExistsError):
            self._folder.mkdir(parents=True)
        with whole_file(self._folder / f"{manifest['fingerprint']}.npz") as file:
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
