"""Lets an early refusal reach a client that sends its whole body before it reads."""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECONDS = 10


def ends_answer(message: Message) -> bool:
    return message["type"] == "http.response.body" and not message.get("more_body")


def lingering(app: ASGIApp) -> ASGIApp:
    """Closing a connection with unread data resets it, and takes the answer along."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        # On a connection that stays open, the server itself passes over the rest.
        says_close = "close" in Headers(scope=scope).get("connection", "").lower()
        is_unread = says_close or scope["http_version"] == "1.0"

        async def noting() -> Message:
            nonlocal is_unread
            message = await receive()
            is_unread &= message.get("more_body", False)
            return message

        async def send_and_linger(message: Message) -> None:
            if is_unread and ends_answer(message):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_SECONDS):
                        while is_unread:
                            await noting()
                message = {"type": "http.response.body"}
            await send(message)

        await app(scope, noting, send_and_linger)

    return serve
