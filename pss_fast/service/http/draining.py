"""Uvicorn, but it goes on answering probes while the last requests finish."""

import logging
import signal
import socket
import threading
from collections.abc import Callable
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from pss_fast.service.http.reception import Reception

# Longer than a load balancer keeps an idle connection, or it would send into one that is closing.
_KEEP_ALIVE_SECONDS = 75
_LAST_BYTES_SECONDS = 30

log = logging.getLogger(__name__)


class DrainingServer(uvicorn.Server):
    def __init__(
        self,
        app: ASGIApp,
        reception: Reception,
        stop: threading.Event,
        on_ready: Callable[[], object],
    ) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_LAST_BYTES_SECONDS,
        )
        super().__init__(config)
        self._reception, self._stop, self._on_ready = reception, stop, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()  # only now does a signal drain

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second Ctrl-C drops the requests. A supervisor may repeat SIGTERM, so that does not."""
        if self._stop.is_set() and sig == signal.SIGINT:
            self.should_exit = self.force_exit = True
        self._stop.set()

    async def on_tick(self, counter: int) -> bool:
        reception = self._reception
        if self._stop.is_set() and not reception.is_draining:
            reception.is_draining = True
            log.info("stopping, with %d requests in hand", reception.in_hand)
        return await super().on_tick(counter) or (reception.is_draining and not reception.in_hand)
