import json
from random import Random

import numpy as np
import pytest

import pss_fast
from pss_fast.training.batches import CONTENT_PAGES, draw_batch
from pss_fast.training.corpus import cache_source, load_source
from pss_fast.training.recipe import BUNDLED, SourceSpec, load_recipe

RECIPE = """
name = "tiny"
steps = [2, 1, 1]
pretrained = false

[[source]]
name = "mail"
licence = "MIT"
generated = true
max_pages = 12

[[source]]
name = "scan"
licence = "MIT"
stream = "scan.pdf"
held_out = true
"""


def test_a_recipe_becomes_a_model_that_splits(tmp_path, scan, example, caplog):
    pytest.importorskip("torch")
    from pss_fast.training.pipeline import train

    labels = {"documents": [{"pages": pages} for pages in example[1]]}
    (tmp_path / "scan.json").write_text(json.dumps(labels))
    (tmp_path / "recipe.toml").write_text(RECIPE)
    arguments = load_recipe(tmp_path / "recipe.toml"), tmp_path, tmp_path / "work"
    train(*arguments, tmp_path / "model")
    result = pss_fast.split(scan, model=tmp_path / "model", count=3)
    assert (result.model, len(result.documents)) == ("tiny", 3)
    assert b"QLinearConv" in (tmp_path / "model/encoder.onnx").read_bytes()

    with caplog.at_level("INFO", "pss_fast"):
        train(*arguments, tmp_path / "resumed")
    assert "held out whole" in caplog.text
    assert "step" not in caplog.text.replace(str(tmp_path), "")


def test_every_order_of_a_batch_is_a_stream_of_whole_documents(tmp_path):
    spec = SourceSpec("mail", "MIT", max_pages=20, generated=True)
    batch = draw_batch([load_source(spec, cache_source(spec, tmp_path, tmp_path))], Random(0))
    for order in batch.orders:
        assert sorted(order) == list(range(CONTENT_PAGES))
        changes = np.diff(batch.document[order], prepend=-1) != 0
        assert np.array_equal(changes, batch.is_first[order])
        assert np.array_equal(np.roll(changes, -1), batch.is_last[order])


def test_the_bundled_model_comes_from_the_bundled_recipe():
    from pss_fast.runtime.model_folder import find_model

    recipe = load_recipe(BUNDLED)
    training = find_model(recipe.name).card["training"]
    assert [source["name"] for source in training["sources"]] == [s.name for s in recipe.sources]
    assert tuple(training["steps"]) == recipe.steps


def test_a_misspelt_key_is_named(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace("held_out", "heldout"))
    with pytest.raises(pss_fast.OptionError, match="heldout"):
        load_recipe(tmp_path / "recipe.toml")
