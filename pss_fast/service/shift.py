"""One round of a watch folder: each scan goes on from wherever it was left."""

import errno
import logging
import os
import time
from collections.abc import Iterator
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
)
from pss_fast.export import Destination, check_writable
from pss_fast.export.again import check_source
from pss_fast.export.durable import replace_whole
from pss_fast.export.manifests import Manifest, follow_documents, manifest_bytes, read_manifest
from pss_fast.export.staging import Staging
from pss_fast.export.writer import stage_documents, with_source_path
from pss_fast.pages import Stream
from pss_fast.service.inbox import Arrival, Inbox, Version, version_of
from pss_fast.service.profile import Profile
from pss_fast.service.trays import Claim, Content, Trays
from pss_fast.splitting.encoding import CRASHED
from pss_fast.splitting.splitter import Splitter

_SECONDS_BETWEEN_MOVES = 10
_GREW = "it grew after it was split, so only its first pages were delivered; raise --settle"
_CHANGED = "it changed after it was split, so the delivered pages may be wrong; raise --settle"

log = logging.getLogger(__name__)


class Event(NamedTuple):
    kind: Literal["delivered", "held", "failed", "waiting"]
    source: Path  # where the scan is now
    manifest: Manifest | None = None
    reason: str | None = None


@dataclass(eq=False)
class _Retired:
    scan: Path
    content: Content  # as it was split
    stamp: tuple[int, ...] | None  # when it was last found to be so
    since: float


@dataclass
class Shift:
    trays: Trays
    inbox: Inbox
    splitter: Splitter
    profile: Profile
    hold: bool
    patience: float
    password: str | None = field(repr=False)
    _unreviewed: dict[Claim, Version | None] = field(default_factory=dict)
    _blocked: dict[Claim, str] = field(default_factory=dict)
    _retired: list[_Retired] = field(default_factory=list)

    def round(self) -> Iterator[Event]:
        """Raises on trouble with a disk, which leaves the scan in hand for the next round."""
        self.trays.check()
        self._release_reviewed()
        for claim in self.trays.claims(self.trays.working):
            yield from self._finish(claim)
        for arrival in self.inbox.settled():
            yield from self._take(arrival)
        yield from self._late_changes()

    def _take(self, arrival: Arrival) -> Iterator[Event]:
        refusal = None
        try:
            self.splitter.open(arrival.path, self.password)
        except Exception as error:
            may_mend = isinstance(error, InputError) and arrival.age < self.patience
            if may_mend and not isinstance(error, PasswordError | DecoderError):
                _let_wait(arrival, str(error))
                return
            refusal = cause(error)
        try:
            claim = self.trays.claim(arrival.path)
        except OSError as error:  # It has gone, or a share will not move an open file.
            _let_wait(arrival, f"it cannot be moved: {cause(error)}")
            arrival.again_at = time.monotonic() + _SECONDS_BETWEEN_MOVES
            return
        del self.inbox.waiting[arrival.path.name]
        if (scan := claim.scan) and version_of(scan) != arrival.version:
            self.trays.put_back(scan)
        yield from self._finish(claim, refusal)

    def _finish(self, claim: Claim, refusal: str | None = None) -> Iterator[Event]:
        self.trays.check()
        event, staging = None, Staging(self.trays.out, claim.name)
        if scan := claim.scan:
            version = version_of(scan)
            try:
                event = None if refusal else self._deliver(claim, scan, staging)
            except Exception as error:  # No one file may stop the work.
                # If it is half delivered, or another program has it open, only this scan need wait.
                if isinstance(error, NameTaken) or _is_in_use(error, claim):
                    yield from self._wait(claim, scan, error)
                    return
                if claim.commit_mark.exists() or _is_disk_trouble(error):
                    raise
                refusal = str(error) if isinstance(error, PssFastError) else cause(error)
            if refusal and version_of(scan) != version:
                self.trays.put_back(scan)  # the scanner had not finished after all
            elif refusal:
                try:
                    event = self._set_aside(scan, refusal.partition("; use --force")[0])
                except OSError as error:
                    if not _is_in_use(error, claim):
                        raise
                    yield from self._wait(claim, scan, error)
                    return
        if claim.commit_mark.exists():
            with staging.held():
                staging.unseal()
        if not (event and event.kind == "held"):
            self.trays.clear(claim)
        self._blocked.pop(claim, None)
        if event:
            yield event

    def _wait(self, claim: Claim, scan: Path, error: Exception) -> Iterator[Event]:
        reason = (
            str(error) if isinstance(error, NameTaken) else f"it cannot be moved: {cause(error)}"
        )
        if self._blocked.get(claim) != reason:
            self._blocked[claim] = reason
            yield Event("waiting", scan, reason=reason)

    def _deliver(self, claim: Claim, scan: Path, staging: Staging) -> Event:
        manifest = None  # if an earlier run has written it
        with staging.held():
            if not (claim.commit_mark.exists() and staging.is_sealed):
                claim.commit_mark.unlink(missing_ok=True)
                staging.unseal()
                stream = self.splitter.open(scan, self.password)
                layout, resting_place = self.profile.layout, self.trays.done / scan.name
                target = Destination(self.trays.out, claim.name, layout, source_at=resting_place)
                check_writable(stream, target)
                if (manifest := _reviewed(claim, stream)) is None:
                    manifest = self._split(stream)
                elif self.splitter.tagger:
                    self.splitter.tagger.tag_manifest(stream, manifest, self.splitter.workers)
                has_doubts = any(page.get("doubtful") for page in manifest["pages"])
                if (
                    self.hold
                    and (has_doubts or not manifest["documents"])
                    and not manifest.get("reviewed")
                ):
                    return self._hold_back(claim, scan, manifest)
                manifest = stage_documents(stream, manifest, target, self.splitter.workers, staging)
                claim.commit(Content(stream.largest_file, manifest["fingerprint"]))
            try:
                staging.publish(names_are_reserved=self.profile.layout.is_per_stream)
            except NameTaken:
                if self.profile.layout.is_per_stream or staging.has_begun:
                    raise
                # Another watcher was quicker with a name. The next try takes others.
                claim.commit_mark.unlink()
                staging.unseal()
        if not claim.commit_mark.exists():
            return self._deliver(claim, scan, staging)
        if not (content := claim.committed).is_in(scan):
            return self._set_changed_aside(scan, content)
        scan = self.trays.retire(scan)
        self._retired.append(_Retired(scan, content, None, time.monotonic()))
        return Event("delivered", scan, manifest)

    def _split(self, stream: Stream) -> Manifest:
        result = self.splitter.split(stream, count=self.profile.count)
        for page in result.pages:
            if CRASHED in page.reasons:
                raise DecoderError(f"a decoder crashed on page {page.page}")
        return result.manifest()

    def _hold_back(self, claim: Claim, scan: Path, manifest: Manifest) -> Event:
        manifest = with_source_path(manifest, scan, claim.folder) | {"held": True}
        replace_whole(claim.manifest, manifest_bytes(manifest))
        return Event("held", claim.moved_to(self.trays.held).folder / scan.name, manifest)

    def _set_aside(self, scan: Path, reason: str) -> Event:
        return Event("failed", self.trays.set_aside(scan, reason), reason=reason)

    def _set_changed_aside(self, scan: Path, content: Content) -> Event:
        return self._set_aside(scan, _GREW if scan.stat().st_size > content.size else _CHANGED)

    def _release_reviewed(self) -> None:
        known, self._unreviewed = self._unreviewed, {}
        for claim in self.trays.claims(self.trays.held):
            version = version_of(claim.manifest)
            if version and known.get(claim) != version:
                try:
                    if read_manifest(claim.manifest).get("reviewed"):
                        claim.moved_to(self.trays.working)
                        continue
                except (PssFastError, OSError) as error:
                    log.warning("%s", error)
                    version = version if isinstance(error, InputError) else None
            self._unreviewed[claim] = version

    def _late_changes(self) -> Iterator[Event]:
        """Sets aside the scans whose content has changed since they were delivered.

        A writer that was only pausing goes on writing to the file, wherever that has moved.
        """
        for retired in list(self._retired):
            # At the end it is read once more, since a share may keep times to two seconds only.
            is_over, stamp = time.monotonic() - retired.since >= self.patience, _stamp(retired.scan)
            event = None
            if stamp and (is_over or stamp != retired.stamp):
                try:
                    if not retired.content.is_in(retired.scan):
                        event = self._set_changed_aside(retired.scan, retired.content)
                except (PermissionError, FileNotFoundError):
                    continue  # Its writer still has it, or it has gone.
            retired.stamp = stamp
            if event or is_over or not stamp:
                self._retired.remove(retired)
            if event:
                yield event


def _let_wait(arrival: Arrival, problem: str) -> None:
    if arrival.problem != problem:
        log.info("%s: waiting, since %s", arrival.path.name, problem)
    arrival.problem = problem


def _is_in_use(error: Exception, claim: Claim) -> bool:
    """Whether the error means that another program has the scan open.

    Windows and SMB refuse to move a file that is open, and a folder with one in it.
    """
    if not isinstance(error, OSError) or not (
        isinstance(error, PermissionError) or error.errno == errno.EBUSY
    ):
        return False
    path = Path(os.fsdecode(error.filename or "")).absolute()
    return claim.folder.absolute() in (path, path.parent)


def _stamp(path: Path) -> tuple[int, ...] | None:
    """The file's size and times, or None if it has gone.

    The time of change is among them because, unlike the file's date, it cannot be set back.
    """
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _is_disk_trouble(error: Exception) -> bool:
    return isinstance(error.__cause__ if isinstance(error, OutputError) else error, OSError)


def _reviewed(claim: Claim, stream: Stream) -> Manifest | None:
    manifest = read_manifest(claim.manifest) if claim.manifest.exists() else {}
    if not manifest.get("reviewed"):
        return None
    check_source(claim.manifest, manifest, stream)
    follow_documents(manifest)
    manifest.pop("held", None)
    return manifest
