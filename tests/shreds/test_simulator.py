import json

import numpy as np
import pytest

import pss_fast
from pss_fast.metrics.shreds import score_shreds
from pss_fast.shreds.simulate import typeset
from pss_fast.shreds.simulate.shredder import NO_DAMAGE, Damage
from pss_fast.shreds.straighten import paper_of
from shredded import page, prose, strips_of


def test_undamaged_strips_are_the_page():
    assert np.array_equal(np.hstack(strips_of(1, NO_DAMAGE))[..., 0], page(1))


def test_damage_is_seeded_and_loses_paper():
    lossy = Damage(0, 0, 0, 0.3, 0.5)
    first, again, other = strips_of(1, lossy), strips_of(1, lossy), strips_of(2, lossy)
    assert all(map(np.array_equal, first, again)) and first[3].tobytes() != other[3].tobytes()
    assert 0.9 < sum(paper_of(strip).sum() for strip in first) / page(1).size < 0.99


def test_no_chinese_line_starts_with_closing_punctuation():
    paragraph = "他说：“好，好。”我们就走了，" * 30  # noqa: RUF001
    lines = [units for units, _ in typeset._lines([paragraph], len, 1, 20, typeset.Style())]
    assert "".join(text for units in lines for _, text in units) == paragraph
    assert [units[0][0] for units in lines[:2]] == [2, 0]
    assert not any(units[0][1][0] in "，。”：" for units in lines)  # noqa: RUF001
    assert {round(units[-1][0] + len(units[-1][1]), 6) for units in lines[:-1]} == {20}


def test_from_a_text_to_its_scores(run, tmp_path):
    (tmp_path / "a.txt").write_text("\r\n".join(prose(1)), "utf-8-sig")
    assert run("shred", "a.txt", "-o", "s", "--pages", 1, "--width", 12).returncode == 0
    assert "page-001.png" in run("unshred", "s", "-o", "o").stdout
    done = run("evaluate", "o/pages.json", "--labels", "s/truth.json", "--json")
    assert json.loads(done.stdout)["scores"]["neighbour_accuracy"] == 1
    assert "not empty" in run("shred", "a.txt", "-o", "s").stderr


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "nothing to shred"),
        ("中文".encode("gbk"), {}, "UTF-8"),
        (b"a", {"width": 0}, "width"),
        (b"a", {"missing": 1}, "missing"),
        (b"a", {"font": "absent.ttf"}, "absent.ttf"),
    ],
)
def test_wrong_input_is_named(tmp_path, content, options, message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(pss_fast.PssFastError, match=message):
        pss_fast.shred(tmp_path / "a.txt", **options)


def test_the_measures():
    truth = [list("abcd"), list("efg")]
    assert score_shreds(truth[::-1], truth)[:2] == (1, 1)
    assert score_shreds(truth[::-1], truth).neighbour_accuracy == 1
    scores = score_shreds([["a", "b", "blank", "g"], ["e", "f"], ["c"]], truth)
    assert scores == (4 / 7, pytest.approx(8 / 9), None, 2 / 6, 3, 2, 1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"pages": [{"strips": ["a", "a"]}]}, "twice"),
        ({"pages": [{"strips": ["z"]}]}, "another pile"),
        ({"pages": [["a"]]}, "expected"),
        ({"format": 2, "pages": []}, "format 2"),
    ],
)
def test_wrong_labels_are_named(tmp_path, labels, message):
    (tmp_path / "r.json").write_text(json.dumps({"pages": [{"strips": ["a"]}], "unplaced": []}))
    (tmp_path / "l.json").write_text(json.dumps(labels))
    with pytest.raises(pss_fast.InputError, match=message):
        pss_fast.evaluate_shreds(tmp_path / "r.json", tmp_path / "l.json")
