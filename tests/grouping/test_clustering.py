import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import adjusted_rand_score

from pss_fast import _core
from pss_fast.grouping.clustering import dendrogram
from pss_fast.grouping.clustering.dendrogram import SimilarityLimits
from pss_fast.grouping.clustering.fixed_count import cluster_to_count
from pss_fast.grouping.clustering.labels import number_by_size, similarity_to_rest
from pss_fast.grouping.clustering.method import ClusterSettings, cluster_vectors
from pss_fast.runtime import neighbours
from pss_fast.runtime.neighbours import unit_vectors

LIMITS = SimilarityLimits(ground=0.25, floor=0.35, ceiling=0.85)


def find_groups(units, limits):
    return cluster_vectors(units, ClusterSettings({}, limits, limits, 0.5))


def blobs(sizes, similarity, seed=0, width=256):
    """Members of group i have a cosine of about `similarity[i]`."""
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres, noise = (
        unit_vectors(random.normal(size=(n, width))) for n in (len(sizes), len(labels))
    )
    share = np.broadcast_to(similarity, len(sizes))[labels, None]
    return unit_vectors(centres[labels] * share**0.5 + noise * (1 - share) ** 0.5), labels


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(2, 90), st.integers(2, 20), st.sampled_from((-1, 0, 0.4)))
def test_the_dendrogram_is_scipy_s_however_thin_the_graph(seed, count, width, floor):
    units = unit_vectors(np.random.default_rng(seed).normal(size=(count, width)) + 0.3)
    expected = 1 - linkage(units, "average", "cosine")[:, 2]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dendrogram, "_NEIGHBOURS", 1)
        found = dendrogram.build_dendrogram(units, floor)
    np.testing.assert_allclose(np.sort(found.heights)[::-1], expected[expected >= floor], atol=1e-4)
    assert len(np.unique(found.children)) == found.children.size


def test_the_kernel_refuses_a_graph_that_does_not_fit():
    means, sizes, similarity = (
        np.ones((2, 3), np.float32),
        np.ones(2, np.int64),
        np.ones((2, 1), "f4"),
    )
    with pytest.raises(ValueError, match="beyond"):
        _core.link_average(means, sizes, np.array([[1], [2]]), similarity, 0, 1, 0)
    with pytest.raises(ValueError, match="a row for each"):
        _core.link_average(means, sizes, np.array([[1]]), similarity, 0, 1, 0)


def test_a_large_collection_is_grouped_from_cells(monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", 1000)
    units, labels = blobs([1500, *[100] * 20, *[5] * 40, *[1] * 100], 0.65)
    found = find_groups(units, LIMITS)
    assert adjusted_rand_score(labels[:-100], found[:-100]) > 0.999
    assert (found[-100:] == -1).all()


def test_pairs_in_far_cells_are_found(monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", 1000)
    units, labels = blobs([2] * 3000, 0.6)
    assert adjusted_rand_score(labels, find_groups(units, LIMITS)) > 0.98


def test_tight_and_loose_groups_are_found_together():
    # No one height would do: the first two are as alike as the members of the third.
    tight, labels = blobs([8, 8, 8], [0.95, 0.95, 0.45], seed=1)
    tight[:16] = unit_vectors(tight[:16] + 0.9 * unit_vectors(np.ones((1, 256))))
    assert find_groups(tight, LIMITS).tolist() == labels.tolist()


def test_near_copies_stay_in_their_template():
    units, _ = blobs([6], 0.6)
    assert find_groups(np.concatenate([units, units[:2], units[:2]]), LIMITS).tolist() == [0] * 10


@pytest.mark.parametrize("count", [1, 2, 3, 5, 12])
def test_a_count_gives_that_many_groups_even_among_copies(count):
    units = blobs([1, 1, 1], 0.5)[0].repeat(4, axis=0)
    assert set(
        cluster_to_count(units, dendrogram.build_dendrogram(units, LIMITS.ground), LIMITS, count)
    ) == set(range(count))


def test_a_smaller_count_joins_whole_groups():
    units, labels = blobs([9, 8, 7, 6, 2], 0.7)
    found = cluster_to_count(units, dendrogram.build_dendrogram(units, LIMITS.ground), LIMITS, 3)
    assert len(set(zip(labels, found, strict=True))) == 5 and set(found) == {0, 1, 2}


def test_groups_are_numbered_by_size_and_then_by_place():
    assert number_by_size(np.array([7, -1, 3, 3, 9, 9, 9, 7])).tolist() == [1, -1, 2, 2, 0, 0, 0, 1]


def test_similarity_leaves_the_document_itself_out():
    units = np.array([[1, 0], [0, 1], [1, 0], [1, 0]], np.float32)
    np.testing.assert_allclose(
        similarity_to_rest(units, np.array([0, 0, -1, 1])), [0, 0, np.nan, np.nan]
    )
