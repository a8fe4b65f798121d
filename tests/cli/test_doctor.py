import json
import os
from pathlib import Path

import pytest

from pss_fast.service import doctor
from pss_fast.service.doctor import GPU_BUILDS


def test_a_sound_installation(run):
    done = run("doctor", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["problems"]) == (0, [])
    assert found["checks"]["Splitting on cpu"] == "works"
    assert found["checks"]["FAISS"].startswith("searches on cpu")
    assert "CPUExecutionProvider" in found["providers"]
    assert {"numpy", "pikepdf", "pss-fast"} <= found["machine"]["versions"].keys()


def test_two_builds_in_one_folder_and_what_is_left_when_one_goes(run, tmp_path, scan):
    for name in ("onnxruntime", "onnxruntime-gpu"):
        (listed := tmp_path / "site" / f"{name.replace('-', '_')}-1.0.dist-info").mkdir(
            parents=True
        )
        (listed / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (tmp_path / "site" / "onnxruntime.py").touch()
    broken = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = run("doctor", env=broken)
    assert done.returncode == 1
    assert "onnxruntime and onnxruntime-gpu share one folder" in done.stdout
    assert "uninstall -y onnxruntime onnxruntime-gpu && " in done.stdout
    assert "ONNX Runtime is broken" in done.stdout
    assert "run pss-fast doctor" in run("split", scan, env=broken).stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("os.write(2, b'Faiss assertion failed'); os.abort()", "): Faiss assertion failed"),
        ("os._exit(3)", "the search ends its process (exit code 3)"),
        ("raise ImportError('no libfaiss')", "FAISS is broken: no libfaiss"),
    ],
)
def test_a_faiss_that_fails_or_aborts_is_a_problem(run, tmp_path, source, message):
    (site := tmp_path / "site").mkdir()
    (site / "faiss.py").write_text(f"import os; {source}")
    done = run("doctor", "--json", env=os.environ | {"PYTHONPATH": str(site)})
    found = json.loads(done.stdout)
    (problem,) = found["problems"]
    assert (done.returncode, found["checks"]["Splitting on cpu"]) == (1, "works")
    assert message in problem["what"] and "install" in problem["fix"]


def test_a_faiss_that_hangs_is_a_problem(tmp_path, monkeypatch):
    (tmp_path / "faiss.py").write_text("import time; time.sleep(600)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(doctor, "_SEARCH_SECONDS", 2)
    (problem,) = doctor.diagnose().problems
    assert problem.what == "FAISS: the search hangs, and was stopped after 2 s"


def test_the_manual_installs_the_builds_that_it_names():
    manual = (Path(__file__).parents[2] / "docs" / "production" / "gpu.md").read_text()
    assert " ".join(f"'{build}'" for build in GPU_BUILDS.values()) in manual
