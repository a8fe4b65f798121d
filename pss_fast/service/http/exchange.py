"""Follows each request: gives it an id, and keeps what the logs and the metrics say about it."""

import logging
import re
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, cast

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ID_HEADER, LONGEST_ID = "X-Request-ID", 200
CLIENT_GONE = 499  # as nginx counts it
_SANE_ID = re.compile(rf"[ -~]{{1,{LONGEST_ID}}}")
_SCOPE_KEY = "pss_fast.exchange"

log = logging.getLogger(__name__)


@dataclass
class Exchange:
    """One request, and what has become of it so far."""

    request_id: str
    method: str
    path: str
    began_at: datetime = field(default_factory=lambda: datetime.now().astimezone())
    status: int = CLIENT_GONE  # until a response begins
    code: str | None = None  # of a refusal
    profile: str | None = None
    pages: int | None = None
    documents: int | None = None
    doubts: int | None = None
    _started: float = field(default_factory=time.perf_counter)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def log(self) -> "_RequestLog":
        """The log for lines about this request."""
        return _RequestLog(log, {"request_id": self.request_id})


class _RequestLog(logging.LoggerAdapter[logging.Logger]):
    """Puts the request's id before each message, and into the record's `request_id`."""

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        # As an argument, since an id may hold a percent sign.
        super().log(level, f"request %s: {msg}", (self.extra or {})["request_id"], *args, **kwargs)


def exchange_of(scope: Scope) -> Exchange:
    return cast(Exchange, scope[_SCOPE_KEY])


def follow_requests(app: ASGIApp, on_end: Callable[[Exchange], object] | None) -> ASGIApp:
    """Wraps the app so that each request has an `Exchange`, and each response that one's id."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get(ID_HEADER, "").strip(" \t")
        request_id = given if _SANE_ID.fullmatch(given) else uuid.uuid4().hex
        scope[_SCOPE_KEY] = exchange = Exchange(request_id, scope["method"], scope["path"])

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                exchange.status = message["status"]
                header = ID_HEADER.lower().encode(), request_id.encode()
                message = {**message, "headers": [*message.get("headers", ()), header]}
            await send(message)

        try:
            # The app has answered and logged its failure, and raises it again only to be logged.
            with suppress(Exception):
                await app(scope, receive, send_with_id)
        finally:
            if on_end:
                on_end(exchange)

    return serve
