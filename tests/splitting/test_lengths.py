from itertools import accumulate, combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from pss_fast.splitting.lengths import cut_within_lengths


@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 2)), min_size=1, max_size=8),
    st.integers(0, 5),
    st.integers(2, 7),
)
def test_equals_a_search_of_all_cuts(sheets, least, most):
    gains, places = [gain for gain, _ in sheets], [0, *accumulate(size for _, size in sheets)]

    def merit(cuts):
        lengths = [places[b] - places[a] for a, b in pairwise([*cuts, len(gains)])]
        return max(lengths) <= most, -sum(n < least for n in lengths), sum(gains[c] for c in cuts)

    later = range(1, len(gains))
    every = [(0, *cuts) for count in range(len(gains)) for cuts in combinations(later, count)]
    assert merit(cut_within_lengths(gains, places, least, most)) == max(map(merit, every))
