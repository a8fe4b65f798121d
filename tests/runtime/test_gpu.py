"""A real GPU gives the CPU's results. `pytest -m gpu` runs only these."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pss_fast
from pss_fast.example import example_stream
from pss_fast.runtime import cuda, neighbours
from pss_fast.runtime.bound_session import BoundSession
from pss_fast.runtime.models import find_model
from pss_fast.runtime.sessions import Session
from pss_fast.splitting.model import DEFAULT_MODEL, HALF_ENCODER
from samples import pages_of, read
from screens import SHOT

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def gpu():
    try:
        return cuda.load_cuda()
    except pss_fast.ModelError as error:
        pytest.skip(f"no GPU: {error}")


@pytest.mark.parametrize("provider", ["CUDA", "TensorRT"])
def test_the_encoder_gives_the_same_vectors(gpu, example, provider):
    path = find_model(DEFAULT_MODEL).path / HALF_ENCODER
    if not (providers := cuda.gpu_providers(path, gpu).get(provider)):
        pytest.skip(f"{provider} is not installed")
    pictures = np.stack([page.thumbnail for page in read(example[0])] * 4)
    bound = BoundSession(path, providers, pictures.shape[1:], (8, 32))
    for count in (1, 8, 9, 44):
        outputs = bound.run(pictures[:count])
        for name, values in Session(path).run(thumbnails=pictures[:count]).items():
            np.testing.assert_allclose(outputs[name], values, atol=0.05)


def test_callers_and_a_feed_get_the_same_documents(gpu, tmp_path):
    (scan := tmp_path / "scan.pdf").write_bytes(example_stream(12)[0])
    expected = pages_of(pss_fast.split(scan, device="cpu"))
    with pss_fast.Splitter(device="cuda", workers=2) as splitter, ThreadPoolExecutor(6) as callers:
        results = list(callers.map(splitter.split, [scan] * 6))
        feed = splitter.feed()
        assert [document.pages for document in feed.push(scan) + feed.finish()] == expected
    assert [(result.device, pages_of(result)) for result in results] == [("cuda", expected)] * 6


def test_faiss_finds_the_same_neighbours(gpu):
    if not neighbours.has_gpu():
        pytest.skip("this FAISS is a build for the CPU")
    vectors = np.random.default_rng(0).standard_normal((5000, 64))
    on_gpu, on_cpu = (pss_fast.nearest(vectors, vectors, 3, device=d) for d in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu.distances, on_cpu.distances, atol=1e-4)
    assert (on_gpu.device, (on_gpu.indexes == on_cpu.indexes).mean() > 0.999) == ("cuda", True)


def test_regions_are_the_same(gpu):
    masks = [pss_fast.find_regions(SHOT, device=device).mask() for device in ("cuda", "cpu")]
    assert np.equal(*masks).mean() > 0.98
