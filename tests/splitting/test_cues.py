import pytest

from pss_fast.pages import TextLine
from pss_fast.splitting.cues import Cues, describe, text_cues
from pss_fast.splitting.page_text import read_page_text

PROSE = "the supplier will review the revised schedule before the end of"


def page(*lines):
    return read_page_text([TextLine(0.5, "Some ordinary words."), *(TextLine(*x) for x in lines)])


@pytest.mark.parametrize(
    "footer",
    [
        "Page 2 of 3",
        "PAGE: 2/3",
        "Seite 2 von 3",
        "Pagina 2 van 3",
        "Página 2 de 3",
        "2 / 3",
        "2 of 3 14.10.2025 22:31",
        "第2页 共3页",
    ],
)
def test_page_k_of_n(footer):
    assert page((0.95, footer)).page_of == (2, 3)


@pytest.mark.parametrize("footer", ["- 7 -", "7", "Page 7", "Annual report, pag. 7"])
def test_plain_page_numbers(footer):
    assert page((0.95, footer)).number == 7


@pytest.mark.parametrize("line", [(0.95, "2/3/2024"), (0.95, "2024"), (0.5, "7"), (0.95, "7.50")])
def test_dates_and_amounts_are_no_page_numbers(line):
    assert page(line).number is None


def test_numbers_that_run_on_and_that_restart():
    one, two = page((0.95, "Page 1 of 2")), page((0.95, "Page 2 of 2"))
    assert describe(text_cues(one, two), two) == ((), ("page 2 of 2", "the page numbers run on"))
    restart = text_cues(two, one)
    assert (restart.previous_was_last, restart.number_breaks, restart.number_follows) == (1, 1, 0)


def test_a_sentence_runs_on_past_a_footer_and_a_header():
    margins = (
        (0.06, "Example Freight Ltd, Terms of Delivery"),
        (0.92, "Registered Office Exampleton"),
    )
    following = page(*margins, (0.15, "the quarter, as agreed at the meeting."))
    cues = text_cues(page(*margins, (0.85, PROSE)), following)
    assert (cues.sentence_runs_on, cues.same_header) == (1, 1)
    assert not text_cues(page(*margins, (0.85, PROSE + " May.")), following).sentence_runs_on


def test_without_text_there_is_no_cue():
    assert text_cues(None, None) == Cues()


@pytest.mark.parametrize(
    ("last", "first"), [("b)", "c)"), ("(iv)", "(v)"), ("3.2", "3.3"), ("Art. 2º", "Art. 3º")]
)
def test_numbered_parts_run_on(last, first):
    before, here = page((0.8, f"{last} the terms")), page((0.2, f"{first} the fees"))
    assert "the section numbers run on" in describe(text_cues(before, here), here).against_cut
    assert "the section numbers run on" not in describe(text_cues(here, before), before)


def test_a_template_with_other_numbers():
    first = page((0.1, "Invoice 40217, sheet 1"))
    assert text_cues(first, page((0.1, "Invoice 40218, sheet 1"))).top_numbers_change
    assert not text_cues(first, page((0.1, "Invoice 40217, sheet 2"))).top_numbers_change


def test_ocr_noise_is_no_text():
    assert read_page_text([TextLine(0.3, ". ,"), TextLine(0.9, "i")]) is None
