import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pss_fast
from pss_fast.metrics.masks import confusion, score_confusion
from pss_fast.regions import screenshot as reading
from pss_fast.regions.boxes import _best_run, find_boxes
from pss_fast.regions.model import DEFAULT_MODEL, RegionModel
from pss_fast.regions.screenshot import read_screenshot, shrink
from pss_fast.regions.shapes import CLASSES, draw_mask
from pss_fast.regions.tiles import run_tiled
from samples import encoded, saved, scanned_pdf
from screens import REGIONS, SHOT, screenshot


def mean_iou(page, scale=1):
    truth = draw_mask([region.scaled(scale) for region in REGIONS], page.size, CLASSES)
    return score_confusion(confusion(truth, page.mask(), 5), CLASSES).mean_iou


@pytest.mark.parametrize("density", [0.5, 1, 2, 3])
def test_the_regions_are_found_at_any_density(finder, density):
    size = int(1280 * density), int(800 * density)
    page = finder.find(screenshot().resize(size, Image.Resampling.LANCZOS))
    assert (page.density, page.mask().size, page.mask().mode) == (density, size, "P")
    assert mean_iou(page, density) > 0.8


def test_a_wide_window_is_not_taken_for_a_dense_screen(finder):
    (wide := Image.new("RGB", (2560, 1440), "white")).paste(screenshot(), (640, 0))
    assert finder.find(wide).density == 1


def test_tiles_leave_no_seam():
    model = RegionModel(DEFAULT_MODEL, "cpu")
    pixels = np.tile(shrink(screenshot(), 0.5)[:, 60:380], (8, 1, 1))[:3111]
    whole, tiled = (run_tiled(model._run, pixels, model.spec.reach, n) for n in (10**8, 1))
    np.testing.assert_allclose(tiled, whole, atol=1e-6)


def test_a_transparent_screenshot_is_the_same_page(finder):
    pixels = np.array(screenshot("RGBA"))
    pixels[(pixels == 255).all(2)] = 0  # black, and not to be seen
    assert finder.find(encoded(Image.fromarray(pixels), "PNG")).regions == finder.find(SHOT).regions


def test_light_letters_on_nothing_get_a_dark_canvas():
    letters = Image.new("RGBA", (660, 130), "white")
    letters.putalpha(screenshot("L").crop((140, 525, 800, 655)).point(lambda value: 255 - value))
    pixels = shrink(read_screenshot(letters), 1)
    assert pixels.min() < 30 < 190 < pixels.max()


@pytest.mark.parametrize("mode", ["L", "P", "CMYK", "LA"])
def test_other_kinds_of_pixel_serve(finder, mode):
    assert mean_iou(finder.find(encoded(screenshot(mode), "TIFF"))) > 0.7


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 2)])
def test_a_sliver_gets_a_mask_of_its_size(finder, size):
    page = finder.find(Image.new("RGB", size, "white"))
    assert page.mask().size == page.overlay().size == size


def test_shrinking_band_by_band_is_shrinking_at_once(monkeypatch):
    monkeypatch.setattr(reading, "BAND_PIXELS", 100_000)
    expected = screenshot().resize((474, 296), Image.Resampling.LANCZOS)
    np.testing.assert_allclose(shrink(screenshot(), 0.37), np.asarray(expected), atol=1)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda: saved(scanned_pdf()), "is a PDF"),
        (lambda: SHOT.read_bytes()[:5000], "cannot be decoded"),
        (lambda: encoded(Image.new("1", (17_000, 9)), "PNG"), "the limits are 16,384 across"),
    ],
)
def test_what_is_no_screenshot_is_refused(finder, source, message):
    with pytest.raises(pss_fast.InputError, match=message):
        finder.find(source())


def test_a_picture_in_memory_is_not_drawn_on(finder):
    finder.find(image := screenshot("RGBA")).overlay()
    assert image == screenshot("RGBA")


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=12))
def test_the_best_run_is_the_best_of_all(gains):
    sums = (sum(gains[a:b]) for a in range(len(gains)) for b in range(a + 1, len(gains) + 1))
    assert sum(gains[_best_run(np.array(gains))]) == max(sums)


def test_boxes_rebuild_a_caption_on_a_picture_and_a_bent_paragraph():
    cells = np.zeros((60, 60), int)
    cells[2:30, 2:50], cells[20:26, 5:30] = 4, 2
    cells[35:58, 2:20] = cells[50:58, 2:55] = 2
    found = find_boxes(np.eye(5, dtype=np.float32)[cells].transpose(2, 0, 1), 3)
    regions = [pss_fast.Region.of_box(CLASSES[number], box) for number, box, _ in found]
    np.testing.assert_array_equal(draw_mask(regions, (60, 60), CLASSES), cells)
    assert len(regions) == 4


def test_pages_group_by_layout_whatever_their_colours():
    def page(is_moved, order):
        pixels = np.array(screenshot())[..., order]
        if is_moved:  # the menu above the logo, and the columns the other way round
            pixels[:145] = np.roll(pixels[:145], 45, 0)
            pixels[150:700, 140:1180] = np.roll(pixels[150:700, 140:1180], 340, 1)
        return pixels

    pages = [page(moved, order) for order in ([0, 1, 2], [2, 0, 1]) for moved in (False, True)]
    grouping = pss_fast.Grouper(encoder="regions").group(pages, count=2)
    assert [item.group for item in grouping.items] == [0, 1, 0, 1]
    assert pss_fast.Grouper(encoder="regions").group([*pages, pages[0]]).groups == []
