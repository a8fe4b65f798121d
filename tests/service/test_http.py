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
    options = "--queue", "6", "--max-mb", "5", "--workers", "3"
    with serving(tmp_path_factory.mktemp("server"), *options) as client:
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
    expected = splitter.split(example[0]).manifest()
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.post("/v1/split", content=example[0], headers=as_curl_sends_it).json() == expected
    assert cuts(server.post("/v1/split", content=iter([example[0][:9], example[0][9:]])))
    form = server.post("/v1/split", files={"any": ("Müller.pdf", example[0])})
    assert form.json() == expected | {"source": "Müller.pdf"}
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
    assert (
        "needs a password; send it as X-PDF-Password"
        in server.post("/v1/split", content=locked).json()["error"]
    )
    header = {"X-PDF-Password": "schön".encode()}
    assert cuts(server.post("/v1/split", content=locked, headers=header))
    assert cuts(server.post("/v1/split", files={"f": locked}, data={"password": "schön"}))


SCAN, FORM = saved(scanned_pdf(2)), {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n'


@pytest.mark.parametrize(
    ("query", "request_", "status", "message"),
    [
        ("", {"content": b""}, 400, "empty"),
        ("", {"content": b"hello"}, 422, "not a PDF, TIFF or image"),
        ("", {"content": SCAN[:900]}, 422, "truncated"),
        ("", {"content": encoded(sheet(), "JPEG")[:900]}, 422, "cannot be decoded"),
        ("", {"content": iter([bytes(1 << 20)] * 6)}, 413, "5 MB"),
        ("", {"files": {"a": SCAN, "b": SCAN}}, 400, "join=true"),
        ("join=1", {"files": {"a": SCAN, "b": ("b.pdf", SCAN[:900])}}, 422, "b.pdf: the PDF is"),
        ("join=1", {"content": PART + SCAN + b"\r\n--b\r\n", "headers": FORM}, 400, "boundary"),
        ("", {"files": {"a": SCAN}, "data": {"name": "x" * 5000}}, 400, "over 4096 bytes"),
        ("", {"files": {"a": (None, "text")}}, 400, "no whole file"),
        ("", {"content": PART + SCAN, "headers": FORM}, 400, "no whole file"),
        ("", {"content": SCAN, "headers": FORM}, 400, "multipart"),
        ("", {"content": SCAN, "headers": {"Content-Encoding": "gzip"}}, 415, "as it is"),
        ("count=3", {"content": SCAN}, 422, "count 3 is impossible"),
        ("duplex", {"content": SCAN}, 422, "needs a value"),
        ("count=x", {"content": SCAN}, 422, "count: "),
        ("count=1&count=2", {"content": SCAN}, 422, "twice"),
        ("start_barcode=a", {"content": SCAN}, 422, "no such option"),
        ("password=a", {"content": SCAN}, 422, "X-PDF-Password"),
        ("output=zip&format=tiff", {"content": SCAN}, 422, "a PDF is split into PDFs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause(server, query, request_, status, message):
    response = server.post(f"/v1/split?{query}", **request_)
    assert (response.status_code, server.uploads()) == (status, [])
    assert message in response.json()["error"]
    assert "pss-fast-serve" not in response.text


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
    assert (bad.status_code, bad.json()) == (422, {"error": "the parser crashed on this file"})
    assert cuts(good) == example[1]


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
