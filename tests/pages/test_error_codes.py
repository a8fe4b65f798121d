import pickle

import pikepdf
import pytest

from pss_fast import InputError, OptionError
from pss_fast.errors import ErrorMessage, naming
from pss_fast.pages import open_stream
from samples import encoded, saved, scanned_pdf, sheet, tiff_of

SMALL = sheet().reduce(8)
FILES = {
    "pdf": lambda: saved(scanned_pdf(2)),
    "linearised": lambda: saved(scanned_pdf(2), linearize=True),
    "locked": lambda: saved(scanned_pdf(2), encryption=pikepdf.Encryption(user="a", owner="b")),
    "tiff": lambda: tiff_of([SMALL, SMALL]),
    "jpeg": lambda: encoded(SMALL, "JPEG"),
    "png": lambda: encoded(SMALL, "PNG"),
}


def refusal_of(source):
    with pytest.raises(InputError) as caught:
        open_stream(source)
    return caught.value


@pytest.mark.parametrize("kind", FILES)
def test_a_file_is_truncated_wherever_it_is_cut_off(kind):
    data = FILES[kind]()
    lengths = list(range(10, len(data) - 40, len(data) // 25))
    if kind == "linearised":
        lengths.append(data.index(b"%%EOF") + 6)
    assert {refusal_of(data[:length]).code for length in lengths} == {"truncated"}


def test_other_causes_have_other_codes(tmp_path):
    sources = {
        "empty": b"",
        "unsupported": b"hello",
        "damaged": b"%PDF-1.4 nothing\n%%EOF",
        "password": FILES["locked"](),
        "unreadable": tmp_path / "missing.pdf",
        "input": 5,
    }
    assert [refusal_of(source).code for source in sources.values()] == list(sources)
    assert OptionError("any").code == "option"


def test_the_code_survives_naming_and_pickling(tmp_path):
    (tmp_path / "cut.tif").write_bytes(FILES["tiff"]()[:100])
    with pytest.raises(InputError, match=r"scans: cut\.tif: ") as caught, naming("scans"):
        open_stream(tmp_path)
    for error in (caught.value, ErrorMessage.of(caught.value)):
        assert pickle.loads(pickle.dumps(error)).code == "truncated"
