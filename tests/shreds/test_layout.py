import numpy as np
import pytest
from PIL import Image, ImageDraw

import pss_fast
from pss_fast.metrics.shreds import score_shreds
from pss_fast.shreds.bands import ROWS, ink_view, is_blank
from pss_fast.shreds.paper import outer
from pss_fast.shreds.paper.areas import Clusters
from pss_fast.shreds.paper.blocks import BlockType, LineCodes, block_types
from pss_fast.shreds.paper.lines import Blocks
from pss_fast.shreds.paper.matcher import Matches
from pss_fast.shreds.paper.method import sort_by_layout
from pss_fast.shreds.paper.outer import Mark
from pss_fast.shreds.simulate.shredder import Damage, shred_page
from pss_fast.shreds.simulate.typeset import find_font
from pss_fast.shreds.straighten import straighten

EM = 32


def blocks(ink):
    sides = np.zeros(ink.shape[:2], int)
    return Blocks(ink, sides, sides + ink.shape[2] - 1)


def test_the_five_block_types_and_their_shares():
    ink = np.zeros((5, EM, 24), bool)
    ink[1, 9], ink[2, 9, :8], ink[2, 9, 14:], ink[3, 9, 10:], ink[4, 9, :10] = [True] * 5
    types = block_types(blocks(ink))
    assert types.tolist() == list(BlockType)
    assert outer.shares(np.array([[1, 4, 4, 4, 5]])).ravel().tolist() == [0.8, 0.4]


def test_line_ends_are_told_apart():
    lines = [Image.new("1", (3 * EM, EM)) for _ in range(4)]
    pens = list(map(ImageDraw.Draw, lines))
    for pen in pens:
        pen.rectangle((2, 2, 28, 29), 1)
    pens[1].rectangle((66, 2, 92, 29), 1)
    pens[2].ellipse((68, 21, 76, 29), outline=1)
    pens[3].rectangle((70, 20, 72, 29), 1)
    assert outer.line_ends([blocks(np.array(lines))], 64).tolist() == list(Mark)


def test_a_page_scores_highest_with_its_own_line_starts():
    ends = np.array([Mark.TEXT, Mark.BLANK, Mark.COMMA, Mark.PERIOD, Mark.BLANK, Mark.TEXT])
    own, other, full = np.array([[1, 1, 0, 1, 0, 0], [1, 0, 1, 1, 1, 0], [1] * 6])
    scores = [outer.matching_score(ends, starts) for starts in (own, full, other)]
    assert scores == sorted(scores, reverse=True) and scores[1] == 0


def clusters_of(pages, links):
    """Each strip is its blank lines, of 20. Only the strips in `links` match their next."""
    strips = [blank for page in pages for blank in page]
    types = np.array([[1 if line in blank else 2 for line in range(20)] for blank in strips])
    degrees = np.full((len(strips),) * 2, -1, np.float32)
    degrees[links, np.add(links, 1)] = 0.6
    matches = Matches(degrees, np.ones((len(strips), 2, 20)), broad=100)
    size = len(pages[0])
    pairs = [(at, at + size - 1) for at in range(0, len(strips), size)]
    clusters = Clusters(LineCodes.of(types), matches, pairs)
    return clusters, clusters.grow()


def test_each_area_takes_its_strips():
    first = [{0, 1, 2}, {3}, {3}, {3}, {3, 4, 5}, {3, 4, 5, 6, 7}, {3, 4, 5, 6}]
    second = [{9, 10, 11}, {12}, {12}, {12}, {12, 13, 14}, {12, 13, 14, 15, 16}, {12, 13, 14, 15}]
    clusters, placed = clusters_of([first, second], [0, 1, 7, 8])
    assert clusters.pages.tolist() == [0] * 7 + [1] * 7
    assert placed == {"area 1": 6, "area 2": 10, "area 3": 12, "residual": 14}


def test_a_strip_that_fits_two_pages_equally_stays_out():
    page = [{0, 1, 2}, set(), {3, 4, 5}]
    assert clusters_of([page, page], [0])[0].pages.tolist() == [0, 0, 0, 1, 0, 1]
    assert clusters_of([page, page], np.array([], int))[0].pages.tolist() == [0, -1, 0, 1, -1, 1]


def page_of_strokes(random):
    """Made-up characters on a grid, in indented paragraphs, which needs no font."""
    page, first = Image.new("L", (1630, ROWS), 255), 0
    pen = ImageDraw.Draw(page)
    for top in range(200, 2050, 64):
        last = random.integers(4, 34) if random.random() < 0.25 else 35
        for left in 240 + 33 * np.arange(first, last):
            for y, (a, b) in zip(
                random.integers(30, size=5), random.integers(14, size=(5, 2)), strict=True
            ):
                pen.line((left + a, top + y, left + 30 - b, top + y), 0)
            pen.line((left + 15, top, left + 15, top + 30), 0, 2)
        first = 2 * (last < 35)
    return np.asarray(page)


def test_pages_are_counted_sorted_and_ordered():
    random = np.random.default_rng(0)
    pages = [shred_page(page_of_strokes(random), 197, 3, Damage(), random) for _ in range(3)]
    views = [[v for s in page if not is_blank(v := ink_view(straighten(s), 1))] for page in pages]
    names = [f"{number}-{at}" for number, page in enumerate(views) for at in range(len(page))]
    order = random.permutation(len(names))
    every = [view for page in views for view in page]
    chains = sort_by_layout([every[at] for at in order]).assembly.chains
    found = [[names[order[edge // 2]] for edge in chain] for chain in chains if len(chain) > 8]
    scores = score_shreds(found, [[n for n in names if n[0] == page] for page in "012"])
    assert scores.page_count == 3 and scores.accuracy > 0.97 and scores.neighbour_accuracy > 0.9


def test_simulated_chinese_pages(data, tmp_path):
    try:
        find_font("中文")
    except pss_fast.OptionError as error:
        pytest.skip(str(error))
    text = data / "shreds/chinese_text/luxun_nahan.txt"
    (shredded := pss_fast.shred(text, pages=3, upside_down=0.3, seed=1)).write(tmp_path)
    result = pss_fast.unshred(tmp_path, method="layout")
    scores = score_shreds([page.strips for page in result.pages], shredded.pages)
    assert scores.page_count == 3 and scores.accuracy > 0.97 and scores.neighbour_accuracy > 0.9
    assert "doubtful_edges" in result.as_json()


def test_pages_without_regular_lines_are_refused():
    random = np.random.default_rng(0)
    strips = [(random.random((1800, 20)) > 0.1).astype(np.uint8) * 255 for _ in range(4)]
    with pytest.raises(pss_fast.InputError, match="default method"):
        pss_fast.unshred(strips, method="layout")
