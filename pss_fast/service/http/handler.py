"""Handles a request to split, from its admission to the last byte of its response."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.types import Message, Send

from pss_fast.files.json_csv import json_bytes
from pss_fast.files.names import safe_name
from pss_fast.manifest import Manifest
from pss_fast.pages import Stream
from pss_fast.pages.joining import NamedFile, join_files
from pss_fast.runtime.cancellation import AsyncRunner
from pss_fast.service.http.exchange import CLIENT_GONE, exchange_of
from pss_fast.service.http.metrics import Metrics
from pss_fast.service.http.profiles import DEFAULT_NAME, LoadedProfile
from pss_fast.service.http.refusals import Refusal, refuse
from pss_fast.service.http.spool import request_folder
from pss_fast.service.http.uploads import CLIENT_TIMEOUT, Upload, check_headers, receive_upload
from pss_fast.splitting.indexing.options import Indexing
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.layout import Layout
from pss_fast.splitting.output.publish import write_zip
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.splitter import Splitter

Settings = TypeVar("Settings", Rules, Indexing, Layout)
_CHUNK_BYTES = 1 << 20  # each costs a change of thread


class SplitHandler:
    """Admits requests up to the queue's length, and splits their uploads.

    Admitted requests all run at once, and take turns on the workers.
    """

    def __init__(
        self,
        profiles: Mapping[str, LoadedProfile],
        password: str | None,
        folder: Path,
        max_bytes: int,
        queue: int,
    ) -> None:
        self._profiles, self._spool = profiles, folder
        self.splitter = profiles[DEFAULT_NAME].splitter
        self._max_bytes, self._max_requests, self._password = max_bytes, queue, password
        self._async_runner = AsyncRunner(queue)
        self.in_progress = 0
        self.stopping_since: float | None = None
        self.metrics = Metrics([p.splitter for p in profiles.values()], lambda: self.in_progress)

    def check_accepting(self) -> None:
        """Raises a 503 error if the server is stopping."""
        if self.stopping_since is not None:
            raise _stopping()

    def _check_upload_deadline(self) -> None:
        if self.stopping_since and time.monotonic() > self.stopping_since + CLIENT_TIMEOUT:
            raise _stopping()

    async def serve(self, request: Request, send: Send) -> None:
        """Admits or refuses one request, sends its response, and counts it in the metrics."""
        exchange = exchange_of(request.scope)

        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(CLIENT_TIMEOUT):
                await send(message)

        try:
            try:
                self._check_admission(request)
            except Refusal as refusal:
                await refuse(exchange, refusal)(request.scope, request.receive, send_in_time)
            else:
                await self._serve_admitted(request, send_in_time)
        except (ClientDisconnect, TimeoutError):
            exchange.status = CLIENT_GONE
            exchange.log.info("the client has disconnected, or does not read the answer")
        finally:
            self.metrics.count_request(exchange.status, exchange.seconds)

    def _check_admission(self, request: Request) -> None:
        self.check_accepting()
        if name := check_headers(request, self._max_bytes).profile:
            self._choose_profile(request, name)
        if self.in_progress >= self._max_requests:
            message = f"the queue is full, with {self._max_requests} requests; try again"
            raise Refusal("queue_full", message, {"Retry-After": "1"})

    def _choose_profile(self, request: Request, name: str) -> LoadedProfile:
        if name not in self._profiles:
            names = ", ".join(self._profiles)
            raise Refusal("unknown_profile", f"there is no profile {name!r:.80}; there are {names}")
        exchange_of(request.scope).profile = name
        return self._profiles[name]

    async def _serve_admitted(self, request: Request, send: Send) -> None:
        """Responds to an admitted request.

        Its place is freed and its upload removed before the response's last bytes are sent.
        """
        exchange = exchange_of(request.scope)
        self.in_progress += 1
        async with AsyncExitStack() as held:
            held.callback(self._release)

            async def send_and_release(message: Message) -> None:
                if ends_response(message):
                    await held.aclose()
                await send(message)

            try:
                folder = await held.enter_async_context(request_folder(self._spool))
                response = await self._respond(request, folder)
            except ClientDisconnect:
                raise
            except Exception as error:
                response = refuse(exchange, error)
            except asyncio.CancelledError:  # by a second Ctrl-C
                response = refuse(exchange, _stopping())
            # Without its headers, or a `Range` would get a part of the ZIP or a refusal in text.
            await response({**request.scope, "headers": []}, request.receive, send_and_release)

    def _release(self) -> None:
        self.in_progress -= 1

    async def _respond(self, request: Request, folder: Path) -> Response:
        """Receives the upload and splits it. The work is cancelled if the client disconnects."""
        upload = await receive_upload(request, folder, self._max_bytes, self._check_upload_deadline)
        upload = replace(upload, password=upload.password or self._password)
        accepts_zip = request.headers.get("accept", "").lower().split(",")[0] == "application/zip"
        as_zip = upload.options.output == "zip" or (accepts_zip and not upload.options.output)
        profile = self._choose_profile(request, upload.options.profile or DEFAULT_NAME)
        work = partial(_split_upload, profile, upload, as_zip)
        task = asyncio.ensure_future(self._async_runner.run(work))
        # After the body, all that can still come from the client is that it has gone.
        disconnect = asyncio.ensure_future(request.receive())
        disconnect.add_done_callback(lambda _: task.cancel())
        try:
            manifest, name, body = await task
        except asyncio.CancelledError:
            if disconnect.done() and not disconnect.cancelled():
                raise ClientDisconnect from None
            raise
        finally:
            disconnect.cancel()
        exchange = exchange_of(request.scope)
        exchange.pages, exchange.documents = manifest["page_count"], len(manifest["documents"])
        exchange.doubts = sum(page["doubtful"] for page in manifest["pages"])
        self.metrics.count_split(manifest, exchange.doubts)
        if isinstance(body, bytes):
            return Response(body, media_type="application/json")
        response = FileResponse(body, media_type="application/zip", filename=f"{name}.zip")
        response.chunk_size = _CHUNK_BYTES
        return response


def _stopping() -> Refusal:
    return Refusal("stopping", "the server is stopping", {"Retry-After": "1"})


class _SplitResult(NamedTuple):
    manifest: Manifest
    name: str  # of the stream, safe for a file
    body: bytes | Path  # the manifest's text, or the ZIP


def _split_upload(loaded: LoadedProfile, upload: Upload, as_zip: bool) -> _SplitResult:
    """Splits an upload into its manifest or a ZIP of its documents.

    It blocks, so runs on a thread.
    """
    profile, splitter = loaded
    given = upload.options.model_dump(exclude_none=True)
    # With 0 or "off", a request unsets an option that the server was started with.
    given |= {
        key: None for key, value in given.items() if value is not False and value in (0, "off")
    }
    given["metadata"] = {**(profile.layout.metadata or {}), **given.get("metadata", {})}
    rules, indexing = _overridden(profile.rules, given), _overridden(profile.indexing, given)
    layout = _overridden(profile.layout, given)
    stream = _open_upload(splitter, upload, join=given.get("join", profile.join))
    folder = upload.files[0][1].with_name("documents")
    destination = Destination(folder, stream.stem, layout, fields=indexing.field_names)
    if as_zip:
        destination.check_writable(stream)
    count = given.get("count", profile.count)
    result = splitter.with_rules(rules).with_indexing(indexing).split(stream, count=count)
    manifest = result.manifest()
    if not as_zip:
        return _SplitResult(manifest, stream.stem, json_bytes(manifest))
    return _SplitResult(
        manifest, stream.stem, write_zip(stream, manifest, destination, result.workers)
    )


def _open_upload(splitter: Splitter, upload: Upload, *, join: bool | None) -> Stream:
    """Lists the pages of the uploaded files, as a stream with the client's names."""
    first_name, first_path = upload.files[0]
    if len(upload.files) == 1:
        stream = splitter.open(first_path, upload.password)
    elif join:
        files = [
            NamedFile(_without_folders(name) or f"item {number}", path)
            for number, (name, path) in enumerate(upload.files, 1)
        ]
        stream = join_files(splitter.workers, files, upload.password)
    else:
        raise Refusal(
            "several_files", "the form must hold one file; join=true makes a stream of several"
        )
    stream.name = _without_folders(upload.options.name or first_name) or "stream"
    stream.stem = safe_name(re.sub(r"(?<=.)\.[A-Za-z]\w{1,3}$", "", stream.name))
    return stream


def _without_folders(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def _overridden(settings: Settings, given: dict[str, Any]) -> Settings:
    return replace(settings, **{f.name: given[f.name] for f in fields(settings) if f.name in given})


def ends_response(message: Message) -> bool:
    """Whether this ASGI message is the last of a response."""
    return message["type"] == "http.response.body" and not message.get("more_body")
