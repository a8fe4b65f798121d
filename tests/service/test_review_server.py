import http.client
import json
import threading

import pytest

import pss_fast
from pss_fast import InputError, ReviewServer, Rules
from samples import edit, pdf_of, read


@pytest.fixture
def serve():
    servers = []

    def start(path):
        servers.append(server := ReviewServer(path))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()

        def ask(address, body=None, secret=server.secret, **headers):
            connection = http.client.HTTPConnection(*server.server_address)
            method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
            names = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, f"/{secret}/{address}", data, names)
            with connection.getresponse() as response:
                is_json = response.headers["Content-Type"] == "application/json"
                return response.status, json.load(response) if is_json else response.read()

        ask.server, ask.stream = server, f"streams/{ask('streams')[1][0]['id']}"
        ask.state = ask(ask.stream)[1]

        def send(kind, index=None, value=None, **more):
            edit = {"kind": kind, "index": index, "value": value, **more}
            status, answer = ask(
                f"{ask.stream}/edit", {"revision": ask.state["revision"], "edit": edit}
            )
            ask.state |= answer if status == 200 else {}
            return answer

        ask.send = send
        return ask

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def manifest(splitter, scan, out):
    splitter.split(scan).write(out)
    return out / "scan.json"


@pytest.mark.parametrize(
    "stranger",
    [
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "example.com"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
        {"secret": "guess"},
    ],
)
def test_only_its_own_page_is_answered(serve, manifest, stranger):
    ask, before = serve(manifest), manifest.read_bytes()
    body = {"revision": ask(ask.stream)[1]["revision"], "edit": {"kind": "finish"}}
    assert ask.server.server_address[0] == "127.0.0.1"
    assert ask(f"{ask.stream}/small/1/0", **stranger)[0] == 403
    assert ask(f"{ask.stream}/edit", body, **stranger)[0] == 403
    assert manifest.read_bytes() == before


def test_wrong_requests_change_nothing(serve, manifest):
    ask, before = serve(manifest), manifest.read_bytes()
    for address in ("server.py", "../scan.pdf", "streams/x", f"{ask.stream}/small/0/0"):
        assert ask(address)[0] == 404
    for wrong in ("answer", 11, True), ("answer", 1, "yes"), ("paint", 1), ("type", 1, "x"):
        assert ask.send(*wrong)["error"]
    assert ask(f"{ask.stream}/edit", [1])[0] == 422
    assert ask(f"{ask.stream}/edit", {"revision": "old", "edit": {"kind": "finish"}})[0] == 409
    assert manifest.read_bytes() == before


def test_a_manifest_whose_source_has_changed_is_refused(manifest, scan):
    scan.write_bytes(scan.read_bytes() + b"\n")
    with pytest.raises(InputError, match="has changed"):
        ReviewServer(manifest)


def test_a_hand_made_order_is_not_undone(manifest):
    with pytest.raises(InputError, match="order"):
        ReviewServer(edit(manifest, documents=[[2, 1], list(range(3, 12))]))


def test_a_reviewed_two_pass_scan_is_training_data(serve, example, tmp_path, out):
    from PIL import Image

    sheets = [
        Image.fromarray(page.thumbnail)
        for page in read(example[0], size=pss_fast.pages.Size(850, 1100))
    ]
    (scan := tmp_path / "scan.pdf").write_bytes(pdf_of(sheets + sheets[:1]))
    pss_fast.split(scan, rules=Rules(two_pass="reversed")).write(out)
    ask = serve(out)
    for index in range(11):
        ask.send("answer", index, index % 2 == 0)
    ask.send("leave", 11, True)
    assert ask.send("finish")["finished"]
    documents = json.loads((out / "scan.json").read_text())["documents"]
    assert (documents[1]["pages"], documents[5]["pages"]) == ([2, 11], [6])
    assert pss_fast.train(scan, tmp_path / "model", labels=out).documents == 6


def stored(manifest):
    return json.loads(manifest.read_text())


def test_a_manifest_says_reviewed_only_while_its_files_are_current(serve, manifest, out):
    ask = serve(manifest)
    ask.send("finish")
    finished = stored(manifest)
    assert finished["reviewed"] and finished["review"]["finished_at"] >= finished["split_at"]
    ask.send("answer", 1, True)
    assert "reviewed" not in stored(manifest)
    assert stored(manifest)["review"]["cuts_added"] == [2]
    ask.send("undo")
    assert stored(manifest) == finished


def test_a_failed_finish_keeps_the_doubts_and_advises_no_option(serve, scan, out):
    pss_fast.Splitter(sure=1).split(scan).write(out)
    ask, before = serve(out), (out / "scan.json").read_bytes()
    (out / "scan-001.pdf").write_bytes(b"changed")
    error = ask.send("finish")["error"]
    assert "move it away" in error and "--" not in error
    assert (out / "scan.json").read_bytes() == before
    assert (
        ask.send("turn", 0)["decisions"] == ask.state["decisions"] != ask.state["decisions"].lower()
    )


def test_a_folder_lists_only_manifests(serve, manifest, out):
    for name, text in ("a", "[1]"), ("b", "{"), ("labels", '{"documents": []}'):
        (out / f"{name}.json").write_text(text)
    (out / "typo.json").write_text(manifest.read_text()[:-5])
    ask = serve(out)
    ask.send("finish")
    assert [(s["name"], s["finished"]) for s in ask("streams")[1]] == [
        ("scan", True),
        ("typo", False),
    ]
