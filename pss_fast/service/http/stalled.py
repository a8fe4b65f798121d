"""Closes connections that neither send a request nor take their answer.

Uvicorn times only the idle connection after an answer. Any number of others could stay open for
ever, until the server has no file descriptor left.
"""

import time
from collections.abc import Iterable
from typing import Any

from pss_fast.service.http.uploads import STALL_SECONDS

_SECONDS_BETWEEN_LOOKS = 1


class StalledConnections:
    def __init__(self) -> None:
        self._looked = 0.0
        # For each that waits for its client: the request and the unsent bytes, and since when.
        self._waiting: dict[tuple[Any, ...], float] = {}

    def close(self, connections: Iterable[Any]) -> None:
        """`connections` are Uvicorn's protocols."""
        if (now := time.monotonic()) < self._looked + _SECONDS_BETWEEN_LOOKS:
            return
        self._looked, earlier, self._waiting = now, self._waiting, {}
        for connection in filter(_waits_for_client, list(connections)):
            state = connection, connection.cycle, connection.transport.get_write_buffer_size()
            self._waiting[state] = since = earlier.get(state, now)
            if now - since >= STALL_SECONDS:
                connection.transport.abort()


def _waits_for_client(connection: Any) -> bool:
    """Whether the connection is waiting for its client with no other time limit running.

    A request in progress and an idle keep-alive connection have limits of their own.
    """
    if connection.transport.is_closing() or connection.flow.write_paused:
        return True
    is_in_hand = connection.cycle is not None and not connection.cycle.response_complete
    return not is_in_hand and connection.timeout_keep_alive_task is None
