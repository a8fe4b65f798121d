"""On a real local Ray, through the command."""

import json
import os
import signal
import subprocess
import time
from unittest.mock import Mock

import pytest

from pss_fast import Profile
from pss_fast.service.ray.cluster import plan_pool
from samples import COMMAND, listing, saved, scanned_pdf, scans_in

pytest.importorskip("ray")
psutil = pytest.importorskip("psutil")  # which Ray brings


@pytest.fixture
def files(tmp_path, example):
    for number in range(16):
        (tmp_path / f"{number}.pdf").write_bytes(
            example[0] if number % 4 else saved(scanned_pdf(40))
        )
    (tmp_path / "broken.pdf").write_bytes(example[0][:5000])
    return sorted(path.name for path in tmp_path.glob("*.pdf"))


def family(process):
    """Each process of the job with its command line, which for an actor is its title."""
    for child in psutil.Process(process.pid).children(recursive=True):
        try:
            yield child, " ".join(child.cmdline()), child.net_connections()
        except psutil.Error:
            continue


def contents(folder):
    read = {".pdf": scans_in, ".json": lambda path: json.loads(path.read_text())}
    return {path.name: read[path.suffix](path) for path in folder.iterdir()}


def test_the_outputs_are_the_same_even_if_a_worker_is_killed(run, files, tmp_path, out):
    command, pipe = [*COMMAND, "split", *files, "--json", "--ray"], subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdout=pipe, stderr=pipe, text=True) as job:
        while job.poll() is None and not any(out.glob("*.json")):
            time.sleep(0.005)
        processes = list(family(job))
        next(child for child, title, _ in processes if "MapWorker" in title).kill()
        output, errors = job.communicate(timeout=200)
    assert len([json.loads(line) for line in output.splitlines()]) == 16
    assert (job.returncode, len(errors.splitlines())) == (1, 2), errors
    assert "broken.pdf: the PDF is truncated" in errors
    assert not any("dashboard/dashboard.py" in title for _, title, _ in processes)
    sockets = [socket for _, _, sockets in processes for socket in sockets]
    ends = {end.ip.removeprefix("::ffff:") for s in sockets for end in (s.laddr, s.raddr) if end}
    assert ends == {"127.0.0.1"}
    run("split", *files, "-o", "local")
    assert contents(out) == contents(tmp_path / "local")


def test_a_file_that_kills_every_worker_is_given_up(run, files, tmp_path, out):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.addaudithook(lambda name, more: name == 'open' and str(more[0]).endswith('/1.pdf')\n"
        f"    and os.kill(os.getpid(), {signal.SIGKILL:d}))\n"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = run("split", "1.pdf", "2.pdf", "3.pdf", "--workers=0", "--ray", env=environment)
    assert (done.returncode, done.stderr.count("died")) == (1, 1), done.stderr
    assert [name for name in listing(out) if name.endswith(".json")] == ["2.json", "3.json"]


@pytest.mark.parametrize(
    ("device", "cuda_loads", "expected"),
    [("auto", True, (3, 8, 1)), ("auto", False, (52, 1, 0)), ("cpu", True, (52, 1, 0))],
)
def test_a_cluster_with_gpus_gets_an_actor_for_each(device, cuda_loads, expected):
    resources = [{"CPU": 4}, {"CPU": 16, "GPU": 2}, {"CPU": 32, "GPU": 1}]
    ray = Mock(get=lambda _: cuda_loads)
    ray.nodes.return_value = [{"Alive": True, "Resources": node} for node in resources]
    assert plan_pool(ray, Profile(device=device)) == expected


def test_an_input_is_not_taken_for_an_address(run, files):
    assert "after the inputs" in run("split", "--ray", *files).stderr
