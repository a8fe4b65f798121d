"""The separators that take an option: blank and coloured sheets, words and other patch codes."""

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageDraw, ImageOps

from pss_fast import OptionError, Profile, Rules, Splitter
from pss_fast.example.codes import on_paper, patch_modules, with_code, with_words
from pss_fast.pages.paper_colour import paper_tone
from pss_fast.pages.patch_bars import PATCH_CODES, find_patches
from samples import add_text, encoded, letter, pages_of, pdf_of, saved

WHITE, LETTER = Image.new("L", (850, 1100), 255), letter().resize((850, 1100))
PINK, YELLOWED = (250, 200, 215), (228, 208, 165)
WORD = with_words(WHITE, "NEXT DOCUMENT", 36)


@pytest.fixture(scope="module")
def split():
    splitter = Splitter(read=False)
    return lambda pages, **rules: splitter.with_rules(Rules(only_separators=True, **rules)).split(
        pages
    )


def doubts(result):
    return [page.page for page in result.pages if page.doubtful]


def bars(name, length=200, on=WHITE):
    return with_code(on, patch_modules(PATCH_CODES[name]), (20.3, length), (0.02, 0.5))


def test_nothing_separates_unless_asked_for(split):
    result = split([LETTER, WHITE, on_paper(WHITE, PINK), WORD, bars("2")])
    assert (pages_of(result), doubts(result)) == ([[1, 2, 3, 4, 5]], [])


def test_each_kind_separates_and_is_named(split):
    pages = [LETTER, WHITE, LETTER, on_paper(WHITE, PINK), LETTER, WORD, LETTER, bars("2"), LETTER]
    rules = {"separator_text": "next document", "patch_codes": "2,t"}
    result = split(pages, blank_separators=True, colour_separators=True, **rules)
    assert (pages_of(result), doubts(result)) == ([[1], [3], [5], [7], [9]], [])
    reasons = ["blank sheet", "coloured sheet", 'separator text "NEXT DOCUMENT"', "Patch-2 bars"]
    assert [page.reasons[0] for page in result.pages[1::2]] == reasons
    assert result.manifest()["warnings"] == []


def test_a_blank_sheet_is_found_in_two_passes(split):
    pages = [LETTER, WHITE, LETTER, WHITE, WHITE, WHITE]
    result = split(pages, blank_separators=True, two_pass="in-order", separators=False)
    assert (pages_of(result), result.left_out) == ([[1, 4], [3, 6]], [2, 5])


def test_a_feed_delivers_a_document_at_its_separator(splitter):
    rules = Rules(only_separators=True, blank_separators=True, separator_text="NEXT DOCUMENT")
    feed = splitter.with_rules(rules).feed()
    settled = [[d.pages for d in feed.push(page)] for page in (LETTER, WHITE, LETTER, WORD)]
    assert settled == [[], [[1]], [], [[3]]]


@pytest.mark.parametrize(
    ("colour", "tone"),
    [
        *((c, "coloured") for c in (PINK, (200, 225, 245), (205, 240, 205), (255, 250, 160))),
        *((c, "plain") for c in (YELLOWED, (215, 212, 200), (250, 246, 225), (240, 243, 252))),
        ((225, 190, 130), "tinted"),  # as packing paper is
    ],
)
def test_dyed_paper_is_told_from_aged_paper(colour, tone):
    assert paper_tone(np.full((60, 60, 3), colour, np.uint8)) == tone


def test_only_an_empty_and_even_coloured_sheet_is_left_out(split):
    sky = ImageOps.colorize(Image.linear_gradient("L"), (120, 170, 235), (170, 200, 240))
    pages = [
        on_paper(with_words(WHITE, "7", 10, (0.5, 0.95)), PINK),
        on_paper(WHITE, YELLOWED),
        sky.resize(WHITE.size),
        on_paper(WHITE, (225, 190, 130)),
        encoded(ImageOps.expand(on_paper(WHITE, (200, 45, 50)), 50, "white"), "JPEG"),
    ]
    result = split(pages, colour_separators=True)
    assert (result.left_out, doubts(result)) == ([5], [3, 4])


def test_the_empty_back_of_a_coloured_form_separates_nothing(split):
    form, empty = on_paper(LETTER, PINK), on_paper(WHITE, PINK)
    result = split([form, empty, form, empty, empty, empty], colour_separators=True, duplex=True)
    assert (pages_of(result), doubts(result)) == ([[1, 2, 3, 4]], [])


def test_a_scan_without_colour_is_pointed_out(split):
    def warnings(paper):
        pages = [on_paper(LETTER, paper), on_paper(WHITE, paper)]
        return " ".join(split(pages, colour_separators=True).manifest()["warnings"])

    assert "no colour" in warnings((200, 200, 200))
    assert "no colour" not in warnings((250, 248, 240))


def test_the_word_is_read_however_it_lies(split):
    pages = [
        *(WORD.rotate(degrees, expand=True, fillcolor=255) for degrees in (90, 183, 262)),
        with_words(WHITE, "Next\ndocument", 14),
        with_words(WORD, "NEXT DOCUMENT", 24, (0.5, 0.1)),
        with_words(WHITE, "END", 220),
        with_words(WHITE, "END", 36, (0.3, 0.2)).rotate(
            10, Image.Resampling.BILINEAR, fillcolor=255
        ),
    ]
    assert split(pages, separator_text="NEXT DOCUMENT|END").left_out == [1, 2, 3, 4, 5, 6, 7]


def test_a_page_with_more_than_the_word_is_kept(split):
    ImageDraw.Draw(signed := WORD.copy()).line([(300, 800), (380, 760), (450, 820)], 120, 2)
    pages = [
        with_words(LETTER, "NEXT DOCUMENT", 24, (0.5, 0.1)),
        with_words(WHITE, "Dear Sir,\nWe will sign the next document in May.\nYours", 12),
        with_words(WHITE, "See next document", 14),
        signed,
        with_words(WORD, "Put this sheet between two files.", 12, (0.5, 0.7)),
    ]
    result = split(pages, separator_text="NEXT DOCUMENT")
    assert (pages_of(result), doubts(result)) == ([[1, 2], [3], [4], [5]], [3, 4, 5])
    assert split(pages, separator_text="NEXT DOCUMENT", printed_separators=True).left_out == [4, 5]


def test_the_text_layer_gives_the_word_but_hides_no_print(split, tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(pdf_of([WHITE, with_words(WHITE, "Paid", 12)]))
    with pikepdf.open(path) as pdf:
        for page in pdf.pages:
            add_text(pdf, page, "SEPARATOR")  # which is invisible, and so not for the reader
        result = split(saved(pdf), separator_text="SEPARATOR")
    assert (result.left_out, doubts(result)) == ([1], [2])


@pytest.mark.parametrize(
    ("name", "alike"), [("1", "16"), ("2", "2"), ("3", "3T"), ("4", "4"), ("6", "16"), ("T", "3T")]
)
def test_a_patch_code_is_told_from_all_but_itself_upside_down(name, alike):
    picture = np.asarray(bars(name, 60))
    for turned in (picture, np.rot90(picture)):
        assert "".join(code for code in PATCH_CODES if find_patches(turned, 100, [code])) == alike


def test_a_form_with_patch_bars_is_kept(split):
    pages = [
        with_words(bars("4"), "Divider", 24),
        bars("6", 55).rotate(8, Image.Resampling.BILINEAR, fillcolor=255),
        bars("4", on=LETTER),
        with_words(bars("4"), "Received on 3 May", 11),
        with_words(bars("4", 60), "Annex B", 24),
        bars("2"),
    ]
    result = split(pages, patch_codes="1,4", separators=False)
    assert (pages_of(result), doubts(result)) == ([[3], [4], [5, 6]], [3, 4, 5])


@pytest.mark.parametrize(
    "rules",
    [{"patch_codes": "2,5"}, {"patch_codes": 2}, {"separator_text": "("}, {"separator_text": ".*"}],
)
def test_a_wrong_option_is_named(rules):
    with pytest.raises(OptionError, match=next(iter(rules))):
        Rules(**rules)


def test_a_job_profile_takes_them(tmp_path):
    (path := tmp_path / "job.toml").write_text("patch-codes = '2, t'\ncolour_separators = true")
    assert Profile.load(path).rules.patch_names == ["2", "T"]
