"""Loads one of the paper's pretrained encoders in torch, and writes it as a model folder."""

import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Or transformers would ask a service to convert weights that are not safetensors.
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"

import onnx
import torch
import transformers
from torch import Tensor, nn

from pss_fast.errors import ModelError, cause
from pss_fast.grouping.paper.catalogue import ENCODERS
from pss_fast.grouping.paper.encoders import NETWORK, TOKENIZER
from pss_fast.runtime.models import writing_model
from pss_fast.runtime.sessions import LARGE_WEIGHTS

_COLPALI_PROMPT = "Describe the image.\n"
_MODEL_TYPES = {"sbert": "mpnet", "dit": "beit", "donut": "vision-encoder-decoder"}


class StatesOfOnePage(nn.Module):
    """Takes the named inputs in order, and gives the text's states and then the image's."""

    def __init__(self, name: str, weights: str) -> None:
        super().__init__()
        spec, options = ENCODERS[name], {"attn_implementation": "eager", "dtype": torch.float32}
        found = transformers.AutoConfig.from_pretrained(weights).model_type
        if found != (wanted := _MODEL_TYPES.get(name, name.removesuffix("-large"))):
            raise ValueError(f"it is a {found}, and {name} needs a {wanted}")
        self.tokenizer: Any = None
        if spec.most_tokens or spec.has_prompt:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(weights)
        self.prompt: Tensor | None = None
        if name == "donut":
            whole = transformers.VisionEncoderDecoderModel.from_pretrained(weights, **options)
            self.network = whole.encoder
        elif name == "colpali":
            self.network = transformers.ColPaliForRetrieval.from_pretrained(weights, **options)
        else:
            self.network = transformers.AutoModel.from_pretrained(weights, **options)

        config = self.network.config
        if name == "colpali":
            vision = config.vlm_config.vision_config
            side, self.patches = vision.image_size, (vision.image_size // vision.patch_size) ** 2
            text = self.tokenizer.encode(_COLPALI_PROMPT, add_special_tokens=False)
            image = [config.vlm_config.image_token_index] * self.patches
            self.prompt = torch.tensor([[*image, self.tokenizer.bos_token_id, *text]])
        else:
            side = getattr(config, "input_size", None) or getattr(config, "image_size", 0)
        # DINOv2 is trained at 518 pixels, and used at 224.
        side = min(side, 224) if name == "dinov2" else side
        height, width = side if isinstance(side, list | tuple) else (side, side)
        self.picture_size = width, height

        self.example: dict[str, Tensor] = {}
        if spec.most_tokens:
            self.example["input_ids"] = torch.full((1, 7), 5)
        if spec.takes_boxes:
            self.example["bbox"] = torch.zeros((1, 7, 4), dtype=torch.int64)
        if spec.colours:
            self.example["pixel_values"] = torch.zeros(1, 3, height, width)
        self.outputs = [] if self.tokenizer is None else ["text"]
        if spec.colours:
            self.outputs.append("image")

    def forward(self, *values: Tensor) -> tuple[Tensor, ...]:
        inputs = dict(zip(self.example, values, strict=True))
        if self.prompt is not None:
            # Every token sees every other, as all of them are the prefix.
            mask = torch.zeros(1, 1, self.prompt.shape[1], self.prompt.shape[1])
            vlm = self.network.vlm
            states = vlm(self.prompt, attention_mask=mask, use_cache=False, **inputs)
            rows = self.network.embedding_proj_layer(states.last_hidden_state)[0]
            rows = rows / rows.norm(dim=-1, keepdim=True)
            return rows[self.patches :], rows[: self.patches]
        rows = self.network(**inputs).last_hidden_state[0]
        if len(self.outputs) == 1:
            return (rows,)
        tokens = inputs["input_ids"].shape[1]
        return rows[:tokens], rows[tokens:]


def export_encoder(name: str, weights: str, path: Path) -> None:
    """Traces the encoder with these weights, and writes its model folder to `path`."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        network = StatesOfOnePage(name, weights).eval()
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise ModelError(f"{weights} cannot be loaded: {cause(error)}") from error
    card = {"name": name, "job": "encode", "weights": weights, "picture_size": network.picture_size}
    if weights == ENCODERS[name].repository:
        card["licence"] = ENCODERS[name].licence
    with writing_model(path, card) as folder, tempfile.TemporaryDirectory(dir=path) as scratch:
        _trace(network, traced := Path(scratch, NETWORK))
        # A graph of over 2 GB comes with a file for each tensor. They become one.
        location = Path(NETWORK).with_suffix(LARGE_WEIGHTS).name
        onnx.save(
            onnx.load(traced), folder / NETWORK, save_as_external_data=True, location=location
        )
        if ENCODERS[name].most_tokens:
            network.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))


def _trace(network: StatesOfOnePage, path: Path) -> None:
    lengths = {name: {1: "tokens"} for name in network.example if name != "pixel_values"}
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # The tracer remarks on every check of a shape.
        torch.onnx.export(
            network,
            tuple(network.example.values()),
            str(path),
            input_names=list(network.example),
            output_names=network.outputs,
            dynamic_axes=lengths | {name: {0: f"{name} tokens"} for name in network.outputs},
            opset_version=17,
            dynamo=False,
        )
