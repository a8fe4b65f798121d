import numpy as np
import pytest
from PIL import Image, ImageFont

import pss_fast
from pss_fast.shreds.simulate.shredder import Damage
from pss_fast.training.shreds.real_pages import real_pages
from pss_fast.training.shreds.recipe import BUNDLED, load_recipe
from shredded import on_backing, page, strips_of

RECIPE = """
name = "tiny"
steps = 1
judge_piles = 1
scans = "scans"
held_out_every = 2
documents = "."
document_pages = 0
scripts.latin = { pages = 1, fonts = ["any"], letters = "az" }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for seed in 1, 2:
        (scans := folder / f"scans/letter/{seed}").mkdir(parents=True)
        Image.fromarray(page(seed)).save(scans / "1.png")
        strips = strips_of(seed, Damage(skew=0))
        on_backing([strips[at] for at in (5, 2, 3, 8, 4, 7)], "orange", 3).save(scans / "2.png")
    return folder


def test_real_strips_are_ordered_by_their_whole_page(folder):
    first, _ = real_pages(folder / "scans", None, folder / "work/real")
    assert first.joins.tolist() == [True, True, True, False, True]
    assert np.abs(np.diff(first.rows, axis=0)).max() < 20


def test_a_recipe_gives_a_model_that_unshred_loads(folder, monkeypatch):
    torch = pytest.importorskip("torch")
    from pss_fast.training.shreds import fit_classifier, labelled_strips, pages, stages

    monkeypatch.setattr(pages, "find_font", lambda *_: ImageFont.load_default(10))
    monkeypatch.setattr(labelled_strips, "_STRIPS", 12)
    monkeypatch.setattr(fit_classifier, "_STEPS", 5)
    (folder / "recipe.toml").write_text(RECIPE)
    stages.build(
        load_recipe(folder / "recipe.toml"),
        folder,
        folder / "work",
        folder / "model",
        torch.device("cpu"),
    )
    result = pss_fast.unshred(folder / "scans/letter/1/2.png", model=folder / "model")
    assert result.model == "tiny"
    assert sum(len(p.strips) for p in result.pages) + len(result.unplaced) == 6


def test_the_bundled_recipe_names_no_measured_data():
    recipe = load_recipe(BUNDLED)
    named = " ".join([recipe.scans, recipe.cut_strips, recipe.documents, *recipe.chinese_texts])
    assert not any(word in named.lower() for word in ("isri", "cumcm", "unseen", "zhaohua"))
