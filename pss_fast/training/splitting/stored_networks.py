"""Loads the networks of a splitting model's folder into torch."""

from pss_fast.errors import ModelError
from pss_fast.runtime.models import ModelFolder
from pss_fast.training.common.export import load_weights
from pss_fast.training.splitting.sequence import (
    ARCHITECTURE,
    MEMBERS,
    SequenceModel,
    SplittingNetworks,
)
from pss_fast.training.splitting.vgg16 import Vgg16


def load_network(folder: ModelFolder) -> SplittingNetworks | Vgg16:
    architecture = folder.card.get("architecture")
    network: SplittingNetworks | Vgg16
    if architecture == ARCHITECTURE:
        network = SplittingNetworks([SequenceModel() for _ in range(MEMBERS)])
    elif architecture in ("vgg16", "vgg16-fine-tuned"):
        network = Vgg16(fine_tuned=architecture != "vgg16")
    else:
        raise ModelError(f"{folder.path}: this version cannot build the network {architecture}")
    load_weights(network, folder)
    return network.eval()
