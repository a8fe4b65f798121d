"""Rewrites the int8 encoder's first convolution, for the same numbers in less time.

ONNX Runtime's direct convolution needs four input channels. With one grey channel it copies every
3 x 3 patch first, which is a sixth of the whole network's time. So four pixels side by side become
the four channels of one, and give two output pixels at once.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

_TO_CHANNELS_FIRST, _TO_CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]
_SCALE, _WHITE = 1 / 64, 255  # as the encoder normalises


def widen_stem(model: onnx.ModelProto) -> None:
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    place, stem = next((i, n) for i, n in enumerate(graph.node) if n.op_type == "QLinearConv")
    scale, white, weights = (numpy_helper.to_array(tensors[name]) for name in stem.input[1:4])
    if (scale.item(), white.item()) != (
        _SCALE,
        _WHITE,
    ):  # Calibration has seen no black, or no white.
        return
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
    # The pixels are their own quantised values. The runtime cancels all the transposes.
    nodes = [
        node("Reshape", [graph.input[0].name, groups], ["stem/1"]),
        node("Transpose", ["stem/1"], ["stem/2"], perm=_TO_CHANNELS_FIRST),
        node("QLinearConv", ["stem/2", *stem.input[1:]], ["stem/3"], stem.name, **shape),
        node("Transpose", ["stem/3"], ["stem/4"], perm=_TO_CHANNELS_LAST),
        node("Reshape", ["stem/4", pixels], ["stem/5"]),
        node("Transpose", ["stem/5"], stem.output, perm=_TO_CHANNELS_FIRST),
    ]
    later = graph.node[place + 1 :]
    used = {name for kept in later for name in kept.input}
    constants = [n for n in graph.node[:place] if n.op_type == "Constant" and n.output[0] in used]
    del graph.node[:]
    graph.node.extend([*constants, *nodes, *later])
