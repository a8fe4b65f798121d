import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from pss_fast.grouping.paper.algorithms import MIN_POINTS, centre_and_normalise, dbscan, k_means
from pss_fast.grouping.paper.encoders import States
from pss_fast.grouping.paper.pooling import KERNEL, combine, pool
from pss_fast.metrics.clusters import score_clusters
from pss_fast.runtime.neighbours import unit_vectors


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 9))
def test_pooling_follows_the_equations(seed, words, patches):
    random = np.random.default_rng(seed)
    text, image = (random.normal(size=(rows, 12)).astype("f4") for rows in (words, patches))

    def pooled(pooling):
        return combine([pool(States(text, image), pooling)], pooling)[0]

    maxima = [[max(row[at : at + KERNEL]) for at in range(0, 12, KERNEL)] for row in image]
    hybrid = [*sum(text) / words, *np.sum(maxima, axis=0) / patches]
    np.testing.assert_allclose(pooled("hybrid"), hybrid, atol=1e-5)
    np.testing.assert_allclose(
        pooled("mean"), (sum(text) + sum(image)) / (words + patches), atol=1e-5
    )
    np.testing.assert_array_equal(pooled("cls"), text[0])


@pytest.mark.parametrize("pooling", ["pca", "autoencoder"])
def test_learnt_pooling_keeps_the_groups(pooling):
    random, labels = np.random.default_rng(0), np.arange(30) % 3
    centres = random.normal(size=(3, 16))
    pages = [
        States(*((centres[label] + random.normal(size=(n, 16))).astype("f4") for n in (3 + row, 9)))
        for row, label in enumerate(labels)
    ]
    vectors = combine([pool(page, pooling) for page in pages], pooling)
    assert adjusted_rand_score(labels, k_means(centre_and_normalise(vectors), 3)) == 1
    assert np.isfinite(combine([pool(pages[0], pooling)], pooling)).all()


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(1, 60), st.sampled_from((0.01, 0.05, 0.2)))
def test_dbscan_is_scikit_learn_s(seed, count, eps):
    units = unit_vectors(np.random.default_rng(seed).normal(size=(count, 3)))
    expected = DBSCAN(eps, min_samples=MIN_POINTS, metric="cosine").fit_predict(units)
    np.testing.assert_array_equal(dbscan(units, eps), expected)


def test_dbscan_finds_its_own_distance():
    random, labels = np.random.default_rng(0), np.arange(60) % 3
    points = random.normal(size=(3, 32))[labels] + random.normal(0, 0.1, (60, 32))
    found = dbscan(unit_vectors(np.concatenate([points, random.normal(size=(4, 32))])))
    assert adjusted_rand_score([*labels, 9, 9, 9, 9], found) == 1


def test_scores_of_a_worked_example():
    vectors = np.eye(3)[[0, 0, 1, 1, 2, 2]]
    scores = score_clusters(list("aabbcc"), [0, 0, 1, 1, None, None], vectors)
    # Of 15 pairs, 3 belong together, and 2 are together, both rightly.
    assert scores.ari == pytest.approx((2 - 6 / 15) / (2.5 - 6 / 15))
    completeness = np.log(3) / (np.log(3) + np.log(2) / 3)
    assert (scores.homogeneity, scores.completeness) == pytest.approx((1, completeness))
    assert scores.nmi == pytest.approx(scores.v_measure) == 2 * completeness / (1 + completeness)
    assert scores[5:] == pytest.approx((1, 2, 1 / 3))
