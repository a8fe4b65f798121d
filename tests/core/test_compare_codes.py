import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_fast import _core
from pss_fast.shreds.codes import packed

cases = given(
    st.integers(0, 2**32),
    st.integers(0, 5),
    st.sampled_from([0, 1, 7, 256, 257, 600]),
    st.sampled_from([1, 5, 12, 63, 64, 65, 200]),
    st.sampled_from([0.02, 0.5, 0.9]),
)


def lines(seed, rows, columns, count, density):
    random = np.random.default_rng(seed)
    return random.random((rows, count)) < 0.7, random.random((columns, count)) < density


@cases
def test_counts_for_each_pair(seed, rows, columns, count, density):
    first, second = lines(seed, rows, columns, count, density)
    codes = packed(first), packed(second)
    assert np.array_equal(_core.count_different(*codes), (first[:, None] != second).sum(2))
    assert np.array_equal(_core.count_uncovered(*codes), (first[:, None] & ~second).sum(2))


@cases
def test_containment(seed, rows, columns, count, density):
    first, second = lines(seed, rows, columns, count, density)
    contained = [[j for j, other in enumerate(second) if own[other].all()] for own in first]
    expected = [found[0] if len(found) == 1 else -1 for found in contained]
    assert _core.sole_contained(packed(first), packed(second)).tolist() == expected


@cases
def test_the_most_different(seed, rows, columns, count, density):
    first, second = lines(seed, rows, columns, count, density)
    expected = [(own != second).sum(1).argmax() if columns else -1 for own in first]
    assert _core.most_different(packed(first), packed(second)).tolist() == expected


@cases
def test_the_page_with_most_lines_the_same(seed, rows, columns, count, density):
    first, second = lines(seed, rows, columns, count, density)
    pages = np.arange(columns) // (1, 50, 400)[seed % 3]
    found, differences = _core.most_alike_page(packed(first), packed(second), pages)
    for own, page, difference in zip(first, found, differences, strict=True):
        same = (own == second).sum(1)
        best = set(pages[same == same.max(initial=0)])
        assert page == (best.pop() if len(best) == 1 else -1)
        assert not columns or count - difference == same.max()


def test_codes_that_do_not_fit_are_refused():
    one, two = np.zeros((3, 1), np.uint64), np.zeros((3, 2), np.uint64)
    for first, second in (one, two), (one[0], one), (one[:, :0], one[:, :0]):
        with pytest.raises(ValueError, match="words"):
            _core.count_different(first, second)
    for pages in [0, 1], [0, 1, -1]:
        with pytest.raises(ValueError, match="page"):
            _core.most_alike_page(one, one, np.array(pages))
