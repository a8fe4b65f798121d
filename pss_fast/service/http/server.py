"""Starts the server, and stops it without dropping a request."""

import ipaddress
import logging
import os
import socket
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pss_fast.errors import OptionError, cause, needs_extra
from pss_fast.runtime.workers import MAX_WORKERS, default_workers
from pss_fast.service.http.access_log import AccessLog, LogTarget
from pss_fast.service.http.profiles import DEFAULT_NAME, check_profiles, load_profiles
from pss_fast.service.http.spool import server_spool
from pss_fast.service.profile import Profile

DEFAULT_PORT, DEFAULT_QUEUE, DEFAULT_MAX_MB = 8000, 64, 4000
_MAX_QUEUE = 1024  # each takes a thread and two open files
_SPARE_WORKERS = 2

log = logging.getLogger(__name__)


def serve(
    profile: Profile | None = None,
    *,
    profiles: Mapping[str, Profile] | None = None,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    token: str | None = None,
    password: str | None = None,
    workers: int | None = None,
    queue: int = DEFAULT_QUEUE,
    max_mb: float = DEFAULT_MAX_MB,
    access_log: LogTarget | None = None,
    on_ready: Callable[[str], object] = log.info,
    stop: threading.Event | None = None,
) -> None:
    """Serves until SIGTERM, Ctrl-C or `stop`, and then finishes the requests in progress.

    A request chooses one of `profiles` by its name, or else gets `profile`. `access_log` is a
    path or an open text file, which gets a line of JSON for each request.
    `password` is for PDFs that come without one. `on_ready` is called with the server's address.
    """
    profile, stop = profile or Profile(), stop or threading.Event()
    if not 1 <= queue <= _MAX_QUEUE:
        raise OptionError(f"queue must be from 1 to {_MAX_QUEUE:,} requests, not {queue}")
    if not 0 < max_mb < 1e9:
        raise OptionError(f"the largest body must be a positive number of MB, not {max_mb}")
    if token == "":  # as an unset variable gives it
        raise OptionError("the token is empty; give one, or leave the setting out")
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise OptionError("the token must be printable ASCII, with no space at either end")
    if workers is None:
        workers = min(default_workers() + _SPARE_WORKERS, MAX_WORKERS)
    elif workers < 1:
        raise OptionError("a server needs a worker, or a decoder's crash would take it along")
    check_profiles(profiles := profiles or {})
    family, address = _address(host, port, token)
    log_request = None if access_log is None else AccessLog(access_log, token).write

    # First, so that its workers inherit neither the web framework nor the socket.
    with load_profiles(profile, profiles, workers) as loaded:
        with needs_extra("serve"):
            from pss_fast.service.http.app import create_app
            from pss_fast.service.http.connections import GracefulServer, discard_unread_body
            from pss_fast.service.http.exchange import follow_requests
            from pss_fast.service.http.handler import SplitHandler
        splitter = loaded[DEFAULT_NAME].splitter
        # No one request can occupy every worker, not even with a file that hangs them.
        splitter.workers.tasks_per_caller = max(workers - 1, 1)
        log.info("%s runs on %s: %s", splitter.model, splitter.device, splitter.device_reason)
        for name in profiles:
            named = loaded[name].splitter
            log.info("profile %s: %s runs on %s", name, named.model, named.device)
        with _listen(family, address) as listener, server_spool() as folder:
            name, number = listener.getsockname()[:2]
            url = f"http://{f'[{name}]' if ':' in name else name}:{number}"
            handler = SplitHandler(loaded, password, folder, round(max_mb * 1e6), queue)
            app = discard_unread_body(follow_requests(create_app(handler, token), log_request))
            server = GracefulServer(app, handler, stop, partial(on_ready, url))
            server.run([listener])
    if server.force_exit:
        raise KeyboardInterrupt


def _address(host: str, port: int, token: str | None) -> tuple[socket.AddressFamily, Any]:
    if not 0 <= port < 1 << 16:
        raise OptionError(f"port must be from 0 to 65535, not {port}")
    try:
        # By family, so that localhost is 127.0.0.1 where it has both kinds of address.
        found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0])
    except (OSError, UnicodeError) as error:
        raise OptionError(f"cannot listen on {host}: {cause(error)}") from error
    if not (token or ipaddress.ip_address(address[0]).is_loopback):
        raise OptionError(
            f"other machines can reach {host or address[0]}, so it needs a token: "
            "set PSS_FAST_TOKEN"
        )
    return family, address


def _listen(family: socket.AddressFamily, address: Any) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise OptionError(f"cannot listen on {address[0]} port {address[1]}: {reason}") from error
    # Connections inherit it. Without it, every response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
