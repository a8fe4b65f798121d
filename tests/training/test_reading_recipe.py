from random import Random

import numpy as np
import pytest
from PIL import ImageFont

import pss_fast
from pss_fast.example.mail import generate_mail
from pss_fast.training.reading.recipe import BUNDLED, load_recipe

pytest.importorskip("wordfreq")
torch = pytest.importorskip("torch")

RECIPE = """
name = "tiny"
steps = 3
synthetic_sheets = 2
font_folders = ["{folder}"]
sources = [
  {{ files = ["mail.pdf"], pages = 2 }},
  {{ files = ["other.pdf"], pages = 1, held_out = true }},
]
languages = {{ en = 1 }}
other_scripts = {{}}
fonts.any = {{ weight = 1, files = ["*.ttf"] }}
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "any.ttf").write_bytes(ImageFont.load_default(10).font_bytes)
    for seed, name in enumerate(("mail.pdf", "other.pdf")):
        (tmp_path / name).write_bytes(generate_mail(2, seed)[0])
    (tmp_path / "recipe.toml").write_text(RECIPE.format(folder=tmp_path.as_posix()))
    return load_recipe(tmp_path / "recipe.toml")


def test_a_recipe_gives_a_model_that_reads(recipe, tmp_path):
    from pss_fast.training.reading.stages import build

    build(recipe, tmp_path, tmp_path / "work", tmp_path / "tiny", torch.device("cpu"))
    transcript = pss_fast.read(tmp_path / "other.pdf", model=tmp_path / "tiny")
    assert transcript.model == "tiny" and not any(page.error for page in transcript.pages)
    assert (tmp_path / "tiny/recogniser-fp16.onnx").exists()


def test_the_labels_are_what_the_bundled_model_reads_in_the_lines(recipe, tmp_path):
    from pss_fast.reading.recogniser import Recogniser
    from pss_fast.training.reading.labelled_lines import real_lines, synthetic_lines
    from pss_fast.training.reading.stages import share_of_lines_right

    for lines in (synthetic_lines(recipe, range(4)), real_lines(recipe.sources[0], tmp_path)):
        with_text = [line for line in lines if line.text]
        assert len(with_text) > 20 and share_of_lines_right(Recogniser(), with_text) > 0.5


def test_the_loss_on_few_classes_has_the_gradient_of_that_on_all():
    from pss_fast.training.reading.fit import _ctc

    logits = torch.randn(20, 30, generator=torch.manual_seed(0), requires_grad=True)
    chances, classes, targets = (
        logits.log_softmax(1),
        torch.tensor([0, 7, 9]),
        torch.tensor([1, 1, 2]),
    )
    ours = _ctc(chances, classes, [12, 8], targets, [2, 1]).sum()
    padded = torch.nn.utils.rnn.pad_sequence(chances.split([12, 8]))
    plain = torch.nn.functional.ctc_loss(padded, classes[targets], [12, 8], [2, 1], reduction="sum")
    found, expected = (
        torch.autograd.grad(loss, logits, retain_graph=True)[0] for loss in (ours, plain)
    )
    assert np.allclose(found, expected, atol=1e-4)


def test_every_invented_line_has_a_label():
    from pss_fast.reading.alphabet import to_symbols
    from pss_fast.training.reading.wording import invent_words

    random = Random(0)
    lines = [invent_words(language, random) for language in ("tr", "el") for _ in range(500)]
    assert sum(to_symbols(" ".join(words)) is not None for words in lines) > 990


def test_the_bundled_recipe_holds_whole_publishers_out():
    sources = load_recipe(BUNDLED).sources
    owners = [
        {s.name.partition("/")[0] for s in sources if s.held_out == side} for side in (False, True)
    ]
    assert owners[1] and not owners[0] & owners[1]
