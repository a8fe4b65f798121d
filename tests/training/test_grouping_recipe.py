from pathlib import Path

import numpy as np
import pytest
from PIL import ImageFont

import pss_fast
from pss_fast.runtime.models import find_model
from pss_fast.runtime.workers import Workers
from pss_fast.training.grouping.recipe import BUNDLED, load_recipe
from pss_fast.training.grouping.synthetic import canvas, composer, documents
from stationery import groups_of, write_documents

RECIPE = """
name = "tiny"
look_steps = 1
word_steps = 2
pretrained = false
invented.invoice = { templates = 1, copies = 2, siblings = 2 }
[[sources]]
repository = "one/paper"
sets = [{ type = "letter", files = ["*/*.pdf"], template = '^(\\w+)' }]
[[sources]]
repository = "other/paper"
held_out = true
sets = [
  { type = "form", files = ["form/*.pdf"], template = '()' },
  { type = "invoice", files = ["invoice/*.pdf"], template = '()' },
]
"""
PROSE = [["the", "board", "of", "the", "office", "and", "its", "staff"] * 20]


@pytest.fixture(autouse=True)
def one_font(monkeypatch):
    for module in (composer, documents):
        monkeypatch.setattr(module, "font_file", Path)
    monkeypatch.setattr(canvas, "_font", lambda face: ImageFont.load_default(face.size))


@pytest.mark.parametrize("kind", documents.KINDS)
def test_a_synthetic_template_is_filled_in_differently(kind):
    first, again, other = (
        documents.generate_document(kind, 2, 0, copy, PROSE) for copy in (0, 0, 1)
    )
    assert np.array_equal(first[0], again[0]) and first[1] == again[1]
    assert first[0].shape == other[0].shape and not np.array_equal(first[0], other[0])


def test_the_bundled_model_has_seen_no_source_of_the_benchmark():
    card, recipe = find_model("group-small-1", "group").card, load_recipe(BUNDLED)
    names = [source.repository for source in recipe.sources]
    assert [source["name"] for source in card["training"]["sources"]] == names
    forbidden = "vrdu", "tobacco", "sroie", "cdip", "mouadhamri", "rkrzr"
    assert not [name for name in names if any(word in name.lower() for word in forbidden)]


def test_a_tiny_recipe_gives_a_model_that_groups(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    pytest.importorskip("rapidocr")
    from pss_fast.training.grouping import corpus, fit_matching, held_out, stages, tune

    # The patches would not reach a worker that is spawned.
    monkeypatch.setattr(stages, "Workers", lambda *_, **__: Workers(0))
    monkeypatch.setattr(corpus, "prose_for", lambda *_: PROSE)
    monkeypatch.setattr(held_out, "_DEGRADED_COPIES", 0)
    monkeypatch.setattr(fit_matching, "_ROUNDS", 2)
    monkeypatch.setattr(tune, "_HEADS", (1,))
    monkeypatch.setattr(tune, "_SMOOTHINGS", (0.2,))
    few = {level: [weights[:1] for weights in views] for level, views in tune._WEIGHTS.items()}
    monkeypatch.setattr(tune, "_WEIGHTS", few)
    monkeypatch.setattr(stages, "_CALIBRATION_BATCHES", 1)
    monkeypatch.setattr(tune, "_FLOORS", np.array([0.3]))
    write_documents(tmp_path / "one/paper", range(2), ("letter", "receipt"))
    write_documents(tmp_path / "other/paper", range(5), ("form", "invoice"))
    (tmp_path / "tiny.toml").write_text(RECIPE)
    stages.build(
        load_recipe(tmp_path / "tiny.toml"),
        tmp_path,
        tmp_path / "work",
        tmp_path / "tiny",
        torch.device("cpu"),
    )
    grouping = pss_fast.Grouper(tmp_path / "tiny", ocr=False).group(tmp_path / "other", count=2)
    assert (grouping.model, groups_of(grouping)) == ("tiny", [0] * 5 + [1] * 5)
