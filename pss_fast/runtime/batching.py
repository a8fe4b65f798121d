"""Joins the pictures that several threads bring at once into one batch.

No picture waits for others: those that arrive while the device is busy go together when it is
free. The callers' own threads do the work.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pss_fast.runtime.sessions import Outputs


@dataclass(eq=False)
class _Request:
    pictures: NDArray[np.uint8]
    is_taken: bool = False
    answer: Outputs | Exception | None = None


class Batcher:
    """Runs up to `slots` batches at once, each joined from requests to at most `size` pictures.

    `run` gets the pictures of each request as an argument, and gives the outputs for all.
    """

    def __init__(self, run: Callable[..., Outputs], slots: int, size: int) -> None:
        self._run, self._free_slots, self._size = run, slots, size
        self._changed = threading.Condition()
        self._waiting: deque[_Request] = deque()
        self.batches = self.pictures = 0  # run so far

    def run(self, pictures: NDArray[np.uint8]) -> Outputs:
        own = _Request(pictures)
        with self._changed:
            self._waiting.append(own)
        while requests := self._take_turn(own):
            try:
                self._answer(requests)
            finally:
                with self._changed:
                    # After an interrupt, another thread runs them.
                    for request in reversed([o for o in requests if o.answer is None]):
                        request.is_taken = False
                        self._waiting.appendleft(request)
                    self._free_slots += 1
                    self._changed.notify_all()
        if isinstance(own.answer, Exception):
            raise own.answer
        assert own.answer is not None
        return own.answer

    def count(self, batches: int, pictures: int) -> None:
        """Adds to the counts what a worker has run on its own copy of the network."""
        with self._changed:
            self.batches, self.pictures = self.batches + batches, self.pictures + pictures

    def _take_turn(self, own: _Request) -> list[_Request]:
        """Waits for a free slot and takes the oldest requests; none once `own` is answered."""
        with self._changed:
            while own.answer is None and (own.is_taken or not self._free_slots):
                self._changed.wait()
            requests: list[_Request] = []
            if own.answer is not None:
                return requests
            room = max(self._size, len(self._waiting[0].pictures))
            while self._waiting and len(self._waiting[0].pictures) <= room:
                requests.append(request := self._waiting.popleft())
                request.is_taken, room = True, room - len(request.pictures)
                self.pictures += len(request.pictures)
            self._free_slots -= 1
            self.batches += 1
            return requests

    def _answer(self, requests: list[_Request]) -> None:
        try:
            outputs = self._run(*(request.pictures for request in requests))
        except Exception as error:
            for request in requests:
                request.answer = error
            return
        end = 0
        for request in requests:
            start, end = end, end + len(request.pictures)
            request.answer = {name: values[start:end] for name, values in outputs.items()}
