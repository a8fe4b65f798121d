"""Applies an operator's edits to one scan's manifest, and saves each at once."""

import json
import logging
import threading
import zlib
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from pss_fast.errors import InputError, OptionError, OutputError, PssFastError, cause, naming
from pss_fast.files.atomic import replace_whole
from pss_fast.files.json_csv import json_bytes
from pss_fast.manifest import Manifest, mark_reviewed, read_manifest, set_rotations, set_typed
from pss_fast.runtime.cancellation import Cancelled, CancelScope
from pss_fast.runtime.workers import Workers
from pss_fast.service.review.pictures import Pictures
from pss_fast.service.review.views import changing_view, fixed_view, value_names
from pss_fast.splitting.learning.review import Review, StreamLearner, can_learn
from pss_fast.splitting.output.export import export_content, open_source

_MOST_UNDOS, _LONGEST_VALUE = 500, 1000
_ADVICE = {"force-replace": "move it away, and finish again", "force-leave": "then finish again"}

log = logging.getLogger(__name__)


class Conflict(InputError):
    """The manifest is not the one that the page was showing."""


class ScanUnderReview:
    """One manifest with its scan. The caller makes one edit at a time.

    The manifest holds the whole state, so a step is undone by restoring the manifest before it.
    """

    def __init__(
        self, path: Path, source: Path | None, password: str | None, workers: Workers
    ) -> None:
        self._path, self._source, self._password, self._workers = path, source, password, workers
        self._learner: StreamLearner | None = None
        self._done, self._undone = (deque[tuple[int, bytes]](maxlen=_MOST_UNDOS) for _ in range(2))
        self._data, self._manifest = self._read(), read_manifest(path)
        with naming(path):
            Review(self._manifest)  # what cannot be reviewed is refused at once
        self._stream = open_source(path, self._manifest, source, password, workers)
        self.pictures = Pictures(self._stream, workers)
        self._scope = CancelScope()
        self._preparing = threading.Thread(target=self._prepare_learner, daemon=True)
        if can_learn(self._manifest):
            self._preparing.start()

    @property
    def is_current(self) -> bool:
        """Whether the manifest is as this review last saw it."""
        return self._read() == self._data

    @property
    def learning(self) -> str:
        return "preparing" if self._preparing.is_alive() else "on" if self._learner else "off"

    def view(self) -> dict[str, Any]:
        return fixed_view(self._manifest) | self._state(Review(self._manifest, self._learner))

    def edit(self, revision: object, edit: Mapping[str, Any]) -> dict[str, Any]:
        """Makes and saves an edit, and returns the new state. An error changes nothing."""
        if revision != _digest(self._data) or not self.is_current:
            raise Conflict("the manifest was changed elsewhere; load the page again")
        if self._manifest.get("held") and self._manifest.get("reviewed"):
            raise Conflict("this scan has been released")
        try:
            match edit.get("kind"):
                case "undo":
                    return self._step(self._done, self._undone)
                case "redo":
                    return self._step(self._undone, self._done)
                case "finish":
                    return self._finish()
            return self._change(edit)
        except BaseException:
            self._manifest = json.loads(self._data)
            raise

    def close(self) -> None:
        """Stops learning, and closes the scan, which a share would otherwise not let move."""
        self._scope.cancel()
        if self._preparing.is_alive():
            self._preparing.join()
        self._stream.close()
        self._workers.close_files()

    def _change(self, edit: Mapping[str, Any]) -> dict[str, Any]:
        manifest, index, value = self._manifest, edit.get("index"), edit.get("value")
        review = Review(manifest, self._learner)
        if type(index) is not int or not 0 <= index < len(review.order):
            raise OptionError("an edit needs the index of a page")
        number, is_kept = int(review.order[index]), not review.is_out[index]
        if review.is_delivered[index]:
            raise OptionError(f"page {number} has been delivered, and cannot be changed")
        match edit.get("kind"), value:
            case "answer", bool():
                review.answer(index, starts=value)
            case "leave", bool():
                review.leave_out(index, is_out=value)
            case "turn", _:
                rotation = manifest["pages"][number - 1].get("rotation")
                shown = self.pictures.upright_rotation(number) if rotation is None else rotation
                set_rotations(manifest, {number: (shown + 90) % 360})
            case "type", str() if edit.get("key") in value_names(manifest) and is_kept:
                if len(value) > _LONGEST_VALUE:
                    raise OptionError(f"a value is limited to {_LONGEST_VALUE:,} characters")
                set_typed(manifest, number, edit["key"], value.strip() or None)
                # A cut that moved by itself would take the document away, and the value with it.
                review.answer(int(review.starts[: index + 1].nonzero()[0][-1]), starts=True)
            case _:
                raise OptionError("there is no such edit")
        before = self._data
        review.store(manifest)
        self._store(json_bytes(manifest))
        self._done.append((index, zlib.compress(before, 1)))
        self._undone.clear()
        return self._state(review)

    def _step(
        self, origin: deque[tuple[int, bytes]], target: deque[tuple[int, bytes]]
    ) -> dict[str, Any]:
        """Undoes or redoes a step. The state then names the page that it was about."""
        index, before = None, self._data
        if origin:
            self._store(zlib.decompress(origin[-1][1]))
            index, self._manifest = origin.pop()[0], json.loads(self._data)
            target.append((index, zlib.compress(before, 1)))
        return self._state(Review(self._manifest, self._learner)) | {"about": index}

    def _finish(self) -> dict[str, Any]:
        """Accepts the open decisions. The manifest says so only together with the new files."""
        review = Review(manifest := self._manifest, self._learner)
        review.is_doubtful[:] = False
        review.store(manifest)
        mark_reviewed(manifest)
        if manifest.get("held"):
            self.close()
        if manifest.get("held") or manifest.get("kept"):  # It has no files of its own.
            self._store(json_bytes(manifest))
        else:
            options: dict[str, Any] = {"source": self._source, "password": self._password}
            try:
                export_content(self._path, manifest, workers=self._workers, **options)
            except PssFastError as error:
                advice = f"; {_ADVICE[error.hint]}" if error.hint in _ADVICE else ""
                raise InputError(f"the documents were not written: {error}{advice}") from error
            self._data, self._manifest = self._read(), read_manifest(self._path)
        self._done.clear()
        self._undone.clear()
        return self._state(Review(self._manifest, self._learner))

    def _state(self, review: Review) -> dict[str, Any]:
        return changing_view(self._manifest, review) | {
            "revision": _digest(self._data),
            "learning": self.learning,
            "can_undo": bool(self._done),
            "can_redo": bool(self._undone),
        }

    def _prepare_learner(self) -> None:
        manifest: Manifest = json.loads(self._data)
        try:
            with suppress(Cancelled):
                self._learner = self._scope.run(
                    StreamLearner, manifest, self._stream, self._workers
                )
        except PssFastError as error:
            log.warning("%s is reviewed without learning: %s", self._path, error)

    def _store(self, data: bytes) -> None:
        try:
            replace_whole(self._path.resolve(), data)
        except OSError as error:
            raise OutputError(f"{self._path} cannot be saved: {cause(error)}") from error
        self._data = data

    def _read(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError as error:
            raise OutputError(f"{self._path}: {cause(error)}") from error


def _digest(data: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data)
