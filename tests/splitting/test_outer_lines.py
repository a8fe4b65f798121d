import io

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageDraw

import pss_fast
from pss_fast import OptionError, Profile, Splitter
from pss_fast.pages import TextLine, open_stream
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting import outer_lines
from pss_fast.splitting.outer_lines import better_than_layer, read_outer_lines
from samples import add_text, pages_of, pdf_of, saved


def numbered(number, count=3):
    image = Image.new("L", (1700, 2200), 255)
    draw = ImageDraw.Draw(image)
    for row in range(30):
        draw.text((200, 250 + 55 * row), f"This is line {row + 21} of the report", 0, font_size=30)
    draw.text((200, 2050), "Annual report", 0, font_size=22)
    draw.text((1300, 2050), f"Page {number} of {count}", 0, font_size=22)
    return image


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser()


@pytest.fixture(scope="module")
def reading():
    return Splitter(read=True)


@pytest.mark.parametrize("turns", range(4))
def test_the_head_and_the_foot_are_read_by_rows(recogniser, turns):
    (ref,) = open_stream(np.rot90(np.asarray(numbered(2)), -turns)).pages
    lines = read_outer_lines(ref, turns, recogniser)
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
        ("Received 12 March 2027", 1, True),
        ("7KH FRPPLWWHH PHW RQ \x14\x15 0DUFK\x0f DQG DSSURYHG", 12, True),
        ("~,;l I1'r: ..w~ tl1c :c,n:~ '.\" ii}~ r.rl_ l", 12, True),
    ],
)
def test_only_a_whole_and_sound_text_layer_stops_the_reader(recogniser, line, count, is_read):
    (ref,) = open_stream(np.asarray(numbered(1))).pages
    lines = better_than_layer(ref, [TextLine(0.5, line)] * count, 0, recogniser)
    assert (lines is not None) == is_read


def test_page_numbers_on_a_scan_decide_the_cuts_also_under_a_stamp(reading):
    pdf = pikepdf.open(
        io.BytesIO(pdf_of([numbered(1, 2), numbered(2, 2), *map(numbered, (1, 2, 3))]))
    )
    for page in pdf.pages:
        add_text(pdf, page, "Received 12 March")
    result = reading.split(saved(pdf))
    assert pages_of(result) == [[1, 2], [3, 4, 5]]
    assert "page 1 of 3" in result.pages[2].reasons
    assert result.manifest()["settings"] == {"read": True}


def test_a_feed_and_workers_give_the_scores_of_split(reading, scan):
    result, feed = reading.split(scan), reading.feed()
    assert [document.pages for document in feed.push(scan) + feed.finish()] == pages_of(result)
    with Profile.of(read=True).splitter(workers=2) as with_workers:
        assert with_workers.split(scan).pages == result.pages


def test_a_page_that_cannot_be_read_is_scored_by_its_look(reading, splitter, scan, monkeypatch):
    monkeypatch.setattr(outer_lines, "read_bitmap", lambda *_: 1 / 0)
    assert reading.split(scan).pages == splitter.split(scan).pages


def test_the_flag_overrules_a_profile(run, scan, tmp_path):
    (tmp_path / "job.toml").write_text("read = true")
    common = "split", scan, "--profile", "job.toml", "--dry-run", "--json"
    assert '"read": true' in run(*common).stdout
    assert '"read": true' not in run(*common, "--no-read").stdout


def test_the_published_methods_read_nothing(scan):
    with pytest.raises(OptionError, match="uses no text"):
        pss_fast.split(scan, method="cluster", read=True)
