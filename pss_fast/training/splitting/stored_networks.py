"""Loads the networks of a splitting model's folder into torch."""

from pathlib import Path

from pss_fast.errors import ModelError
from pss_fast.runtime.models import ModelFolder, find_model
from pss_fast.training.common.export import load_weights
from pss_fast.training.splitting.sequence import (
    ARCHITECTURES,
    MEMBERS,
    SequenceModel,
    SplittingNetworks,
)
from pss_fast.training.splitting.vgg16 import Vgg16


def load_network(folder: ModelFolder) -> SplittingNetworks | Vgg16:
    architecture = folder.card.get("architecture")
    network: SplittingNetworks | Vgg16
    if architecture in ARCHITECTURES.values():
        takes_typography = architecture == ARCHITECTURES[True]
        members = [SequenceModel(takes_typography=takes_typography) for _ in range(MEMBERS)]
        network = SplittingNetworks(members)
    elif architecture in ("vgg16", "vgg16-fine-tuned"):
        network = Vgg16(fine_tuned=architecture != "vgg16")
    else:
        raise ModelError(f"{folder.path}: this version cannot build the network {architecture}")
    load_weights(network, folder)
    return network.eval()


def load_sequence_networks(path: Path) -> SplittingNetworks:
    """Loads a folder that a recipe has made, and refuses a VGG16."""
    networks = load_network(find_model(path))
    if not isinstance(networks, SplittingNetworks):
        raise ModelError(f"{path} was not made from a recipe")
    return networks
