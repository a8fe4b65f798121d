"""The way to a GPU, as far as a CPU can follow it."""

import numpy as np
import pytest

from pss_fast import ModelError, Splitter
from pss_fast.runtime.model_folder import find_model
from pss_fast.runtime.sessions import Session, load_runtime
from pss_fast.splitting.model import DEFAULT_MODEL, ENCODER, HALF_ENCODER
from samples import read


def test_the_encoder_for_gpus_agrees_with_the_one_for_cpus(example):
    folder, batch = (
        find_model(DEFAULT_MODEL).path,
        np.stack([p.thumbnail for p in read(example[0])]),
    )
    half, whole = (Session(folder / name).run(thumbnails=batch) for name in (HALF_ENCODER, ENCODER))
    assert (
        min(np.corrcoef(pair)[0, 1] for pair in zip(half["vectors"], whole["vectors"], strict=True))
        > 0.95
    )


@pytest.mark.filterwarnings("ignore")
def test_cuda_that_is_listed_but_does_not_load_is_never_passed_off(monkeypatch):
    runtime = load_runtime()
    if "CUDAExecutionProvider" in runtime.get_available_providers():
        pytest.skip("this machine may have a GPU")
    monkeypatch.setattr(runtime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    assert Splitter(device="auto").device == "cpu"
    with pytest.raises(ModelError, match=r"(?i)cuda"):
        Splitter(device="cuda")
