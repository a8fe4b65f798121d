"""Manages connections: graceful shutdown, timeouts for clients, and bodies that are left unread."""

import asyncio
import logging
import signal
import socket
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any

import uvicorn
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pss_fast.service.http.handler import SplitHandler, ends_response
from pss_fast.service.http.uploads import CLIENT_TIMEOUT

# Longer than a load balancer keeps an idle connection, or it would send into one that is closing.
_KEEP_ALIVE_SECONDS = 75
_DISCARD_SECONDS = 10  # for the rest of a refused request's body
_POLL_SECONDS = 1  # between two checks for clients that have timed out
_SHUTDOWN_SECONDS = 30  # for the last bytes of the last responses

log = logging.getLogger(__name__)


class GracefulServer(uvicorn.Server):
    """A Uvicorn server that, when stopped, goes on answering probes until its requests finish."""

    def __init__(
        self,
        app: ASGIApp,
        handler: SplitHandler,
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
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)
        self._handler, self._stop, self._on_ready = handler, stop, on_ready
        self._timeouts = _ClientTimeouts()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()  # From here on, a signal stops the server gracefully.

    @contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        """Also stops gracefully on SIGHUP, unless that is ignored, as under nohup."""
        hang_up = getattr(signal, "SIGHUP", None)
        with ExitStack() as stack, super().capture_signals():
            is_ours = hang_up and signal.getsignal(hang_up) == signal.SIG_DFL
            if hang_up and is_ours and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, hang_up, signal.signal(hang_up, self.handle_exit))
            yield

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Begins a graceful stop.

        A second Ctrl-C drops the requests; a second SIGTERM does not, as a supervisor may repeat
        it.
        """
        if self._stop.is_set() and sig == signal.SIGINT:
            self.should_exit = self.force_exit = True
        self._stop.set()

    async def on_tick(self, counter: int) -> bool:
        """Enforces the clients' timeouts, and returns whether the server may exit."""
        handler = self._handler
        self._timeouts.enforce(self.server_state.connections)
        if self._stop.is_set() and handler.stopping_since is None:
            handler.stopping_since = time.monotonic()
            log.info("stopping; requests in progress: %d", handler.in_progress)
        return await super().on_tick(counter) or (self._stop.is_set() and not handler.in_progress)


def discard_unread_body(app: ASGIApp) -> ASGIApp:
    """Wraps the app so that it reads and discards a request's unread body before it closes.

    Closing a connection with unread data resets it. A client that sends its whole body before it
    reads would then never see an early refusal.
    """

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        # On a connection that stays open, the server itself discards the rest.
        says_close = "close" in Headers(scope=scope).get("connection", "").lower()
        is_unread = says_close or scope["http_version"] == "1.0"

        async def receive_and_track() -> Message:
            nonlocal is_unread
            message = await receive()
            is_unread &= message.get("more_body", False)
            return message

        async def send_and_discard(message: Message) -> None:
            if is_unread and ends_response(message):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_DISCARD_SECONDS):
                        while is_unread:
                            await receive_and_track()
                message = {"type": "http.response.body"}
            await send(message)

        await app(scope, receive_and_track, send_and_discard)

    return serve


class _ClientTimeouts:
    """Closes connections that neither send a request nor read their response.

    Uvicorn times only the idle connection after a response. Any number of others could stay open
    for ever, until the server has no file descriptor left.
    """

    def __init__(self) -> None:
        self._last_poll = 0.0
        # For each that waits for its client: the request and the unsent bytes, and since when.
        self._waiting: dict[tuple[Any, ...], float] = {}

    def enforce(self, connections: Iterable[Any]) -> None:
        """Aborts those of Uvicorn's `connections` that have made no progress for too long."""
        if (now := time.monotonic()) < self._last_poll + _POLL_SECONDS:
            return
        self._last_poll, earlier, self._waiting = now, self._waiting, {}
        for connection in filter(_waits_for_client, list(connections)):
            state = connection, connection.cycle, connection.transport.get_write_buffer_size()
            self._waiting[state] = since = earlier.get(state, now)
            if now - since >= CLIENT_TIMEOUT:
                connection.transport.abort()


def _waits_for_client(connection: Any) -> bool:
    """Whether the connection is waiting for its client with no other time limit running.

    A request in progress and an idle keep-alive connection have limits of their own.
    """
    if connection.transport.is_closing() or connection.flow.write_paused:
        return True
    is_in_progress = connection.cycle is not None and not connection.cycle.response_complete
    return not is_in_progress and connection.timeout_keep_alive_task is None
