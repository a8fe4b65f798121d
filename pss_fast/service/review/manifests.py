"""Finds the manifest that a request of the review page is about, and keeps its scan open."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xxhash

from pss_fast.errors import OptionError
from pss_fast.runtime.workers import Workers
from pss_fast.service.review.listing import manifests_in, state_of
from pss_fast.service.review.scan import ScanUnderReview

_MOST_OPEN = 4  # Each keeps its undo history, and what it has learnt.


class ManifestStore:
    """One manifest, or a folder of them."""

    def __init__(
        self, path: Path, source: Path | None, password: str | None, workers: Workers
    ) -> None:
        self._path, self._source, self._password, self._workers = path, source, password, workers
        self._is_folder, self._lock = path.is_dir(), threading.Lock()
        self._known: dict[str, Path] = {}
        self._open: dict[str, ScanUnderReview] = {}
        if self._is_folder and source:
            raise OptionError("a source goes with one manifest, not with a folder")
        if not self._is_folder:
            self._known[key_of(path)] = path
            self._scan(key_of(path))  # what cannot be reviewed is refused at once

    def streams(self) -> list[dict[str, Any]]:
        """Lists the manifests anew, since a watch folder adds and takes them."""
        states = manifests_in(self._path) if self._is_folder else {self._path: state_of(self._path)}
        listed = {key_of(path): path for path, s in states.items() if s in ("open", "finished")}
        self._known |= listed
        return [
            {"id": key, "name": path.stem, "finished": states[path] == "finished"}
            for key, path in listed.items()
        ]

    def show(self, key: str) -> dict[str, Any]:
        with self._lock:
            if key in self._open and not self._open[key].is_current:
                self._open.pop(key).close()
            return self._scan(key).view()

    def learning(self, key: str) -> dict[str, str]:
        return {"learning": self._open[key].learning}

    def picture(self, key: str, number: int, size: str, rotation: int | None) -> bytes:
        if not (scan := self._open.get(key)):  # Another tab has opened others since.
            with self._lock:
                scan = self._scan(key)
        return scan.pictures.jpeg(number, size, rotation)

    def edit(self, key: str, revision: object, edit: Mapping[str, Any]) -> dict[str, Any]:
        with self._lock:
            scan = self._scan(key)
            state = scan.edit(revision, edit)
            if state["finished"] and state_of(self._known[key]) in (None, "released"):
                del (
                    self._open[key],
                    self._known[key],
                )  # A late picture must not open the file again.
            return state

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _scan(self, key: str) -> ScanUnderReview:
        if key not in self._open:
            path = self._known[key]
            self._open[key] = ScanUnderReview(path, self._source, self._password, self._workers)
            if len(self._open) > _MOST_OPEN:
                self._open.pop(next(iter(self._open))).close()
        scan = self._open[key] = self._open.pop(key)  # The one used longest ago is closed first.
        return scan


def key_of(path: Path) -> str:
    """Returns a name for the path that holds from one start of the server to the next."""
    return xxhash.xxh3_64_hexdigest(os.fsencode(path.resolve()))
