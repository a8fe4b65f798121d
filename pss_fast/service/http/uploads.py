"""Receives a request's files onto the disk and parses its options, within the limits."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError
from starlette.requests import Request

from pss_fast.service.http.forms import Form
from pss_fast.service.http.refusals import Refusal
from pss_fast.service.http.schemas import SplitOptions
from pss_fast.service.http.spool import upload_path

# A client that stalls for this long, sending or receiving, loses its place in the queue.
CLIENT_TIMEOUT, _MIN_BYTES = 30, 250_000
_WRITE_BYTES = 4 << 20


@dataclass(frozen=True)
class Upload:
    files: list[tuple[str, Path]]  # each with the name that the client gave it, if any
    options: SplitOptions
    password: str | None = field(repr=False)


def check_headers(request: Request, max_bytes: int) -> SplitOptions:
    """Refuses a request for any reason that shows before its body. Returns the query's options."""
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise _too_large(max_bytes)
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise Refusal("content_encoding", "the body has a Content-Encoding; send the file as it is")
    if "password" in request.query_params:
        raise Refusal("option", "addresses get logged; send the password as X-PDF-Password")
    options = _options(request.query_params.multi_items())
    if bare := [name for name, value in request.query_params.items() if not value]:
        raise Refusal("option", f"{bare[0]} needs a value")
    return options


async def receive_upload(
    request: Request, folder: Path, max_bytes: int, check_deadline: Callable[[], None]
) -> Upload:
    """Writes the request's files into `folder`, and returns them with its options and password."""
    chunks, fields = _chunks(request, max_bytes, check_deadline), request.query_params.multi_items()
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        form = await _receive_form(request, chunks, folder)
        files, fields = form.files, fields + form.fields
    else:
        await _receive_body(chunks, path := upload_path(folder, 0))
        files = [("", path)]
    if len(files) == 1 and not files[0][1].stat().st_size:
        raise Refusal("no_file", "the file is empty; send it as the body, or as multipart")
    # A header's bytes arrive as Latin-1, whatever the client has meant.
    in_header = request.headers.get("x-pdf-password", "").encode("latin-1").decode(errors="replace")
    password = dict(fields).get("password") or in_header or None
    options = _options(pair for pair in fields if pair[0] != "password")
    return Upload(files, options, password)


async def _chunks(
    request: Request, max_bytes: int, check_deadline: Callable[[], None]
) -> AsyncGenerator[bytes, None]:
    """Yields the body in chunks, and refuses one that is too large or too slow."""
    coming, size, is_over = request.stream(), 0, False
    while not is_over:
        parts, end = [], size + _MIN_BYTES
        try:
            async with asyncio.timeout(CLIENT_TIMEOUT):
                while size < end and not is_over:
                    parts.append(part := await anext(coming, b""))
                    size, is_over = size + len(part), not part
                    if size > max_bytes:
                        raise _too_large(max_bytes)
                    check_deadline()
        except TimeoutError:
            rate = f"under {_MIN_BYTES // 1000} kB in {CLIENT_TIMEOUT} s"
            raise Refusal("upload_stalled", f"the upload has stalled: {rate}") from None
        yield b"".join(parts)


async def _receive_body(chunks: AsyncGenerator[bytes, None], path: Path) -> None:
    """Writes the body to a file.

    Large writes go to a thread, so that a busy disk does not block the event loop.
    """
    held: list[bytes] = []
    with path.open("wb") as file:
        async for chunk in chunks:
            held.append(chunk)
            if sum(map(len, held)) >= _WRITE_BYTES:
                await asyncio.to_thread(file.writelines, held)
                held = []
        file.writelines(held)


async def _receive_form(
    request: Request, chunks: AsyncGenerator[bytes, None], folder: Path
) -> Form:
    with closing(Form(request.headers["content-type"], folder)) as form:
        async for chunk in chunks:
            await asyncio.to_thread(form.write, chunk)
        form.finish()
    return form


def _options(fields: Iterable[tuple[str, str]]) -> SplitOptions:
    """Parses options that are named as in a job profile.

    An empty value, as a web form sends it, is no value.
    """
    given: dict[str, str] = {}
    for written, value in fields:
        if value and given.setdefault(key := written.lower().replace("-", "_"), value) != value:
            raise Refusal("option", f"{key} is given twice")
    try:
        return SplitOptions.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        known = f"no such option; there are {', '.join(SplitOptions.model_fields)}"
        problem = known if first["type"] == "extra_forbidden" else first["msg"]
        raise Refusal("option", f"{first['loc'][0]}: {problem}") from error


def _too_large(max_bytes: int) -> Refusal:
    return Refusal("too_large", f"the body is over this server's limit of {max_bytes / 1e6:g} MB")
