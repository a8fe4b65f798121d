"""Serves the review page on loopback, to the one browser that has its secret address."""

import json
import os
import secrets
import socketserver
import sys
from contextlib import ExitStack, closing
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from pss_fast.errors import OptionError, OutputError, PssFastError, cause
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.workers import Workers
from pss_fast.service.review.manifests import ManifestStore, key_of
from pss_fast.service.review.scan import Conflict

_FILES = {
    "": ("page.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    **{f"{n}.js": (f"{n}.js", "text/javascript") for n in ("page", "state", "detail", "grid")},
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # or the browser would keep the scans on its disk
}
_MAX_BODY = 1 << 14
_ROTATIONS = {"upright": None, **{str(degrees): degrees for degrees in (0, 90, 180, 270)}}
_FIRST_PORT, _PORTS = 20_000, 10_000


class ReviewServer(socketserver.ThreadingTCPServer):
    """Serves the review page for `path`, a manifest or a folder of them.

    Open `url` while `serve_forever()` runs.
    """

    daemon_threads = True
    allow_reuse_address = os.name == "posix"
    request_queue_size = 64

    def __init__(
        self,
        path: PathLike,
        *,
        port: int = 0,
        source: PathLike | None = None,
        password: str | None = None,
        workers: int = 0,
    ) -> None:
        with ExitStack() as stack:
            self._workers = stack.enter_context(closing(Workers(workers)))
            self.manifests = ManifestStore(
                Path(path), Path(source) if source else None, password, self._workers
            )
            stack.callback(self.manifests.close)
            # A browser keeps an unsaved edit for its port, so each path has a usual one.
            usual = _FIRST_PORT + int(key_of(Path(path)), 16) % _PORTS
            try:
                super().__init__(("127.0.0.1", port or usual), _Handler, bind_and_activate=False)
                stack.callback(self.socket.close)
                self._listen(may_move=not port)
            except (OSError, OverflowError) as error:
                raise OptionError(f"cannot listen on port {port}: {cause(error)}") from error
            stack.pop_all()
        # Other users of this machine can reach loopback too.
        self.secret = secrets.token_urlsafe(16)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self.secret}/"

    def _listen(self, *, may_move: bool) -> None:
        try:
            self.server_bind()
        except OSError:
            if not may_move:
                raise
            self.server_address = ("127.0.0.1", 0)
            self.server_bind()
        self.server_activate()

    def server_close(self) -> None:
        super().server_close()
        self.manifests.close()
        self._workers.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A browser hangs up on the pictures that it has scrolled past.
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", 60, True

    def do_GET(self) -> None:
        secret, _, rest = self.path.removeprefix("/").partition("/")
        is_known = secrets.compare_digest(secret.encode(), self.server.secret.encode())
        if not (is_known and self._is_from_our_page()):
            self._refuse(HTTPStatus.FORBIDDEN, "open the address that pss-fast review printed")
            return
        try:
            self._route(rest.split("/"))
        except KeyError:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such thing")
        except Conflict as error:
            self._refuse(HTTPStatus.CONFLICT, str(error))
        except OutputError as error:  # The page tries again.
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except PssFastError as error:
            self._refuse(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))

    do_POST = do_GET

    def _is_from_our_page(self) -> bool:
        """Says whether the request is from our page, not a site that points its name here."""
        host = self.headers.get("Host", "")
        return (
            host.partition(":")[0] in ("127.0.0.1", "localhost")
            and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
            and self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        )

    def _route(self, parts: list[str]) -> None:
        manifests = self.server.manifests
        match self.command, parts:
            case "GET", ["streams"]:
                self._send_json(manifests.streams())
            case "GET", [name]:
                file, kind = _FILES[name]
                self._send(Path(__file__).with_name(file).read_bytes(), f"{kind}; charset=utf-8")
            case "GET", ["streams", key]:
                self._send_json(manifests.show(key))
            case "GET", ["streams", key, "learning"]:
                self._send_json(manifests.learning(key))
            case "GET", ["streams", key, size, page, turn] if page.isdecimal() and len(page) < 9:
                self._send(manifests.picture(key, int(page), size, _ROTATIONS[turn]), "image/jpeg")
            case "POST", ["streams", key, "edit"]:
                self._send_json(manifests.edit(key, *self._body()))
            case _:
                raise KeyError(self.path)

    def _body(self) -> tuple[object, dict[str, Any]]:
        """Returns the revision that the page shows, and its edit."""
        try:
            if 0 <= (length := int(self.headers.get("Content-Length", ""))) <= _MAX_BODY:
                body = json.loads(self.rfile.read(length))
                return body["revision"], dict(body["edit"])
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        raise OptionError(f"the request must be an edit in JSON, of at most {_MAX_BODY:,} bytes")

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self.close_connection = True  # its body may be unread
        self._send_json({"error": message}, status)

    def _send_json(self, value: object, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(value).encode(), "application/json", status)

    def _send(self, data: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        own = {"Content-Type": kind, "Content-Length": str(len(data))}
        if self.close_connection:
            own["Connection"] = "close"
        for name, value in (_HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since a line for each thumbnail would bury the address."""
