"""Sets up a watch folder, and polls it until it is stopped."""

import logging
import math
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path

from pss_fast.errors import OptionError, OutputError, cause
from pss_fast.files.atomic import lock
from pss_fast.manifest import now
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.threads import ThreadPool
from pss_fast.runtime.workers import default_workers
from pss_fast.service.in_flight import InFlight
from pss_fast.service.profile import Profile
from pss_fast.service.watch.delivery import Deliveries, Event
from pss_fast.service.watch.folders import WatchFolders
from pss_fast.service.watch.inbox import Inbox
from pss_fast.service.watch.learning import Learning
from pss_fast.service.watch.teacher import Teacher

_LONGEST_PAUSE = 60  # seconds, after trouble with a disk or a share

log = logging.getLogger(__name__)


def watch(
    inbox: PathLike,
    folder: PathLike,
    profile: Profile | None = None,
    *,
    done: PathLike | None = None,
    failed: PathLike | None = None,
    hold: bool = False,
    deliver_sure: bool = False,
    learn: bool = False,
    go_back: bool = False,
    interval: float = 1,
    settle: float = 5,
    patience: float = 600,
    once: bool = False,
    password: str | None = None,
    workers: int | None = None,
    stop: threading.Event | None = None,
) -> Generator[Event, None, None]:
    """Splits every scan that arrives in `inbox` into `folder`, and yields an event for each.

    With the profile's `join`, a subfolder is a scan too. With `hold` and `deliver_sure`, only the
    documents beside doubts wait for review. `learn` adapts the model to the reviewed scans, and
    `go_back` first gives up the newest learnt model.

    It works while it is iterated: until `stop` is set or, with `once`, nothing is left to do.
    """
    if not (0 < interval < math.inf and 0 <= settle <= patience):
        raise OptionError("interval must be over 0 seconds, and settle from 0 to patience")
    if workers == 0:
        raise OptionError("a watch folder needs a worker process, to outlive a decoder's crash")
    profile, stop = profile or Profile(), stop or threading.Event()
    if deliver_sure and (not hold or profile.layout.bookmarked):
        raise OptionError("sure documents are delivered ahead only from held scans, each as a file")
    if go_back and not learn:
        raise OptionError("only a watcher that learns can go back to an earlier model")
    folders = WatchFolders(
        Path(inbox), Path(folder), *(Path(p) if p else None for p in (done, failed))
    )
    with ExitStack() as stack:
        # Before the lock, which a forked worker would keep.
        profile.layout.check_installed()
        splitter = stack.enter_context(profile.splitter(workers or default_workers()))
        try:
            folders.create()
            (probe := folders.working / ".probe").touch()
            if (holder := lock(folders.working / ".lock")) is None:
                raise OptionError(f"another process is watching {inbox}")
        except OSError as error:
            raise OutputError(f"{error.filename}: {cause(error)}") from error
        stack.enter_context(holder)
        arrivals = Inbox(
            folders.inbox, settle, patience, folders.is_own, probe, takes_folders=bool(profile.join)
        )
        in_flight = InFlight(splitter)
        tasks = stack.enter_context(ThreadPool().task_group(in_flight.limit))
        deliveries = Deliveries(
            folders, arrivals, in_flight, tasks, profile, hold, deliver_sure, patience, password
        )
        teacher = None
        if learn:
            learning = Learning(folders.learnt, folders.done, profile, splitter.workers, password)
            if go_back:
                learning.go_back()
            teacher = Teacher(
                learning, profile, in_flight, stack.enter_context(ThreadPool().task_group(1))
            )
        log.info("watching %s", inbox)
        if teacher and once:
            teacher.learn_now()
        for event in _poll_until_stopped(
            deliveries, None if once else teacher, interval, once, stop
        ):
            if teacher and not once and event.manifest and event.manifest.get("reviewed"):
                teacher.poll(is_due=True)
            yield event._replace(time=now())
        if teacher and once:
            teacher.learn_now()


def _poll_until_stopped(
    deliveries: Deliveries,
    teacher: Teacher | None,
    interval: float,
    once: bool,
    stop: threading.Event,
) -> Iterator[Event]:
    pause = interval
    while True:
        started, is_last = time.monotonic(), stop.is_set()
        try:
            if not is_last:
                if teacher:
                    teacher.poll()
                yield from _poll(deliveries, stop)
            # Before the end, the scans in hand are finished.
            yield from deliveries.collect(None if once or is_last else interval)
            pause = interval
        except (OSError, OutputError) as error:
            place = getattr(error, "filename", None)
            problem = f"{place}: {cause(error)}" if place else cause(error)
            if once:
                raise OutputError(problem) from error
            started, pause = time.monotonic(), max(min(2 * pause, _LONGEST_PAUSE), interval)
            log.warning("%s; trying again in %g seconds", problem, pause)
        if is_last:
            return
        waiting = deliveries.inbox.waiting.values()
        if once and not stop.is_set() and all(one.problem or one.is_in_use for one in waiting):
            for arrival in waiting:
                yield Event("waiting", arrival.path, reason=arrival.problem or "it is open")
            return
        stop.wait(started + pause - time.monotonic())


def _poll(deliveries: Deliveries, stop: threading.Event) -> Iterator[Event]:
    """Polls once. If that fails, the scans in hand are still reported before the error."""
    try:
        yield from deliveries.poll(stop)
    except (OSError, OutputError):
        yield from deliveries.collect()
        raise
