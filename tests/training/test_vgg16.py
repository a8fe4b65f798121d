"""The real architecture with random weights. benchmarks/paper.py runs the published ones."""

import json

import numpy as np
import pytest

import pss_fast
from pss_fast.pages import Size
from pss_fast.splitting.model import SplittingModel
from samples import read

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def no_download(monkeypatch):
    from pss_fast.training.splitting import vgg16

    def initialise(network):
        for weight in (p for p in network.parameters() if p.ndim > 1):
            torch.nn.init.kaiming_uniform_(weight)

    monkeypatch.setattr(vgg16.Vgg16, "load_pretrained", initialise)


def test_fine_tuned_vectors_equal_those_of_torch(labelled_scan, tmp_path):
    from pss_fast.training.splitting.stored_networks import load_network

    pss_fast.train(labelled_scan, tmp_path / "vgg", fit="vgg16", epochs=1)
    model = SplittingModel(tmp_path / "vgg")
    thumbnail = read(labelled_scan, size=Size(224, 224))[0].thumbnail
    encoding = model.encoder.encode([thumbnail])[0]
    with torch.no_grad():
        vectors, _ = load_network(model.folder)(torch.tensor(thumbnail)[None])
    assert encoding.vector.shape == (256,)
    np.testing.assert_allclose(encoding.vector, vectors[0], atol=0.01 * float(vectors.abs().max()))
    [explanation] = pss_fast.explain(labelled_scan, [1], tmp_path / "vgg")
    assert explanation.start_probability == pytest.approx(encoding.first_page_chance, abs=0.02)
    with pytest.raises(pss_fast.ModelError, match="other than sequence"):
        pss_fast.Splitter(tmp_path / "vgg")


def test_pretrained_vectors_cluster_but_do_not_classify(tmp_path):
    assert pss_fast.train([], tmp_path / "vgg", fit="vgg16") is None
    assert json.loads((tmp_path / "vgg/card.json").read_text())["architecture"] == "vgg16"
    dark, light = (np.full((50, 40), value, np.uint8) for value in (120, 250))
    splitter = pss_fast.Splitter(tmp_path / "vgg", method="cluster")
    assert [d.pages for d in splitter.split([dark, dark, light], count=2).documents] == [
        [1, 2],
        [3],
    ]
    with pytest.raises(pss_fast.ModelError, match="no classifier"):
        pss_fast.split([dark], model=tmp_path / "vgg", method="top-k")
