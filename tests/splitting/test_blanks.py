import numpy as np

from pss_fast.splitting.blanks import has_no_ink


def creased():
    page = np.full((256, 192), 244, np.uint8)
    page[100:130, ::10] = 228
    page[3:7, 4:8] = 110
    return page


def test_creases_and_a_corner_mark_are_no_ink():
    assert has_no_ink(creased())


def test_one_pale_word_is_ink():
    page = creased()
    page[60, 50:58] = 205
    assert not has_no_ink(page)


def test_a_page_of_faint_print_is_ink():
    page = creased()
    page[30:90:3, 20:170] = 226
    assert not has_no_ink(page)
