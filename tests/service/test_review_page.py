"""The review page in headless Chromium."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest

import pss_fast
from samples import COMMAND, edit, listing, saved, scanned_pdf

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
    faults = []
    with ExitStack() as stack:

        def start(path):
            command = [*COMMAND, "review", path, "--no-browser"]
            server = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(server.terminate)
            url = server.stdout.readline().strip()
            page = stack.enter_context(browser.new_page(viewport={"width": 1400, "height": 800}))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda r: r.url.startswith(url) or faults.append(r.url))
            page.goto(url)
            page.wait_for_selector(".selected img[src]")
            return page

        yield start
    assert faults == []


def with_doubts(path, *numbers):
    pages = json.loads(path.read_text())["pages"]
    for page in pages:
        page.update(doubtful=page["page"] in numbers, reasons=[NAME])
    return edit(path, pages=pages)


@pytest.fixture
def manifest(cut, scan, out):
    cut(scan, [[1, 2], [3], [4, 5], list(range(6, 12))])
    return with_doubts(out / "scan.json", 3, 10)


def saved_starts(page, manifest):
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


def test_a_page_can_be_left_out_and_put_back(review, manifest):
    page = review(manifest)
    page.click(".cell[data-index='7']")
    page.keyboard.press("x")
    assert saved_starts(page, manifest) == [1, 3, 4, 6, 9]
    page.keyboard.press("u")
    assert saved_starts(page, manifest) == [1, 3, 4, 6]
    assert json.loads(manifest.read_text())["pages"][7]["role"] == "content"


def test_zoom_shows_the_page_large(review, manifest):
    page = review(manifest)
    page.keyboard.press("z")
    expect(page.locator("#large")).to_have_js_property("naturalWidth", 1700)
    page.keyboard.press("Escape")
    expect(page.locator("#zoom")).to_be_hidden()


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
    page.click("#finish")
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
