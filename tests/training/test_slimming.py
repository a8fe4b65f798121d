import numpy as np
import pytest

from pss_fast.runtime.models import find_model
from pss_fast.splitting.model import DEFAULT_MODEL
from samples import read

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def encoder():
    from pss_fast.training.splitting.stored_networks import load_network

    return load_network(find_model(DEFAULT_MODEL)).encoder


@pytest.fixture(scope="module")
def pictures(example):
    return torch.tensor(np.stack([page.thumbnail for page in read(example[0])]))


def error(encoder, other, pictures):
    with torch.no_grad():
        return float((encoder(pictures)[0] - other(pictures)[0]).square().mean())


def test_a_slimmed_encoder_has_fewer_weights_and_nearly_the_same_vectors(encoder, pictures):
    from pss_fast.training.splitting.slimming import slimmed

    torch.manual_seed(0)
    slim = slimmed(encoder, pictures.split(4), 5e5)
    sizes = [sum(p.numel() for p in network.parameters()) for network in (slim, encoder)]
    assert sizes[0] < sizes[1]
    assert error(encoder, slim, pictures) < 0.005  # of vectors whose variance is 1


def test_rounded_weights_lie_on_the_grid_and_change_little(encoder, pictures):
    from pss_fast.training.common.export import with_rounded_weights

    rounded = with_rounded_weights(encoder, [pictures[:8]])
    levels = rounded.texture.conv.weight.detach().flatten(1)
    levels = 64 * levels / levels.abs().amax(1, keepdim=True)
    assert (levels - levels.round()).abs().max() < 1e-3
    assert error(encoder, rounded, pictures[8:]) < 0.001
