"""What a worker reads ahead saves a second decoding, and changes no result."""

import pickle
from dataclasses import replace

import pytest
from PIL import Image

from pss_fast import Rules, Splitter
from pss_fast.example import example_stream
from pss_fast.pages import TextLine, open_stream, read_pages
from pss_fast.pages.page import Size
from pss_fast.pages.pdf_images import StoredImage
from pss_fast.splitting import read_ahead
from pss_fast.splitting.page_text import read_page_text
from pss_fast.splitting.second_pass import PagewisePass
from samples import encoded


@pytest.fixture(scope="module")
def g4():
    return example_stream(documents=12, seed=6)[0]


@pytest.fixture(scope="module")
def jpegs(g4):
    pages = read_pages(open_stream(g4).pages[:14], Size(2550, 3300))
    return [encoded(Image.fromarray(page.thumbnail), "JPEG") for page in pages]


@pytest.mark.parametrize("certainty", [0, 1], ids=["nothing", "everything"])
@pytest.mark.parametrize("kind", ["g4", "jpegs"])
def test_a_wrong_guess_changes_no_result(splitter, request, monkeypatch, kind, certainty):
    scan = request.getfixturevalue(kind)
    expected = splitter.split(scan)

    def guessing(second_pass, pages_per_call):
        return PagewisePass(replace(second_pass, certainty=certainty), pages_per_call)

    monkeypatch.setattr(read_ahead, "PagewisePass", guessing)
    assert splitter.split(scan) == expected
    assert expected.pages != Splitter(read=False).split(scan).pages


def test_a_page_is_decoded_once_for_its_thumbnail_its_barcodes_and_its_text(g4, monkeypatch):
    opened, real = [], StoredImage.open
    monkeypatch.setattr(StoredImage, "open", lambda *args: opened.append(1) or real(*args))
    monkeypatch.setattr("pss_fast.pages.parallel._tasks", lambda refs, _: iter([refs]))
    result = Splitter(sure=1, rules=Rules(start_barcode="X")).split(g4)
    assert len(opened) == result.page_count


def test_text_is_the_same_after_any_number_of_journeys():
    text = sent = read_page_text([TextLine(0.1, "Invoice 2024/17"), TextLine(0.9, "Page 1 of 2")])
    for _ in range(2):
        sent = pickle.loads(pickle.dumps(sent))
    assert (sent.page_of, sent) == ((1, 2), text)
