"""The watch folder: every scan that arrives is delivered once, or set aside with its reason."""

import logging
import math
import threading
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path

from pss_fast.errors import OptionError, OutputError, cause
from pss_fast.export.durable import lock
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.workers import default_workers
from pss_fast.service.inbox import Inbox
from pss_fast.service.profile import Profile
from pss_fast.service.shift import Event, Shift
from pss_fast.service.trays import Trays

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
        splitter = stack.enter_context(profile.splitter(workers or default_workers()))
        try:
            trays.create()
            (probe := trays.working / ".probe").touch()
            if (holder := lock(trays.working / ".lock")) is None:
                raise OptionError(f"another process is watching {inbox}")
        except OSError as error:
            raise OutputError(f"{error.filename}: {cause(error)}") from error
        stack.enter_context(holder)
        arrivals = Inbox(trays.inbox, settle, patience, {path.name for path in trays.all}, probe)
        shift = Shift(trays, arrivals, splitter, profile, hold, patience, password)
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
