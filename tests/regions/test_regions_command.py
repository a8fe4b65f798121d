import json

import numpy as np
import pytest
from PIL import Image

from pss_fast import OutputError
from pss_fast.regions.labelme import find_labels
from pss_fast.regions.shapes import CLASSES, draw_mask
from samples import edit
from screens import SHOT, labelled


def test_the_command_writes_three_files_for_each_and_goes_on_after_a_bad_one(run, tmp_path, out):
    for name in ("in/a.png", "in/a.webp", "in/deep/a.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(SHOT.read_bytes())
    (tmp_path / "in/0.png").touch()
    done = run("regions", "in", "-o", out)
    assert (done.returncode, "0.png: the file is empty" in done.stderr) == (1, True)
    stems, endings = ("a", "a_2", "deep/a"), (".json", ".mask.png", ".overlay.png")
    written = {file.relative_to(out).as_posix() for file in out.rglob("*.*")}
    assert written == {stem + ending for stem in stems for ending in endings}
    (labels,) = find_labels([out / "deep"])
    assert labels.image.resolve() == tmp_path / "in/deep/a.png"
    with Image.open(out / "deep/a.mask.png") as mask:
        assert (mask.mode, np.unique(mask).tolist()) == ("P", [0, 1, 2, 3, 4])
        np.testing.assert_array_equal(mask, draw_mask(labels.regions, labels.size, CLASSES))


def test_force_replaces_a_result_but_never_labels(finder, tmp_path, out):
    page = finder.find(SHOT)
    path = page.write(out)
    with pytest.raises(OutputError, match="exists"):
        page.write(out)
    assert page.write(out, force=True) == path
    edit(path, shapes=[])
    for taken in (path, labelled(tmp_path / "truth", "site")):
        before = taken.read_bytes()
        with pytest.raises(OutputError, match="never replaced"):
            page.write(taken.parent, force=True)
        assert taken.read_bytes() == before


def test_a_second_run_in_place_does_not_take_its_own_pictures(finder, tmp_path):
    (tmp_path / "a.png").write_bytes(SHOT.read_bytes())
    for force in (False, True):
        (outcome,) = finder.find_all(tmp_path, tmp_path, force=force)
        assert outcome.file == tmp_path / "a.json"


def test_a_picture_in_memory_goes_into_its_label_file(finder, out):
    (labels,) = find_labels([finder.find(SHOT.read_bytes()).write(out)])
    assert labels.image.startswith(b"\x89PNG")


def test_evaluate_knows_labelme_files(run, tmp_path):
    labelled(tmp_path / "truth")
    scores = json.loads(run("evaluate", "truth", "--json").stdout)["scores"]
    assert (tuple(scores["classes"]), scores["mean_iou"] > 0.8) == (CLASSES, True)
