"""The way to a GPU, as far as a CPU can follow it."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher

import numpy as np
import pytest

from pss_fast import ModelError, Splitter, find_regions
from pss_fast.pages import open_stream
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.reading.lines import PageLines
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime import bound_session, cuda, network
from pss_fast.runtime.bound_session import BoundSession
from pss_fast.runtime.driver import Gpu
from pss_fast.runtime.models import find_model
from pss_fast.runtime.sessions import CPU, Session, load_runtime
from pss_fast.runtime.shared_pictures import SharedPictures
from pss_fast.splitting.model import DEFAULT_MODEL, ENCODER, HALF_ENCODER
from samples import read
from screens import SHOT

FOLDER = find_model(DEFAULT_MODEL).path
pytestmark = pytest.mark.filterwarnings("ignore:(Specified|Duplicate) provider")


@pytest.fixture(scope="module")
def pictures(example):
    return np.stack([page.thumbnail for page in read(example[0])])


@pytest.fixture
def listed(monkeypatch):
    """A runtime that lists CUDA, as every GPU build does, and a driver with a GPU."""
    runtime = load_runtime()
    if cuda.is_gpu_build():
        pytest.skip("this machine may have a GPU")
    monkeypatch.setattr(runtime, "get_available_providers", lambda: [cuda.CUDA[0], CPU[0]])
    monkeypatch.setattr(runtime, "cuda_version", "13.0")
    monkeypatch.setattr(cuda, "_preload", lambda: None)
    monkeypatch.setattr(cuda, "find_gpu", lambda: Gpu("Stand-in", 13000, (8, 6)))


@pytest.fixture
def cpu_as_gpu(listed, monkeypatch):
    monkeypatch.setattr(cuda, "load_cuda", cuda.find_gpu)
    monkeypatch.setattr(cuda, "CUDA", CPU)
    monkeypatch.setattr(network, "GPU_BATCHES", (2, 4))


def test_the_encoder_for_gpus_agrees_with_the_one_for_cpus(pictures):
    half, whole = (Session(FOLDER / n).run(thumbnails=pictures) for n in (HALF_ENCODER, ENCODER))
    pairs = zip(half["vectors"], whole["vectors"], strict=True)
    assert min(np.corrcoef(pair)[0, 1] for pair in pairs) > 0.95


@pytest.mark.parametrize("name", [ENCODER, HALF_ENCODER])
def test_bound_batches_of_fixed_sizes_give_what_plain_runs_give(pictures, name):
    bound = BoundSession(FOLDER / name, lambda _: [CPU], pictures.shape[1:], (1, 4))
    expected = Session(FOLDER / name).run(thumbnails=pictures)
    parts = slice(0, 1), slice(1, 4), slice(4, 6), slice(0, 11), slice(7, 11)
    # All are run first, so that an answer that a later run overwrites would show.
    for part, outputs in [(part, bound.run(pictures[part])) for part in parts]:
        for key, values in expected.items():
            np.testing.assert_allclose(outputs[key], values[part], atol=5e-3)


def test_the_whole_gpu_path_splits_on_the_cpu_provider(cpu_as_gpu, scan, example):
    with Splitter(workers=2) as splitter, ThreadPoolExecutor(3) as callers:
        results = list(callers.map(splitter.split, [scan] * 3))
    assert (splitter.device_reason, splitter.workers.threads >= 4) == ("Stand-in, CUDA", True)
    for result in results:
        assert (result.device, [d.pages for d in result.documents]) == ("cuda", example[1])


def test_spawned_workers_send_their_pictures_to_the_coordinator(cpu_as_gpu, scan, example):
    with Splitter(workers=1, threads=2) as splitter:
        assert [document.pages for document in splitter.split(scan).documents] == example[1]
    assert splitter.network.batcher.pictures == example[1][-1][-1]


@pytest.mark.parametrize("threads", [None, 2], ids=["forked", "spawned"])
def test_all_three_networks_are_fed_from_shared_memory(cpu_as_gpu, scan, monkeypatch, threads):
    shapes, view = set(), SharedPictures._view
    monkeypatch.setattr(
        SharedPictures, "_view", lambda s, lent: shapes.add(lent.shape[1:]) or view(s, lent)
    )
    expected = Splitter(device="cpu", sure=1).split(scan)
    with Splitter(workers=2, threads=threads, sure=1) as splitter:
        result = splitter.split(scan)
    assert shapes == {(256, 192), (24, 1024)}
    assert splitter._finder._network.batcher.pictures == result.page_count
    assert [d.pages for d in result.documents] == [d.pages for d in expected.documents]
    assert any("page 1 of" in reason for page in result.pages for reason in page.reasons)


def test_lines_read_in_tiles_as_they_do_whole(cpu_as_gpu, example):
    found = PageLines(read_bitmap(open_stream(example[0]).pages[0], 200))
    strips = found.strips(found.whole(range(len(found))))
    tiled, whole = ([r.symbols for r in Recogniser(device=d).read(strips)] for d in ("cuda", "cpu"))
    assert max(strip.pixels.shape[1] for strip in strips) > 2048
    assert SequenceMatcher(None, "\n".join(tiled), "\n".join(whole), False).ratio() > 0.99


def test_one_batch_is_copied_while_another_runs(cpu_as_gpu, pictures, monkeypatch):
    encoder, both = Splitter(device="cuda").network, threading.Barrier(2, timeout=20)
    expected, run = encoder.run(pictures[:8])["vectors"], bound_session._Lane.run

    def in_step(lane, *arguments):
        both.wait()
        return run(lane, *arguments)

    monkeypatch.setattr(bound_session._Lane, "run", in_step)
    with ThreadPoolExecutor(2) as callers:
        answers = list(callers.map(encoder.run, (pictures[:4], pictures[4:8])))
    assert np.array_equal(np.concatenate([answer["vectors"] for answer in answers]), expected)


def test_a_network_that_fails_at_its_first_run_falls_back(cpu_as_gpu, monkeypatch, caplog):
    run = Session.run

    def fails_in_fp16(session, **inputs):
        if "fp16" in session._path.name:
            raise ModelError("no kernel image is available")
        return run(session, **inputs)

    monkeypatch.setattr(Session, "run", fails_in_fp16)
    assert find_regions(SHOT).mask() == find_regions(SHOT, device="cpu").mask()
    assert "no kernel image" in caplog.text


def test_regions_take_the_gpu_path_on_the_cpu_provider(cpu_as_gpu):
    masks = [find_regions(SHOT, device=device).mask() for device in ("cuda", "cpu")]
    assert np.equal(*masks).mean() > 0.98


def test_tensorrt_that_fails_gives_way_to_cuda_aloud(cpu_as_gpu, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cuda, "has_tensorrt", lambda: True)
    assert Splitter(device="cuda").device_reason == "Stand-in, CUDA"
    assert "without TensorRT" in caplog.text


def test_a_gpu_is_not_used_after_a_fork(cpu_as_gpu, scan, monkeypatch):
    splitter = Splitter(device="cuda")
    monkeypatch.setattr(os, "getpid", lambda: 1)
    with pytest.raises(ModelError, match="each forked worker"):
        splitter.split(scan)


@pytest.mark.parametrize(
    ("name", "stand_in", "message"),
    [
        ("find_gpu", lambda: Gpu("Old", 12040, (8, 6)), "runs CUDA 12.*update the driver"),
        ("needed_cuda", lambda: 1, "libcudart.so.1"),
        ("load_cuda", lambda: Gpu("Stand-in", 13000, (8, 6)), "CUDAExecutionProvider"),
    ],
)
def test_cuda_that_does_not_load_is_never_passed_off(
    listed, monkeypatch, caplog, name, stand_in, message
):
    monkeypatch.setattr(cuda, name, stand_in)
    with pytest.raises(ModelError, match=message):
        Splitter(device="cuda")
    splitter = Splitter(device="auto")
    assert splitter.device == "cpu"
    assert splitter.device_reason in caplog.text


def test_the_command_names_its_device_and_refuses_one_that_is_not_there(run, scan, out):
    if cuda.is_gpu_build():
        pytest.skip("this machine may have a GPU")
    refused = run("split", scan, "--device", "cuda")
    assert (refused.returncode, "build for the CPU" in refused.stderr, out.exists()) == (2, 1, 0)
    assert "per second on cpu" in run("split", scan).stderr


def test_the_gpu_encoder_casts_its_input_at_once_as_tensorrt_requires():
    nodes = pytest.importorskip("onnx").load(FOLDER / HALF_ENCODER).graph.node
    assert [node.op_type for node in nodes if "thumbnails" in node.input] == ["Cast"]
