import json
import shutil

import numpy as np
import pikepdf
import pytest
from PIL import Image
from scipy.ndimage import find_objects

import pss_fast
from pss_fast.shreds.simulate.shredder import NO_DAMAGE
from shredded import on_backing, order_of, page, save_pile, strips_of


@pytest.fixture(scope="module")
def pages():
    return [strips_of(1), strips_of(2)]


@pytest.fixture
def pile(tmp_path, pages):
    return save_pile(tmp_path / "pile", pages)


def test_mixed_pages_come_apart_in_order_and_upright(tmp_path, pages):
    truth = save_pile(tmp_path, pages, lambda image, number: image.rotate(number % 2 * 180))
    result = pss_fast.unshred(tmp_path)
    assert (order_of(result), result.unplaced) == (sorted(truth), {})
    turned = {name for page in result.pages for name in page.turned}
    assert turned == {name for names in truth for name in names if int(name[:-4]) % 2}
    assert all(len(p.seams) == len(p.strips) - 1 for p in result.pages)
    assert np.median([seam.confidence for seam in result.pages[0].seams]) > 0.95


@pytest.mark.parametrize(
    ("suffix", "change"),
    [
        ("png", lambda image, _: image.rotate(90, expand=True)),
        ("png", lambda image, _: image.rotate(4, Image.Resampling.BICUBIC, expand=True)),
        ("webp", lambda image, _: image.convert("RGBA")),
        ("jpg", lambda image, _: on_backing([np.asarray(image)], (40, 110, 220))),
        ("png", lambda image, n: image.resize(np.multiply(image.size, 1 + n % 2).tolist())),
        ("png", lambda image, _: image.point([*(190 + v // 4 for v in range(256)), *range(256)])),
    ],
    ids=["lying", "aslant", "webp", "alone on a backing", "two resolutions", "faint"],
)
def test_strips_as_users_save_them(tmp_path, pages, suffix, change):
    truth = save_pile(tmp_path, pages[:1], change, suffix)
    assert order_of(pss_fast.unshred(tmp_path)) == truth


@pytest.mark.parametrize(
    ("name", "colour", "turn"),
    [("a.jpg", (250, 185, 85), 0), ("a.pdf", (30, 140, 70), 90), ("a.tif", (12, 12, 12), 0)],
)
def test_a_scan_of_many_strips_on_a_backing(tmp_path, pages, name, colour, turn):
    order = np.random.default_rng(0).permutation(len(pages[0]))
    scan = on_backing([pages[0][at] for at in order], colour)
    scan.rotate(-turn, expand=True).save(tmp_path / name)
    result = pss_fast.unshred(tmp_path)
    assert order_of(result) == [[f"{name}#{at + 1}" for at in np.argsort(order)]]
    boxes = np.array([result.origins[f"{name}#{n + 1}"].box for n in range(len(order))])
    assert (np.diff(boxes[:, int(turn > 0)]) > 0).all()


def test_a_clean_cut_gives_the_page_back(tmp_path):
    save_pile(tmp_path, [strips_of(3, NO_DAMAGE)], lambda image, _: image.convert("L"))
    (found,) = pss_fast.unshred(tmp_path).pages
    drawn, original = (255 - np.asarray(picture, float) for picture in (found.image(), page(3)))
    assert np.array_equal(*(ink[find_objects(np.uint8(ink > 0))[0]] for ink in (drawn, original)))


def test_a_missing_strip_is_a_gap_in_its_page(tmp_path, pages):
    truth = save_pile(tmp_path, [pages[0][:6] + pages[0][7:], pages[1]])
    result = pss_fast.unshred(tmp_path)
    assert order_of(result) == sorted(truth)
    gaps = [p.strips[at] for p in result.pages for at, seam in enumerate(p.seams) if seam.gap]
    assert gaps == [truth[0][5]]


def test_every_file_is_placed_or_listed(run, tmp_path, pile, pages):
    folder = tmp_path / "pile"
    Image.new("L", (80, 1754), 250).save(folder / "blank.png")
    Image.fromarray(pages[0][3][300:500]).save(folder / "scrap.png")
    Image.fromarray(page(4)).save(folder / "whole.png")
    shutil.copy(folder / pile[0][4], folder / "twice.png")
    (folder / "=broken\n.png").write_bytes(b"\x89PNG nothing")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = run("unshred", "pile", "-o", "pile/out", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, sorted(p["strips"] for p in found["pages"])) == (1, sorted(pile))
    assert found["reasons"] == {
        "=broken\n.png": "unreadable",
        "whole.png": "unreadable",
        "scrap.png": "short",
        "blank.png": "blank",
        "twice.png": "copy",
    }
    assert found["unplaced"] == list(found["reasons"])
    assert "coloured backing" in done.stderr and "=broken\\n.png" in done.stderr
    assert found == json.loads((folder / "out/pages.json").read_text())
    names = ["page-001.png", "page-002.png", "pages.json", "pages.pdf", "unplaced-001.png"]
    assert sorted(path.name for path in (folder / "out").iterdir()) == names
    with pikepdf.open(folder / "out/pages.pdf") as pdf:
        assert len(pdf.pages) == 2
    assert all(path.read_bytes() == data for path, data in before.items())
    assert pss_fast.unshred(folder).unplaced == found["reasons"]


def test_an_earlier_result_is_replaced_only_by_force_and_whole(tmp_path, pile, out):
    pss_fast.unshred(tmp_path / "pile").write(out)
    smaller = pss_fast.unshred([tmp_path / "pile" / name for name in pile[0]])
    with pytest.raises(pss_fast.OutputError, match="exists"):
        smaller.write(out)
    smaller.write(out, force=True)
    assert sorted(p.name for p in out.iterdir()) == ["page-001.png", "pages.json", "pages.pdf"]
    shutil.copy(tmp_path / "pile" / pile[1][3], out / "page-101.png")
    assert list(pss_fast.unshred(out).unplaced) == ["page-101.png"]
    with pytest.raises(pss_fast.OutputError, match=r"page-101\.png was not written by unshred"):
        smaller.write(out, force=True)


def test_one_strip_or_blanks_alone_make_no_page(pages, out):
    blank = np.full((1754, 80), 255, np.uint8)
    result = pss_fast.unshred([Image.fromarray(pages[0][5]), blank])
    assert (result.pages, result.unplaced) == ([], {"1": "unmatched", "2": "blank"})
    assert pss_fast.unshred(blank).write(out)["warnings"] == ["no page came together"]
    assert [path.name for path in out.iterdir()] == ["pages.json"]


@pytest.mark.parametrize("on_a_backing", [False, True])
def test_cross_cut_pieces_are_refused(tmp_path, on_a_backing):
    narrow = strips_of(1, NO_DAMAGE, 3, dpi=300)[10:16]  # 3 by 50 mm
    pieces = [strip[top : top + 590] for strip in narrow for top in (400, 990)]
    if on_a_backing:
        on_backing(pieces, (200, 40, 40), gap=40).save(tmp_path / "scan.png")
    else:
        save_pile(tmp_path, [pieces])
    with pytest.raises(pss_fast.InputError, match="cross-cut"):
        pss_fast.unshred(tmp_path)


def test_wrong_use_is_named(tmp_path, pile, monkeypatch):
    (tmp_path / "empty").mkdir()
    for source, options, message in [
        ("empty", {}, "no image"),
        ("absent", {}, "absent"),
        ("pile", {"method": "best"}, "seams or layout"),
        ("pile", {"model": "pss-small-2"}, "shred-small-1"),
    ]:
        with pytest.raises(pss_fast.PssFastError, match=message):
            pss_fast.unshred(tmp_path / source, **options)
    monkeypatch.setattr("pss_fast.shreds.pile.MAX_STRIPS", 5)
    with pytest.raises(pss_fast.InputError, match="limit"):
        pss_fast.unshred(tmp_path / "pile")


def test_real_strips(data):
    folders = [data / "shreds/cdip" / name for name in ("letter_aau84a00", "form_bdq63e00")]
    truth = sorted(sorted(map(str, folder.iterdir())) for folder in folders)
    assert order_of(pss_fast.unshred(folders)) == truth


def test_a_strip_that_is_scanned_again_is_a_copy(tmp_path, pages):
    on_backing(pages[0], (250, 185, 85)).save(tmp_path / "a.png")
    on_backing(pages[0][4:9], (40, 110, 220), gap=20).rotate(180).save(
        tmp_path / "b.jpg", quality=90
    )
    result = pss_fast.unshred(tmp_path)
    assert order_of(result) == [[f"a.png#{n + 1}" for n in range(len(pages[0]))]]
    assert result.unplaced == {f"b.jpg#{n + 1}": "copy" for n in range(5)}


def test_strips_that_have_lost_an_end_are_not_joined_to_whole_ones(tmp_path, pages):
    strips = [strip[:-250] if at in (5, 9) else strip for at, strip in enumerate(pages[0])]
    (truth,) = save_pile(tmp_path, [strips])
    result = pss_fast.unshred(tmp_path)
    assert {truth[5], truth[9]} <= result.unplaced.keys()
    assert "another length" in result.warnings[0]
