import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn import metrics

from pss_fast import InputError, OptionError, evaluate_regions
from pss_fast.metrics.masks import confusion, score_confusion
from pss_fast.regions.labelme import class_names, find_labels
from pss_fast.regions.shapes import CLASSES, Region, draw_mask
from screens import REGIONS, SHOT, labelled, shape

SQUARE = [[0, 0], [9, 9]]


def test_later_shapes_cover_earlier_ones_and_corners_come_in_any_order(tmp_path):
    shapes = [
        shape("advert", [[40, 40], [0, 0]]),
        shape("Menu", [[0, 0], [20, 0], [0, 20]], "polygon"),
        shape("_background_", [[30, 30], [40, 30], [40, 40], [30, 40]]),
    ]
    (file,) = find_labels([labelled(tmp_path, shapes=shapes)])
    classes = class_names([file])
    assert classes == ("background", "menu", "advert")
    mask = draw_mask(file.regions, file.size, classes)
    assert [mask.getpixel(at) for at in ((2, 2), (19, 19), (35, 35), (40, 5))] == [1, 2, 0, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"imagePath": "gone.png"}, "its image gone.png is missing"),
        ({"imageWidth": 640}, "is for an image of 640 x 800, but page.png is 1280 x 800"),
        (
            {"imageWidth": 2560, "shapes": [shape("logo", [[0, 0], [2000, 9]])]},
            r"shape 1 \(logo\) is the first to reach outside",
        ),
        (
            {"shapes": [shape("logo", SQUARE), shape("menu", SQUARE, "polygon")]},
            r"shape 2 \(menu\): a polygon needs 3 or more points, and this has 2",
        ),
        ({"shapes": [shape("logo", [[1, 1]])]}, r"shape 1 \(logo\): a rectangle needs 2"),
        ({"shapes": [shape("logo", SQUARE, "circle")]}, r"shape 1 \(logo\) is a circle"),
        ({"shapes": [shape(" ", SQUARE)]}, "shape 1 has no label"),
        ({"shapes": [shape("logo", [[0, 0], [float("nan"), 1]])]}, "pairs of numbers"),
        ({"shapes": [shape("ad", SQUARE), shape("Ad", SQUARE)]}, "shape 2: 'Ad' is spelled"),
        ({"pss_fast": {"format": 2}}, "has format 2"),
    ],
)
def test_a_faulty_file_is_named_with_its_shape(tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"page\.json.*{message}"):
        class_names(find_labels([labelled(tmp_path, **changes).parent]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_read(tmp_path, encoding):
    path = labelled(tmp_path, imagePath="..\\shots\\page.png")
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding, newline="\r\n")
    (file,) = find_labels([tmp_path])
    assert (file.image, file.regions) == (tmp_path / "page.png", REGIONS)


def test_the_image_inside_a_file_serves(tmp_path):
    data = base64.b64encode(SHOT.read_bytes()).decode()
    (file,) = find_labels([labelled(tmp_path, imagePath="gone.png", imageData=data)])
    assert (file.image, file.size) == (SHOT.read_bytes(), (1280, 800))


@given(st.lists(st.floats(-5, 25).map(lambda side: round(side, 1) + 0.02), min_size=4, max_size=4))
def test_a_rectangle_takes_the_pixels_whose_centres_it_holds(sides):
    left, top, right, bottom = (region := Region.of_box("logo", sides)).box
    y, x = np.mgrid[:20, :20] + 0.5
    expected = (left < x) & (x < right) & (top < y) & (y < bottom)
    np.testing.assert_array_equal(draw_mask([region], (20, 20), CLASSES), expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_measures_are_those_of_scikit_learn(seed):
    true, said = np.random.default_rng(seed).integers(0, 4, (2, 30, 40), np.uint8)
    scores = score_confusion(confusion(Image.fromarray(true), Image.fromarray(said), 5), CLASSES)
    pair = true.ravel(), said.ravel()
    precision, recall, f1, pixels = metrics.precision_recall_fscore_support(*pair)
    ious = metrics.jaccard_score(*pair, average=None)
    expected = np.transpose([precision, recall, f1, f1, ious, pixels])
    np.testing.assert_allclose(list(scores.classes.values()), expected)
    assert scores[:2] == pytest.approx((metrics.accuracy_score(*pair), ious.mean()))


def test_stored_results_score_as_the_model_does(finder, tmp_path, out):
    truth = labelled(tmp_path / "truth").parent
    finder.find(truth / "page.png").write(out)
    assert evaluate_regions(out, truth) == evaluate_regions(truth, finder=finder)
    with pytest.raises(OptionError, match="uncorrected"):
        evaluate_regions(out, finder=finder)
    labelled(truth, "other")
    with pytest.raises(InputError, match=r"no result for .*other\.json"):
        evaluate_regions(out, truth)
