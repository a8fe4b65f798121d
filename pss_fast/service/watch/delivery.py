"""Takes each scan of a watch folder from the inbox to `done`, `held` or `failed`."""

import errno
import logging
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from pss_fast.errors import (
    DecoderError,
    InputError,
    NameTaken,
    OutputError,
    PasswordError,
    PssFastError,
    cause,
    naming,
)
from pss_fast.files.atomic import replace_whole
from pss_fast.files.json_csv import json_bytes
from pss_fast.files.outputs import Inputs
from pss_fast.files.staging import Staging
from pss_fast.manifest import (
    Manifest,
    read_manifest,
    set_held,
    update_after_correction,
    with_source_path,
)
from pss_fast.pages import Stream
from pss_fast.pages.folders import is_named_like_image
from pss_fast.pages.parallel import CRASHED
from pss_fast.runtime.threads import TaskGroup
from pss_fast.service.in_flight import InFlight, Turn
from pss_fast.service.profile import Profile
from pss_fast.service.watch.folders import Claim, Content, WatchFolders, size_of
from pss_fast.service.watch.inbox import Arrival, Inbox, Version, version_of
from pss_fast.service.watch.subfolders import check_finished, folder_version
from pss_fast.service.watch.sure_documents import stage_sure_documents
from pss_fast.splitting.output.documents import DocumentWriter
from pss_fast.splitting.output.export import check_source
from pss_fast.splitting.output.kept_copy import keep_copy
from pss_fast.splitting.output.publish import seal
from pss_fast.splitting.two_pass import check_passes

_SECONDS_BETWEEN_MOVES = 10
_CURE = "raise the settle time"
_GREW = f"it grew after it was split, so only its first pages were delivered; {_CURE}"
_CHANGED = f"it changed after it was split, so the delivered pages may be wrong; {_CURE}"

log = logging.getLogger(__name__)


class Event(NamedTuple):
    """What has happened to one scan."""

    kind: Literal["delivered", "held", "failed", "waiting"]
    source: Path  # where the scan is now
    manifest: Manifest | None = None
    reason: str | None = None
    time: str | None = None  # as a manifest's times are


@dataclass(eq=False)
class _Delivered:
    """A scan in `done`, which is watched a while longer in case its writer goes on."""

    claim: Claim
    scan: Path
    content: Content  # as it was split
    stamp: tuple[int, ...] | None  # when it was last found to be so
    since: float


@dataclass
class Deliveries:
    """Delivers the scans of a watch folder, each from wherever it was left.

    The caller's thread polls the folders and claims scans. Each claimed scan then has a thread
    of `tasks`.
    """

    folders: WatchFolders
    inbox: Inbox
    in_flight: InFlight
    tasks: TaskGroup
    profile: Profile
    hold: bool
    deliver_sure: bool
    patience: float
    password: str | None = field(repr=False)
    _running: dict[Claim, Future[Event | None]] = field(default_factory=dict)
    _unreviewed: dict[Claim, Version | None] = field(default_factory=dict)
    _blocked: dict[Claim, str] = field(default_factory=dict)
    _recent: list[_Delivered] = field(default_factory=list)

    def poll(self, stop: threading.Event) -> Iterator[Event]:
        """Starts every scan that is ready, and yields the events of those that end meanwhile.

        It raises on trouble with a disk, which leaves the scan in hand for the next poll.
        """
        self.folders.check()
        self._release_reviewed()
        running = set(self._running)
        for claim in self.folders.claims(self.folders.working):
            if claim not in running and not stop.is_set():
                self._start(claim)
                yield from self.collect(until_fewer_than=self.in_flight.limit)
        for arrival in self.inbox.settled():
            if stop.is_set():
                return
            self._take(arrival)
            yield from self.collect(until_fewer_than=self.in_flight.limit)
        yield from self._late_changes()

    def collect(self, seconds: float | None = None, until_fewer_than: int = 1) -> Iterator[Event]:
        """Yields the events of scans as they end, until fewer are in hand or the time is up.

        After trouble with a disk it lets all the scans in hand end, and then raises once.
        """
        deadline = None if seconds is None else time.monotonic() + seconds
        trouble: BaseException | None = None
        while True:
            for claim in [claim for claim, task in self._running.items() if task.done()]:
                task = self._running.pop(claim)
                if error := task.exception():
                    trouble, deadline, until_fewer_than = trouble or error, None, 1
                elif event := task.result():
                    yield event
            left = None if deadline is None else deadline - time.monotonic()
            if len(self._running) < until_fewer_than or (left is not None and left <= 0):
                break
            wait(self._running.values(), left, FIRST_COMPLETED)
        if trouble:
            raise trouble

    def _start(self, claim: Claim, refusal: str | None = None) -> None:
        turn = self.in_flight.next_turn()
        self._running[claim] = task = self.tasks.submit(self._finish, claim, turn, refusal)
        task.add_done_callback(lambda _: turn.ended.set())

    def _open(self, scan: Path) -> Stream:
        """Lists a scan's pages. It refuses a folder that shows that more is to come."""
        if is_folder := scan.is_dir():
            check_finished(scan)
        stream = self.in_flight.splitter.open(scan, self.password, join=is_folder)
        if is_folder and self.profile.rules.two_pass:
            check_passes(stream.members)
        return stream

    def _check_newest_image(self, stream: Stream) -> None:
        """Refuses a folder whose last written file is half an image, which opens as a page."""
        newest = max(stream.files, key=lambda path: stream.files[path][1])
        if is_named_like_image(newest.name):
            with naming(newest.name):
                self.in_flight.splitter.open(newest)

    def _take(self, arrival: Arrival) -> None:
        """Claims and starts a scan, unless it does not parse and may still be growing."""
        refusal = None
        try:
            stream = self._open(arrival.path)
            if stream.members and arrival.age < self.patience:
                self._check_newest_image(stream)
        except Exception as error:
            may_mend = isinstance(error, InputError) and arrival.age < self.patience
            if may_mend and not isinstance(error, PasswordError | DecoderError):
                _let_wait(arrival, str(error))
                return
            refusal = cause(error)
        try:
            claim = self.folders.claim(arrival.path)
        except OSError as error:  # It has gone, or a share will not move an open file.
            _let_wait(arrival, f"it cannot be moved: {cause(error)}")
            arrival.again_at = time.monotonic() + _SECONDS_BETWEEN_MOVES
            return
        del self.inbox.waiting[arrival.path.name]
        if (scan := claim.scan) and version_of(scan) != arrival.version:
            self.folders.put_back(scan)
        self._start(claim, refusal)

    def _finish(self, claim: Claim, turn: Turn, refusal: str | None) -> Event | None:
        """Delivers, holds or fails a claimed scan, and clears the claim unless it must wait."""
        self.folders.check()
        event, staging = None, Staging(self.folders.out, claim.name)
        if scan := claim.scan:
            try:
                event = self._deliver_or_fail(claim, scan, staging, turn, refusal)
            except (NameTaken, OSError) as error:
                if not _concerns_only(claim, error):
                    raise
                return self._wait(claim, scan, error)
        if claim.commit_mark.exists():
            with staging.held():
                staging.unseal()
        if not (event and event.kind == "held"):
            self.folders.clear(claim)
        self._blocked.pop(claim, None)
        return event

    def _deliver_or_fail(
        self, claim: Claim, scan: Path, staging: Staging, turn: Turn, refusal: str | None
    ) -> Event | None:
        version = version_of(scan)
        if refusal is None:
            try:
                return self._deliver(claim, scan, staging, turn)
            except Exception as error:  # No one file may stop the work.
                is_begun = claim.commit_mark.exists()
                if is_begun or _concerns_only(claim, error) or _is_disk_trouble(error):
                    raise
                refusal = str(error) if isinstance(error, PssFastError) else cause(error)
        if version_of(scan) != version:
            self.folders.put_back(scan)  # the scanner had not finished after all
            return None
        return self._fail(scan, refusal)

    def _wait(self, claim: Claim, scan: Path, error: Exception) -> Event | None:
        """Returns the event that the scan waits, unless that has been said for this reason."""
        reason = (
            str(error) if isinstance(error, NameTaken) else f"it cannot be moved: {cause(error)}"
        )
        if self._blocked.get(claim) == reason:
            return None
        self._blocked[claim] = reason
        return Event("waiting", scan, reason=reason)

    def _deliver(self, claim: Claim, scan: Path, staging: Staging, turn: Turn) -> Event:
        manifest = None  # It stays so if an earlier run has staged the files.
        target = self.profile.destination(
            self.folders.out,
            claim.name,
            protect=Inputs([self.folders.inbox, *self.folders.all[1:]]),
            source_at=self.folders.done / scan.name,
        )
        with staging.held():
            if (
                (begun := _held_manifest(claim))
                and begun.get("delivered")
                and not begun.get("reviewed")
            ):
                return self._hold_back(claim, scan, staging, begun)
            if not (claim.commit_mark.exists() and staging.is_sealed):
                claim.commit_mark.unlink(missing_ok=True)
                staging.unseal()
                stream = self._open(scan)
                target.check_writable(stream)
                with self.in_flight.writer(stream, target, staging) as writer:
                    manifest = self._reviewed(claim, stream) or self._split(stream, writer)
                    if not self._must_hold(manifest):
                        writer.finish(manifest)
                    elif self.deliver_sure:
                        turn.wait()  # for the names
                        stage_sure_documents(stream, manifest, target, writer, staging)
                if self._must_hold(manifest):
                    manifest = with_source_path(manifest, stream, claim.folder)
                    set_held(manifest, True)
                    replace_whole(claim.manifest, json_bytes(manifest))
                    return self._hold_back(claim, scan, staging, manifest)
                if not target.is_per_stream:  # Of two scans that want one name, the older gets it.
                    turn.wait()
                manifest = seal(stream, manifest, target, staging)
                replace_whole(claim.manifest_to_keep, json_bytes(manifest))
                claim.commit(Content(stream.size, manifest["fingerprint"]))
            try:
                staging.publish(names_are_reserved=target.is_per_stream)
            except NameTaken:
                if target.is_per_stream or staging.has_begun:
                    raise
                # Another watcher was quicker with a name. The next try takes others.
                claim.commit_mark.unlink()
                staging.unseal()
        if not claim.commit_mark.exists():
            return self._deliver(claim, scan, staging, turn)
        if not (content := claim.committed).is_in(scan):
            return self._fail_changed(scan, content)
        with suppress(InputError):  # A scan that release 0.1.0 left in work has none.
            keep_copy(
                read_manifest(claim.manifest_to_keep), scan, self.folders.done, self.folders.write
            )
        scan = self.folders.move_to_done(scan)
        self._recent.append(_Delivered(claim, scan, content, None, time.monotonic()))
        return Event("delivered", scan, manifest)

    def _split(self, stream: Stream, writer: DocumentWriter) -> Manifest:
        on_settled = None if self.hold else writer.start  # A held scan's files would be wasted.
        result = self.in_flight.split(stream, count=self.profile.count, on_settled=on_settled)
        for page in result.pages:
            if CRASHED in page.reasons:
                raise DecoderError(f"a decoder crashed on page {page.page}")
        return result.manifest()

    def _reviewed(self, claim: Claim, stream: Stream) -> Manifest | None:
        """Returns the scan's manifest if it was held and has been reviewed."""
        if not (manifest := _held_manifest(claim)) or not manifest.get("reviewed"):
            return None
        check_source(claim.manifest, manifest, stream)
        update_after_correction(manifest)
        set_held(manifest, False)
        self.in_flight.splitter.index_again(stream, manifest)
        return manifest

    def _must_hold(self, manifest: Manifest) -> bool:
        if not self.hold or manifest.get("reviewed"):
            return False
        return not manifest["documents"] or any(page.get("doubtful") for page in manifest["pages"])

    def _hold_back(self, claim: Claim, scan: Path, staging: Staging, manifest: Manifest) -> Event:
        """Publishes any sure documents, which its manifest lists already, and moves the scan."""
        if staging.is_sealed:
            staging.publish()
            staging.unseal()
        return Event("held", claim.moved_to(self.folders.held).folder / scan.name, manifest)

    def _fail(self, scan: Path, reason: str) -> Event:
        return Event("failed", self.folders.move_to_failed(scan, reason), reason=reason)

    def _fail_changed(self, scan: Path, content: Content) -> Event:
        return self._fail(scan, _GREW if size_of(scan) > content.size else _CHANGED)

    def _release_reviewed(self) -> None:
        """Moves the held scans that have been reviewed back to `working`."""
        known, self._unreviewed = self._unreviewed, {}
        for claim in self.folders.claims(self.folders.held):
            version = version_of(claim.manifest)
            if version and known.get(claim) != version:
                try:
                    if read_manifest(claim.manifest).get("reviewed"):
                        claim.moved_to(self.folders.working)
                        continue
                except (PssFastError, OSError) as error:
                    log.warning("%s", error)
                    version = version if isinstance(error, InputError) else None
            self._unreviewed[claim] = version

    def _late_changes(self) -> Iterator[Event]:
        """Sets aside the scans whose content has changed since they were delivered.

        A writer that was only pausing goes on writing to the file, wherever that has moved.
        """
        for delivered in [one for one in self._recent.copy() if one.claim not in self._running]:
            # At the end it is read once more, since a share may keep times to two seconds only.
            is_over, stamp = (
                time.monotonic() - delivered.since >= self.patience,
                _stamp(delivered.scan),
            )
            event = None
            if stamp and (is_over or stamp != delivered.stamp):
                try:
                    if not delivered.content.is_in(delivered.scan):
                        event = self._fail_changed(delivered.scan, delivered.content)
                except (PermissionError, FileNotFoundError):
                    continue  # Its writer still has it, or it has gone.
            delivered.stamp = stamp
            if event or is_over or not stamp:
                self._recent.remove(delivered)
            if event:
                yield event


def _held_manifest(claim: Claim) -> Manifest | None:
    return read_manifest(claim.manifest) if claim.manifest.exists() else None


def _let_wait(arrival: Arrival, problem: str) -> None:
    if arrival.problem != problem:
        log.info("%s: waiting, since %s", arrival.path.name, problem)
    arrival.problem = problem


def _concerns_only(claim: Claim, error: Exception) -> bool:
    """Says whether only this scan need wait: a file is in its way, or a program has it open.

    Windows and SMB refuse to move a file that is open, and a folder with one in it.
    """
    if isinstance(error, NameTaken):
        return True
    if not isinstance(error, OSError) or not (
        isinstance(error, PermissionError) or error.errno == errno.EBUSY
    ):
        return False
    path = Path(os.fsdecode(error.filename or "")).absolute()
    return path.is_relative_to(claim.folder.absolute())


def _stamp(path: Path) -> tuple[int, ...] | None:
    """The file's size and times, or None if it has gone.

    The time of change is among them because, unlike the file's date, it cannot be set back.
    """
    with suppress(OSError):
        if path.is_dir():
            return folder_version(path)
        status = path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _is_disk_trouble(error: Exception) -> bool:
    return isinstance(error.__cause__ if isinstance(error, OutputError) else error, OSError)
