"""Export and pooling on each real architecture, with a tiny configuration and random weights."""

from functools import partial

import numpy as np
import pytest

from pss_fast import Grouper, ModelError, OptionError
from pss_fast.grouping.paper.catalogue import ENCODERS
from pss_fast.grouping.paper.encoders import PaperEncoder
from pss_fast.grouping.paper.pooling import KERNEL, pool
from pss_fast.pages import Word
from pss_fast.runtime.workers import Workers

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

VOCABULARY = ["<s>", "<pad>", "</s>", "<unk>", "invoice", "total", "date", "dear", "<image>"]
SMALL = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = SMALL | {"vocab_size": len(VOCABULARY), "intermediate_size": 32}
PICTURE = SMALL | {"image_size": 32, "patch_size": 16, "intermediate_size": 32}


def tiny(name):
    t = transformers
    if name == "sbert":
        return t.MPNetModel(t.MPNetConfig(**TEXT))
    if name == "layoutlmv3":
        sizes = {"coordinate_size": 4, "shape_size": 4, "max_position_embeddings": 514}
        return t.LayoutLMv3Model(t.LayoutLMv3Config(**TEXT, **sizes, input_size=32))
    if name == "dit":
        return t.BeitModel(t.BeitConfig(**PICTURE, use_absolute_position_embeddings=True))
    if name == "dinov2":
        return t.Dinov2Model(t.Dinov2Config(**PICTURE))
    if name == "donut":
        encoder = t.DonutSwinConfig(
            image_size=[64, 32], embed_dim=8, depths=[2, 2], num_heads=[1, 2], window_size=2
        )
        decoder = t.MBartConfig(
            vocab_size=9, d_model=16, decoder_layers=1, decoder_attention_heads=2, decoder_ffn_dim=8
        )
        config = t.VisionEncoderDecoderConfig.from_encoder_decoder_configs(encoder, decoder)
        return t.VisionEncoderDecoderModel(config)
    if name == "colpali":
        vlm = t.PaliGemmaConfig(
            vision_config=PICTURE,
            text_config=TEXT | {"num_key_value_heads": 1, "head_dim": 12},
            image_token_index=VOCABULARY.index("<image>"),
            projection_dim=24,
            hidden_size=24,
        )
        return t.ColPaliForRetrieval(t.ColPaliConfig(vlm_config=vlm, embedding_dim=16))
    return t.LayoutLMModel(t.LayoutLMConfig(**TEXT))


def saved(name, folder):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    torch.manual_seed(0)
    model = tiny(name).eval()
    model.save_pretrained(folder)
    words = Tokenizer(models.WordLevel({w: i for i, w in enumerate(VOCABULARY)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>")
    tokenizer.save_pretrained(folder)
    return model


def reference(name, model, inputs):
    """Through the library's own forward pass."""
    inputs = {key: torch.tensor(value[None]) for key, value in inputs.items()}
    with torch.no_grad():
        if name == "colpali":
            ids = torch.tensor([[8] * 4 + [0] + [3] * 4])
            masks = {"attention_mask": torch.ones_like(ids), "token_type_ids": 0 * ids}
            return model(ids, **inputs, **masks).embeddings[0].roll(-4, 0).numpy()
        return (model.encoder if name == "donut" else model)(**inputs).last_hidden_state[0].numpy()


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.parametrize("name", ENCODERS)
def test_the_exported_encoder_gives_the_library_s_states(name, tmp_path):
    model, spec = saved(name, tmp_path / "weights"), ENCODERS[name]
    encoder = PaperEncoder(name, tmp_path / "weights")
    picture = np.random.default_rng(0).integers(0, 256, (90, 70), np.uint8)
    for count in (0, 3, 600):
        words = [Word(VOCABULARY[4 + i % 4], 0.1, i / 600, 0.3, i / 590) for i in range(count)]
        inputs = encoder._tokens(words) if spec.most_tokens else {}
        inputs |= {"pixel_values": encoder._pixels(picture)} if spec.colours else {}
        states = encoder.states(picture, words)
        np.testing.assert_allclose(
            np.concatenate(states), reference(name, model, inputs), atol=1e-4
        )
        if spec.most_tokens:
            assert len(states.text) == min(count + 2, spec.most_tokens)
        assert bool(len(states.image)) == bool(spec.colours)
    width = states.text.shape[1]
    assert pool(states, "mean")[0].shape == (width,)
    if len(states.text) and len(states.image):
        assert [len(part) for part in pool(states, "hybrid")] == [width, width // KERNEL]


def test_an_encoder_is_exported_once(tmp_path, monkeypatch):
    saved("dinov2", tmp_path / "weights")
    picture = np.full((40, 30), 200, np.uint8)
    first = PaperEncoder("dinov2", tmp_path / "weights").states(picture, [])
    monkeypatch.delattr("pss_fast.grouping.paper.encoders._export")
    again = PaperEncoder("dinov2", tmp_path / "weights").states(picture, [])
    np.testing.assert_array_equal(first.image, again.image)


def test_weights_of_another_architecture_are_refused(tmp_path):
    saved("dinov2", tmp_path / "weights")
    with pytest.raises(ModelError, match="it is a dinov2, and dit needs a beit"):
        PaperEncoder("dit", tmp_path / "weights")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "onnx.py").write_text("raise ImportError('No module named onnx')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(OptionError, match="this needs the extra `encoders`: No module named onnx"):
        PaperEncoder("dit", tmp_path)


def test_an_export_that_dies_gives_its_last_line(tmp_path, monkeypatch):
    (tmp_path / "onnx.py").write_text("raise MemoryError('too large')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(ModelError, match="cannot be exported: MemoryError: too large"):
        PaperEncoder("dit", tmp_path)


def test_documents_are_grouped_with_an_encoder(tmp_path, documents, monkeypatch):
    saved("layoutlmv3", tmp_path / "weights")
    grouper = Grouper(tmp_path / "weights", encoder="layoutlmv3", ocr=False)
    grouping = grouper.group(documents, count=3)
    assert grouping.model == "layoutlmv3, hybrid"
    assert grouping.vectors.shape == (12, 24 + 24 // KERNEL)
    assert len(grouping.groups) == 3

    for threads in (None, 1):  # forked, and spawned
        monkeypatch.setattr("pss_fast.grouping.grouper.Workers", partial(Workers, threads=threads))
        with Grouper(tmp_path / "weights", encoder="layoutlmv3", ocr=False, workers=1) as grouper:
            np.testing.assert_array_equal(
                grouper.group(documents, count=3).vectors, grouping.vectors
            )


def test_a_pooling_needs_its_tokens():
    with pytest.raises(OptionError, match="donut has no tokens for the pooling cls"):
        Grouper(encoder="donut", pooling="cls")
