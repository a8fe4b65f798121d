"""Derives an fp16 network for GPUs from an int8 one, so that both give nearly the same numbers.

The int8 network rounds each layer's output to 256 levels. Paper is rounded the same way all over a
page, so that error does not average out, and a network that does not round gives other vectors.
The twin has the same weights, and rounds and clips in the same places. Between its layers, it
holds each value as a whole number of steps from zero, which half precision stores exactly.
"""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from pss_fast.errors import ModelError
from pss_fast.training.common.export import halve

_TOP_LEVEL = 255


def write_half_twin(quantised: Path, path: Path) -> None:
    """Writes the fp16 twin of a network that `quantise` has written."""
    model = onnx.load(quantised)
    _Rewriter(model.graph).rewrite()
    standard = [opset for opset in model.opset_import if not opset.domain]
    model = helper.make_model(model.graph, opset_imports=standard, ir_version=model.ir_version)
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, exact := Path(scratch, path.name))
        halve(exact, path)


class _Rewriter:
    """Replaces a graph's int8 operators by floating-point ones, which CUDA and TensorRT have."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        self._nodes: list[onnx.NodeProto] = []

    def rewrite(self) -> None:
        graph = self._graph
        replacements = {
            "QuantizeLinear": self._quantise,
            "QLinearConv": self._convolve,
            "QLinearAdd": self._add,
            "DequantizeLinear": self._dequantise,
        }
        self._cast_pixels()
        for node in graph.node:
            if replace := replacements.get(node.op_type):
                replace(node)
                self._nodes[-1].output[0] = node.output[0]
            elif node.domain or node.op_type.startswith("QLinear"):
                raise ModelError(f"the int8 operator {node.op_type} has no twin in fp16")
            else:
                self._nodes.append(node)
        used = {name for node in self._nodes for name in node.input}
        del graph.node[:], graph.initializer[:], graph.value_info[:]
        graph.node.extend(self._nodes)
        graph.initializer.extend(tensor for name, tensor in self._tensors.items() if name in used)

    def _cast_pixels(self) -> None:
        """Turns the pixels into steps, where `widen_stem` has made them their own int8 values."""
        pixels = self._graph.input[0].name
        first = next(node for node in self._graph.node if pixels in node.input)
        if first.op_type == "Reshape":
            stem = next(node for node in self._graph.node if node.op_type == "QLinearConv")
            values = self._emit("Cast", pixels, to=onnx.TensorProto.FLOAT)
            first.input[0] = self._emit("Sub", values, self._constant(self._value(stem.input[2])))

    def _quantise(self, node: onnx.NodeProto) -> None:
        values, step, zero = node.input
        self._round(self._scaled(values, 1 / self._value(step)), zero)

    def _convolve(self, node: onnx.NodeProto) -> None:
        values, in_step, _, weights, weight_steps, _, out_step, zero, bias = node.input
        scales = self._value(in_step) * self._value(weight_steps) / self._value(out_step)
        filters = self._constant(self._value(weights) * scales.reshape(-1, 1, 1, 1))
        sums = self._emit("Conv", values, filters, self._constant(self._value(bias) * scales))
        self._nodes[-1].attribute.extend(node.attribute)
        self._round(sums, zero)

    def _add(self, node: onnx.NodeProto) -> None:
        left, left_step, _, right, right_step, _, out_step, zero = node.input
        terms = [
            self._scaled(values, self._value(step) / self._value(out_step))
            for values, step in ((left, left_step), (right, right_step))
        ]
        self._round(self._emit("Add", *terms), zero)

    def _dequantise(self, node: onnx.NodeProto) -> None:
        self._scaled(node.input[0], self._value(node.input[1]))

    def _round(self, steps: str, zero: str) -> None:
        """Rounds to whole steps, and clips to the levels of uint8. That is also the ReLU."""
        limits = -self._value(zero), _TOP_LEVEL - self._value(zero)
        self._emit("Clip", self._emit("Round", steps), *map(self._constant, limits))

    def _scaled(self, values: str, factor: ArrayLike) -> str:
        return self._emit("Mul", values, self._constant(factor))

    def _emit(self, operator: str, *inputs: str, to: int | None = None) -> str:
        """Appends a node, and returns the name of its output."""
        name = f"twin/{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [f"{name}/output"], name, to=to))
        return f"{name}/output"

    def _constant(self, values: ArrayLike) -> str:
        name = f"twin/constant_{len(self._tensors)}"
        self._tensors[name] = numpy_helper.from_array(np.asarray(values, np.float32), name)
        return name

    def _value(self, name: str) -> NDArray[np.float64]:
        return numpy_helper.to_array(self._tensors[name]).astype(np.float64)
