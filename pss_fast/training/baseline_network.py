"""`python -m pss_fast.training.baseline_network`: writes the VGG16 that `pss-fast bench` times.

Its weights are made when it is loaded, so the file is a few kilobytes.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

NETWORK, SIDE = Path(__file__).parents[1] / "bench" / "vgg16.onnx", 224
_BLOCKS = (64, 2), (128, 2), (256, 3), (512, 3), (512, 3)


def convolutions() -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []
    shapes: list[onnx.TensorProto] = []
    channels = 3

    def add(operator: str, *others: str, **attributes: Any) -> None:
        last = nodes[-1].output[0] if nodes else "thumbnails"
        nodes.append(helper.make_node(operator, [last, *others], [f"n{len(nodes)}"], **attributes))

    weights = []
    add("Cast", to=TensorProto.FLOAT)
    add("Transpose", perm=[0, 3, 1, 2])
    for width, depth in _BLOCKS:
        for _ in range(depth):
            name = f"w{len(shapes)}"
            shapes.append(
                numpy_helper.from_array(np.array([width, channels, 3, 3]), f"{name}_shape")
            )
            # Each layer takes a mean, so no value overflows or becomes too small to be quick.
            mean = numpy_helper.from_array(np.array([1 / (9 * channels)], np.float32))
            weights.append(
                helper.make_node("ConstantOfShape", [f"{name}_shape"], [name], value=mean)
            )
            add("Conv", name, pads=[1] * 4)
            add("Relu")
            channels = width
        add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    add("GlobalAveragePool")
    pictures = helper.make_tensor_value_info(
        "thumbnails", TensorProto.UINT8, ["pages", SIDE, SIDE, 3]
    )
    vectors = helper.make_tensor_value_info(
        nodes[-1].output[0], TensorProto.FLOAT, ["pages", channels, 1, 1]
    )
    graph = helper.make_graph(weights + nodes, "vgg16", [pictures], [vectors], shapes)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


if __name__ == "__main__":
    onnx.save(convolutions(), NETWORK)
