"""The size of the page that an image becomes."""

import pikepdf
import pytest
from PIL import Image

from pss_fast import Rules
from pss_fast.pages import open_stream
from pss_fast.pages.colours import read_picture
from pss_fast.pages.resolution import photo_dpi
from samples import encoded, labelled, letter


@pytest.mark.parametrize(
    ("size", "dpi", "millimetres"),
    [
        ((3024, 4032), 72, (210, 280)),
        ((4032, 3024), 96, (280, 210)),
        ((1200, 1600), 72, (210, 280)),
        ((4000, 6000), 72, (198, 297)),
        ((6000, 8000), None, (210, 280)),
        ((2480, 3508), 72, (210, 297)),  # a scan that has lost its resolution
        ((1500, 9000), 72, (210, 1260)),  # a till roll
    ],
)
def test_a_photo_is_fitted_on_a4(size, dpi, millimetres):
    fitted, _ = photo_dpi(size, dpi and (dpi, dpi), is_bitonal=False)
    assert [side / fitted * 25.4 for side in size] == pytest.approx(millimetres, rel=0.005)


@pytest.mark.parametrize(
    ("size", "dpi"),
    [
        ((595, 842), 72),
        ((842, 1191), 72),
        ((2384, 3370), 72),  # A0
        ((800, 600), 72),
        ((1920, 1080), 96),
        ((3508, 4961), None),  # A3
        ((9933, 14043), None),
        ((7000, 9000), 200),
        ((3024, 4032), 100),
    ],
)
def test_real_pages_and_screenshots_keep_their_size(size, dpi):
    assert photo_dpi(size, dpi and (dpi, dpi), is_bitonal=False) is None


def test_a_bitonal_drawing_without_a_resolution_keeps_its_size():
    assert photo_dpi((7000, 9000), None, is_bitonal=True) is None


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_photo_is_searched_and_written_at_paper_size(splitter, tmp_path, kind):
    photo = labelled("ASN7", "QRCode", (12, 12), on=letter().resize((1200, 1600)), at=(0.9, 0.05))
    (path := tmp_path / f"photo.{kind.lower()}").write_bytes(encoded(photo, kind, dpi=(72, 72)))
    result = splitter.with_rules(Rules(start_barcode=r"ASN(\d)")).split(path)
    assert result.documents[0].barcode == "7"
    result.write(tmp_path / "pdf")
    result.write(tmp_path / "tiff", format="tiff")
    with pikepdf.open(tmp_path / "pdf/photo-001.pdf") as pdf:
        assert list(map(float, pdf.pages[0].MediaBox[2:])) == pytest.approx([596, 794], abs=1)
        stored = pdf.pages[0].Resources.XObject.Im0.read_raw_bytes()
    assert kind != "JPEG" or stored == path.read_bytes()
    with Image.open(next((tmp_path / "tiff").glob("*.tif*"))) as written, Image.open(path) as given:
        assert (written.info["dpi"], written.tobytes()) == ((145, 145), given.tobytes())
    assert read_picture(open_stream(path).pages[0]).dpi == 72  # strips on a table are no page
