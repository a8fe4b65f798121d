import numpy as np
import pytest

from pss_fast import ModelError
from pss_fast.grouping.model import DEFAULT_MODEL, ENCODER, HALF_ENCODER
from pss_fast.runtime.models import find_model
from pss_fast.runtime.sessions import Session

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")

FOLDER = find_model(DEFAULT_MODEL, "group").path


@pytest.mark.parametrize(("darkest", "first_operator"), [(0, "Reshape"), (40, "Cast")])
def test_the_twin_rounds_and_clips_as_the_int8_network_does(tmp_path, darkest, first_operator):
    from pss_fast.training.common.backbone import Bottleneck, Conv
    from pss_fast.training.common.export import export_graph, quantise
    from pss_fast.training.common.half_twin import write_half_twin

    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.backbone = torch.nn.Sequential(Conv(1, 16, 3, 2), Bottleneck(16, 16, 0, 3, 2))
            for name, values in self.named_parameters():
                if name.endswith("bias"):  # The exporter would merge equal ones.
                    torch.nn.init.normal_(values, std=0.1)

        def forward(self, thumbnails):
            return self.backbone((thumbnails.float().unsqueeze(1) - 255) / 64)

    def readers_of_pixels(path):
        return [node.op_type for node in onnx.load(path).graph.node if "thumbnails" in node.input]

    torch.manual_seed(0)
    pictures = np.random.default_rng(0).integers(0, 256, (6, 24, 32), np.uint8)
    exact, whole, half = (tmp_path / name for name in ("exact", "whole", "half"))
    export_graph(Encoder(), {"thumbnails": torch.tensor(pictures)}, ("grid",), exact)
    quantise(exact, [pictures[:1].clip(darkest)], whole)  # With black, the stem is widened.
    write_half_twin(whole, half)
    assert readers_of_pixels(whole) == [first_operator]
    assert readers_of_pixels(half) == ["Cast"]  # as TensorRT requires

    expected, found = (Session(path).run(thumbnails=pictures)["grid"] for path in (whole, half))
    steps = np.abs(found - expected) / np.diff(np.unique(expected)).min()
    assert steps.max() < 3.5 and (steps < 0.1).mean() > 0.85


def test_the_bundled_twin_is_the_one_that_the_recipe_derives(tmp_path):
    from pss_fast.training.common.half_twin import write_half_twin

    write_half_twin(FOLDER / ENCODER, tmp_path / HALF_ENCODER)
    pictures = np.random.default_rng(0).integers(0, 256, (2, 256, 192), np.uint8)
    derived, bundled = (
        Session(folder / HALF_ENCODER).run(thumbnails=pictures) for folder in (tmp_path, FOLDER)
    )
    np.testing.assert_equal(derived, bundled)


def test_an_unknown_int8_operator_is_refused(tmp_path):
    from pss_fast.training.common.half_twin import write_half_twin

    model = onnx.load(FOLDER / ENCODER)
    next(node for node in model.graph.node if node.op_type == "QLinearAdd").op_type = "QLinearMul"
    onnx.save(model, tmp_path / ENCODER)
    with pytest.raises(ModelError, match="QLinearMul has no twin"):
        write_half_twin(tmp_path / ENCODER, tmp_path / HALF_ENCODER)
