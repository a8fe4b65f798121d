import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import pss_fast
from pss_fast.regions.shapes import CLASSES, Region, draw_mask
from pss_fast.training.regions.augment import Variation, varied
from pss_fast.training.regions.examples import Example
from pss_fast.training.regions.recipe import BUNDLED, Stage, load_recipe
from screens import SHOT, SITE, labelled, screenshot, shape

torch = pytest.importorskip("torch")


@pytest.fixture
def brief(monkeypatch):
    from pss_fast.training.regions import fit_regions

    monkeypatch.setattr(fit_regions, "WINDOW", (128, 64))
    monkeypatch.setattr(fit_regions, "_CALIBRATION_PIECES", 2)


@pytest.mark.parametrize("degrees", [0, 20])
@pytest.mark.parametrize("seed", range(4))
def test_the_points_move_with_the_picture(seed, degrees):
    regions = [
        Region.of_box("logo", (30, 20, 90, 150)),
        Region("menu", ((120, 30), (190, 60), (130, 170))),
    ]
    pixels = np.asarray(draw_mask(regions, (220, 300), CLASSES))[..., None].repeat(3, 2) * 80
    variation = Variation(scale=1.4, degrees=degrees, flip=0.5)
    random = np.random.default_rng(seed)
    picture, mask = varied(Example(pixels, regions), (192, 160), CLASSES, variation, random)
    assert mask.any()
    assert ((picture[..., 0] / 80).round() == mask).mean() > 0.97


@pytest.mark.parametrize("name", ["seg-unet", "unet", "fcn8", "regions"])
def test_no_network_sees_further_than_its_reach(name):
    from pss_fast.training.regions.network import RegionNetwork
    from pss_fast.training.regions.paper_networks import NETWORKS

    torch.manual_seed(0)
    network = (NETWORKS[name](2, 4) if name in NETWORKS else RegionNetwork(2)).eval()
    picture = torch.rand(1, 2 * network.reach + 96, 32, 4) * 255
    picture[:, :32] = picture[:, -32:] = torch.nan  # which spoils all that it touches
    logits = network(picture)
    step = picture.shape[1] // logits.shape[2]
    assert logits[:, :, 0].isnan().all()
    assert not logits[:, :, (network.reach + 32) // step :][:, :, : 32 // step].isnan().any()


@pytest.mark.parametrize(
    ("network", "optimiser"), [("seg-unet", "adam"), ("unet", "adagrad"), ("fcn8", "sgd")]
)
def test_a_network_of_the_paper_becomes_a_model(tmp_path, out, network, optimiser):
    for name in "abcde":
        labelled(tmp_path / "in", name, [shape("sky", [[0, 0], [900, 0], [0, 700]], "polygon")])
    settings = {"fit": network, "optimiser": optimiser, "epochs": 2, "channels": 2}
    report = pss_fast.train_regions(tmp_path / "in", out, **settings)
    assert (report.classes, report.taught, report.held_out) == (("background", "sky"), 4, 1)
    assert len(json.loads((out / "curves.json").read_text())["curve"]) == 2
    with Image.open(out / "curves.png") as curves:
        assert curves.width > 900
    pss_fast.find_regions(tmp_path / "in/e.png", model=out).write(tmp_path / "found")
    assert pss_fast.evaluate_regions(tmp_path / "found", tmp_path / "in/e.json") == report.after


def test_a_corrected_result_is_trained_on(tmp_path, out, brief):
    path = pss_fast.find_regions(SHOT).write(tmp_path / "in")
    path.write_text(path.read_text().replace('"label": "image"', '"label": "photo"'))
    report = pss_fast.train_regions(path, out, epochs=8)
    assert report.classes == ("background", "logo", "paragraph", "menu", "photo")
    assert "paragraph" in {r.label for r in pss_fast.find_regions(SHOT, model=out).regions}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_recipe_gives_a_model(tmp_path, out, brief, monkeypatch):
    from pss_fast.training.common.backbone import Backbone
    from pss_fast.training.regions import fit_density, stages

    monkeypatch.setattr(Backbone, "load_pretrained", lambda _: None)
    monkeypatch.setattr(fit_density, "_ROWS", 32)
    site = shutil.copytree(SITE, tmp_path / "sites/walks")
    shutil.copytree(site, site.with_name("closed"))
    (site / "LICENSE").write_text("CC BY 4.0")
    screenshot().save(site / "photo.jpg")
    labelled(tmp_path / "regions/train")
    shares = {"invented": 1, "templates": 1, "real": 1}
    places = {"templates": ["sites"], "emblems": "sites/walks", "held_out_every": 1000}
    sizes = {"invented_pages": 4, "gauge_steps": 1, "stages": [Stage(2, 1e-3, shares)]}
    stages.build(
        replace(load_recipe(BUNDLED), **places, **sizes),
        tmp_path,
        tmp_path / "work",
        out,
        torch.device("cpu"),
    )
    assert pss_fast.find_regions(SHOT, model=out).mask().size == (1280, 800)
    assert {file.stem[:5] for file in (tmp_path / "work/templates").iterdir()} == {"walks"}
