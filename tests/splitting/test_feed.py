import gc
import io
import tracemalloc

import numpy as np
import pikepdf
import pytest
from PIL import Image

import pss_fast
from pss_fast import InputError, OptionError, Rules
from pss_fast.example.mail import generate_mail
from samples import encoded, labelled, saved, sheet


def pushed(feed, pages):
    return [document for page in pages for document in feed.push(page)] + feed.finish()


def cuts(documents):
    return [document.pages for document in documents]


def test_a_long_stream_with_text_is_cut_as_in_one_call(splitter):
    mail = generate_mail(60, seed=5)[0]
    singles = []
    with pikepdf.open(io.BytesIO(mail)) as pdf:
        for page in pdf.pages:
            (single := pikepdf.new()).pages.append(page)
            singles.append(saved(single))
    whole, found = splitter.split(mail), pushed(splitter.feed(), singles)
    assert len(singles) > 100
    assert cuts(found) == cuts(whole.documents)
    chances = [result.start_probability for document in found for result in document.results]
    assert chances == pytest.approx([page.start_probability for page in whole.pages], abs=1e-3)


@pytest.mark.parametrize(("read", "delay"), [(False, 3), (True, 7)])
def test_each_document_comes_after_the_stated_delay(arrays, read, delay):
    feed, waits = pss_fast.Splitter(read=read).feed(), set()
    for page in arrays * 2:
        waits |= {feed.page_count - (d.pages[-1] + 1) for d in feed.push(page)}
    assert waits == {feed.look_ahead} == {delay}


@pytest.mark.parametrize("rules", [{}, {"blanks": "drop", "duplex": True}, {"fixed_pages": 3}])
def test_separators_blanks_and_broken_pages_count_as_in_one_call(splitter, arrays, rules):
    blank, separator = np.full((1100, 850), 255, np.uint8), labelled()
    pages = [blank, *arrays[:4], separator, blank, b"broken", *arrays[4:], blank, separator]
    ruled = splitter.with_rules(Rules(**rules))
    whole, found = ruled.split(pages), pushed(ruled.feed(), pages)
    assert cuts(found) == cuts(whole.documents)
    assert [r.page for d in found for r in d.results if r.role == "unreadable"] == [8]


def test_a_separator_settles_at_once_where_the_model_has_no_say(splitter, arrays):
    feed = splitter.with_rules(Rules(only_separators=True)).feed()
    assert [cuts(feed.push(page)) for page in (*arrays[:2], labelled())] == [[], [], [[1, 2]]]


def test_ocr_cuts_as_in_one_call_though_the_buffer_is_reused(arrays, monkeypatch):
    class Engine:
        def read(self, picture):
            return (pss_fast.pages.TextLine(0.95, f"Page {int(picture.sum()) % 3 + 1} of 3"),)

    monkeypatch.setattr("pss_fast.splitting.splitter.OcrEngine", Engine)
    reader, buffer = pss_fast.Splitter(ocr=True, sure=0.999), np.empty_like(arrays[0])
    whole, feed = reader.split(arrays), reader.feed()
    found = pushed(feed, (np.copyto(buffer, page) or buffer for page in arrays))
    assert (cuts(found), feed.look_ahead) == (cuts(whole.documents), 11)
    reasons = [result.reasons for document in found for result in document.results]
    assert reasons == [page.reasons for page in whole.pages]
    assert any("read by OCR" in reason for reason in reasons)


def test_a_refused_delivery_adds_nothing(splitter, scan, example, tmp_path):
    feed = splitter.feed()
    for bad in (example[0][:5000], tmp_path / "missing.tif", np.zeros(5), [scan], None):
        with pytest.raises(InputError):
            feed.push(bad)
    assert cuts(pushed(feed, [scan])) == example[1]
    with pytest.raises(OptionError, match="has finished"):
        feed.push(scan)
    assert splitter.feed().finish() == []


def test_other_methods_are_refused():
    with pytest.raises(OptionError, match="sequence"):
        pss_fast.Splitter(method="switch").feed()


def test_pages_are_read_though_their_file_is_written_again(arrays, tmp_path):
    splitter, file = pss_fast.Splitter(sure=1), tmp_path / "page.png"
    feed, found = splitter.feed(), []
    for page in arrays:
        Image.fromarray(page).save(file, compress_level=0)
        found += feed.push(file)
    chances = [r.start_probability for document in found + feed.finish() for r in document.results]
    whole = splitter.split(arrays).pages
    assert chances == pytest.approx([page.start_probability for page in whole], abs=1e-3)


def test_memory_stays_flat(splitter):
    feed, page = splitter.with_rules(Rules(fixed_pages=2)).feed(), encoded(sheet().reduce(4), "PNG")
    sizes = []
    tracemalloc.start()
    for pages in (140, 100):  # The first fill the scorer's window.
        for _ in range(pages):
            feed.push(page)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 60_000  # Python's caches still fill. A page would be over 1 kB.
