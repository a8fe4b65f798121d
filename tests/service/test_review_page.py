"""The review page in headless Chromium."""

import io
import json
import shutil
import subprocess
from contextlib import ExitStack

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageOps

import pss_fast
from samples import COMMAND, edit, listing, saved, scanned_pdf
from stationery import filled, scanned, write_documents

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
OFFLINE = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def review(browser):
    """Starts a server and opens its page. `review.stop()` stops the server."""
    faults = []
    with ExitStack() as stack, ExitStack() as servers:
        context = stack.enter_context(browser.new_context(viewport={"width": 1366, "height": 768}))

        def start(path):
            command = [*COMMAND, "review", path, "--no-browser", "--workers", "0"]
            server = servers.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            servers.callback(server.terminate)
            url, page = server.stdout.readline().strip(), context.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda r: r.url.startswith((url, "data:")) or faults.append(r.url))
            page.goto(url)
            page.wait_for_selector(".selected img[src]")
            return page

        start.stop = servers.close
        yield start
    assert faults == []


def with_doubts(path, *numbers):
    pages = json.loads(path.read_text())["pages"]
    starts = [document["pages"][0] for document in json.loads(path.read_text())["documents"]]
    for page in pages:
        certainty = 0.5 + page["page"] / 20_000 if page["page"] in numbers else 1
        chance = certainty if page["page"] in set(starts[:99]) else 1 - certainty
        page.update(doubtful=page["page"] in numbers, reasons=[NAME], start_probability=chance)
    return edit(
        path, pages=pages, starts_as_split=starts, method="classifier"
    )  # which learns nothing


@pytest.fixture
def manifest(cut, scan, out):
    cut(scan, [[1, 2], [3], [4, 5], list(range(6, 12))])
    return with_doubts(out / "scan.json", 3, 10)


def saved_starts(page, manifest):
    page.wait_for_timeout(30)  # for the key's turn
    expect(page.locator("#status")).to_contain_text("Saved")
    return [document["pages"][0] for document in json.loads(manifest.read_text())["documents"]]


def test_keys_walk_the_doubts_and_every_change_is_saved(review, manifest, out):
    page = review(manifest)
    expect(page.locator("#decision")).to_have_text("Doubtful: page 3 starts document 2")
    expect(page.locator("#reasons")).to_have_text(NAME)
    page.keyboard.press("Space")
    assert saved_starts(page, manifest) == [1, 4, 6]
    page.keyboard.press("n")
    page.keyboard.press("Space")
    assert saved_starts(page, manifest) == [1, 4, 6, 10]
    page.keyboard.press("Control+z")
    assert saved_starts(page, manifest) == [1, 4, 6]
    page.keyboard.press("Enter")
    saved_starts(page, manifest)
    page.reload()
    expect(page.locator("#counts")).to_have_text("3 documents · 11 pages · 0 doubtful cuts")
    page.click("#finish")
    expect(page.locator("#status")).to_contain_text("wrote 3 documents")
    assert listing(out) == ["scan-001.pdf", "scan-002.pdf", "scan-003.pdf", "scan.json"]


def test_put_back_restores_what_leave_out_changed_even_after_a_reload(review, manifest):
    page = review(manifest)
    for index, starts in (7, [1, 3, 4, 6, 9]), (8, [1, 3, 4, 6, 10]), (7, [1, 3, 4, 6, 10]):
        page.click(f".cell[data-index='{index}']")
        page.click("#leave")
        assert saved_starts(page, manifest) == starts
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.click("#finish")
    page.reload()
    assert "left out" in questions[0] and ": 9." in questions[0]
    page.click(".cell[data-index='8']")
    page.click("#leave")
    assert saved_starts(page, manifest) == [1, 3, 4, 6]
    assert {entry["role"] for entry in json.loads(manifest.read_text())["pages"]} == {"content"}


def test_zoom_shows_the_pair_and_a_failed_save_which_survives_a_restart(review, manifest):
    page = review(manifest)
    page.click("#magnify")
    for picture in "#before", "#current":
        expect(page.locator(picture)).to_have_js_property("naturalWidth", 1700)
    review.stop()
    page.click("#toggle")
    expect(page.locator("#problem")).to_be_in_viewport()
    expect(page.locator("#problem")).to_contain_text("Not saved")
    page.keyboard.press("x")
    page.close()
    assert saved_starts(review(manifest), manifest) == [1, 4, 6]
    assert not any(entry.get("left_out") for entry in json.loads(manifest.read_text())["pages"])


def test_a_picture_never_stands_under_another_number(review, manifest):
    page = review(manifest)
    expect(page.locator("#current")).to_have_js_property("naturalWidth", 680)
    page.route("**/medium/**", lambda _: None)  # never answered
    page.click(".cell[data-index='6']")
    expect(page.locator("#current-caption")).to_have_text("Page 7")
    assert page.locator("#current").evaluate("image => image.naturalWidth") == 0


def test_by_mouse_a_page_is_turned_and_its_values_corrected(review, tmp_path, out):
    pss_fast.teach(write_documents(tmp_path / "examples", range(3))).save(tmp_path / "classes.json")
    pink = ImageOps.colorize(Image.fromarray(np.rot90(scanned("letter", 9))), "black", "pink")
    pink.save(scan := tmp_path / "scan.pdf", resolution=90)
    result = pss_fast.split(scan, classes=tmp_path / "classes.json", fields={"issued": "@date"})
    result.write(out, names="{class}-{issued}")
    page = review(out / "scan.json")
    shown = Image.open(
        io.BytesIO(page.request.get(page.locator("#current").evaluate("i => i.src")).body())
    )
    assert shown.height > shown.width and shown.mode == "RGB"
    for control in page.locator("button:visible, input").all():
        expect(control).to_be_in_viewport(ratio=1)
    expect(page.locator("input[name=class]")).to_have_value("letter")
    page.dblclick("#turn")
    page.fill("input[name=class]", "notice")
    page.fill("input[name=issued]", "2026-01-31")
    page.click("#finish")
    expect(page.locator("#status")).to_contain_text("wrote 1 document")
    with pikepdf.open(out / "notice-2026-01-31.pdf") as pdf:
        assert pdf.pages[0].Rotate == 180


def test_an_answer_moves_similar_cuts_and_undo_moves_them_back(review, tmp_path, out):
    (scan := tmp_path / "scan.pdf").write_bytes(filled(*(("form", seed) for seed in range(8))))
    pages = pss_fast.split(scan).write(out)["pages"]
    for entry in pages[1:]:
        entry.update(start_probability=0.3, doubtful=True)
    manifest = edit(
        out / "scan.json", pages=pages, documents=[list(range(1, 9))], starts_as_split=[1]
    )
    page = review(manifest)
    expect(page.locator("#learning")).to_contain_text("Learning from")
    expect(page.locator("#errors")).to_have_text("Probably 2 errors left")
    page.click("#toggle")
    assert saved_starts(page, manifest) == list(range(1, 9))
    expect(page.locator("#moved")).to_contain_text("6 cuts moved")
    expect(page.locator(".cell.moved")).to_have_count(6)
    page.click("#undo")
    assert saved_starts(page, manifest) == [1]
    expect(page.locator("#moved")).to_be_hidden()


def test_a_folder_opens_its_next_unfinished_scan(review, splitter, scan, out):
    for name in "abc":
        splitter.split(scan).write(out, name=name)
    edit(out / "a.json", reviewed=True)
    page = review(out)
    page.on("dialog", lambda dialog: dialog.accept())
    expect(page.locator("option:checked")).to_have_text("b")
    page.click("#finish")
    expect(page.locator("option")).to_have_text(["✓ a", "✓ b", "c"])
    expect(page.locator("option:checked")).to_have_text("c")


def test_a_change_made_elsewhere_is_not_overwritten(review, manifest):
    page = review(manifest)
    before = edit(manifest, documents=[list(range(1, 12))]).read_bytes()
    page.keyboard.press("Space")
    expect(page.locator("#status")).to_contain_text("Not saved")
    assert manifest.read_bytes() == before


def test_held_scans_are_released_one_after_another(review, scan, tmp_path, out):
    (inbox := tmp_path / "in").mkdir()
    for name in (NAME, "second"):
        shutil.copy(scan, inbox / f"{name}.pdf")
    options = {"hold": True, "settle": 0, "once": True, "workers": 1}
    list(pss_fast.watch(inbox, out, pss_fast.Profile(sure=1), **options))
    page = review(inbox / "held")
    page.on("dialog", lambda dialog: dialog.accept())
    expect(page.locator("option")).to_have_text([NAME, "second"])
    page.dblclick("#finish", delay=150)
    page.wait_for_timeout(800)
    expect(page.locator("option")).to_have_text(["second"])
    page.wait_for_selector(".selected img[src]")
    page.click("#finish")
    expect(page.locator("#counts")).to_contain_text("Nothing to review")
    assert sorted(event.source.stem for event in pss_fast.watch(inbox, out, **options)) == [
        NAME,
        "second",
    ]


def test_five_thousand_pages_need_only_a_screenful(review, cut, tmp_path, out):
    pdf = scanned_pdf(size=(85, 110))
    cut(saved(pdf), [[1]], name="scan")
    for _ in range(4999):
        pdf.pages.append(pdf.pages[0])
    pdf.save(source := tmp_path / "scan.pdf")
    (entry,) = cut.manifest["pages"]
    long = {"page_count": 5000, "pages": [entry | {"page": n} for n in range(1, 5001)]}
    long |= {
        "source_path": "../scan.pdf",
        "fingerprint": pss_fast.pages.open_stream(source).fingerprint(),
    }
    manifest = edit(out / "scan.json", documents=[[n, n + 1] for n in range(1, 5000, 2)], **long)
    page = review(with_doubts(manifest, 2, 4998))
    page.keyboard.press("n")
    page.keyboard.press("Space")
    assert saved_starts(page, manifest)[-3:] == [4997, 4998, 4999]
    expect(page.locator(".selected")).to_be_in_viewport()
    assert page.locator(".cell").count() < 60
    assert page.evaluate("performance.getEntriesByType('resource').length") < 130
