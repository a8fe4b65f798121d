import io
import os
import sys

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageDraw

import pss_fast
from pss_fast import Splitter
from pss_fast.example import example_stream
from pss_fast.pages import TextLine, open_stream
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting import text_sources, typography
from pss_fast.splitting.outer_lines import LEAST_DPI, read_outer_lines
from pss_fast.splitting.page_text import mend_page_number
from pss_fast.splitting.text_layers import is_whole, says_more
from pss_fast.splitting.typography import PAGE_MEASURES, PageMeasures
from samples import add_text, pages_of, pdf_of, saved


def numbered(number, count=3, size=30, spacing=55):
    image = Image.new("L", (1700, 2200), 255)
    draw = ImageDraw.Draw(image)
    for row in range(30):
        text = f"This is line {row + 21} of the report"
        draw.text((200, 250 + spacing * row), text, 0, font_size=size)
    draw.text((200, 2050), "Annual report", 0, font_size=22)
    draw.text((1300, 2050), f"Page {number} of {count}", 0, font_size=22)
    return image


@pytest.fixture(scope="module")
def outer_lines():
    recogniser = Recogniser()

    def read(picture, turns=0):
        (ref,) = open_stream(np.asarray(picture)).pages
        return read_outer_lines(read_bitmap(ref, LEAST_DPI).turned(turns), recogniser)

    return read


@pytest.fixture(scope="module")
def reading_all():
    return Splitter(sure=1)


@pytest.fixture
def pages_read(monkeypatch):
    numbers = []

    def spy(ref, dpi, **options):
        numbers.append(ref.index + 1)
        return read_bitmap(ref, dpi, **options)

    monkeypatch.setattr(text_sources, "read_bitmap", spy)
    return numbers


@pytest.mark.parametrize("turns", range(4))
def test_the_head_and_the_foot_are_read_by_rows(outer_lines, turns):
    lines = outer_lines(np.rot90(np.asarray(numbered(2)), -turns), turns).lines
    body = [f"This is line {row} of the report" for row in (*range(21, 31), *range(46, 51))]
    assert [line.text for line in lines] == [*body, "Annual report Page 2 of 3"]
    assert (lines[0].top, lines[-1].top) == pytest.approx((0.127, 0.942), abs=0.005)


@pytest.mark.parametrize(
    ("line", "count", "is_read"),
    [
        ("The committee met on 12 March, and approved the minutes.", 12, False),
        ("Комиссия собралась 12 марта и утвердила протокол.", 12, False),
        ("Výbor se sešel a schválil zápis z předchozí schůze.", 12, False),
        ("委员会于三月十二日举行会议并批准了上次会议的记录以及今年的预算", 12, False),
        ("1,204.50 17.00 2027-01-04 993.10 4,000", 12, False),
        ("INV-20431 $1,250.00 -310.55 +42.10 12.5% €12,50", 12, False),
        ("Received 12 March 2027", 1, True),
        ("7KH FRPPLWWHH PHW RQ \x14\x15 0DUFK\x0f DQG DSSURYHG", 12, True),
        ("~,;l I1'r: ..w~ tl1c :c,n:~ '.\" ii}~ r.rl_ l", 12, True),
    ],
)
def test_only_a_whole_and_sound_text_layer_stops_the_reader(line, count, is_read):
    layer, read = [TextLine(0.5, line)] * count, [TextLine(0.5, "A line that was read")] * 16
    assert is_whole(layer) != is_read
    assert says_more(read, than=layer) or not is_read


@pytest.mark.parametrize(
    ("read", "mended"),
    [
        ("Page I of l", "Page 1 of 1"),
        ("Part I Seite l von 3", "Part I Seite 1 von 3"),
        ("Minutes I of 2", "Minutes 1 of 2"),
        ("I saw l'article on page 4", "I saw l'article on page 4"),
        ("See the last page. I agree", "See the last page. I agree"),
        ("Annex I of the report", "Annex I of the report"),
    ],
)
def test_a_one_that_is_read_as_a_letter_is_mended_only_in_a_page_number(read, mended):
    assert mend_page_number(read) == mended


def test_typography_tells_type_size_and_spacing_but_not_skew(outer_lines):
    def measures(picture):
        return PageMeasures(*outer_lines(picture).typography[:PAGE_MEASURES])

    plain, larger = measures(numbered(1)), measures(numbered(1, size=36))
    closer = measures(numbered(1, spacing=44))
    skewed = measures(numbered(1).rotate(1.5, Image.Resampling.BICUBIC, fillcolor=255))
    assert larger.type_size - plain.type_size == pytest.approx(3 * np.log(36 / 30), abs=0.2)
    assert closer.line_spacing - plain.line_spacing == pytest.approx(3 * np.log(44 / 55), abs=0.1)
    for name in ("type_size", "line_spacing", "body_width", "row_count"):
        assert getattr(skewed, name) == pytest.approx(getattr(plain, name), abs=0.15)


@pytest.mark.parametrize("text", ["", "7", "One line alone"])
def test_typography_is_finite_on_a_nearly_empty_page(outer_lines, text):
    image = Image.new("L", (1700, 2200), 255)
    ImageDraw.Draw(image).text((800, 2000), text, 0, font_size=30)
    measures = outer_lines(image).typography
    assert measures.shape == (typography.SIZE,)
    assert np.isfinite(measures).all()
    assert measures[0] == bool(text)


def test_only_the_pages_beside_an_uncertain_decision_are_read(splitter, pages_read, monkeypatch):
    monkeypatch.setattr("pss_fast.splitting.read_ahead.ReadAhead.add", lambda *_: None)
    scan = example_stream(documents=12, seed=6)[0]
    looks = Splitter(read=False).split(scan).pages[1:]
    uncertain = [
        p.page for p in looks if 0.5 + abs(p.start_probability - 0.5) < text_sources.READ_BELOW
    ]
    assert pages_read == []
    result = splitter.split(scan)
    assert sorted(pages_read) == sorted({page - back for page in uncertain for back in (0, 1)})
    assert 0 < len(pages_read) < result.page_count


def test_page_numbers_on_a_scan_decide_the_cuts_also_under_a_stamp(splitter):
    pdf = pikepdf.open(
        io.BytesIO(pdf_of([numbered(1, 2), numbered(2, 2), *map(numbered, (1, 2, 3))]))
    )
    for page in pdf.pages:
        add_text(pdf, page, "Received 12 March")
    result = splitter.split(saved(pdf))
    assert pages_of(result) == [[1, 2], [3, 4, 5]]
    assert "page 1 of 3" in result.pages[2].reasons
    assert result.manifest()["settings"] == {}


@pytest.mark.parametrize("count", [None, 1, 11])
def test_no_reason_contradicts_its_decision(reading_all, scan, count):
    for_cut = "first page", "page 1 of", "salutation", "closing phrase", "as a last page"
    against_cut = "following page", "page 2 of", "run on", "runs on", "same header"
    result = reading_all.split(scan, count=count)
    starts = {document.pages[0] for document in result.documents}
    for page in result.pages:
        wrong = against_cut if page.page in starts else for_cut
        assert not [reason for reason in page.reasons if any(words in reason for words in wrong)]
        assert page.reasons


def test_a_feed_workers_and_short_tasks_give_the_scores_of_split(reading_all, scan, monkeypatch):
    result, feed = reading_all.split(scan), reading_all.feed()
    fed = [r.start_probability for d in feed.push(scan) + feed.finish() for r in d.results]
    assert fed == pytest.approx([page.start_probability for page in result.pages], abs=1e-3)
    with Splitter(sure=1, workers=2) as with_workers:
        assert with_workers.split(scan).pages == result.pages
    monkeypatch.setattr(text_sources.ReaderSource, "pages_per_task", 1)
    assert reading_all.split(scan).pages == result.pages


def test_a_page_that_cannot_be_read_is_scored_by_its_look(reading_all, scan, monkeypatch):
    monkeypatch.setattr(text_sources, "read_bitmap", lambda *_, **__: 1 / 0)
    pages, by_look = reading_all.split(scan).pages, Splitter(read=False).split(scan).pages
    assert [p.start_probability for p in pages] == [p.start_probability for p in by_look]
    assert "its text could not be read" in pages[1].reasons


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_crash_in_the_reader_costs_only_that_page_its_text(scan, monkeypatch):
    def failing_with(fault):
        return lambda ref, dpi, **_: fault() if ref.index == 4 else read_bitmap(ref, dpi)

    monkeypatch.setattr(text_sources, "read_bitmap", failing_with(lambda: 1 / 0))
    expected = Splitter(sure=1).split(scan).pages
    monkeypatch.setattr(text_sources, "read_bitmap", failing_with(lambda: os._exit(1)))
    real = pss_fast.runtime.workers.WorkerProcess
    monkeypatch.setattr(  # Only a fork has the patched reader.
        "pss_fast.runtime.workers.WorkerProcess",
        lambda fork, timeout: real(fork=True, timeout=timeout),
    )
    with Splitter(sure=1, workers=1, threads=1) as splitter:
        assert splitter.split(scan).pages == expected


def test_the_flag_overrules_a_profile(run, scan, tmp_path):
    (tmp_path / "job.toml").write_text("read = false")
    common = "split", scan, "--profile", "job.toml", "--dry-run", "--json"
    assert '"read": false' in run(*common).stdout
    assert '"read"' not in run(*common, "--read").stdout


def test_the_published_methods_and_fixed_lengths_read_nothing(scan, pages_read):
    pss_fast.split(scan, method="cluster", count=3)
    Splitter(sure=1, rules=pss_fast.Rules(fixed_pages=2)).split(scan)
    assert pages_read == []


def test_only_the_ends_of_long_rows_are_read_and_no_word_is_cut(outer_lines):
    text = "Alpha beta gamma delta epsilon zeta eta theta iota kappa lambda sigma omega ends here."
    draw = ImageDraw.Draw(image := Image.new("L", (2550, 3300), 255))
    for row in range(12):
        draw.text((200, 300 + 70 * row), text, 0, font_size=44)
    for left, cell in (100, text[:40]), (1150, "Page 2 of 3"), (1600, text[:40]):
        draw.text((left, 3100), cell, 0, font_size=44)
    first, *_, inner, _, _, foot = (
        line.text for line in outer_lines(np.asarray(image) > 127).lines
    )
    assert first.startswith("Alpha beta gamma") and first.endswith("ends here.")
    assert "kappa" not in first and set(first.split()) <= set(text.split())
    assert f"{text} ".startswith(f"{inner} ") and 20 < len(inner) < 45
    assert "Page 2 of 3" in foot
