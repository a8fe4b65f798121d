import numpy as np
import pytest

from pss_fast.example.mail import generate_mail
from pss_fast.example.phrases import LANGUAGES
from pss_fast.pages import TextLine, open_stream
from pss_fast.splitting import scoring
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.page_text import read_page_text
from pss_fast.splitting.pipeline import PageSteps, process_pages
from pss_fast.splitting.tokens import tokenise


@pytest.fixture(scope="module")
def model():
    return SplittingModel(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def pages(model):
    mail = generate_mail(30, seed=3, languages=LANGUAGES)[0]
    return process_pages(open_stream(mail).pages, PageSteps(model.encoder)) * 5


def logits(model, pages):
    return np.array(
        [result.logit for result in scoring.score_records(model.scorer, enumerate(pages))]
    )


@pytest.mark.parametrize("pages_per_call", [1, 7, 128])
def test_a_long_stream_is_scored_as_if_all_at_once(model, pages, monkeypatch, pages_per_call):
    monkeypatch.setattr(scoring, "PAGES_PER_CALL", len(pages))
    whole = logits(model, pages)
    monkeypatch.setattr(scoring, "PAGES_PER_CALL", pages_per_call)
    assert len(pages) > 128 + model.scorer.look_back
    np.testing.assert_allclose(logits(model, pages), whole, atol=1e-3)


def test_only_three_later_pages_count(model, pages):
    settled = 40 - model.scorer.look_ahead
    assert model.scorer.look_ahead <= 3
    short, long = logits(model, pages[:40]), logits(model, pages)
    np.testing.assert_allclose(short[:settled], long[:settled], atol=1e-3)


def test_the_tokens_that_stored_models_weigh_never_change():
    lines = [TextLine(0.1, "Rechnung Nr. 2024/17"), TextLine(0.95, "Seite 1 von 2 第一页")]
    tokens, sketches = tokenise(read_page_text(lines))
    assert (int(tokens.sum()), np.count_nonzero(tokens)) == (1361269, 44)
    assert int((sketches != 0).sum(axis=0) @ np.arange(sketches.shape[1])) == 2096
