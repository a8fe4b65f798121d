"""The server as users start it, in a process of its own on loopback."""

import io
import json
import os
import select
import signal
import socket
import subprocess
import threading
import time
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from queue import Queue

import httpx
import pikepdf
import pytest

import pss_fast
from inflating import doubling_forms, inflating
from samples import COMMAND, encoded, saved, scanned_pdf, scans_in, sheet, tiff_of
from stationery import filled, write_documents

pytest.importorskip("fastapi", reason="needs the extra `serve`")


@contextmanager
def serving(folder, *options, **variables):
    process = subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", *options],
        cwd=folder,
        # A shell's background jobs, and nohup, would have it ignore these.
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
        env=os.environ | {"TMPDIR": str(folder)} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    url = process.stdout.readline().strip()
    try:
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            client.process = process
            client.uploads = lambda: [p for p in folder.glob("pss-fast-*/*") if p.name != "lock"]
            yield client
    finally:
        process.terminate()
        log = process.communicate()[1]
    assert "Traceback" not in log
    assert "Exception" not in log


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "pairs.toml").write_text("fixed_pages = 2\nindex = true")
    (folder / "wary.toml").write_text("sure = 1\nread = false")
    options = "--queue", "6", "--max-mb", "5", "--workers", "3", "--access-log", "access.log"
    named = "--named-profile", "pairs=pairs.toml", "--named-profile", "wary=wary.toml"
    with serving(folder, *options, *named) as client:
        client.access_log = folder / "access.log"
        yield client


@pytest.fixture(scope="module")
def long_scan():
    pdf = scanned_pdf(4)
    for index in range(1996):
        pdf.pages.append(pdf.pages[index])
    return saved(pdf)


def cuts(response):
    assert response.status_code == 200, response.text
    return [document["pages"] for document in response.json()["documents"]]


def metric(server, name):
    lines = server.get("/metrics").text.splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith(name)), 0)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def logged(server, response):
    """The access log's line for a request. It is written just after the response."""
    wanted = response if isinstance(response, str) else response.headers["X-Request-ID"]

    def found():
        lines = server.access_log.read_text().split("\n")[:-1] if server.access_log.exists() else []
        return [entry for entry in map(json.loads, lines) if entry["request_id"] == wanted]

    until(found)
    (entry,) = found()
    return entry


def timeless(manifest):
    return {key: value for key, value in manifest.items() if key not in ("split_at", "written_at")}


def begin(server, length, body=b""):
    """A request whose body is still to come."""
    connection = socket.create_connection((server.base_url.host, server.base_url.port), 60)
    head = f"POST /v1/split HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + body)
    return connection


def status_of(connection):
    with connection:
        return int(connection.recv(1 << 16).split()[1])


def workers_of(server):
    lists = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    found = [int(pid) for file in lists for pid in file.read_text().split()]
    return found or pytest.skip("this system does not list a process's children")


def test_a_body_and_a_form_give_the_librarys_manifest(server, splitter, example):
    expected = timeless(splitter.split(example[0]).manifest())
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    body = server.post("/v1/split", content=example[0], headers=as_curl_sends_it)
    assert timeless(body.json()) == expected
    assert cuts(server.post("/v1/split", content=iter([example[0][:9], example[0][9:]])))
    form = server.post("/v1/split", files={"any": ("Müller.pdf", example[0])})
    assert timeless(form.json()) == expected | {"source": "Müller.pdf"}
    assert server.uploads() == []


def test_the_zip_holds_every_page_and_no_path(server, example, scan):
    response = server.post("/v1/split?output=zip&name=../..\\-a:b.pdf&index=1", content=example[0])
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    manifest = json.loads(archive.read("_a_b.json"))
    files = [document["file"] for document in manifest["documents"]]
    assert archive.namelist() == [*files, "_a_b.csv", "_a_b.json"]
    assert [s for name in files for s in scans_in(archive.open(name))] == scans_in(scan)
    assert (manifest["source_path"], server.uploads()) == (None, [])
    tiff, headers = tiff_of([sheet(), sheet(1)]), {"Accept": "application/zip"}
    response = server.post("/v1/split?format=tiff&count=1", content=tiff, headers=headers)
    assert zipfile.ZipFile(io.BytesIO(response.content)).namelist()[0] == "stream-001.tif"


def test_options_hold_for_one_request(server, example):
    assert len(cuts(server.post("/v1/split?count=2", content=example[0]))) == 2
    form = {"files": {"file": example[0]}, "data": {"fixed-pages": "10", "count": ""}}
    assert cuts(server.post("/v1/split", **form)) == [list(range(1, 11)), [11]]
    assert cuts(server.post("/v1/split", content=example[0])) == example[1]


def test_the_files_of_one_form_are_joined_on_request(server):
    pages = saved(scanned_pdf(2)), encoded(sheet(7), "JPEG")
    files = [("file", ("scans/b.pdf", pages[0])), ("file", ("a.jpg", pages[1]))]
    response = server.post("/v1/split?join=1&count=1&output=zip", files=files)
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    assert scans_in(archive.open("b-001.pdf")) == [*scans_in(io.BytesIO(pages[0])), pages[1]]
    manifest = json.loads(archive.read("b.json"))
    assert [page["source"] for page in manifest["pages"]] == ["b.pdf", "b.pdf", "a.jpg"]
    assert ("upload" in json.dumps(manifest), server.uploads()) == (False, [])


def test_a_request_may_ask_for_more_separators(server):
    asked = {"blank_separators": True, "colour_separators": True, "patch_codes": "2,T"}
    assert server.post("/v1/split", params=asked, content=SCAN).json()["settings"] == asked
    assert server.post("/v1/split?patch_codes=5", content=SCAN).status_code == 422


def test_a_password_comes_in_a_header_or_a_form(server):
    locked = saved(scanned_pdf(), encryption=pikepdf.Encryption(user="schön", owner="x"))
    refusal = server.post("/v1/split", content=locked).json()
    assert "needs a password; send it as X-PDF-Password" in refusal["error"]
    wrong = server.post("/v1/split", content=locked, headers={"X-PDF-Password": "no"}).json()
    assert refusal["code"] == wrong["code"] == "password"
    header = {"X-PDF-Password": "schön".encode()}
    assert cuts(server.post("/v1/split", content=locked, headers=header))
    assert cuts(server.post("/v1/split", files={"f": locked}, data={"password": "schön"}))


SCAN, FORM = saved(scanned_pdf(2)), {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n'


@pytest.mark.parametrize(
    ("query", "request_", "status", "code", "message"),
    [
        ("", {"content": b""}, 400, "no_file", "empty"),
        ("", {"content": b"hello"}, 422, "unsupported", "not a PDF, TIFF or image"),
        ("", {"content": SCAN[:900]}, 422, "truncated", "truncated"),
        ("", {"content": encoded(sheet(), "JPEG")[:900]}, 422, "truncated", "cannot be decoded"),
        ("", {"content": iter([bytes(1 << 20)] * 6)}, 413, "too_large", "5 MB"),
        ("", {"files": {"a": SCAN, "b": SCAN}}, 400, "several_files", "join=true"),
        (
            "join=1",
            {"files": {"a": SCAN, "b": ("b.pdf", SCAN[:900])}},
            422,
            "truncated",
            "b.pdf: the PDF is",
        ),
        (
            "join=1",
            {"content": PART + SCAN + b"\r\n--b\r\n", "headers": FORM},
            400,
            "malformed",
            "boundary",
        ),
        (
            "",
            {"files": {"a": SCAN}, "data": {"name": "x" * 5000}},
            400,
            "malformed",
            "over 4096 bytes",
        ),
        ("", {"files": {"a": (None, "text")}}, 400, "no_file", "no whole file"),
        ("", {"content": PART + SCAN, "headers": FORM}, 400, "no_file", "no whole file"),
        ("", {"content": SCAN, "headers": FORM}, 400, "no_file", "multipart"),
        (
            "",
            {"content": SCAN, "headers": {"Content-Encoding": "gzip"}},
            415,
            "content_encoding",
            "as it is",
        ),
        ("count=3", {"content": SCAN}, 422, "option", "count 3 is impossible"),
        ("", {"content": tiff_of([sheet(), sheet(1)])[:-200]}, 422, "truncated", "TIFF"),
        ("profile=x", {"content": SCAN}, 422, "unknown_profile", "there are default, pairs, wary"),
        ("", {"files": {"a": SCAN}, "data": {"profile": "x"}}, 422, "unknown_profile", "pairs"),
        ("duplex", {"content": SCAN}, 422, "option", "needs a value"),
        ("count=x", {"content": SCAN}, 422, "option", "count: "),
        ("count=1&count=2", {"content": SCAN}, 422, "option", "twice"),
        ("start_barcode=a", {"content": SCAN}, 422, "option", "no such option"),
        ("password=a", {"content": SCAN}, 422, "option", "X-PDF-Password"),
        ("output=zip&format=tiff", {"content": SCAN}, 422, "option", "a PDF is split into PDFs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause(server, query, request_, status, code, message):
    response = server.post(f"/v1/split?{query}", **request_)
    assert (response.status_code, server.uploads()) == (status, [])
    assert message in response.json()["error"]
    assert response.json()["code"] == logged(server, response)["code"] == code
    assert "pss-fast-serve" not in response.text


@pytest.mark.parametrize(
    ("method", "path", "status", "code"),
    [
        ("GET", "/health", 200, None),
        ("GET", "/ready", 200, None),
        ("GET", "/metrics", 200, None),
        ("GET", "/openapi.json", 200, None),
        ("GET", "/health/", 307, None),
        ("GET", "/nowhere", 404, "not_found"),
        ("GET", "/v1/split", 405, "method_not_allowed"),
        ("POST", "/v1/split", 400, "no_file"),
    ],
)
def test_every_response_has_an_id_and_a_line_in_the_log(server, method, path, status, code):
    own = f'{method} "{path}" %s \\'
    response = server.request(method, path, headers={"X-Request-ID": own})
    assert (response.status_code, response.headers["X-Request-ID"]) == (status, own)
    assert code is None or response.json()["code"] == code
    line = logged(server, response)
    assert [line[key] for key in ("method", "path", "status", "code")] == [
        method,
        path,
        status,
        code,
    ]


def test_an_id_that_is_not_sane_is_replaced(server):
    given = [{}, *({"X-Request-ID": text} for text in (b"", b"x" * 201, b"a\tb", b"\xff"))]
    made = {server.get("/health", headers=headers).headers["X-Request-ID"] for headers in given}
    assert [len(one) for one in made] == [32] * 5


def test_the_log_and_the_metrics_count_doubts(server, example):
    before = metric(server, "pss_fast_doubtful_cuts_total")
    response = server.post("/v1/split?profile=wary", content=example[0])
    doubts, line = sum(p["doubtful"] for p in response.json()["pages"]), logged(server, response)
    assert metric(server, "pss_fast_doubtful_cuts_total") - before == line["doubts"] == doubts > 0
    assert (line["pages"], line["documents"], line["profile"]) == (11, len(cuts(response)), "wary")
    assert datetime.fromisoformat(line["time"]).tzinfo and line["seconds"] > 0


def test_the_log_holds_no_secret_and_can_be_rotated(server):
    server.access_log.unlink(missing_ok=True)
    secrets = {"Authorization": "Bearer hush", "X-PDF-Password": "hush"}
    for path in ("/v1/split?password=hush", "/v1/split%3Fpassword=hush", "/v1/split&token=hush"):
        assert logged(server, server.post(path, headers=secrets))["path"] == "/v1/split"
    assert logged(server, server.get("/%0A%22%C3%A4"))["path"] == '/\n"ä'
    assert "hush" not in server.access_log.read_text()


def test_a_client_that_leaves_is_logged(server):
    with socket.create_connection((server.base_url.host, server.base_url.port), 60) as connection:
        head = "POST /v1/split HTTP/1.1\r\nHost: a\r\nX-Request-ID: gone\r\nContent-Length: 9"
        connection.sendall(f"{head}\r\n\r\n".encode())
        until(server.uploads)
    assert logged(server, "gone")["status"] == 499


def test_a_request_chooses_a_profile_and_may_override_it(server, example):
    assert len(cuts(server.post("/v1/split?profile=pairs", content=example[0]))) == 6
    assert len(cuts(server.post("/v1/split?profile=pairs&fixed_pages=9", content=example[0]))) == 2
    form = {"files": {"file": SCAN}, "data": {"profile": "pairs", "output": "zip"}}
    response = server.post("/v1/split", headers={"Range": "nonsense"}, **form)
    assert "upload.csv" in zipfile.ZipFile(io.BytesIO(response.content)).namelist()
    for query in ("", "?profile=default"):
        response = server.post(f"/v1/split{query}", content=SCAN)
        assert (response.json()["settings"], logged(server, response)["profile"]) == ({}, "default")


def test_profiles_share_their_workers_and_models(tmp_path, bundled_model):
    from pss_fast.service.http.profiles import load_profiles

    (tmp_path / "link").symlink_to(bundled_model.folder.path)
    models = {"a": str(tmp_path / "link"), "b": str(bundled_model.folder.path)}
    named = {name: pss_fast.Profile(model=model, read=False) for name, model in models.items()}
    with load_profiles(pss_fast.Profile(read=False), named, 1) as loaded:
        default, a, b = (profile.splitter for profile in loaded.values())
        assert a.network is b.network and a.workers is b.workers is default.workers
    assert not a.workers.processes


def test_too_large_and_too_many_are_refused_before_the_body(server):
    assert status_of(begin(server, 5_000_001)) == 413
    stalled = [begin(server, 100, b"%PDF-") for _ in range(6)]
    until(lambda: metric(server, "pss_fast_requests_in_hand") == 6)
    assert status_of(begin(server, 100)) == 429
    assert server.post("/v1/split", content=bytes(4_000_000)).headers["Retry-After"] == "1"
    for connection in stalled:
        connection.close()
    until(lambda: not metric(server, "pss_fast_requests_in_hand"))
    assert server.uploads() == []


def test_a_refusal_reaches_a_client_that_reads_only_after_sending(server):
    request = urllib.request.Request(f"{server.base_url}/v1/split", bytes(40_000_000))
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)


def test_a_short_request_passes_a_long_one_which_stops_with_its_client(server, long_scan, example):
    before = metric(server, "pss_fast_encoder_pages")
    with begin(server, len(long_scan), long_scan):
        until(lambda: metric(server, "pss_fast_encoder_pages") > before)
        assert cuts(server.post("/v1/split", content=example[0])) == example[1]
    until(lambda: not metric(server, "pss_fast_requests_in_hand"))
    assert metric(server, "pss_fast_encoder_pages") - before < 2000
    assert server.uploads() == []


def test_requests_at_once_each_get_their_own_answer(server, splitter):
    scans = [saved(scanned_pdf(pages)) for pages in (1, 2, 3)] * 8
    expected = [[d.pages for d in splitter.split(scan).documents] for scan in scans[:3]] * 8
    with ThreadPoolExecutor(6) as clients:
        answers = clients.map(lambda scan: server.post("/v1/split", content=scan), scans)
        assert list(map(cuts, answers)) == expected


def test_it_outlives_its_workers(server, example):
    for worker in workers_of(server):
        os.kill(worker, signal.SIGKILL)
    assert cuts(server.post("/v1/split", content=example[0])) == example[1]


def test_openapi_describes_what_comes_back(server, example):
    from pss_fast.service.http.schemas import Manifest

    described = server.get("/openapi.json").json()
    assert set(described["paths"]) == {"/v1/split", "/health", "/ready", "/metrics"}
    manifest = server.post("/v1/split", content=example[0]).json()
    assert Manifest(**manifest).model_dump(exclude_unset=True) == manifest
    codes = described["components"]["schemas"]["Problem"]["properties"]["code"]["enum"]
    manual = (Path(__file__).parents[2] / "docs/reference/api.md").read_text(encoding="utf-8")
    assert "truncated" in codes and all(f"| `{code}` |" in manual for code in codes)
    for operation in (one for path in described["paths"].values() for one in path.values()):
        assert all("X-Request-ID" in one["headers"] for one in operation["responses"].values())
    assert (server.get("/docs").status_code, server.get("/v1/split").status_code) == (404, 405)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_lets_the_requests_in_progress_finish(tmp_path, example, name):
    with serving(tmp_path, "--workers", "1") as server:
        half_way = begin(server, len(example[0]), example[0][:100])
        until(server.uploads)
        server.process.send_signal(getattr(signal, name))
        until(lambda: server.get("/ready").status_code == 503)
        assert server.get("/health").status_code == 200
        assert server.post("/v1/split", content=example[0]).status_code == 503
        half_way.sendall(example[0][100:])
        assert (status_of(half_way), server.process.wait(60)) == (200, 0)
    assert list(tmp_path.iterdir()) == []


def test_a_second_ctrl_c_drops_them_and_says_so(tmp_path, long_scan):
    with serving(tmp_path, "--workers", "1", "--fixed-pages", "1") as server:
        assert len(cuts(server.post("/v1/split?fixed_pages=0&count=1", content=SCAN))) == 1
        in_progress = begin(server, len(long_scan), long_scan)
        until(server.uploads)
        server.process.send_signal(signal.SIGINT)
        until(lambda: server.get("/ready").status_code == 503)
        server.process.send_signal(signal.SIGINT)
        assert (status_of(in_progress), server.process.wait(60)) == (503, 130)
    assert list(tmp_path.iterdir()) == []


def test_the_next_server_removes_what_a_killed_one_has_left(tmp_path):
    with serving(tmp_path, "--workers", "1") as killed, begin(killed, 100, b"%PDF-"):
        until(killed.uploads)
        killed.process.kill()
    with serving(tmp_path, "--workers", "1", PSS_FAST_TOKEN="s3cret") as server:
        assert server.uploads() == []
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xff"}):
            assert server.post("/v1/split", content=SCAN, headers=headers).status_code == 401
        assert [server.get(path).status_code for path in ("/ready", "/metrics")] == [200, 401]
        headers = {"Authorization": "Bearer s3cret"}
        assert cuts(server.post("/v1/split", content=SCAN, headers=headers))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"token": ""}, "token is empty"),
        ({"workers": 0}, "needs a worker"),
        ({"port": 70000}, "port must"),
        ({"queue": 0}, "queue must"),
        ({"profiles": {"a b": pss_fast.Profile()}}, "a name has"),
        ({"profiles": {"default": pss_fast.Profile()}}, "choose another"),
        ({"profiles": {"a": "a.toml"}}, "to a Profile"),
        ({"profiles": {"a": pss_fast.Profile(sure=2)}}, "profile a: sure must"),
        ({"access_log": io.BytesIO()}, "open text file"),
    ],
)
def test_what_is_unsafe_is_refused_before_anything_listens(options, message):
    with pytest.raises(pss_fast.OptionError, match=message):
        pss_fast.serve(**options)


class Fatal:
    """Its arrival kills a worker, as a parser's crash would."""

    def __reduce__(self):
        return os._exit, (1,)


@contextmanager
def serving_here(**options):
    stop, address = threading.Event(), Queue()
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(pss_fast.serve, port=0, stop=stop, on_ready=address.put, **options)
        try:
            with httpx.Client(base_url=address.get(timeout=60), timeout=60, trust_env=False) as to:
                to.stop = stop
                yield to
        finally:
            stop.set()
        done.result()


def test_a_parser_crash_fails_only_its_request(monkeypatch, example):
    real_open = pss_fast.Splitter.open
    monkeypatch.setattr(
        pss_fast.Splitter,
        "open",
        lambda self, path, key: real_open(self, path, key if path.stat().st_size > 9 else Fatal()),
    )
    with serving_here(workers=2) as server, ThreadPoolExecutor(2) as clients:
        bad, good = clients.map(lambda b: server.post("/v1/split", content=b), (b"x", example[0]))
    assert (bad.status_code, bad.json()) == (
        422,
        {"error": "the parser crashed on this file", "code": "decoder"},
    )
    assert cuts(good) == example[1]


def test_failures_are_logged_under_their_id(monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("in /private")

    caplog.set_level("INFO", "pss_fast")
    lines, key = io.StringIO(), {"Authorization": "Bearer s3cret"}
    with serving_here(workers=1, access_log=lines, token="s3cret") as server:
        assert (
            server.get("/metrics", headers={"X-Request-ID": "s3cret"}).json()["code"]
            == "unauthorized"
        )
        server.post("/v1/split", content=b"x", headers=key | {"X-Request-ID": "100%"})
        monkeypatch.setattr(pss_fast.Splitter, "open", fail)
        monkeypatch.setattr("pss_fast.service.http.app.generate_latest", fail)
        failed = (
            server.post("/v1/split", content=SCAN, headers=key),
            server.get("/metrics", headers=key),
        )
    assert "request 100%: refused: the file is not a PDF" in caplog.text
    for response in failed:
        assert (response.status_code, response.json()["code"]) == (500, "server_error")
        assert "private" not in response.text
        assert f"request {response.headers['X-Request-ID']}: failed" in caplog.text
    statuses = [json.loads(line)["status"] for line in lines.getvalue().splitlines()]
    assert statuses == [401, 422, 500, 500] and "s3cret" not in lines.getvalue()


def test_an_access_log_that_cannot_be_written(tmp_path, caplog):
    from pss_fast.service.http.access_log import AccessLog
    from pss_fast.service.http.exchange import Exchange

    with pytest.raises(pss_fast.OutputError, match="access log"):
        AccessLog(tmp_path, None)
    log = AccessLog(file := io.StringIO(), None)
    file.close()
    for _ in range(2):
        log.write(Exchange("id", "GET", "/"))
    assert caplog.text.count("losing lines") == 1


def test_a_trickle_holds_neither_its_place_nor_the_shutdown(monkeypatch):
    def trickle(connection, block):
        while not select.select([connection], [], [], 0.02)[0]:
            connection.sendall(block)
        return status_of(connection)

    with serving_here(workers=1) as server:
        with monkeypatch.context() as patch:
            patch.setattr("pss_fast.service.http.uploads.CLIENT_TIMEOUT", 0.2)
            assert trickle(begin(server, 10**9), b"x") == 408
        monkeypatch.setattr("pss_fast.service.http.handler.CLIENT_TIMEOUT", 0.5)
        steady = begin(server, 10**9)
        until(lambda: metric(server, "pss_fast_requests_in_hand"))
        server.stop.set()
        assert trickle(steady, bytes(10_000)) == 503


def test_stalled_connections_are_closed(monkeypatch):
    monkeypatch.setattr("pss_fast.service.http.connections.CLIENT_TIMEOUT", 0.5)
    health = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"
    beginnings = [b"", health, health + b"Content-Length: 99\r\n\r\n"]
    with serving_here(workers=1) as server:
        address = server.base_url.host, server.base_url.port
        idle, *stalled = (socket.create_connection(address, 30) for _ in range(4))
        for connection, data in zip([idle, *stalled], [health + b"\r\n", *beginnings], strict=True):
            connection.sendall(data)
        stalled[-1].recv(1, socket.MSG_PEEK)
        stalled[-1].sendall(b"x")  # a body that goes on after its answer
        for connection in stalled:
            with connection, suppress(ConnectionResetError):
                while connection.recv(1 << 16):
                    pass
        assert idle.recv(1 << 16).startswith(b"HTTP/1.1 200")
        idle.sendall(health + b"\r\n")
        assert status_of(idle) == 200


def test_a_file_that_inflates_names_the_limit(server):
    answer = server.post("/v1/split?output=manifest", content=inflating(doubling_forms))
    assert "limit of 32 MiB" in answer.json()["pages"][0]["reasons"][-1]


def test_a_request_gets_finished_documents(tmp_path):
    pss_fast.teach(write_documents(tmp_path / "examples")).save(tmp_path / "classes.json")
    options = "--classes", "classes.json", "--field", "issued=@date", "--names", "{class}/{number}"
    with pikepdf.open(io.BytesIO(filled(("letter", 10)))) as pdf:
        pdf.pages[0].Rotate = 90
        scan = saved(pdf)
    query = {"output": "zip", "upright": "true", "metadata": '{"Author": "Post room"}'}
    with serving(tmp_path, *options, "--workers", "1") as client:
        archive = zipfile.ZipFile(
            io.BytesIO(client.post("/v1/split", params=query, content=scan).content)
        )
        assert client.post("/v1/split?metadata=[", content=scan).status_code == 422
    (document,) = json.loads(archive.read("stream.json"))["documents"]
    assert document["class"] == "letter" and document["fields"]["issued"]
    with pikepdf.open(io.BytesIO(archive.read("letter/001.pdf"))) as pdf:
        assert (pdf.pages[0].Rotate, pdf.docinfo.Author) == (0, "Post room")
