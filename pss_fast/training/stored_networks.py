"""A model folder -> its networks in torch."""

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from pss_fast.errors import ModelError, cause
from pss_fast.runtime.models import ModelFolder
from pss_fast.splitting.model import WEIGHTS
from pss_fast.training.sequence import ARCHITECTURE, MEMBERS, SequenceModel, SplittingNetworks
from pss_fast.training.vgg16 import Vgg16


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


def load_weights(network: nn.Module, folder: ModelFolder) -> None:
    try:
        network.load_state_dict(load_file(folder.path / WEIGHTS))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"{folder.path / WEIGHTS} cannot be loaded: {cause(error)}") from error
