import json
import os
from pathlib import Path

from pss_fast.service.doctor import GPU_BUILDS


def test_a_sound_installation(run):
    done = run("doctor", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["problems"]) == (0, [])
    assert found["checks"]["Splitting on cpu"] == "works"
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


def test_the_manual_installs_the_builds_that_it_names():
    manual = (Path(__file__).parents[2] / "docs" / "production" / "gpu.md").read_text()
    assert " ".join(f"'{build}'" for build in GPU_BUILDS.values()) in manual
