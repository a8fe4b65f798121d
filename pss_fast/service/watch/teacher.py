"""Runs a watch folder's learning beside its deliveries, and puts each new model to work."""

import logging
import math
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from pss_fast.errors import cause
from pss_fast.runtime.threads import TaskGroup
from pss_fast.service.in_flight import InFlight
from pss_fast.service.profile import Profile
from pss_fast.service.watch.learning import Learning

_SECONDS_BETWEEN_ROUNDS = 60

log = logging.getLogger(__name__)


class Teacher:
    """Starts a round of learning now and then, one at a time."""

    def __init__(
        self, learning: Learning, profile: Profile, in_flight: InFlight, tasks: TaskGroup
    ) -> None:
        self._learning, self._profile, self._in_flight, self._tasks = (
            learning,
            profile,
            in_flight,
            tasks,
        )
        self._base = in_flight.splitter
        self._model: Path | None = None
        self._round: Future[None] | None = None
        self._due = -math.inf
        self._use_current_model()

    def poll(self, *, is_due: bool = False) -> None:
        """Starts a round if one is due, and returns at once."""
        self._due = -math.inf if is_due else self._due
        if time.monotonic() >= self._due and (self._round is None or self._round.done()):
            self._due = time.monotonic() + _SECONDS_BETWEEN_ROUNDS
            self._round = self._tasks.submit(self._learn)

    def learn_now(self) -> None:
        """Learns from all that has been reviewed so far, and waits for that."""
        if self._round:
            self._round.result()
        self._learn()

    def _learn(self) -> None:
        try:
            self._learning.learn()
            self._use_current_model()
        except Exception as error:  # Deliveries go on with the model in use.
            log.warning("learning has failed: %s", cause(error))

    def _use_current_model(self) -> None:
        if (model := self._learning.current) == self._model:
            return
        splitter = self._base
        if model:
            splitter = (
                replace(self._profile, model=str(model)).splitter(0).with_workers_of(splitter)
            )
        self._in_flight.splitter, self._model = splitter, model
