"""Adapts a watch folder's model to its reviewed scans, and uses a new model only if it is better.

Each model is a numbered folder, and the highest number is in use. To go back is to remove its card.
"""

import logging
import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pss_fast.errors import InputError, OptionError, check_format
from pss_fast.files.atomic import replace_whole
from pss_fast.files.json_csv import json_bytes, read_json
from pss_fast.runtime.models import CARD, find_model
from pss_fast.runtime.workers import Workers
from pss_fast.service.profile import Profile
from pss_fast.service.watch.lessons import Lesson, Lessons
from pss_fast.splitting.learning.adapted_model import write_adapted
from pss_fast.splitting.learning.adapter import Adapter, Examples
from pss_fast.splitting.logistic import sigmoid
from pss_fast.splitting.model import SplittingModel

_FORMAT = 1
_PREFIX = "learnt-"
_SHARE_TO_CHECK, _MODELS_KEPT = 1 / 3, 5

log = logging.getLogger(__name__)


class Learning:
    """The models that a watch folder has learnt from one starting model."""

    def __init__(
        self, folder: Path, done: Path, profile: Profile, workers: Workers, password: str | None
    ) -> None:
        if profile.method != "sequence":
            raise OptionError(f"the method sequence learns, and {profile.method} does not")
        self._base = SplittingModel(profile.model)
        # What was learnt fits only the scores that it was learnt on.
        self._folder = folder / f"{self._base.digest}{'' if profile.read else '-no-read'}"
        self._done, self._state_file = done, self._folder / "state.json"
        self._lessons = Lessons(
            self._folder / "examples", self._base, workers, password, read=profile.read
        )
        for unused in set(self._folder.glob(f"{_PREFIX}*")) - set(self._models()):
            shutil.rmtree(unused, ignore_errors=True)

    @property
    def current(self) -> Path | None:
        """The folder of the model in use. None for the starting model."""
        return next(reversed(self._models()), None)

    def go_back(self) -> None:
        """Gives up the model in use, for the one before it."""
        if (model := self.current) is None:
            log.warning("no learnt model is in use, so there is none to go back from")
            return
        (model / CARD).unlink()  # Its other files stay until the next start, for scans in hand.
        log.info("went back from %s to %s", model.name, (self.current or self._base).name)

    def learn(self) -> None:
        """Learns from the scans that have been reviewed since the last time, if there are any."""
        self._lessons.collect(self._done)
        if (state := self._state())["lessons"] != (digest := self._lessons.digest()):
            if lessons := self._lessons.newest():
                self._choose_model(lessons, state)
            self._save(state | {"lessons": digest})

    def _choose_model(self, lessons: Sequence[Lesson], state: dict[str, Any]) -> None:
        """Compares a new model, the one in use and the one before, on scans that none has seen."""
        models = self._models()[-2:]
        seen = {name for model in models for name in find_model(model).card["own_data"]["scans"]}
        unseen = [lesson for lesson in lessons if lesson.name not in seen]
        held_out = unseen[len(unseen) - math.ceil(len(unseen) * _SHARE_TO_CHECK) :]
        names = {lesson.name for lesson in held_out}
        if not held_out or not (taught := [one for one in lessons if one.name not in names]):
            log.info("a new model needs one more reviewed scan, to be checked on")
            return
        check = Examples.joined(lesson.examples for lesson in held_out)
        examples = Examples.joined(lesson.examples for lesson in taught)
        new = Adapter.fit(examples, lessons[0].vector_size)
        earlier = [None, *(SplittingModel(model).scorer.adapter for model in models)][-2:]
        own = self._base.scorer.adapter  # The examples' logits hold its corrections already.
        *before, errors = (self._errors(check, adapter, own) for adapter in earlier)
        new_errors = self._errors(check, new, None)
        log.info(
            "on %d reviewed pages, the model in use makes %d wrong cuts, and a new one %d",
            *(len(check.starts), errors, new_errors),
        )
        if new_errors < errors and new_errors <= min(before, default=errors):
            state["models"] += 1
            self._save(state)
            report = {"scans": [one.name for one in taught], "pages": len(examples.starts)}
            report |= {"checked_pages": len(check.starts), "errors": [errors, new_errors]}
            write_adapted(self._base, new, self._folder / f"{_PREFIX}{state['models']}", report)
            log.info("the new model %s%d is now in use", _PREFIX, state["models"])
            for model in self._models()[:-_MODELS_KEPT]:
                shutil.rmtree(model)
        elif before and before[0] < errors:
            self.go_back()

    def _errors(self, check: Examples, adapter: Adapter | None, less: Adapter | None) -> int:
        logits = check.logits
        if adapter:
            logits = logits + adapter.corrections(check.features)
            logits = logits - (less.corrections(check.features) if less else 0)
        return int(
            np.count_nonzero((sigmoid(logits) >= self._base.start_threshold) != check.starts)
        )

    def _models(self) -> list[Path]:
        found = (card.parent for card in self._folder.glob(f"{_PREFIX}*/{CARD}"))
        return sorted(found, key=lambda path: (len(path.name), path.name))

    def _state(self) -> dict[str, Any]:
        if not self._state_file.exists():
            return {"format": _FORMAT, "lessons": None, "models": len(self._models())}
        state = read_json(self._state_file)
        if not (
            isinstance(state, dict) and "lessons" in state and type(state.get("models")) is int
        ):
            raise InputError(f"{self._state_file} is damaged; remove it")
        check_format(state.get("format"), _FORMAT, self._state_file)
        return state

    def _save(self, state: dict[str, Any]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        replace_whole(self._state_file, json_bytes(state))
