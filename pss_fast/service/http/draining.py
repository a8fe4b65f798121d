"""Uvicorn, but it goes on answering probes while the last requests finish."""

import logging
import signal
import socket
import threading
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from pss_fast.service.http.reception import Reception
from pss_fast.service.http.stalled import StalledConnections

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
        self._stalled = StalledConnections()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()  # only now does a signal drain

    @contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        """A terminal that closes drains it too, unless that is ignored, as under nohup."""
        hang_up = getattr(signal, "SIGHUP", None)
        with ExitStack() as stack, super().capture_signals():
            is_ours = hang_up and signal.getsignal(hang_up) == signal.SIG_DFL
            if hang_up and is_ours and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, hang_up, signal.signal(hang_up, self.handle_exit))
            yield

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second Ctrl-C drops the requests. A supervisor may repeat SIGTERM, so that does not."""
        if self._stop.is_set() and sig == signal.SIGINT:
            self.should_exit = self.force_exit = True
        self._stop.set()

    async def on_tick(self, counter: int) -> bool:
        reception = self._reception
        self._stalled.close(self.server_state.connections)
        if self._stop.is_set() and reception.draining_since is None:
            reception.draining_since = time.monotonic()
            log.info("stopping; requests in hand: %d", reception.in_hand)
        return await super().on_tick(counter) or (self._stop.is_set() and not reception.in_hand)
