"""Every model trains on the chosen device, and goes on from a checkpoint as if never stopped."""

import subprocess
import sys

import numpy as np
import pytest

import pss_fast

torch = pytest.importorskip("torch")

from safetensors.torch import save_file  # noqa: E402
from torch.fx.experimental import _config  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402

from pss_fast.training.common import loop  # noqa: E402
from pss_fast.training.common.device import choose_device  # noqa: E402
from pss_fast.training.common.optimisers import Optimisation  # noqa: E402

CPU, META = torch.device("cpu"), torch.device("meta")
STEPS = 3


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


# Each of these trains a model briefly on random data, and returns the network or its weights.


def pictures(device, checkpoint):
    from pss_fast.training.splitting import fit_pictures as module
    from pss_fast.training.splitting.batches import DocumentPool
    from pss_fast.training.splitting.networks import TRAITS, PictureModel

    model, pool = PictureModel(), DocumentPool([range(0, 2), range(2, 3), range(3, 6)], 0, 1, False)
    traits = torch.zeros((6, len(TRAITS)), dtype=torch.int8, device=device)
    pages = module.TrainingPages(torch.from_numpy(noise(6, 256, 192)).to(device), traits, [pool])
    module.fit_pictures(model, pages, module.Schedule(STEPS, 6, 1e-3, seed=0), checkpoint)
    assert module.encode(model, pages.pictures[:1]).device == CPU
    return model


def slim_encoder(device, checkpoint):
    from pss_fast.training.splitting.networks import PageEncoder
    from pss_fast.training.splitting.slimming import distil

    student, teacher = PageEncoder().eval(), PageEncoder().eval()
    batch = torch.from_numpy(noise(1, 256, 192))
    distil(student, teacher, lambda seed: batch.roll(seed), STEPS, device, checkpoint)
    return student


def vgg16(device, checkpoint):
    from pss_fast.training.splitting import vgg16 as module

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "SIDE", 32)
        patch.setattr(module, "_BATCH", 4)
        network, starts = module.Vgg16(fine_tuned=True), np.arange(6) % 2 == 0
        module.fine_tune(network, list(noise(6, 32, 32)), starts, 2, device, checkpoint)
    return network


def word_weights(device, checkpoint):
    from pss_fast.training.splitting.word_weights import fit_words

    tokens, ends = noise(12, 20).astype(np.int32) % 30, noise(12, 2) > 128
    return fit_words(tokens, ends, np.arange(12) % 4, device)


def sequence(device, checkpoint):
    from pss_fast.splitting.typography import NO_TYPOGRAPHY
    from pss_fast.training.splitting import fit_sequence as module
    from pss_fast.training.splitting.networks import VECTOR_SIZE, PictureScorer
    from pss_fast.training.splitting.recipe import SourceSpec
    from pss_fast.training.splitting.scorer_pages import ScorerPages, Subset, Text, TrainingPage
    from pss_fast.training.splitting.sequence import SequenceModel

    pages, no_text = object.__new__(ScorerPages), Text.of(None)
    pages.picture_scorers, pages.fold_words = [PictureScorer().eval()], [torch.zeros(1, 2)]
    rows = [
        TrainingPage(vector, no_text, NO_TYPOGRAPHY + 1, None, n % 3 == 0, n % 3 == 2, False)
        for n, vector in enumerate(torch.randn(9, VECTOR_SIZE).numpy())
    ]
    subset = Subset(SourceSpec("mail"), 0, [rows[n : n + 3] for n in (0, 3, 6)], is_known=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_STREAMS", 2)
        patch.setattr(module, "_STREAM_PAGES", 8)
        return module.fit_sequence(pages, [subset], SequenceModel(), STEPS, 0, device, checkpoint)


def code_finder(device, checkpoint):
    from pss_fast.splitting.code_finder import SIZE
    from pss_fast.training.splitting.fit_code_finder import fit_code_finder

    return fit_code_finder(noise(5, SIZE.height, SIZE.width), STEPS, device, checkpoint)


def grouping_samples():
    from pss_fast.training.grouping.corpus import Sample

    return [Sample(("form", "memo")[n % 2], f"firm {n % 3}", f"t{n % 6}", []) for n in range(12)]


def appearance_encoder(device, checkpoint):
    from pss_fast.training.grouping import fit_encoder as module
    from pss_fast.training.grouping.corpus import STORED
    from pss_fast.training.grouping.network import AppearanceEncoder

    encoder = AppearanceEncoder()
    sampler = module.Sampler(grouping_samples(), noise(12, STORED.height, STORED.width))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ("_TOPICS", 1), ("_PAIRS_PER_TOPIC", 2), ("_TURNED", 1):
            patch.setattr(module, name, value)
        module.fit_encoder(encoder, sampler, STEPS, device, checkpoint)
    return encoder


def lexicon(device, checkpoint):
    from pss_fast.training.grouping.fit_lexicon import fit_term_embeddings

    terms = list(noise(12, 30).astype(np.uint32))
    table = fit_term_embeddings(grouping_samples(), terms, STEPS, device, checkpoint)
    return torch.from_numpy(table)


def edge_encoder(device, checkpoint):
    from pss_fast.training.shreds.batches import SEGMENT, EdgeBatch
    from pss_fast.training.shreds.fit_edges import fit_edges
    from pss_fast.training.shreds.network import BAND

    def draw(random):
        bands = random.integers(0, 256, (4, 2, SEGMENT, BAND), np.uint8)
        return EdgeBatch(bands, np.array([1, np.nan, 0, np.nan], np.float32))

    return fit_edges(draw, STEPS, device, checkpoint)


def seam_classifier(device, checkpoint):
    from pss_fast.training.shreds.fit_classifier import fit_network

    features, truth = torch.randn(20, 5), (torch.rand(20, 2) < 0.5).float()
    return fit_network(features, truth, torch.ones(20), STEPS, device, checkpoint)


def screenshots():
    from pss_fast.regions.shapes import Region
    from pss_fast.training.regions.examples import Example

    return [Example(noise(90, 80, 3), [Region.of_box("logo", (5, 5, 40, 30))])]


def region_network(device, checkpoint):
    from pss_fast.training.regions import fit_regions as module
    from pss_fast.training.regions.batches import Source
    from pss_fast.training.regions.network import RegionNetwork

    network, examples, classes = RegionNetwork(2), screenshots(), ("background", "logo")
    options = {"held_out": examples, "checkpoint": checkpoint}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "WINDOW", (64, 64))
        module.fit_regions(network, [Source(examples, 1)], classes, STEPS, 1e-3, device, **options)
    return network


def density_network(device, checkpoint):
    from pss_fast.regions.labelme import find_labels
    from pss_fast.training.common.backbone import Backbone
    from pss_fast.training.regions import fit_density as module
    from screens import labelled

    labelled(checkpoint.parent / "labels")
    labels = find_labels([checkpoint.parent / "labels"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backbone, "load_pretrained", lambda _: None)
        patch.setattr(module, "_ROWS", 32)
        patch.setattr(module, "_BATCH", 2)
        return module.fit_density({"real": labels}, STEPS, device, checkpoint)[0]


def paper_network(name, optimiser):
    def train(device, checkpoint):
        from pss_fast.training.regions import fit_paper as module

        examples, classes = (screenshots(), screenshots()), ("background", "logo")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(module, "WINDOW", (64, 64))
            return module.fit_paper(name, optimiser, 2, examples, classes, 3, device, checkpoint)[0]

    return pytest.param(train, id=name)


RESUMABLE = [
    *(pictures, slim_encoder, vgg16, sequence, code_finder),
    *(appearance_encoder, lexicon, edge_encoder, seam_classifier, region_network, density_network),
    paper_network("seg-unet", "adam"),
    paper_network("unet", "adagrad"),
    paper_network("fcn8", "sgd"),
]


def weights_after(train, device, checkpoint):
    torch.manual_seed(0)
    result = train(device, checkpoint)
    return {"weights": result} if isinstance(result, torch.Tensor) else result.state_dict()


class Stopped(Exception):
    pass


@pytest.mark.parametrize("train", RESUMABLE)
def test_a_stopped_run_ends_as_one_that_ran_through(train, tmp_path, monkeypatch):
    steps_taken, step = [], Optimisation.step

    def step_or_stop(self, number, compute_loss):
        steps_taken.append(number)
        if steps_taken == [0, 1]:
            raise Stopped
        step(self, number, compute_loss)

    expected = weights_after(train, CPU, tmp_path / "whole")
    monkeypatch.setattr(loop, "_is_report_due", lambda *_: True)
    monkeypatch.setattr(Optimisation, "step", step_or_stop)
    with pytest.raises(Stopped):
        weights_after(train, CPU, tmp_path / "stopped")
    resumed = weights_after(train, CPU, tmp_path / "stopped")
    assert steps_taken[:4] == [0, 1, 1, 2]
    torch.testing.assert_close(resumed, expected, rtol=0, atol=0)


class StandInForGpu(TorchDispatchMode):
    """Makes torch's meta device, which has shapes but no values, as strict as a GPU.

    An operation on tensors of two devices raises. Whatever is read from the device is ones.
    """

    def __init__(self):
        super().__init__()
        self.gradient_devices = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operation.overloadpacket.__name__
        tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
        if "backward" in name:
            self.gradient_devices.add(tensors[0].device)
        if not any(tensor.is_meta for tensor in tensors):
            return operation(*args, **kwargs)
        if name == "_local_scalar_dense":
            return 1.0 if args[0].is_floating_point() else 1
        if name == "_to_copy" and kwargs.get("device") == CPU:
            return torch.ones(args[0].shape, dtype=kwargs.get("dtype", args[0].dtype))
        if name == "copy_":
            return operation(*args, **kwargs) if args[0].is_meta else args[0].fill_(1)
        left_behind = [tensor.shape for tensor in tensors if tensor.ndim and not tensor.is_meta]
        assert not left_behind, f"{name} got tensors on the CPU: {left_behind}"
        if name == "sparse_mask":  # which the meta device lacks
            return args[1]
        return operation(*args, **kwargs)


@pytest.fixture
def gpu(monkeypatch):
    optimisers = sys.modules["torch.optim.optimizer"]
    monkeypatch.setattr(optimisers, "_get_fused_kernels_supported_devices", lambda: ["meta"])
    with _config.patch(meta_nonzero_assume_all_nonzero=True), StandInForGpu() as mode:
        yield mode


def test_the_stand_in_notices_a_tensor_that_is_left_behind(gpu):
    with pytest.raises(AssertionError, match="on the CPU"):
        torch.nn.Conv2d(1, 1, 1, device=META)(torch.ones(1, 1, 2, 2))


@pytest.mark.filterwarnings("ignore:for .* copying from a non-meta parameter")
@pytest.mark.parametrize("train", [*RESUMABLE, word_weights])
def test_a_model_trains_on_the_device_and_comes_back(train, gpu, tmp_path):
    weights = weights_after(train, META, tmp_path / "checkpoint")
    assert gpu.gradient_devices == {META}
    assert {tensor.device for tensor in weights.values()} == {CPU}


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs torch with a GPU")
@pytest.mark.parametrize("train", [*RESUMABLE, word_weights])
def test_a_model_trains_and_resumes_on_a_gpu(train, tmp_path):
    for _ in range(2):
        weights = weights_after(train, torch.device("cuda"), tmp_path / "checkpoint")
        assert all(tensor.device == CPU and tensor.isfinite().all() for tensor in weights.values())


def test_a_checkpoint_of_only_weights_is_resumed(tmp_path):
    """Release 0.1.0 wrote such checkpoints."""
    weights = weights_after(seam_classifier, CPU, None)
    halved = {name: tensor / 2 for name, tensor in weights.items()}
    save_file(halved | {"step": torch.tensor(STEPS)}, tmp_path / "old")
    torch.testing.assert_close(weights_after(seam_classifier, CPU, tmp_path / "old"), halved)


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "damaged").write_bytes(b"not a checkpoint")
    with pytest.raises(pss_fast.ModelError, match="damaged is not a checkpoint"):
        seam_classifier(CPU, tmp_path / "damaged")


@pytest.mark.parametrize(
    ("name", "has_gpu", "chosen"),
    [("auto", True, "cuda"), ("auto", False, "cpu"), ("cpu", True, "cpu"), ("cuda", True, "cuda")],
)
def test_the_device_rule(name, has_gpu, chosen, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    assert choose_device(name).type == chosen


def test_a_missing_gpu_is_an_error_before_anything_is_written(labelled_scan, out, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(pss_fast.OptionError, match="device cuda: "):
        pss_fast.train(labelled_scan, out, fit="encoder", device="cuda")
    with pytest.raises(pss_fast.OptionError, match="device must be"):
        pss_fast.train_regions(labelled_scan, out, device="gpu")
    assert not out.exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize("command", ["", ".grouping", ".shreds", ".regions", ".code_finder"])
def test_each_recipe_command_reports_a_missing_gpu(command, tmp_path):
    work = ["work"] if command == ".code_finder" else ["--work=work"]
    arguments = ["-m", f"pss_fast.training{command}", *work, "-o", "model", "--device=cuda"]
    done = subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr[:13]) == (2, "device cuda: ")
    assert not any(tmp_path.iterdir())
