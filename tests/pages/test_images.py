import io
import os

import numpy as np
import pytest
from PIL import Image, ImageOps

from pss_fast import InputError
from pss_fast.pages import open_stream
from samples import SIZE, difference, encoded, read, sheet, tiff_of

PAGE = sheet()
EXPECTED = np.asarray(PAGE.resize(SIZE, Image.Resampling.BOX))


def ink_on_nothing():
    image = Image.new("RGBA", PAGE.size)
    image.putalpha(ImageOps.invert(PAGE))
    return image


FORMS = {
    "g4": lambda: encoded(PAGE.convert("1"), "TIFF", compression="group4"),
    "g4 in small strips": lambda: encoded(
        PAGE.convert("1"), "TIFF", compression="group4", strip_size=900
    ),
    "g4, white is zero": lambda: encoded(
        PAGE.convert("1"), "TIFF", compression="group4", tiffinfo={262: 0}
    ),
    "g4, reversed bits": lambda: encoded(
        PAGE.convert("1"), "TIFF", compression="group4", tiffinfo={266: 2}
    ),
    "g3": lambda: encoded(PAGE.convert("1"), "TIFF", compression="group3"),
    "BigTIFF": lambda: encoded(PAGE, "TIFF", big_tiff=True),
    "jpeg in tiff": lambda: encoded(PAGE.convert("RGB"), "TIFF", compression="jpeg"),
    "16 bits": lambda: encoded(Image.fromarray(np.asarray(PAGE).astype(np.uint16) * 257), "PNG"),
    "12 bits in 16": lambda: encoded(
        Image.fromarray(np.asarray(PAGE).astype(np.uint16) * 16), "TIFF"
    ),
    "transparent": lambda: encoded(ink_on_nothing(), "PNG"),
    "palette": lambda: encoded(PAGE.convert("P"), "GIF"),
    "cmyk": lambda: encoded(PAGE.convert("CMYK"), "JPEG"),
    "progressive": lambda: encoded(PAGE.convert("RGB"), "JPEG", progressive=True),
    "jpeg that mentions PDF": lambda: encoded(PAGE, "JPEG", comment="from %PDF-1.4"),
    "one pillow image": lambda: PAGE,
    "grey array": lambda: np.asarray(PAGE),
    "colour array": lambda: np.asarray(PAGE.convert("RGB")),
    "stack of bool arrays": lambda: np.asarray(PAGE)[None] > 127,
    "pillow images": lambda: [PAGE.convert("P")],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_to_store_a_page_gives_its_picture(form):
    (page,) = read(FORMS[form]())
    assert difference(page.thumbnail, EXPECTED) < 3


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("codec", ["group4", "tiff_lzw", "jpeg file"])
def test_orientation_is_applied_once(codec, orientation):
    tagged = PAGE.copy()
    tagged.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(tagged).resize(SIZE, Image.Resampling.BOX))
    if codec == "jpeg file":
        file = encoded(PAGE, "JPEG", exif=tagged.getexif())
    else:
        file = encoded(PAGE.convert("1"), "TIFF", compression=codec, tiffinfo={274: orientation})
    assert difference(read(file)[0].thumbnail, expected) < 3


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "group4"])
@pytest.mark.parametrize("on_disk", [False, True])
def test_each_frame_of_a_tiff_is_its_own_page(compression, on_disk, tmp_path):
    images = [sheet(seed, (400 + seed, 500)).convert("1") for seed in range(4)]
    file = tiff_of(images, compression=compression)
    (tmp_path / "scan.tif").write_bytes(file)
    pages = read(tmp_path / "scan.tif" if on_disk else file)
    for page, expected in zip(pages, read(images), strict=True):
        assert difference(page.thumbnail, expected.thumbnail) < 0.1


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    order = ["page1.png", "Page2.JPG", "page2 (2).jpg", "page10.tif", "page011", "page100.png"]
    for name in order:
        (tmp_path / name).write_bytes(encoded(sheet(size=(40, 50)), "PNG"))
    for name in ("Thumbs.db", ".DS_Store", "._page1.png", "desktop.ini", "notes.txt"):
        (tmp_path / name).write_bytes(b"clutter")
    (tmp_path / "old").mkdir()
    stream = open_stream(tmp_path)
    assert [page.file_name for page in stream.pages] == order
    assert [warning.split(",")[0] for warning in stream.warnings] == [
        "skipped notes.txt",
        "skipped old",
    ]


def test_a_broken_image_in_a_folder_is_an_unreadable_page(tmp_path):
    for name, file in {"1.jpg": encoded(PAGE, "JPEG")[:2000], "2.png": b"", "3.heic": b"?"}.items():
        (tmp_path / name).write_bytes(file)
    errors = [page.error for page in read(tmp_path)]
    assert ["truncated" in errors[0], "empty" in errors[1], "format" in errors[2]] == [True] * 3


@pytest.mark.parametrize(
    ("name", "file", "message"),
    [
        ("b.pdf", b"%PDF-1.4", "holds a PDF, b.pdf"),
        ("b.tif", tiff_of([PAGE, PAGE])[:-9000], "b.tif: the TIFF is truncated"),
        ("notes.txt", b"", "no page images"),
    ],
)
def test_a_folder_that_could_lose_pages_is_refused(name, file, message, tmp_path):
    (tmp_path / name).write_bytes(file)
    with pytest.raises(InputError, match=message):
        open_stream(tmp_path)


def test_an_animation_is_not_read_as_its_first_frame():
    with pytest.raises(InputError, match="several frames"):
        open_stream(encoded(sheet(0), "GIF", save_all=True, append_images=[sheet(1)]))


@pytest.mark.parametrize("source", [[], [np.zeros((4, 4))], [np.zeros(4, np.uint8)], 7, ""])
def test_what_is_no_list_of_pages_is_refused(source):
    with pytest.raises(InputError):
        open_stream(source)


def test_a_list_that_would_lose_pages_is_refused(tmp_path):
    frames = Image.open(io.BytesIO(tiff_of([PAGE, PAGE])))
    for item, message in ((frames, "frames"), (b"%PDF-1.4", "PDF"), (tmp_path / "x", "no such")):
        with pytest.raises(InputError, match=message):
            open_stream([item])


def test_a_generator_may_reuse_its_buffer():
    def pages(buffer):
        for value in (10, 200):
            buffer[:] = value
            yield buffer

    assert [page.thumbnail.max() for page in read(pages(np.empty((9, 9), np.uint8)))] == [10, 200]


@pytest.mark.parametrize(
    ("flags", "widths", "count"),
    [((0, 1), (400, 100), 1), ((0, 1), (400, 399), 2), ((1, 1), (400, 100), 2)],
)
def test_only_a_true_preview_is_no_page(flags, widths, count):
    frames = [sheet(size=(width, width)) for width in widths]
    frames[1].encoderinfo = {"tiffinfo": {254: flags[1]}}
    assert len(open_stream(tiff_of(frames, tiffinfo={254: flags[0]})).pages) == count


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs POSIX")
def test_a_pipe_in_a_folder_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "1.jpg")
    assert "not a regular file" in read(tmp_path)[0].error
