"""Trained networks -> the ONNX files of a model folder."""

import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from pss_fast.pages import Pixels
from pss_fast.runtime.sessions import load_runtime
from pss_fast.splitting.cues import Cues
from pss_fast.training.corpus import THUMBNAIL
from pss_fast.training.networks import VECTOR_SIZE, BoundaryScorer, PageEncoder


class _WithProbabilities(nn.Module):
    def __init__(self, encoder: PageEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        vectors, blank, turns = self.encoder(thumbnails)
        return vectors, blank.sigmoid(), turns.softmax(1)


def export_encoder(encoder: PageEncoder, calibration: Iterable[Pixels], path: Path) -> None:
    """The convolutions become int8, with ranges measured on the batches in `calibration`."""
    load_runtime()
    from onnxruntime import quantization

    batches = ({"thumbnails": batch} for batch in calibration)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Pixels] | None:
            return next(batches, None)

    example = {"thumbnails": torch.zeros((2, THUMBNAIL.height, THUMBNAIL.width), dtype=torch.uint8)}
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder, "float.onnx")
        _export(_WithProbabilities(encoder), example, ["vectors", "blank", "turns"], exact)
        nodes = onnx.load(exact).graph.node
        quantization.quantize_static(
            exact,
            path,
            Reader(),
            quant_format=quantization.QuantFormat.QOperator,
            nodes_to_quantize=[
                n.name for n in nodes if "/backbone/" in n.name or n.op_type in ("Conv", "Relu")
            ],
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
            # Full 8-bit weights saturate on x86 without VNNI, and a VNNI machine never shows it.
            reduce_range=True,
            extra_options={"CalibMovingAverage": True},
        )


def export_scorer(scorer: BoundaryScorer, path: Path) -> None:
    example = {"windows": torch.ones(2, 3, VECTOR_SIZE), "cues": torch.zeros(2, len(Cues._fields))}
    _export(scorer, example, ["probabilities", "picture_probabilities"], path)


def _export(network: nn.Module, example: dict[str, Tensor], outputs: list[str], path: Path) -> None:
    with warnings.catch_warnings():
        # The newer exporter writes the source files' paths into the model.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network.eval(),
            tuple(example.values()),
            str(path),
            input_names=list(example),
            output_names=outputs,
            dynamic_axes={name: {0: "pages"} for name in (*example, *outputs)},
            opset_version=17,
            dynamo=False,
        )
