import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_fast import OptionError
from pss_fast.splitting.starts import by_count, by_threshold


@given(st.lists(st.sampled_from([0, 0.2, 0.5, 1]), min_size=1, max_size=30), st.data())
def test_by_count_takes_the_best_starts_and_the_earlier_of_equals(values, data):
    count = data.draw(st.integers(1, len(values)))
    best = sorted(range(1, len(values)), key=lambda page: (-values[page], page))[: count - 1]
    assert np.flatnonzero(by_count(np.array(values, float), count)).tolist() == sorted([0, *best])


@pytest.mark.parametrize("count", [0, -1, 4, 1.5])
def test_an_impossible_count_is_refused(count):
    with pytest.raises(OptionError, match="3 pages"):
        by_count(np.zeros(3), count)


def test_by_threshold_always_starts_at_page_one():
    assert by_threshold(np.array([0.1, 0.5, 0.4]), 0.5).tolist() == [True, True, False]
