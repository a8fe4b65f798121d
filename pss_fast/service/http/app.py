"""Defines the routes, and checks the token."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, FastAPI, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from pss_fast import __version__
from pss_fast.service.http.exchange import exchange_of
from pss_fast.service.http.handler import SplitHandler
from pss_fast.service.http.refusals import Refusal, refuse
from pss_fast.service.http.schemas import (
    METRICS_RESPONSES,
    SPLIT_RESPONSES,
    Status,
    responses,
    split_request,
    with_request_id,
)

_BEARER = HTTPBearer(auto_error=False)


class _DeferredResponse(Response):
    """A response that reads its request too, and so can clean up after its last byte."""

    def __init__(self, serve: Callable[[Send], Awaitable[None]]) -> None:
        super().__init__()
        self._serve = serve

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._serve(send)


def create_app(handler: SplitHandler, token: str | None) -> FastAPI:
    async def check_token(
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)],
    ) -> None:
        offered = given.credentials.encode() if given else b""
        if not secrets.compare_digest(offered, (token or "").encode()):
            message = "send this server's token as Authorization: Bearer TOKEN"
            raise Refusal("unauthorized", message, {"WWW-Authenticate": "Bearer"})

    async def answer_error(request: Request, error: Exception) -> Response:
        return refuse(exchange_of(request.scope), error)

    app = FastAPI(
        title="pss-fast",
        summary="Splits a long scan into its source documents",
        version=__version__,
        # These pages would load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: answer_error, Exception: answer_error},
    )
    guard = [Depends(check_token)] if token else []
    running = {"model": handler.splitter.model, "device": handler.splitter.device}

    @app.post(
        "/v1/split", dependencies=guard, responses=SPLIT_RESPONSES, openapi_extra=split_request()
    )
    async def split(request: Request) -> Response:
        """Returns the manifest of a scan or, with `output=zip`, its documents too."""
        return _DeferredResponse(lambda send: handler.serve(request, send))

    @app.get("/health", responses=responses(), openapi_extra=with_request_id())
    async def health() -> Status:
        """The process is alive."""
        return Status(status="alive", **running)

    @app.get("/ready", responses=responses(503), openapi_extra=with_request_id())
    async def ready() -> Status:
        """The model is loaded, and the server is not stopping."""
        handler.check_accepting()
        return Status(status="ready", **running)

    @app.get(
        "/metrics",
        dependencies=guard,
        response_class=Response,
        responses=METRICS_RESPONSES,
        openapi_extra=with_request_id(),
    )
    async def metrics() -> Response:
        """For Prometheus."""
        text = generate_latest(handler.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app
