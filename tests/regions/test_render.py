import select
import shutil
import socket

import numpy as np
import pytest
from PIL import Image

import pss_fast
from pss_fast.regions.labelme import find_labels
from pss_fast.regions.render import browser
from screens import BOXES, SITE

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")

TRAPS = """<body style="margin:0">
<style>p {margin:0; height:40px} img {width:90px; height:90px}</style>
<p style="display:none">a</p><p style="opacity:0; position:absolute">b</p>
<div style="height:0; overflow:hidden"><p>c</p></div>
<img src="hills.svg" style="float:left"><p>flows round</p>
<div data-region="advert" style="clear:both; height:50px"><p>inside</p></div>
<p data-region="background">none</p>
<p>covered</p><div style="position:relative; top:-40px; height:40px; background:red"></div>
<div style="height:3000px"></div>"""
CALLS = """<img src="http://{0}/"><iframe src="http://{0}/"></iframe><img src="link.svg">
<img src="/..%2Foutside.svg"><img src="file://{1}">
<script>new WebSocket("ws://{0}/"); fetch("http://{0}/"); navigator.sendBeacon("http://{0}/");
const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:{0}"}}]}});
peer.createDataChannel("a"); peer.setLocalDescription()</script>"""


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """One run for all the pages, with a server that none of them may reach."""
    root = tmp_path_factory.mktemp("render")
    site = shutil.copytree(SITE, root / "site")
    (site / "link.svg").symlink_to(outside := shutil.copy(SITE / "hills.svg", root / "outside.svg"))
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(tcp.getsockname())
        address = f"127.0.0.1:{tcp.getsockname()[1]}"
        (site / "traps #1.html").write_text(TRAPS)
        pane = '<body style="margin:0"><div style="height:100vh; overflow:auto">'
        (site / "pane.html").write_text(pane + '<p style="margin:0; height:95px">a</p>' * 10)
        words = '<p style="float:left">Café Müller</p>'
        (site / "utf8.html").write_text(words, "utf-8")
        (site / "latin.html").write_text(f'<meta charset="latin1">{words}', "latin-1")
        (site / "calls.html").write_text(CALLS.format(address, outside))
        (site / "away.html").write_text(f'<script>location = "http://{address}/"</script>')
        result = pss_fast.render(site, root / "out", density=2, max_height=1000)
        reached = select.select([tcp, udp], [], [], 0)[0]
    return result, {file.path.stem: file for file in find_labels([root / "out"])}, reached


def test_the_dom_gives_the_regions(rendered):
    file = rendered[1]["index"]
    assert (file.size, file.density) == ((2560, 1600), 2)
    assert sorted(r.label for r in file.regions) == sorted(label for label, *_ in BOXES)
    pictures = [region.box for region in file.regions if region.label == "image"]
    with Image.open(file.image) as image:
        left, top, right, bottom = map(round, pictures[0])
        inked = np.asarray(image.crop((left - 9, top - 9, right + 9, bottom + 9))).min(2) < 250
    assert inked.sum() == pytest.approx((right - left) * (bottom - top), rel=0.01)


def test_only_what_shows_is_labelled_and_a_cut_page_is_named(rendered):
    result, files, _ = rendered
    assert [r.label for r in files["traps #1"].regions] == ["paragraph", "advert", "image"]
    assert [warning.split("/")[-1] for warning in result.warnings] == [
        "traps #1.html is cut off after 2,000 pixels"
    ]


def test_a_page_that_scrolls_in_a_pane_is_whole(rendered):
    assert (rendered[1]["pane"].size, len(rendered[1]["pane"].regions)) == ((2560, 1900), 10)


def test_utf8_needs_no_declaration(rendered):
    assert rendered[1]["utf8"].regions == rendered[1]["latin"].regions


def test_a_page_reaches_neither_the_network_nor_files_outside_its_folder(rendered):
    result, files, reached = rendered
    assert (reached, files["calls"].regions) == ([], [])
    assert [name.split("/")[-1] for name in result.errors] == ["away.html"]


def test_a_script_that_never_ends_fails_its_page(tmp_path, out, monkeypatch):
    monkeypatch.setattr(browser, "PAGE_SECONDS", 2)
    (tmp_path / "a.html").write_text("<script>for (;;);</script>")
    assert list(pss_fast.render(tmp_path, out).errors.values()) == ["it is not ready after 2 s"]
