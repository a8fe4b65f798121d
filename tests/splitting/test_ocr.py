import socket
import sys
from importlib.metadata import requires

import numpy as np
import pytest

import pss_fast
from pss_fast.example.mail import generate_mail
from pss_fast.pages import Size, TextLine
from pss_fast.splitting import splitter as splitter_module
from samples import add_text, read, saved, scanned_pdf


@pytest.fixture
def pictures_read(monkeypatch):
    pictures = []

    class Engine:
        def read(self, picture):
            pictures.append(picture)
            return (TextLine(0.5, "Some ordinary words."),)

    monkeypatch.setattr(splitter_module, "OcrEngine", Engine)
    return pictures


def pages_read(result):
    return {page.page for page in result.pages if "read by OCR" in page.reasons}


def test_only_the_pages_beside_a_doubt_are_read(splitter, example, pictures_read):
    plain = splitter.split(example[0])
    certainty = sorted((abs(page.start_probability - 0.5) + 0.5, page.page) for page in plain.pages)
    (least, page), (next_least, _) = certainty[:2]
    result = pss_fast.Splitter(ocr=True, sure=(least + next_least) / 2).split(example[0])
    assert len(pictures_read) == 2
    assert pages_read(result) == {page - 1, page} - {1}


def test_a_page_with_a_text_layer_is_not_read(pictures_read):
    pdf = scanned_pdf(4)
    for page in pdf.pages[:3]:
        add_text(pdf, page, "Words of its own")
    assert pages_read(pss_fast.Splitter(ocr=True, sure=1).split(saved(pdf))) == {4}
    assert len(pictures_read) == 1


def test_the_engine_reads_page_numbers_offline_and_upside_down(monkeypatch):
    pytest.importorskip("rapidocr")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))
    mails = (read(generate_mail(1, seed)[0], size=Size(1275, 1650)) for seed in range(200))
    first, second = next(m for m in mails if len(m) == 2 and "Page 2 of 2" in str(m[1].lines))
    result = pss_fast.Splitter(ocr=True, sure=1).split(
        [first.thumbnail, np.rot90(second.thumbnail, 2)]
    )
    assert {"page 2 of 2", "the page numbers run on"} <= set(result.pages[1].reasons)


def test_the_engine_brings_no_second_onnx_runtime():
    pytest.importorskip("rapidocr")
    assert not [name for name in requires("rapidocr") if "onnxruntime" in name]


def test_without_the_extra_it_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(pss_fast.OptionError, match="extra `ocr`"):
        pss_fast.Splitter(ocr=True)
