"""Finding dates in a text, and choosing the document's own. Pages are given as their words."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_fast.splitting.indexing.dates import find_dates
from pss_fast.splitting.indexing.own_date import find_own_date
from samples import phrases_of

FORMS = ["%Y-%m-%d", "%d.%m.%Y", "%d. %B %Y", "%B %d, %Y", "%d-%b-%Y", "%d%b%Y", "%Y/%m/%d"]


@given(st.dates(date(1950, 1, 1), date(2026, 12, 31)), st.sampled_from(FORMS))
def test_a_date_is_read_back_from_each_usual_form(day, form):
    (found,) = find_dates(f"No. 17 of {day.strftime(form)}, 14:05")
    assert found.read("dmy") == day


@pytest.mark.parametrize(
    "text",
    [
        "5. März 2019",
        "5 mars 2019",
        "5 de marzo de 2019",
        "5 marca 2019",
        "5 марта 2019",
        "March 5th, 2019",
        "05Mar' 19 08:13",
        "O5.03.2O19",
        "05,03.2019",
        "22:5905.03.19",
    ],
)
def test_other_languages_and_misreadings(text):
    assert [found.read("dmy") for found in find_dates(text)] == [date(2019, 3, 5)]


@pytest.mark.parametrize(
    "text", ["31.02.2019", "1,20 3,40 5,60", "192.168.10.12", "DE89-3704-0044", "201/113/40209"]
)
def test_other_numbers_are_no_dates(text):
    assert not list(find_dates(text))


def own(*texts, order=None):
    found = find_own_date(phrases_of(*texts), order, is_first=True)
    return found and (found.value or found.reason)


@pytest.mark.parametrize(
    "texts",
    [
        [(10, 10, "Due date: 01.04.2026"), (10, 14, "Invoice date: 05.03.2026")],
        [(10, 10, "Lieferdatum"), (50, 10, "01.03.2026"), (10, 12, "Datum"), (50, 12, "5.3.26")],
        [(10, 10, "Order date"), (50, 10, "Date"), (10, 12, "1 Feb 2026"), (50, 12, "5 Mar 2026")],
        [(60, 20, "Lyon, le 5 mars 2026"), (10, 40, "Votre lettre du 2 mars 2026")],
        [(10, 5, "Period 01.02.2026 - 28.02.2026"), (10, 80, "05.03.26 14:02")],
        [(10, 10, "Date: 05/03/2026"), (10, 20, "Due 31/03/2026")],
        [(10, 10, "Date: 03/05/2026"), (10, 20, "Springfield, IL 62701")],
        [(10, 10, "Facture"), (10, 20, "Date: 05/03/2026")],
    ],
)
def test_the_documents_own_date_is_chosen(texts):
    assert own(*texts) == "2026-03-05"


def test_a_date_that_reads_both_ways_needs_an_order():
    line = 10, 10, "Date: 05/03/2026"
    assert "more than one order" in own(line)
    assert (own(line, order="dmy"), own(line, order="mdy")) == ("2026-03-05", "2026-05-03")
    assert own((10, 10, "Date: 25/03/2026"), order="mdy") == "2026-03-25"


def test_no_date_is_guessed():
    assert own((10, 10, "Payment is due 05.03.2026")) is None
    assert own((10, 10, "as we told you when we met on 5 March 2026, the goods are sold")) is None
    assert "may be" in own((10, 10, "Date: 05.03.2026"), (50, 10, "Date: 06.03.2026"))


def test_a_date_that_may_have_its_year_first_needs_an_order():
    assert not own((10, 10, "Date: 26-03-12")).startswith("20")
    assert own((10, 10, "Date: 26-03-12"), order="dmy") == "2012-03-26"
