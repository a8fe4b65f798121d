"""Joins a Ray cluster, or starts a private one that talks to nothing beyond this machine."""

import logging
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple
from unittest.mock import patch

from pss_fast.errors import OptionError, PssFastError, cause, needs_extra
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.workers import MAX_WORKERS
from pss_fast.service.profile import Profile

LOCAL = "local"
_ADDRESS = re.compile(rf"{LOCAL}|auto|[\w.\-\[\]:]+:\d+")
_QUIET = {"logging_level": logging.CRITICAL, "log_to_driver": False}
_OBJECT_STORE_BYTES = 256 << 20  # only file names and manifests pass through it


class Pool(NamedTuple):
    actors: int
    cpus: int  # for each
    gpus: int


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Connects to Ray, and yields its module. A Ray that the caller started is used as it is."""
    if not _ADDRESS.fullmatch(address):
        raise OptionError(f"a Ray address is auto or HOST:PORT, not {address!r}", hint="ray-last")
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


def plan_pool(ray: Any, profile: Profile) -> Pool:
    """Plans an actor for each GPU with its share of the cores or, without GPUs, for each core."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    with_gpus = [node for node in nodes if node.get("GPU", 0) >= 1 and node.get("CPU", 0) >= 1]
    if with_gpus and profile.device != "cpu":
        probe = ray.remote(num_gpus=1, num_cpus=0, max_retries=0)(_runs_on_gpu)
        if profile.device == "cuda" or ray.get(probe.remote(profile)):
            cores = max(min(int(node["CPU"] // node["GPU"]) for node in with_gpus), 1)
            actors = sum(int(min(node["GPU"], node["CPU"])) for node in with_gpus)
            return Pool(actors, min(cores, MAX_WORKERS), gpus=1)
    if profile.device == "cuda":
        raise OptionError("device cuda is not available: the Ray cluster has no GPU")
    if not (actors := sum(int(node.get("CPU", 0)) for node in nodes)):
        raise OptionError("the Ray cluster has no CPUs")
    return Pool(actors, cpus=1, gpus=0)


def _runs_on_gpu(profile: Profile) -> bool:
    with suppress(PssFastError):  # the actors will name the cause
        return profile.splitter().device == "cuda"
    return False
