"""Defines the server's refusals: each has a status, a code for programs and a line for people."""

import errno
import json
from collections.abc import Mapping
from typing import Literal

from starlette.exceptions import HTTPException
from starlette.responses import Response

from pss_fast.errors import Code, Hint, ModelError, OutputError, PssFastError, cause
from pss_fast.service.http.exchange import Exchange

# Beside the library's codes. A code is never renamed.
HttpCode = Literal[
    "no_file",
    "several_files",
    "malformed",
    "unauthorized",
    "not_found",
    "method_not_allowed",
    "upload_stalled",
    "too_large",
    "content_encoding",
    "unknown_profile",
    "queue_full",
    "server_error",
    "stopping",
    "disk_full",
]
_STATUSES: dict[HttpCode | Code, int] = {
    "no_file": 400,
    "several_files": 400,
    "malformed": 400,
    "unauthorized": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "upload_stalled": 408,
    "too_large": 413,
    "content_encoding": 415,
    "queue_full": 429,
    "server_error": 500,
    "stopping": 503,
    "disk_full": 507,
}
_ROUTER_CODES: dict[int, HttpCode] = {404: "not_found", 405: "method_not_allowed"}
_DISK_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
# The hints that a client can follow.
_HINTS: dict[Hint | None, str] = {
    "password": "send it as X-PDF-Password",
    "format-pdf": "ask for format=pdf",
    "format-tiff": "ask for format=tiff",
}


def status_of(code: HttpCode | Code) -> int:
    return _STATUSES.get(code, 422)


class Refusal(HTTPException):
    def __init__(
        self, code: HttpCode | Code, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status_of(code), message, headers)
        self.code = code


def refuse(exchange: Exchange, error: Exception) -> Response:
    """Returns the response to any error, and notes its code for the access log."""
    refusal = _as_refusal(exchange, error)
    exchange.code = refusal.code
    body = json.dumps({"error": refusal.detail, "code": refusal.code}) + "\n"
    return Response(body, refusal.status_code, refusal.headers, "application/json")


def _as_refusal(exchange: Exchange, error: Exception) -> Refusal:
    """Turns an error into its refusal.

    The server's own failures go only to its log, since their messages name its paths.
    """
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):
        code = _ROUTER_CODES.get(error.status_code, "malformed")
        return Refusal(code, error.detail, error.headers)
    origin = error.__cause__ if isinstance(error, OutputError) else error
    if isinstance(error, PssFastError) and not isinstance(origin, OSError | ModelError):
        exchange.log.info("refused: %s", error)
        advice = _HINTS.get(error.hint)
        return Refusal(error.code, f"{error}; {advice}" if advice else str(error))
    if isinstance(error, PssFastError | OSError):
        exchange.log.error("%s", cause(error))
    else:
        exchange.log.error("failed", exc_info=error)
    if getattr(origin, "errno", None) in _DISK_FULL:
        return Refusal("disk_full", "the server has no room on its disk for this file")
    return Refusal("server_error", "the server has failed; its log has the cause")
