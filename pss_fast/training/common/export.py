"""Exports networks to ONNX, in int8 and fp16, and stores their weights."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from pss_fast.errors import ModelError, cause
from pss_fast.pages import Pixels
from pss_fast.runtime.models import ModelFolder
from pss_fast.runtime.sessions import load_runtime
from pss_fast.splitting.model import WEIGHTS
from pss_fast.training.common.backbone import Conv


def save_weights(network: nn.Module, folder: Path) -> None:
    """Stores the weights in fp16, for fine-tuning and explaining."""
    weights = network.state_dict().items()
    halves = {k: (v.half() if v.is_floating_point() else v).contiguous() for k, v in weights}
    (folder / WEIGHTS).write_bytes(save(halves))


def halve(exact: Path, path: Path) -> None:
    """Writes an fp16 copy of an ONNX model."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(exact), keep_io_types=True), path)


def quantise(
    exact: Path, calibration: Iterable[Pixels], path: Path, also: Collection[str] = ()
) -> None:
    """Converts the backbone, all convolutions and the operator types in `also` to int8."""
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
    fixed: Collection[str] = (),
) -> None:
    """Traces a network with these example inputs, and writes it as ONNX.

    The inputs take any number of pages, except those in `fixed`.
    """
    axes = {0: "pages", 1: "rows", 2: "columns"} if any_size else {0: "pages"}
    with warnings.catch_warnings():
        # The newer exporter writes the source files' paths into the model.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Exporting aten::index")  # no index here is negative
        warnings.filterwarnings("ignore", "Converting a tensor to a Python integer")  # fixed widths
        torch.onnx.export(
            network.eval(),
            tuple(example.values()),
            str(path),
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes={name: {0: "pages"} for name in outputs}
            | {name: axes for name in example if name not in fixed},
            opset_version=17,
            dynamo=False,
        )


Encoder = TypeVar("Encoder", bound=nn.Module)


_LEVELS = 64  # on each side of zero, as ONNX Runtime's quantiser has them


@torch.no_grad()
def with_rounded_weights(encoder: Encoder, batches: Sequence[Tensor]) -> Encoder:
    """Returns a copy with weights rounded to the int8 model's 7 bits, and corrected biases.

    Pages are mostly paper, so nearly all of the rounding's error is a shift of each channel.
    """
    rounded = copy.deepcopy(encoder).eval()
    layers = [layer for layer in rounded.modules() if isinstance(layer, Conv)]
    means: dict[nn.Module, Tensor | float] = defaultdict(float)

    def note(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        means[layer] += inputs[0].mean(0, keepdim=True) / len(batches)

    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    for batch in batches:
        rounded(batch)
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        weights, before = layer.conv.weight, layer.conv(means[layer])
        step = weights.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / _LEVELS
        weights.copy_((weights / step).round() * step)
        layer.bn.running_mean += (layer.conv(means[layer]) - before).mean((0, 2, 3))
    return rounded


_TO_CHANNELS_FIRST, _TO_CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


_SCALE, _WHITE = 1 / 64, 255  # as the encoder normalises


def widen_stem(model: onnx.ModelProto) -> None:
    """Rewrites a grey int8 encoder's first convolution to give the same numbers in less time.

    ONNX Runtime's direct convolution needs four input channels. With one grey channel it copies
    every 3 x 3 patch first, which is a sixth of the whole network's time. So four pixels side by
    side become the four channels of one, and give two output pixels at once.
    """
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    place, stem = next((i, n) for i, n in enumerate(graph.node) if n.op_type == "QLinearConv")
    scale, white, weights = (numpy_helper.to_array(tensors[name]) for name in stem.input[1:4])
    shapes = {field.name: list(field.ints) for field in stem.attribute}
    if weights.shape[1:] != (1, 3, 3) or (shapes["strides"], shapes["pads"]) != ([2, 2], [1] * 4):
        return
    # If calibration has seen black and white, the pixels are their own quantised values.
    takes_pixels = (scale.item(), white.item()) == (_SCALE, _WHITE)
    _, height, width = (side.dim_value for side in graph.input[0].type.tensor_type.shape.dim)

    def store(name: str, values: np.ndarray) -> str:
        tensor = tensors[name] if name in tensors else graph.initializer.add()
        tensor.CopyFrom(numpy_helper.from_array(values, name))
        return name

    # Of the eight pixels in two groups, the first output sees 3 to 5, and the second 5 to 7.
    wide = np.zeros((2, len(weights), 3, 8), weights.dtype)
    wide[0, ..., 3:6] = wide[1, ..., 5:8] = weights[:, 0]
    store(stem.input[3], wide.reshape(-1, 3, 2, 4).transpose(_TO_CHANNELS_FIRST))
    for name in (*stem.input[4:6], stem.input[8]):  # the weights' scales and zeros, and the bias
        store(name, np.tile(numpy_helper.to_array(tensors[name]), 2))

    groups = store("stem/groups", np.array([0, height, width // 4, 4]))
    pixels = store("stem/pixels", np.array([0, height // 2, width // 2, len(weights)]))
    shape: dict[str, Any] = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 1, 1, 0]}
    node = helper.make_node
    # The runtime cancels all the transposes.
    nodes = [
        node(
            "Reshape", [graph.input[0].name if takes_pixels else stem.input[0], groups], ["stem/1"]
        ),
        node("Transpose", ["stem/1"], ["stem/2"], perm=_TO_CHANNELS_FIRST),
        node("QLinearConv", ["stem/2", *stem.input[1:]], ["stem/3"], stem.name, **shape),
        node("Transpose", ["stem/3"], ["stem/4"], perm=_TO_CHANNELS_LAST),
        node("Reshape", ["stem/4", pixels], ["stem/5"]),
        node("Transpose", ["stem/5"], stem.output, perm=_TO_CHANNELS_FIRST),
    ]
    _replace_nodes(graph, [*graph.node[:place], *nodes, *graph.node[place + 1 :]])


def _replace_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    """Gives the graph these nodes, without those on which no output depends."""
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    del graph.node[:]
    graph.node.extend(reversed(kept))


def end_at_logits(path: Path) -> None:
    """Rewrites an int8 recogniser to give its last convolution's integers, and their step.

    Converting them all to probabilities takes an eighth of its time, and only the greatest of each
    frame is needed. Its pixels are their own quantised values, so it need not convert those either.
    """
    graph = (model := onnx.load(path)).graph
    first, *_, last = (node for node in graph.node if node.op_type == "QLinearConv")
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    if np.allclose([255 * tensors[first.input[1]], tensors[first.input[2]]], [1, 0]):
        first.input[0] = next(node for node in graph.node if node.op_type == "Cast").input[0]
    ends = [
        helper.make_node("Transpose", last.output, ["logits"], perm=_TO_CHANNELS_LAST),
        helper.make_node("Identity", [last.input[6]], ["step"]),
    ]
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("logits", onnx.TensorProto.UINT8, None))
    graph.output.append(helper.make_tensor_value_info("step", onnx.TensorProto.FLOAT, None))
    _replace_nodes(graph, [*graph.node, *ends])
    onnx.save(model, path)


def load_weights(network: nn.Module, folder: ModelFolder) -> None:
    try:
        network.load_state_dict(load_file(folder.path / WEIGHTS))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"{folder.path / WEIGHTS} cannot be loaded: {cause(error)}") from error
