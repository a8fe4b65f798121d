"""The learner and the adapter against plain references, and a review's invariants."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pss_fast
from pss_fast.manifest import page_problem
from pss_fast.splitting.learning import adapter
from pss_fast.splitting.learning.adapter import Adapter, Examples
from pss_fast.splitting.learning.learner import Learner
from pss_fast.splitting.learning.review import Review, StreamLearner
from samples import write_labels
from stationery import filled

SIZE = 32


def features_of(senders, seed=0):
    random = np.random.default_rng(seed)
    looks = np.random.default_rng(1).standard_normal((10, 3 + 2 * SIZE + 256 + 5))
    return (0.1 * looks[senders] + random.normal(0, 0.01, looks[senders].shape)).astype(np.float32)


def test_an_answer_moves_its_own_sender_and_is_taken_back():
    senders, chances = np.arange(600) // 300, np.full(600, 0.3)
    learner = Learner(chances, features_of(senders), SIZE)
    assert learner.chances() == pytest.approx(chances)
    learner.follow([(0, True), (5, True)])
    assert learner.chances()[:300].min() > 0.5 > learner.chances()[300:].max()
    assert senders[learner.most_useful(np.ones(600, bool))] == 1
    fresh = Learner(chances, features_of(senders), SIZE)
    for answers in [(0, True), (400, False)], []:
        learner.follow(answers), fresh.follow(answers)
        assert learner.chances() == pytest.approx(fresh.chances(), abs=1e-6)
    assert learner.chances() == pytest.approx(chances)


@pytest.mark.parametrize("most", [2000, 40])
def test_an_adapter_corrects_its_senders_and_no_others(monkeypatch, tmp_path, most):
    monkeypatch.setattr(adapter, "_MOST_EXAMPLES", most)
    senders = np.arange(200) % 4
    examples = Examples(senders == 0, np.where(senders == 1, 3.0, -3.0), features_of(senders))
    Adapter.fit(examples, SIZE).save(tmp_path / "a.npz")
    fitted, others = Adapter.load(tmp_path / "a.npz"), np.arange(4, 10)
    logits = examples.logits + fitted.corrections(features_of(senders, seed=2))
    assert len(fitted.weights) <= most and np.array_equal(logits > 0, examples.starts)
    assert np.abs(fitted.corrections(features_of(others))).max() < 0.05


@pytest.fixture(scope="module")
def split_with_learner(example):
    result = pss_fast.Splitter(sure=0.9999).split(example[0])
    manifest = result.manifest()
    return json.dumps(manifest), StreamLearner(manifest, result.stream, result.workers)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 10), st.booleans()), max_size=12))
def test_no_answer_is_overruled_and_no_page_lost(split_with_learner, edits):
    manifest, learner, answers = json.loads(split_with_learner[0]), split_with_learner[1], {}
    for is_answer, index, value in edits:
        review = Review(manifest, learner)  # as after a restart
        before = review.documents()
        if is_answer and not review.is_out[index]:
            review.answer(index, starts=value)
            answers[index] = value
            assert review.starts[index] == value
        elif not review.is_out[index]:
            review.leave_out(index, is_out=True)
            review.store(manifest)
            review = Review(manifest, learner)
            review.leave_out(index, is_out=False)
            assert review.documents() == before
        review.store(manifest)
        assert page_problem(manifest) is None
        assert all(Review(manifest).starts[at] == starts for at, starts in answers.items())


def test_a_simulated_review_learns_from_its_answers(run, tmp_path):
    (tmp_path / "scan.pdf").write_bytes(filled(*(("receipt", seed) for seed in range(21))))
    write_labels(tmp_path / "scan.json", [list(range(1, 22))])
    (tmp_path / "job.toml").write_text('fixed_pages = 21\nnames = "{source}-{first}"')

    def errors(*options):
        return json.loads(run("evaluate", "scan.pdf", "--json", *options).stdout)["scores"][
            "extra_cuts"
        ]

    assert errors("--simulate-review", "25%") < errors() - 5
    assert errors("--profile", "job.toml") == 0
    with pytest.raises(pss_fast.OptionError, match="from 0 to 1"):
        pss_fast.evaluate(tmp_path / "scan.pdf", simulate_review=10)


def test_no_page_joins_or_parts_a_delivered_document(arrays):
    white = np.full_like(arrays[0], 255)
    pages, rules = (
        [white, arrays[0], white, arrays[1], white, arrays[2]],
        pss_fast.Rules(blanks="drop"),
    )
    manifest = pss_fast.split(pages, rules=rules, count=2).manifest()
    manifest["delivered"] = [{"number": 1, "pages": [2, 4], "file": {"name": "1.pdf"}}]
    review = Review(manifest)
    assert review.is_delivered.nonzero()[0].tolist() == [1, 2, 3]
    for index in 0, 4:
        review.leave_out(index, is_out=False)
    assert review.documents() == [[1], [2, 4], [5], [6]]


def test_an_answer_beside_a_separator_outlasts_it(split_with_learner):
    review = Review(json.loads(split_with_learner[0]))
    review.leave_out(6, is_out=True)
    review.answer(7, starts=True)
    review.leave_out(6, is_out=False)
    assert review.starts[7] and not review.starts[6]
