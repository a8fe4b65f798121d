import pytest
from PIL import Image

import pss_fast

pytest.importorskip("torch")


def test_the_head_of_a_first_page_speaks_for_it(example):
    long = max(example[1], key=len)
    first, following = pss_fast.explain(example[0], long[:2])
    assert first.start_probability > 0.5 > following.start_probability
    upper, lower = first.heat.reshape(2, -1).sum(axis=1)
    assert upper > max(lower, 0)


def test_the_command_writes_a_picture_for_each_page_and_replaces_none(run, scan, out):
    assert run("explain", scan, 1, 2).returncode == 0
    assert [Image.open(path).mode for path in out.iterdir()] == ["RGB", "RGB"]
    assert "use --force" in run("explain", scan, 2).stderr
    assert "there is no page 99" in run("explain", scan, 99).stderr
