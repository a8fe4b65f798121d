from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import diags
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics.pairwise import cosine_distances

from pss_fast import InputError, OptionError, _core, split_vectors
from pss_fast.metrics import entry_problems
from pss_fast.runtime.neighbours import neighbour_distances

METHODS = ["cluster", "switch", "viterbi", "mean-length"]


@st.composite
def coarse_streams(draw):
    """Vectors whose cosines are exact, so that ties and zero vectors are common."""
    kinds = np.array([[0, 0, 0, 0], [2, 0, 0, 0], [0, 4, 0, 0], [1, 1, 1, 1], [-1, 1, 1, -1]])
    vectors = kinds[draw(st.lists(st.integers(0, 4), min_size=1, max_size=14))]
    return vectors, draw(st.integers(1, len(vectors)))


@st.composite
def random_streams(draw):
    pages = draw(st.integers(2, 40))
    vectors = np.random.default_rng(draw(st.integers(0, 2**32))).normal(size=(pages, 8))
    return vectors, draw(st.sampled_from([1, pages]) | st.integers(1, pages))


def plain_distances(vectors):
    return np.diagonal(cosine_distances(vectors, vectors.copy()), 1)


def plain_gaps(vectors):
    distances = plain_distances(vectors)
    spread = max(distances, default=0) - min(distances, default=0)
    return [(d - min(distances)) / spread if spread else 0 for d in distances]


def plain_cuts(gaps, count):
    cuts = sorted(range(len(gaps)), key=lambda i: (-gaps[i], i))[: count - 1]
    return [True] + [i in cuts for i in range(len(gaps))]


def plain_switch(gaps, count):
    gaps = list(gaps)
    if gaps:
        mean, threshold = sum(gaps) / len(gaps), sorted(gaps, reverse=True)[:count][-1]
        for i in range(len(gaps)):
            if i == 0 or gaps[i - 1] > threshold:
                gaps[i] = max(2 * mean - gaps[i], 0)
    return gaps


def plain_linkage(vectors, count, reach):
    distances = cosine_distances(vectors, vectors.copy())
    clusters = [[page] for page in range(len(vectors))]
    while len(clusters) > count:
        gaps = [distances[np.ix_(a[-reach:], b[:reach])].mean() for a, b in pairwise(clusters)]
        nearest = min(range(len(gaps)), key=lambda i: (round(gaps[i], 9), -i))
        clusters[nearest] += clusters.pop(nearest + 1)
    return [[page + 1 for page in cluster] for cluster in clusters]


def scikit_learn_starts(vectors, count, metric):
    chain = diags([1.0, 1.0], [-1, 1], (len(vectors), len(vectors)))
    model = AgglomerativeClustering(count, metric=metric, linkage="average", connectivity=chain)
    return np.diff(model.fit_predict(vectors), prepend=-1) != 0


@given(random_streams() | coarse_streams())
def test_neighbour_distances_equal_scikit_learn(stream):
    np.testing.assert_allclose(
        neighbour_distances(stream[0]), plain_distances(stream[0]), atol=1e-6
    )


@given(random_streams())
def test_clustering_equals_scikit_learn(stream):
    vectors, count = stream
    found = split_vectors(vectors, "cluster", count=count).starts
    assert found.tolist() == scikit_learn_starts(vectors, count, "cosine").tolist()


@given(coarse_streams())
def test_with_ties_and_zero_vectors_it_cuts_the_same_distances_as_scikit_learn(stream):
    """Which of two equal gaps is cut is up to scikit-learn's heap."""
    vectors, count = stream
    assume(len(vectors) > 1)
    matrix = cosine_distances(vectors, vectors.copy())
    theirs = scikit_learn_starts(matrix, count, "precomputed")
    ours, gaps = split_vectors(vectors, "cluster", count=count).starts, np.diagonal(matrix, 1)
    assert sorted(gaps[ours[1:]]) == sorted(gaps[theirs[1:]])


@given(coarse_streams() | random_streams())
def test_clustering_and_the_switch_equal_their_plain_references(stream):
    vectors, count = stream
    gaps = plain_gaps(vectors)
    for method, used in (("cluster", gaps), ("switch", plain_switch(gaps, count))):
        assert split_vectors(vectors, method, count=count).starts.tolist() == plain_cuts(
            used, count
        )


@given(random_streams())
def test_the_switch_equals_scikit_learn_on_switched_distances(stream):
    vectors, count = stream
    gaps = np.array(plain_switch(plain_gaps(vectors), count))
    theirs = scikit_learn_starts(np.diag(gaps, 1) + np.diag(gaps, -1), count, "precomputed")
    ours = split_vectors(vectors, "switch", count=count).starts
    assert sorted(gaps[ours[1:]]) == sorted(gaps[theirs[1:]])


@given(coarse_streams() | random_streams(), st.sampled_from([2, 3, "all"]))
def test_wider_linkage_equals_its_plain_reference(stream, linkage):
    vectors, count = stream
    expected = plain_linkage(vectors, count, len(vectors) if linkage == "all" else linkage)
    assert split_vectors(vectors, count=count, linkage=linkage).documents == expected


@given(arrays(np.float64, st.tuples(st.integers(1, 7), st.just(2)), elements=st.integers(-4, 4)))
def test_margins_equal_a_search_of_all_labellings(table):
    start, change = table[:, 0].copy(), table[1:, 1].copy()
    labellings = np.array(list(product((0, 1), repeat=len(start))))
    scores = labellings @ start + (np.diff(labellings) != 0) @ change
    best = [scores[column == 1].max() - scores[column == 0].max() for column in labellings.T]
    assert _core.start_margins(start, change).tolist() == best


@given(coarse_streams() | random_streams(), st.sampled_from(METHODS), st.booleans())
def test_every_page_is_in_one_of_the_documents_asked_for(stream, method, is_given):
    vectors, count = stream
    result = split_vectors(vectors, method, count=count if is_given else None)
    assert [page for pages in result.documents for page in pages] == [*range(1, len(vectors) + 1)]
    assert not is_given or len(result.documents) == count
    assert ((result.scores >= 0) & (result.scores <= 1)).all()


def test_mean_length():
    assert split_vectors(np.ones((7, 2)), "mean-length", count=3).documents == [
        [1, 2],
        [3, 4],
        [5, 6, 7],
    ]


def test_classifier_and_top_k_on_scores():
    scores = [0.2, 0.9, 0.4, 0.45, 0.3]
    assert split_vectors(scores, "classifier").documents == [[1], [2, 3, 4, 5]]
    assert split_vectors(scores, "classifier", count=3).documents == [[1], [2, 3], [4, 5]]
    assert len(split_vectors(scores, "top-k").documents) == 3  # 1 and about 0.9 + 0.4 + 0.45 + 0.3


def two_kinds_of_page(starts, noise=0.1, seed=0):
    """Like a start classifier's vectors, which say little but "first page" or "other page"."""
    kinds = np.eye(2, 16)[np.array(starts, int)]
    return kinds + np.random.default_rng(seed).normal(0, noise, kinds.shape)


def test_a_classifier_is_fitted_to_examples():
    known, truth = np.arange(40) % 3 == 0, np.arange(30) % 4 == 0
    examples = two_kinds_of_page(known), known
    found = split_vectors(two_kinds_of_page(truth, seed=1), "classifier", examples=examples)
    assert found.starts.tolist() == truth.tolist()


def test_the_count_is_estimated_from_the_gaps():
    documents = np.repeat(np.arange(9), [3, 1, 5, 2, 2, 1, 1, 6, 4])
    vectors = np.eye(9)[documents] + np.random.default_rng(0).normal(0, 0.05, (25, 9))
    assert split_vectors(vectors).starts.tolist() == (np.diff(documents, prepend=-1) > 0).tolist()


def test_gaps_that_are_all_alike_are_all_cuts_or_none():
    assert len(split_vectors(np.eye(5)).documents) == 5
    assert len(split_vectors(np.random.default_rng(0).normal(1, 0.001, (30, 8))).documents) == 1


def test_decoding_the_whole_stream_has_no_entry_problem():
    truth = np.array([1, 1, 0, 0] * 15, bool)
    vectors = two_kinds_of_page(truth, noise=0.02)
    vectors[30] = 0.55 * vectors[30] + 0.45 * vectors[29]  # one page that is hard to tell
    switch, whole = (split_vectors(vectors, m, count=30).starts for m in ("switch", "viterbi"))
    assert entry_problems(truth, switch)
    assert whole.tolist() == truth.tolist()


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e30, 1e200])
def test_the_length_of_a_vector_does_not_matter(scale):
    vectors = np.random.default_rng(0).normal(size=(12, 5))
    assert (
        split_vectors(vectors * scale, count=4).documents
        == split_vectors(vectors, count=4).documents
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "an infinite value")])
def test_the_page_with_a_bad_value_is_named(method, value, name):
    vectors = np.ones((4, 3))
    vectors[2, 1] = value
    with pytest.raises(InputError, match=f"page 3 holds {name}"):
        split_vectors(vectors, method, count=2)


@pytest.mark.parametrize("vectors", [[], [["a"]], [[1, 2], [3]], np.ones((2, 2, 2)), [0.1, 0.2]])
def test_what_is_no_table_of_vectors_is_refused(vectors):
    with pytest.raises(InputError):
        split_vectors(vectors)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best"},
        {"method": "top-k"},
        {"linkage": 0},
        {"method": "switch", "linkage": 2},
        {"count": 4},
    ],
)
def test_impossible_options_are_refused(options):
    with pytest.raises(OptionError):
        split_vectors(np.eye(3), **options)
