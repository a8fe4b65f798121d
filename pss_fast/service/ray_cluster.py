"""Joins a Ray cluster, or starts a private one that talks to nothing beyond this machine."""

import logging
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from pss_fast.errors import OptionError, cause, needs_extra
from pss_fast.runtime.workers import core_count

LOCAL = "local"
_ADDRESS = re.compile(rf"{LOCAL}|auto|[\w.\-\[\]:]+:\d+")
_QUIET = {"logging_level": logging.CRITICAL, "log_to_driver": False}
_OBJECT_STORE_BYTES = 256 << 20  # only file names and manifests pass through it


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yields the module. A Ray that the caller has started is used as it is."""
    if not _ADDRESS.fullmatch(address):
        raise OptionError(
            f"a Ray address is auto or HOST:PORT, not {address!r}; put --ray after the inputs"
        )
    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == LOCAL:
        # The first binds to loopback. The token keeps this machine's other users out.
        settings |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token"}
        settings["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    with ExitStack() as stack:
        with needs_extra("ray"), patch.dict(os.environ, settings):
            import ray
            import ray.data

        if not ray.is_initialized():
            stack.enter_context(patch.dict(os.environ, settings))
            # Ray would print its remarks on standard output, between the results.
            stack.enter_context(patch("ray._private.worker.print_to_stdstream"))
            stack.callback(ray.shutdown)
            try:
                _start_local(ray) if address == LOCAL else ray.init(address, **_QUIET)
            except Exception as error:  # Ray's have no common base.
                raise OptionError(f"Ray cannot be started at {address}: {cause(error)}") from error
        yield ray


def _start_local(ray: Any) -> None:
    # Even with the dashboard and usage statistics off, Ray's API server asks the cloud's metadata
    # service where it is, and reports that statistics are off. So it is not started at all.
    with (
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        ray.init(
            LOCAL,
            num_cpus=core_count(),
            resources={"TPU": 0},  # to name a TPU, it would ask that service too
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            **_QUIET,
        )
