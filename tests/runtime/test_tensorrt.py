"""The cache of engines, with a stand-in that treats it as ONNX Runtime does."""

import multiprocessing
import os
import time
from functools import partial
from pathlib import Path

import pytest

from pss_fast import ModelError
from pss_fast.runtime.driver import Gpu
from pss_fast.runtime.sessions import CPU
from pss_fast.runtime.tensorrt import tensorrt_provider, with_whole_engines

ENGINE = b"first half, second half"


@pytest.fixture
def providers(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (network := tmp_path / "network.onnx").write_bytes(b"weights")
    gpu = Gpu("Stand-in", 13000, (8, 6))
    return [[tensorrt_provider(network, gpu, size), CPU] for size in (8, 32)]


def engines(providers):
    return [Path(first[1]["trt_engine_cache_path"], "graph.engine") for first, _ in providers]


def open_sessions(providers, midway=lambda: None, engine=ENGINE):
    """Loads each engine that exists, writes the others in place, and returns how many it wrote."""
    missing = [path for path in engines(providers) if not path.exists()]
    for path in missing:
        with path.open("wb", buffering=0) as file:
            file.write(engine[:10])
            midway()
            file.write(engine[10:])
    if any(path.read_bytes()[:5] != engine[:5] for path in engines(providers)):
        raise ModelError("TensorRT EP could not deserialize engine from cache")
    return len(missing)


def start(providers, **options):
    return with_whole_engines(partial(open_sessions, providers, **options), providers)


def test_whole_engines_are_used_again(providers, caplog):
    assert [start(providers), start(providers), caplog.text] == [2, 0, ""]


@pytest.mark.parametrize("damaged", [b"", ENGINE[:10], ENGINE[:-1] + b"?"])
def test_a_damaged_engine_is_rebuilt_and_no_other(providers, damaged, caplog):
    start(providers)
    engines(providers)[1].write_bytes(damaged)
    assert [start(providers), start(providers)] == [1, 0]
    assert engines(providers)[1].read_bytes() == ENGINE
    assert "unfinished or damaged" in caplog.text


def test_a_process_that_dies_while_writing_leaves_no_lock_and_no_half_engine(providers):
    options = {"midway": partial(os._exit, 9)}
    child = multiprocessing.get_context("spawn").Process(
        target=start, args=(providers,), kwargs=options
    )
    child.start()
    child.join()
    assert (child.exitcode, engines(providers)[0].read_bytes()) == (9, ENGINE[:10])
    assert start(providers) == 2


def test_a_second_process_waits_for_the_engines_of_the_first(providers):
    options = {"midway": partial(time.sleep, 0.5)}
    child = multiprocessing.get_context("spawn").Process(
        target=start, args=(providers,), kwargs=options
    )
    child.start()
    while child.is_alive() and not engines(providers)[0].exists():
        time.sleep(0.01)
    built = start(providers[::-1])
    child.join()
    assert (built, child.exitcode) == (0, 0)
    assert [path.read_bytes() for path in engines(providers)] == [ENGINE] * 2


def test_engines_that_another_tensorrt_refuses_are_rebuilt(providers):
    start(providers)
    assert [start(providers, engine=b"of a later version") for _ in range(2)] == [2, 0]


def test_another_failure_costs_no_engine(providers):
    def fail():
        raise ModelError("out of memory")

    start(providers)
    with pytest.raises(ModelError, match="out of memory"):
        with_whole_engines(fail, providers)
    assert start(providers) == 0


def test_other_providers_need_no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert with_whole_engines(lambda: "session", [[CPU]]) == "session"
    assert not (tmp_path / "cache").exists()
