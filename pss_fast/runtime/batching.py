"""Joins the pictures that several threads bring at once into one batch.

No picture waits for company: those that arrive while the device is busy go together when it is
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
class _Order:
    pictures: NDArray[np.uint8]
    is_taken: bool = False
    answer: Outputs | Exception | None = None


class Batcher:
    def __init__(self, run: Callable[[NDArray[np.uint8]], Outputs], slots: int, size: int) -> None:
        """Up to `slots` batches run at once. Orders are joined up to `size` pictures."""
        self._run, self._free_slots, self._size = run, slots, size
        self._changed = threading.Condition()
        self._waiting: deque[_Order] = deque()
        self.batches = self.pictures = 0  # run so far

    def run(self, pictures: NDArray[np.uint8]) -> Outputs:
        own = _Order(pictures)
        with self._changed:
            self._waiting.append(own)
        while orders := self._take_turn(own):
            try:
                self._answer(orders)
            finally:
                with self._changed:
                    # After an interrupt, another thread runs them.
                    for order in reversed([o for o in orders if o.answer is None]):
                        order.is_taken = False
                        self._waiting.appendleft(order)
                    self._free_slots += 1
                    self._changed.notify_all()
        if isinstance(own.answer, Exception):
            raise own.answer
        assert own.answer is not None
        return own.answer

    def _take_turn(self, own: _Order) -> list[_Order]:
        """The oldest orders, or none once another thread has answered this one's."""
        with self._changed:
            while own.answer is None and (own.is_taken or not self._free_slots):
                self._changed.wait()
            orders: list[_Order] = []
            if own.answer is not None:
                return orders
            room = max(self._size, len(self._waiting[0].pictures))
            while self._waiting and len(self._waiting[0].pictures) <= room:
                orders.append(order := self._waiting.popleft())
                order.is_taken, room = True, room - len(order.pictures)
                self.pictures += len(order.pictures)
            self._free_slots -= 1
            self.batches += 1
            return orders

    def _answer(self, orders: list[_Order]) -> None:
        try:
            outputs = self._run(np.concatenate([order.pictures for order in orders]))
        except Exception as error:
            for order in orders:
                order.answer = error
            return
        end = 0
        for order in orders:
            start, end = end, end + len(order.pictures)
            order.answer = {name: values[start:end] for name, values in outputs.items()}
