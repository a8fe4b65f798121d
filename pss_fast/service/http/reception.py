"""One request to split, from its admission to the last byte of its answer."""

import asyncio
import errno
import json
import logging
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.types import Message, Send

from pss_fast.errors import ModelError, OutputError, PssFastError, cause
from pss_fast.runtime.cancellation import AsyncRunner
from pss_fast.service.http.answers import split_upload
from pss_fast.service.http.lingering import ends_answer
from pss_fast.service.http.metrics import Metrics
from pss_fast.service.http.spool import request_folder
from pss_fast.service.http.uploads import STALL_SECONDS, check_headers, receive_upload
from pss_fast.service.profile import Profile
from pss_fast.splitting.splitter import Splitter

_CLIENT_GONE = 499  # as nginx counts it
_CHUNK_BYTES = 1 << 20  # each costs a change of thread
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG

log = logging.getLogger(__name__)


class Reception:
    """Admitted requests all run at once, and take turns on the splitter's threads."""

    def __init__(
        self,
        splitter: Splitter,
        profile: Profile,
        password: str | None,
        folder: Path,
        max_bytes: int,
        queue: int,
    ) -> None:
        self.splitter, self._profile, self._spool = splitter, profile, folder
        self._max_bytes, self._places, self._password = max_bytes, queue, password
        self._async_runner = AsyncRunner(queue)
        self.in_hand = 0
        self.draining_since: float | None = None
        self.metrics = Metrics(splitter, lambda: self.in_hand)

    def check_open(self) -> None:
        if self.draining_since is not None:
            raise _stopping()

    def _check_time_to_upload(self) -> None:
        if self.draining_since and time.monotonic() > self.draining_since + STALL_SECONDS:
            raise _stopping()

    async def serve(self, request: Request, send: Send) -> None:
        started, status = time.perf_counter(), _CLIENT_GONE

        async def send_in_time(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            async with asyncio.timeout(STALL_SECONDS):
                await send(message)

        try:
            try:
                self._check_admission(request)
            except HTTPException as refusal:
                await problem(refusal)(request.scope, request.receive, send_in_time)
            else:
                await self._serve_admitted(request, send_in_time)
        except (ClientDisconnect, TimeoutError):
            status = _CLIENT_GONE
        finally:
            self.metrics.count_request(status, time.perf_counter() - started)

    def _check_admission(self, request: Request) -> None:
        self.check_open()
        check_headers(request, self._max_bytes)
        if self.in_hand >= self._places:
            message = f"the queue is full, with {self._places} requests; try again"
            raise HTTPException(429, message, {"Retry-After": "1"})

    async def _serve_admitted(self, request: Request, send: Send) -> None:
        """The place is free and the upload gone before the client has all of its answer."""
        self.in_hand += 1
        async with AsyncExitStack() as held:
            held.callback(self._leave)

            async def send_and_release(message: Message) -> None:
                if ends_answer(message):
                    await held.aclose()
                await send(message)

            try:
                folder = await held.enter_async_context(request_folder(self._spool))
                response = await self._answer(request, folder)
            except (HTTPException, PssFastError, OSError) as error:
                response = problem(_as_http(error))
            except asyncio.CancelledError:  # by a second Ctrl-C
                response = problem(_stopping())
            await response(request.scope, request.receive, send_and_release)

    def _leave(self) -> None:
        self.in_hand -= 1

    async def _answer(self, request: Request, folder: Path) -> Response:
        upload = await receive_upload(request, folder, self._max_bytes, self._check_time_to_upload)
        upload = replace(upload, password=upload.password or self._password)
        accepts_zip = request.headers.get("accept", "").lower().split(",")[0] == "application/zip"
        as_zip = upload.options.output == "zip" or (accepts_zip and not upload.options.output)
        work = partial(split_upload, self.splitter, self._profile, upload, as_zip)
        task = asyncio.ensure_future(self._async_runner.run(work))
        # After the body, all that can still come from the client is that it has gone.
        hang_up = asyncio.ensure_future(request.receive())
        hang_up.add_done_callback(lambda _: task.cancel())
        try:
            manifest, name, body = await task
        except asyncio.CancelledError:
            if hang_up.done() and not hang_up.cancelled():
                raise ClientDisconnect from None
            raise
        finally:
            hang_up.cancel()
        self.metrics.count_split(manifest)
        if isinstance(body, bytes):
            return Response(body, media_type="application/json")
        response = FileResponse(body, media_type="application/zip", filename=f"{name}.zip")
        response.chunk_size = _CHUNK_BYTES
        return response


def _stopping() -> HTTPException:
    return HTTPException(503, "the server is stopping", {"Retry-After": "1"})


def problem(error: HTTPException) -> Response:
    body = json.dumps({"error": error.detail}) + "\n"
    return Response(body, error.status_code, error.headers, "application/json")


def _as_http(error: Exception) -> HTTPException:
    """The server's own troubles go to its log, since their messages name its paths."""
    if isinstance(error, HTTPException):
        return error
    origin = error.__cause__ if isinstance(error, OutputError) else error
    if not isinstance(origin, OSError | ModelError):
        log.info("refused a request: %s", error)
        return HTTPException(422, str(error))
    log.error("%s", cause(error))
    if getattr(origin, "errno", None) in _NO_ROOM:
        return HTTPException(507, "the server has no room on its disk for this file")
    return HTTPException(500, "the server has failed; its log has the cause")
