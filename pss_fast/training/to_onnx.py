"""Trained networks -> the files of a model folder."""

import tempfile
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from safetensors.torch import save
from torch import Tensor, nn

from pss_fast.pages import Pixels
from pss_fast.runtime.sessions import load_runtime
from pss_fast.splitting import tokens as text_tokens
from pss_fast.splitting.cues import Cues
from pss_fast.splitting.model import ENCODER, HALF_ENCODER, SCORER, WEIGHTS, ScorerOutputs
from pss_fast.training.fast_stem import widen_stem
from pss_fast.training.networks import VECTOR_SIZE, PageEncoder
from pss_fast.training.picture_pack import HEIGHT, WIDTH
from pss_fast.training.rounding import with_rounded_weights
from pss_fast.training.sequence import SplittingNetworks
from pss_fast.training.vgg16 import SIDE, Vgg16

_ENCODER_OUTPUTS = "vectors", "first", "blank", "turns"
# A range is the mean of the extremes of so many pages. Rare peaks would waste the 256 levels.
_PAGES_PER_RANGE = 4


class _EncoderOutputs(nn.Module):
    def __init__(self, encoder: PageEncoder, ends: nn.Module) -> None:
        super().__init__()
        self.encoder, self.ends = encoder, ends

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, ...]:
        vectors, blank, turns = self.encoder(thumbnails)
        return vectors, self.ends(vectors)[:, 0].sigmoid(), blank.sigmoid(), turns.softmax(1)


class _Vgg16Outputs(nn.Module):
    def __init__(self, network: Vgg16) -> None:
        super().__init__()
        self.network = network

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, ...]:
        vectors, *logits = self.network(thumbnails)
        return vectors, *(logit.sigmoid() for logit in logits)


def export_networks(
    networks: SplittingNetworks, calibration: Iterable[Pixels], folder: Path
) -> None:
    networks.cpu().eval()
    export_int8_encoder(networks, calibration, folder / ENCODER)
    with _exact_encoder(networks, networks.encoder) as exact:
        halve(exact, folder / HALF_ENCODER)
    pages = 5
    example = {
        "vectors": torch.ones(pages, VECTOR_SIZE),
        "cues": torch.zeros(pages, len(Cues._fields)),
        "tokens": torch.zeros((pages, text_tokens.MAX_TOKENS), dtype=torch.int32),
        "sketches": torch.zeros(pages, text_tokens.SKETCHES, text_tokens.SKETCH_SIZE),
        "position": torch.zeros(pages),
    }
    export_graph(networks.scorer, example, ScorerOutputs._fields, folder / SCORER)
    save_weights(networks, folder)


def export_int8_encoder(
    networks: SplittingNetworks, calibration: Iterable[Pixels], path: Path
) -> None:
    """The convolutions become int8, with ranges measured on the batches in `calibration`."""
    batches = [
        few for batch in calibration for few in torch.split(torch.tensor(batch), _PAGES_PER_RANGE)
    ]
    with _exact_encoder(networks, with_rounded_weights(networks.encoder, batches)) as exact:
        quantise(exact, (batch.numpy() for batch in batches), path)


@contextmanager
def _exact_encoder(networks: SplittingNetworks, encoder: PageEncoder) -> Iterator[Path]:
    example = {"thumbnails": torch.zeros((2, HEIGHT, WIDTH), dtype=torch.uint8)}
    with tempfile.TemporaryDirectory() as scratch:
        network = _EncoderOutputs(encoder, networks.scorer.pictures.ends)
        export_graph(network, example, _ENCODER_OUTPUTS, path := Path(scratch, ENCODER))
        yield path


def export_vgg16(network: Vgg16, folder: Path) -> None:
    example = {"thumbnails": torch.zeros((1, SIDE, SIDE), dtype=torch.uint8)}
    outputs = ("vectors",) if network.first is None else ("vectors", "first")
    export_graph(_Vgg16Outputs(network), example, outputs, folder / ENCODER)
    save_weights(network, folder)


def save_weights(network: nn.Module, folder: Path) -> None:
    weights = network.state_dict().items()
    halves = {k: (v.half() if v.is_floating_point() else v).contiguous() for k, v in weights}
    (folder / WEIGHTS).write_bytes(save(halves))


def halve(exact: Path, path: Path) -> None:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(exact), keep_io_types=True), path)


def quantise(
    exact: Path, calibration: Iterable[Pixels], path: Path, also: Collection[str] = ()
) -> None:
    """The backbone and all convolutions become int8, and `also` the operators of these types."""
    load_runtime()
    from onnxruntime import quantization

    batches = ({"thumbnails": batch} for batch in calibration)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Pixels] | None:
            return next(batches, None)

    nodes = onnx.load(exact).graph.node
    quantization.quantize_static(
        exact,
        path,
        Reader(),
        quant_format=quantization.QuantFormat.QOperator,
        nodes_to_quantize=[
            n.name for n in nodes if "/backbone/" in n.name or n.op_type in ("Conv", "Relu", *also)
        ],
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        per_channel=True,
        # Full 8-bit weights saturate on x86 without VNNI, and a VNNI machine never shows it.
        reduce_range=True,
        extra_options={"CalibMovingAverage": True},
    )
    widen_stem(model := onnx.load(path))
    onnx.save(model, path)


def export_graph(
    network: nn.Module,
    example: dict[str, Tensor],
    outputs: tuple[str, ...],
    path: Path,
    *,
    any_size: bool = False,
) -> None:
    axes = {0: "pages", 1: "rows", 2: "columns"} if any_size else {0: "pages"}
    with warnings.catch_warnings():
        # The newer exporter writes the source files' paths into the model.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Exporting aten::index")  # no index here is negative
        torch.onnx.export(
            network.eval(),
            tuple(example.values()),
            str(path),
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes={name: {0: "pages"} for name in outputs} | dict.fromkeys(example, axes),
            opset_version=17,
            dynamo=False,
        )
