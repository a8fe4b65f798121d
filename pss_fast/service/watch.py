"""The watch folder: every scan that arrives is delivered once, or set aside with its reason."""

import logging
import math
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, NamedTuple

from pss_fast.errors import (
    DecoderError,
    InputError,
    OptionError,
    OutputError,
    PasswordError,
    PssFastError,
    cause,
)
from pss_fast.export import Destination, check_writable
from pss_fast.export.again import check_source
from pss_fast.export.durable import lock, replace_whole
from pss_fast.export.manifests import Manifest, follow_documents, manifest_bytes, read_manifest
from pss_fast.export.staging import Staging
from pss_fast.export.writer import stage_documents, with_source_path
from pss_fast.pages import Stream
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.workers import MAX_WORKERS, core_count
from pss_fast.service.inbox import Arrival, Inbox, Version, version_of
from pss_fast.service.profile import Profile
from pss_fast.service.trays import Job, Trays
from pss_fast.splitting.encoding import CRASHED
from pss_fast.splitting.splitter import Splitter

_LONGEST_PAUSE = 60  # seconds, after trouble with a disk or a share

log = logging.getLogger(__name__)


class Event(NamedTuple):
    kind: Literal["delivered", "held", "failed", "waiting"]
    source: Path  # where the scan is now
    manifest: Manifest | None = None
    reason: str | None = None


def watch(
    inbox: PathLike,
    folder: PathLike,
    profile: Profile | None = None,
    *,
    done: PathLike | None = None,
    failed: PathLike | None = None,
    hold: bool = False,
    interval: float = 1,
    settle: float = 5,
    patience: float = 600,
    once: bool = False,
    password: str | None = None,
    workers: int | None = None,
    stop: threading.Event | None = None,
) -> Generator[Event, None, None]:
    """Works while it is iterated: until `stop` is set or, with `once`, nothing is left to do."""
    if not (0 < interval < math.inf and 0 <= settle <= patience):
        raise OptionError("interval must be over 0 seconds, and settle from 0 to patience")
    if workers == 0:
        raise OptionError("a watch folder needs a worker process, to outlive a decoder's crash")
    profile, stop = profile or Profile(), stop or threading.Event()
    trays = Trays(Path(inbox), Path(folder), *(Path(p) if p else None for p in (done, failed)))
    with ExitStack() as stack:
        # Before the lock, which a forked child would keep.
        splitter = stack.enter_context(profile.splitter(workers or min(core_count(), MAX_WORKERS)))
        try:
            trays.create()
            (probe := trays.working / ".probe").touch()
            if (holder := lock(trays.working / ".lock")) is None:
                raise OptionError(f"another process is watching {inbox}")
        except OSError as error:
            raise OutputError(f"{error.filename}: {cause(error)}") from error
        stack.enter_context(holder)
        arrivals = Inbox(trays.inbox, settle, patience, {path.name for path in trays.all}, probe)
        shift = _Shift(trays, arrivals, splitter, profile, hold, patience, password)
        log.info("watching %s", inbox)
        pause = interval
        while not stop.is_set():
            try:
                for event in shift.round():
                    yield event
                    if stop.is_set():
                        return
                pause = interval
            except (OSError, OutputError) as error:
                place = getattr(error, "filename", None)
                problem = f"{place}: {cause(error)}" if place else cause(error)
                if once:
                    raise OutputError(problem) from error
                pause = max(min(2 * pause, _LONGEST_PAUSE), interval)
                log.warning("%s; trying again in %g seconds", problem, pause)
            if once and all(a.problem or a.is_in_use for a in arrivals.waiting.values()):
                for arrival in arrivals.waiting.values():
                    yield Event("waiting", arrival.path, reason=arrival.problem or "it is open")
                return
            stop.wait(pause)


class _Shift:
    def __init__(
        self,
        trays: Trays,
        inbox: Inbox,
        splitter: Splitter,
        profile: Profile,
        hold: bool,
        patience: float,
        password: str | None,
    ) -> None:
        self._trays, self._inbox, self._splitter = trays, inbox, splitter
        self._profile, self._hold = profile, hold
        self._patience, self._password = patience, password
        self._unreviewed: dict[Job, Version | None] = {}
        self._retired: list[Arrival] = []

    def round(self) -> Iterator[Event]:
        """Raises on trouble with a disk, which leaves the scan in hand for the next round."""
        self._trays.create()
        self._release_reviewed()
        for job in self._trays.jobs(self._trays.working):
            yield from self._finish(job)
        for arrival in self._inbox.settled():
            yield from self._take(arrival)
        yield from self._late_changes()

    def _take(self, arrival: Arrival) -> Iterator[Event]:
        refusal = None
        try:
            self._splitter.open(arrival.path, self._password)
        except InputError as error:
            is_final = isinstance(error, PasswordError | DecoderError)
            if not is_final and arrival.age < self._patience:
                arrival.problem = str(error)
                log.info("%s: waiting, since %s", arrival.path.name, error)
                return
            refusal = str(error)
        try:
            job = self._trays.claim(arrival.path)
        except (FileNotFoundError, PermissionError) as error:  # gone, or open under Windows
            arrival.problem, arrival.since = f"it cannot be moved: {cause(error)}", time.monotonic()
            log.info("%s: waiting, since %s", arrival.path.name, arrival.problem)
            return
        del self._inbox.waiting[arrival.path.name]
        if (scan := job.scan) and version_of(scan) != arrival.version:
            self._trays.put_back(scan)
        yield from self._finish(job, refusal)

    def _finish(self, job: Job, refusal: str | None = None) -> Iterator[Event]:
        """Takes a job on from wherever it was left."""
        event, staging = None, Staging(self._trays.out, job.name)
        if scan := job.scan:
            version = version_of(scan)
            try:
                event = None if refusal else self._deliver(job, scan, staging)
            except PssFastError as error:
                is_disk_trouble = isinstance(error.__cause__, OSError) and isinstance(
                    error, OutputError
                )
                if is_disk_trouble or job.commit_mark.exists():
                    raise OutputError(str(error)) from error
                refusal = str(error)
            if refusal and version_of(scan) != version:
                self._trays.put_back(scan)  # the scanner had not finished after all
            elif refusal:
                self._trays.set_aside(scan, refusal)
                event = Event("failed", self._trays.failed / scan.name, reason=refusal)
        if job.commit_mark.exists():
            with staging.held():
                staging.unseal()
        if job.folder.exists():
            self._trays.clear(job)
        if event:
            yield event

    def _deliver(self, job: Job, scan: Path, staging: Staging) -> Event:
        manifest = None  # if an earlier run has written it
        with staging.held():
            if not (job.commit_mark.exists() and staging.is_sealed):
                job.commit_mark.unlink(missing_ok=True)
                staging.unseal()
                stream = self._splitter.open(scan, self._password)
                layout, resting_place = self._profile.layout, self._trays.done / scan.name
                target = Destination(self._trays.out, job.name, layout, source_at=resting_place)
                check_writable(stream, target)
                manifest = self._reviewed(job, stream) or self._split(stream)
                if self._hold and not manifest.get("reviewed") and _has_doubts(manifest):
                    return self._hold_back(job, scan, manifest)
                workers = self._splitter.workers
                manifest = stage_documents(stream, manifest, target, workers, staging)
                job.commit()
            staging.publish(names_are_reserved=True)
        version, resting_place = version_of(scan), self._trays.retire(scan)
        if version and version == version_of(resting_place):
            self._retired.append(Arrival(resting_place, version, time.monotonic()))
        return Event("delivered", resting_place, manifest)

    def _split(self, stream: Stream) -> Manifest:
        result = self._splitter.split(stream, count=self._profile.count)
        for page in result.pages:
            if CRASHED in page.reasons:
                raise DecoderError(f"a decoder crashed on page {page.page}")
        return result.manifest()

    def _hold_back(self, job: Job, scan: Path, manifest: Manifest) -> Event:
        manifest = with_source_path(manifest, scan, job.folder) | {"held": True}
        replace_whole(job.manifest, manifest_bytes(manifest))
        return Event("held", job.moved_to(self._trays.held).folder / scan.name, manifest)

    def _reviewed(self, job: Job, stream: Stream) -> Manifest | None:
        if not job.manifest.exists() or not (manifest := read_manifest(job.manifest)).get(
            "reviewed"
        ):
            return None
        check_source(job.manifest, manifest, stream)
        follow_documents(manifest)
        manifest.pop("held", None)
        return manifest

    def _release_reviewed(self) -> None:
        known, self._unreviewed = self._unreviewed, {}
        for job in self._trays.jobs(self._trays.held):
            version = version_of(job.manifest)
            if version and known.get(job) != version:
                try:
                    if read_manifest(job.manifest).get("reviewed"):
                        job.moved_to(self._trays.working)
                        continue
                except InputError as error:
                    log.warning("%s", error)
            self._unreviewed[job] = version

    def _late_changes(self) -> Iterator[Event]:
        """A writer that was only pausing goes on writing to the file, wherever that has moved."""
        recent, self._retired = self._retired, []
        for scan in recent:
            if version_of(scan.path) not in (None, scan.version):
                reason = "it grew after it was delivered, so pages are missing; raise --settle"
                self._trays.set_aside(scan.path, reason)
                yield Event("failed", self._trays.failed / scan.path.name, reason=reason)
            elif scan.age < self._patience:
                self._retired.append(scan)


def _has_doubts(manifest: Manifest) -> bool:
    return any(page["doubtful"] for page in manifest["pages"])
