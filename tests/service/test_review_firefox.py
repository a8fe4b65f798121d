"""The review page's main path in headless Firefox, which Playwright cannot drive as installed."""

import json
import os
import shutil
import socket
import threading

import pytest

import pss_fast
from samples import listing

marionette = pytest.importorskip("marionette_driver")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="needs firefox on the PATH")
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}


@pytest.fixture
def firefox(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = str(tmp_path / "firefox.log")
    options = {
        "bin": os.path.realpath(FIREFOX),
        "headless": True,
        "prefs": OFFLINE,
        "gecko_log": log,
    }
    driver = marionette.marionette.Marionette("127.0.0.1", port, **options)
    driver.start_session({"unhandledPromptBehavior": "accept"})
    yield driver
    driver.cleanup()


def test_a_cut_is_corrected_and_the_documents_written(firefox, splitter, scan, out):
    def element(selector):
        return firefox.find_element("css selector", selector)

    def wait_for(script):
        marionette.Wait(firefox, timeout=30).until(
            lambda _: firefox.execute_script(f"return {script}")
        )

    splitter.split(scan).write(out)
    with pss_fast.ReviewServer(out) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        firefox.navigate(server.url)
        wait_for("document.querySelector('#current').naturalWidth > 0")
        element(".cell[data-index='1']").click()
        element("#grid").send_keys(" ")
        wait_for("document.querySelector('#decision').textContent == 'Page 2 starts document 2'")
        element("#magnify").click()
        wait_for("document.querySelector('#before').naturalWidth == 1700")
        element("#finish").click()
        wait_for("document.querySelector('#status').textContent.includes('wrote')")
        server.shutdown()
    manifest = json.loads((out / "scan.json").read_text())
    assert manifest["reviewed"] and 2 in manifest["review"]["cuts_added"]
    assert len(listing(out)) == len(manifest["documents"]) + 1
