import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pss_fast import InputError, ModelError, OptionError, nearest
from pss_fast.runtime import neighbours


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(3, 60), st.sampled_from([1, 30, 2500]), st.integers(1, 3))
def test_nearest_is_a_search_of_all_pairs(seed, rows, asked, k):
    vectors, queries = np.split(np.random.default_rng(seed).normal(size=(rows + asked, 9)), [rows])
    units = [side / np.linalg.norm(side, axis=1, keepdims=True) for side in (queries, vectors)]
    distances, found = 1 - units[0] @ units[1].T, nearest(vectors, queries, k)
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, :k], atol=1e-5)
    np.testing.assert_allclose(
        np.take_along_axis(distances, found.indexes, 1), found.distances, atol=1e-5
    )


def test_one_vector_is_one_query():
    assert nearest(np.eye(3), [0, 2, 1], 2).indexes.tolist() == [[1, 2]]


def test_the_gpu_is_taken_only_where_it_pays(monkeypatch):
    monkeypatch.setattr(neighbours, "is_gpu_build", lambda: True)
    monkeypatch.setattr(neighbours, "_gpu_obstacle", lambda: None)
    monkeypatch.setattr(neighbours, "_search_gpu", neighbours._search_cpu)
    monkeypatch.setattr(neighbours, "_WORK_FOR_GPU", 1000)
    cases = (3, "auto"), (10, "auto"), (10, "cpu"), (3, "cuda")
    used = [nearest(np.eye(n), np.eye(n), device=device).device for n, device in cases]
    assert used == ["cpu", "cuda", "cpu", "cuda"]


def test_what_cannot_be_searched_is_refused(monkeypatch):
    monkeypatch.setattr(neighbours, "is_gpu_build", lambda: False)
    with pytest.raises(ModelError, match="build for the CPU"):
        nearest(np.eye(2), np.eye(2), device="cuda")
    with pytest.raises(OptionError, match="at most 2,048"):
        nearest(np.ones((3000, 2)), np.eye(2), 2049, device="cuda")
    with pytest.raises(OptionError, match="k must"):
        nearest(np.eye(2), np.eye(2), 3)
    with pytest.raises(InputError, match="2 numbers each"):
        nearest(np.eye(2), np.eye(3))
    with pytest.raises(InputError, match="NaN"):
        nearest(np.eye(2), [[np.nan, 1]])
