"""Reads and saves the manifests under review, and draws their pages."""

import io
import os
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import xxhash
from PIL import Image

from pss_fast.errors import (
    InputError,
    OptionError,
    OutputError,
    PageError,
    WorkerCrash,
    cause,
    naming,
)
from pss_fast.files.atomic import replace_whole
from pss_fast.files.json_csv import json_bytes
from pss_fast.manifest import Manifest, mark_reviewed, read_manifest
from pss_fast.pages import PageRef, Stream
from pss_fast.pages.inputs import list_json, list_scans
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.parallel import CRASHED
from pss_fast.runtime.workers import Workers
from pss_fast.service.review.corrections import as_shown, correct
from pss_fast.splitting.output.export import export_manifest, open_source

_DPI = {"small": 36, "medium": 80, "large": 200}


class Conflict(InputError):
    """The manifest is not the one that the page was showing."""


class ManifestStore:
    """One manifest, or a folder of them, as the review page's requests use it."""

    def __init__(
        self, path: Path, source: Path | None, password: str | None, workers: Workers
    ) -> None:
        self._path, self._source, self._password, self._workers = path, source, password, workers
        self._is_folder, self._writing = path.is_dir(), threading.Lock()
        self._known: dict[str, Path] = {}
        self._stream = lru_cache(maxsize=2)(self._open)
        if self._is_folder and source:
            raise OptionError("a source goes with one manifest, not with a folder")
        if not self._is_folder:
            self.show(self.streams()[0]["id"])  # what cannot be reviewed is refused at once

    def streams(self) -> list[dict[str, str]]:
        """Lists the manifests anew, since a watch folder adds and takes them."""
        paths = [self._path]
        if self._is_folder:
            held = (p / f"{p.name}.json" for p in list_scans(self._path) if p.is_dir())
            paths = [*list_json(self._path), *filter(_waits_for_review, held)]
        elif self._known and not self._path.exists():  # a watch folder has taken it
            paths = []
        self._known |= (found := {_digest(bytes(path)): path for path in paths})
        return [{"id": key, "name": path.stem} for key, path in found.items()]

    def show(self, key: str) -> dict[str, Any]:
        path = self._known[key]
        with self._writing:
            revision, manifest = _revision(path), read_manifest(path)
        with naming(path):
            shown = as_shown(manifest)
        self._stream.cache_clear()
        self._stream(key)
        return shown | {"revision": revision}

    def picture(self, key: str, number: int, size: str) -> bytes:
        stream = self._stream(key)
        if not 1 <= number <= len(stream.pages):
            raise KeyError(number)
        try:
            return self._workers.call(_jpeg, stream.pages[number - 1], _DPI[size])
        except WorkerCrash as error:
            raise PageError(CRASHED) from error

    def save(self, key: str, revision: Any, decisions: Any, *, finish: bool) -> dict[str, Any]:
        """Saves decisions. `finish` also writes the documents, or lets a watch folder do so."""
        path = self._known[key]
        with self._writing:
            if _revision(path) != revision:
                raise Conflict("the manifest was changed elsewhere; load the page again")
            manifest = read_manifest(path)
            if manifest.get("held") and manifest.get("reviewed"):
                raise Conflict("this scan has been released")
            correct(manifest, decisions.lower() if finish and type(decisions) is str else decisions)
            if finish:
                mark_reviewed(manifest)
                self._close_scan(key)  # or a share would not let the watch folder move it
            answer = {"revision": _store(path, manifest), "documents": len(manifest["documents"])}
            if finish and not manifest.get("held"):
                options: dict[str, Any] = {"source": self._source, "password": self._password}
                try:
                    export_manifest(path, workers=self._workers, **options)
                except (InputError, OutputError, OptionError) as error:
                    answer["error"] = f"saved, but the documents were not written: {error}"
                answer["revision"] = _revision(path)
            return answer

    def _close_scan(self, key: str) -> None:
        with suppress(InputError):
            self._stream(key).close()
        self._workers.close_files()

    def _open(self, key: str) -> Stream:
        path = self._known[key]
        return open_source(path, read_manifest(path), self._source, self._password, self._workers)


def _waits_for_review(path: Path) -> bool:
    with suppress(InputError):
        return not read_manifest(path).get("reviewed")
    return os.path.lexists(path)  # opening it will name the fault


def _jpeg(ref: PageRef, dpi: int) -> bytes:
    try:
        Image.fromarray(read_at_dpi(ref, dpi)).save(file := io.BytesIO(), "JPEG", quality=85)
    except Exception as error:  # Decoders raise all kinds of things on damaged data.
        raise PageError(cause(error)) from error
    return file.getvalue()


def _store(path: Path, manifest: Manifest) -> str:
    try:
        replace_whole(path.resolve(), data := json_bytes(manifest))
    except OSError as error:
        raise OutputError(f"{path} cannot be saved: {cause(error)}") from error
    return _digest(data)


def _revision(path: Path) -> str:
    try:
        return _digest(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {cause(error)}") from error


def _digest(data: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data)
