import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_fast import OptionError
from pss_fast.metrics import (
    calibration_error,
    entry_problems,
    mean_scores,
    review_share,
    score_boundaries,
    start_vector,
)


def documents(starts):
    return [set(part) for part in np.split(np.arange(len(starts)), np.flatnonzero(starts[1:]) + 1)]


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=40))
def test_panoptic_quality_equals_its_definition(pairs):
    truth, found = zip(*pairs, strict=True)
    ious = [len(a & b) / len(a | b) for a in documents(truth) for b in documents(found)]
    matches = [iou for iou in ious if iou > 0.5]
    mistakes = len(documents(truth)) + len(documents(found)) - 2 * len(matches)
    scores = score_boundaries(truth, found)
    assert scores.rq == pytest.approx(len(matches) / (len(matches) + mistakes / 2))
    assert scores.pq == pytest.approx(sum(matches) / (len(matches) + mistakes / 2))
    assert scores.exact_documents == ious.count(1) / len(documents(truth))


def test_a_worked_example():
    scores = score_boundaries(start_vector([[1, 2, 3], [4, 5]], 5), [0, 0, 1, 1, 0])
    assert scores == pytest.approx((0.8, 2 / 3, 1, 0.8, 0.8, 5 / 6, 2 / 3, 0.5, 0, 0, 1))


def test_vectors_of_different_lengths_are_refused():
    with pytest.raises(OptionError):
        score_boundaries([1, 0], [1])


def test_reproduces_the_openpss_reference_figures(data):
    gold, found = (
        json.loads((data / f"openpss/openpss_long_test_{name}.json").read_bytes())
        for name in ("gold", "bert_predictions")
    )
    scores = mean_scores(score_boundaries(gold[stream], found[stream]) for stream in gold)
    assert (round(scores.f1, 4), round(scores.pq, 4)) == (0.8351, 0.7845)


@pytest.mark.parametrize(
    ("pages", "starts", "counts"), [(11, 4, True), (10, 4, False), (11, 3, False)]
)
def test_the_entry_problem_is_eleven_opposite_pages_with_four_starts(pages, starts, counts):
    run = np.arange(pages) < starts
    truth, found = (np.concatenate([[True], middle, [False]]) for middle in (run, ~run))
    assert entry_problems(truth, found) == [range(1, pages + 1)] * counts


def test_review_goes_from_the_least_certain_decision_until_enough_are_right():
    truth, chances = [1, 0, 1, 0, 1], [0.99, 0.55, 0.6, 0.9, 0.8]
    assert [review_share(truth, chances, goal) for goal in (0.6, 0.8, 1)] == [0, 0.2, 0.8]


def test_calibration_error():
    assert calibration_error([1, 0, 0, 0], [0.25] * 4) == 0
    assert calibration_error([1, 0, 0, 0], [0.95, 0.95, 0, 0]) == pytest.approx(0.9 / 4)
