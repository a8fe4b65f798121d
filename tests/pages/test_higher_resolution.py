import numpy as np
import pytest
from PIL import Image

from pss_fast.pages import open_stream
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.page import Window
from samples import add_text, difference, encoded, saved, scanned_pdf, sheet


def turned_pdf(codec, degrees, *, visible_text=False):
    pdf = scanned_pdf(1, codec)
    pdf.pages[0].Rotate, pdf.pages[0].CropBox = degrees, [20, 30, 600, 780]
    if visible_text:
        add_text(pdf, pdf.pages[0], "rendered", mode=0)
    return saved(pdf)


def oriented(orientation, format, **options):
    (exif := Image.Exif())[274] = orientation
    return encoded(sheet().convert("1" if options else "L"), format, exif=exif, **options)


FILES = [turned_pdf(codec, degrees) for codec in ("g4", "jpeg") for degrees in (0, 90, 180, 270)]
FILES += [turned_pdf("g4", 90, visible_text=True)]
FILES += [oriented(number, "JPEG") for number in (2, 5, 7)]
FILES += [oriented(6, "TIFF", compression="group4"), oriented(8, "PNG")]


@pytest.mark.parametrize("file", FILES, ids=range(len(FILES)))
def test_a_window_is_that_part_of_the_whole(file):
    (page,) = open_stream(file).pages
    whole, part = read_at_dpi(page, 60), read_at_dpi(page, 60, Window(0.1, 0.05, 0.6, 0.45))
    top, left = np.multiply(whole.shape, (0.05, 0.1)).round().astype(int)
    assert part.std() > 20
    assert difference(whole[top : top + len(part), left : left + part.shape[1]], part) < 8


def test_a_page_keeps_the_proportions_of_its_paper():
    fax = encoded(sheet(size=(1728, 1078)).convert("1"), "TIFF", dpi=(204, 98))
    assert read_at_dpi(open_stream(fax).pages[0], 100).shape == pytest.approx((1100, 850), abs=5)
    height, width = read_at_dpi(open_stream(turned_pdf("g4", 90)).pages[0], 100).shape
    assert width > 1.2 * height
