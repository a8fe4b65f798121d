"""Cards for which the GPU builds have no code, with a stand-in for NVIDIA's driver."""

import ctypes
from types import SimpleNamespace

import faiss
import numpy as np
import pytest

from pss_fast import ModelError, Splitter, nearest
from pss_fast.runtime import cuda, driver, neighbours
from pss_fast.runtime.sessions import CPU, load_runtime
from pss_fast.service import doctor


@pytest.fixture
def insert_card(monkeypatch):
    """Returns a function that makes the driver's library report a card."""
    load = ctypes.CDLL
    monkeypatch.delenv(driver.ANY_GPU, raising=False)

    def answer(target, value):
        getattr(target, "_obj", target).value = value
        return 0

    def insert(capability, cuda_version=13000):
        attributes = dict(zip((75, 76), capability, strict=True))
        library = SimpleNamespace(
            cuInit=lambda _: 0,
            cuDriverGetVersion=lambda target: answer(target, cuda_version),
            cuDeviceGet=answer,
            cuDeviceGetName=lambda target, *_: answer(target, b"Card"),
            cuDeviceGetAttribute=lambda target, which, _: answer(target, attributes[which]),
        )

        def load_or_stand_in(name, *more, **options):
            is_driver = name in ("libcuda.so.1", "nvcuda.dll")
            return library if is_driver else load(name, *more, **options)

        monkeypatch.setattr(ctypes, "CDLL", load_or_stand_in)

    return insert


@pytest.fixture
def gpu_runtime(monkeypatch):
    monkeypatch.setattr(load_runtime(), "get_available_providers", lambda: [cuda.CUDA[0], CPU[0]])
    monkeypatch.setattr(load_runtime(), "cuda_version", "13.0")


@pytest.fixture
def faiss_calls(monkeypatch):
    """Makes FAISS look like its GPU build, and lists the calls that would reach CUDA."""
    calls = []
    monkeypatch.setattr(faiss, "StandardGpuResources", object, raising=False)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: calls.append("count") or 1)
    monkeypatch.setattr(neighbours, "_search_gpu", neighbours._search_cpu)
    monkeypatch.setattr(neighbours, "_WORK_FOR_GPU", 0)
    return calls


@pytest.mark.parametrize(
    ("capability", "cuda_version", "runs_networks", "searches"),
    [
        ((6, 1), 13020, False, False),
        ((7, 0), 13020, False, False),
        ((7, 5), 13000, True, True),
        ((8, 9), 13000, True, True),
        ((9, 0), 13000, True, True),
        ((10, 0), 13010, False, False),
        ((10, 0), 13020, False, True),
        ((12, 0), 13000, True, False),
        ((12, 1), 13020, True, True),
    ],
)
def test_which_cards_run(
    insert_card, gpu_runtime, faiss_calls, capability, cuda_version, runs_networks, searches
):
    insert_card(capability, cuda_version)
    assert (gpu := driver.find_gpu()) == ("Card", cuda_version, capability)
    assert (cuda.has_code_for(gpu), neighbours.has_gpu()) == (runs_networks, searches)
    assert bool(faiss_calls) == searches


def test_networks_leave_a_card_without_code_and_say_why(insert_card, gpu_runtime, caplog):
    insert_card((7, 0), 12040)
    reason = r"no code for Card \(compute capability 7.0\)"
    with pytest.raises(ModelError, match=reason):
        Splitter(device="cuda")
    splitter = Splitter(device="auto")
    assert splitter.device == "cpu"
    assert "compute capability 7.0" in splitter.device_reason
    assert splitter.device_reason in caplog.text


@pytest.mark.parametrize(("capability", "reason"), [((7, 0), "no code"), ((12, 0), "CUDA 13.2")])
def test_faiss_is_not_launched_on_a_card_without_code(
    insert_card, faiss_calls, caplog, capability, reason
):
    insert_card(capability)
    with pytest.raises(ModelError, match=reason):
        nearest(np.eye(2), np.eye(2), device="cuda")
    assert (nearest(np.eye(2), np.eye(2)).device, faiss_calls) == ("cpu", [])
    assert reason in caplog.text


def test_other_builds_are_not_held_to_the_wheels_cards(
    insert_card, gpu_runtime, faiss_calls, monkeypatch
):
    insert_card((7, 0))
    with monkeypatch.context() as earlier:
        earlier.setattr(load_runtime(), "cuda_version", "12.8")
        assert cuda.has_code_for(driver.find_gpu())
    monkeypatch.setenv(driver.ANY_GPU, "1")
    assert cuda.has_code_for(driver.find_gpu()) and neighbours.has_gpu()


@pytest.fixture
def search_here(monkeypatch, capsys):
    """Runs doctor's search in this process, which has the stand-ins."""

    def search(device):
        try:
            doctor._search(device)
        except SystemExit as end:
            raise ModelError(end.code) from None
        return capsys.readouterr().out.strip()

    monkeypatch.setattr(doctor, "_search_in_child", search)


def test_doctor_names_the_card_and_fixes_that_fit(
    insert_card, gpu_runtime, faiss_calls, search_here
):
    insert_card((10, 0))
    found = doctor.diagnose()
    search, split = found.problems
    assert found.machine.gpu == "Card (compute capability 10.0), driver for CUDA 13"
    assert "FAISS on cuda: on Card" in search.what and "driver for CUDA 13.2" in search.fix
    assert "no code for Card" in split.what and "another card" in split.fix
    assert split.fix.endswith("install onnxruntime faiss-cpu")


def test_doctor_does_not_advise_gpu_builds_that_would_not_run(insert_card, search_here):
    if cuda.is_gpu_build():
        pytest.skip("the GPU builds are installed")
    insert_card((7, 0))
    (note,) = doctor.diagnose().notes
    assert "no code for Card" in note.what and note.fix.startswith("with another card")
