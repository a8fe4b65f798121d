import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import pss_fast
from pss_fast.pages import TextLine
from pss_fast.runtime.models import find_model
from pss_fast.splitting.page_text import read_page_text
from pss_fast.splitting.typography import NO_TYPOGRAPHY
from pss_fast.training.splitting.batches import DocumentPool, draw_batch
from pss_fast.training.splitting.recipe import BUNDLED, BUNDLED_ENCODER, SourceSpec, load_recipe
from samples import sheet

RECIPE = """
name = "tiny"
base_steps = 1
steps = 2
fold_steps = 1
sequence_steps = 3
slim_steps = 2
batch_pages = 12
pretrained = false
sources = [
  { name = "mail", generated = true, base = true, max_pages = 12 },
  { name = "known mail", generated = true, base = true, keep_back = true, max_pages = 20 },
  { name = "more mail", generated = true, max_pages = 12 },
  { name = "scan", stream = "scan.pdf" },
]
"""
NEXT_RECIPE = """
name = "next"
start_model = "tiny"
start_recipe = "recipe.toml"
sequence_steps = 2
sources = [
  { name = "new mail", generated = true, max_pages = 8 },
  { name = "other mail", generated = true, max_pages = 8 },
]
"""


def test_a_recipe_becomes_a_model_that_splits(tmp_path, labelled_scan):
    pytest.importorskip("torch")
    (tmp_path / "recipe.toml").write_text(RECIPE)

    def train(*arguments):
        command = [sys.executable, "-m", "pss_fast.training", "--recipe=recipe.toml", "--work=work"]
        done = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    assert "step 2 of 2" in train()
    result = pss_fast.split(labelled_scan, model=tmp_path / "tiny", count=3)
    assert (result.model, len(result.documents)) == ("tiny", 3)
    assert b"QLinearConv" in (tmp_path / "tiny/encoder.onnx").read_bytes()
    assert "step" not in train("--stage", "pictures")

    (tmp_path / "next.toml").write_text(NEXT_RECIPE)
    assert "picture model" not in train("--recipe=next.toml")
    earlier, later = (find_model(tmp_path / name) for name in ("tiny", "next"))
    assert (later.path / "encoder.onnx").read_bytes() == (
        earlier.path / "encoder.onnx"
    ).read_bytes()
    assert (later.path / "scorer.onnx").read_bytes() != (earlier.path / "scorer.onnx").read_bytes()
    assert later.card["training"]["start_model"]["name"] == "tiny"
    assert pss_fast.split(labelled_scan, model=later.path).page_count == result.page_count


def test_every_order_of_a_batch_is_a_stream_of_whole_documents():
    documents = [range(0, 1), range(1, 3), range(3, 20), range(20, 24)]
    batch = draw_batch([DocumentPool(documents, 0, 1, bitonal=True)], 48, Random(0))
    for order in batch.orders:
        assert sorted(order) == list(range(48 - batch.sparse))
        changes = np.diff(batch.document[order], prepend=-1) != 0
        assert np.array_equal(changes, batch.is_first[order])
        assert np.array_equal(np.roll(changes, -1), batch.is_last[order])


def test_only_the_last_encoder_sees_the_documents_kept_back():
    torch = pytest.importorskip("torch")
    from pss_fast.training.splitting.picture_pack import TRAITS, PicturePack, compress
    from pss_fast.training.splitting.picture_stage import training_pages

    pack = PicturePack.of([compress(sheet())] * 4, [[0] * len(TRAITS)] * 4, [1] * 4, [True] * 4)
    recipe = load_recipe(BUNDLED_ENCODER)
    recipe = replace(recipe, sources=[source for source in recipe.sources if source.keep_back])
    seen = [
        training_pages(recipe, [pack], left_out, torch.device("cpu"))[0].pools[0].documents
        for left_out in ([0], [])
    ]
    assert [[document[0] for document in documents] for documents in seen] == [[1, 3], [0, 1, 2, 3]]


def test_a_publisher_is_in_one_fold():
    recipe = load_recipe(BUNDLED)
    whole = [source for source in recipe.sources if not source.base]
    places = {(source.publisher, recipe.fold_of(source)) for source in whole}
    assert len(places) == len({source.publisher for source in whole})


def test_the_bundled_model_comes_from_the_bundled_recipe():
    recipe = load_recipe(BUNDLED)
    training = find_model(recipe.name).card["training"]
    assert list(training["sources"]) == [source.name for source in recipe.sources]
    assert training["sequence_steps"] == recipe.sequence_steps
    start = load_recipe(BUNDLED_ENCODER)
    assert training["start_model"]["name"] == start.name == recipe.start_model
    assert training["start_model"]["steps"] == [start.base_steps, start.fold_steps, start.steps]


def test_no_held_out_publisher_is_known_to_the_start_model():
    sources = load_recipe(BUNDLED).sources
    known, new = (
        {s.publisher.lower() for s in sources if s.base == base} for base in (True, False)
    )
    assert len(new) > 60
    assert not known & new


def test_a_repeated_document_keeps_its_head_with_another_serial_number():
    pytest.importorskip("torch")
    from pss_fast.training.splitting.repeats import repeated_documents
    from pss_fast.training.splitting.scorer_pages import Subset, Text, TrainingPage

    def page(number):
        texts = "Notice of 2026", f"Serial {number}4711", *(f"Body {number}" for _ in range(12))
        lines = [TextLine(row / 20, text) for row, text in enumerate(texts)]
        text = Text.of(read_page_text(lines))
        vector = np.random.default_rng(number).normal(size=192).astype(np.float32)
        return TrainingPage(vector, text, NO_TYPOGRAPHY, None, True, True, follows_gap=False)

    subset = Subset(SourceSpec("notices"), 0, [[page(number)] for number in range(1, 6)], False)
    runs = [run for seed in range(20) if (run := repeated_documents(subset, Random(seed)))]
    heads = [[document[0].read.features.lines[:2] for document in run] for run in runs]
    assert all(document[0].is_first and document[0].is_last for run in runs for document in run)
    assert {
        line.text for run in heads for head in run for line in head if "Notice" in line.text
    } == {"Notice of 2026"}
    assert any(len({head[1].text for head in run}) > 1 for run in heads)


def test_a_misspelt_key_is_named(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace("generated", "generatd"))
    with pytest.raises(pss_fast.OptionError, match="generatd"):
        load_recipe(tmp_path / "recipe.toml")
