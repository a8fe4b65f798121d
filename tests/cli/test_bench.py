import json

import pytest
from PIL import Image

from pss_fast.bench.scans import scanned_stream
from pss_fast.bench.timing import RATE, Measure
from samples import scans_in


def test_a_report_on_the_users_own_scan(run, scan, tmp_path):
    scan = scan.rename(scan.with_name("a|<b>.pdf"))
    done = run("bench", scan.name, "--runs", 1, "--json", "--device", "cpu")
    report = json.loads(done.stdout)
    assert report == json.loads((tmp_path / "bench" / "bench.json").read_text())
    assert (report["format"], report["machine"]["cores"] > 0) == (1, True)
    measures = {measure["name"]: measure for measure in report["measures"]}
    for name in ("Whole command", "Decode", "A pushed page, p99", "fp16, batches of 8"):
        assert measures[name]["times_better"] > 0
    assert measures["1 worker, 11 pages"]["times_better"] == 1
    assert measures["Simulated, on these cores"]["section"].startswith("Simulation")
    assert all(measure["value"] > 0 for measure in measures.values())
    assert r"## a\|\<b\>.pdf, 11 pages" in (tmp_path / "bench" / "bench.md").read_text()
    assert len(Image.open(tmp_path / "bench" / "bench.png").getcolors(1 << 16)) > 3
    assert "use --force" in run("bench", scan).stderr


def test_a_bad_input_is_refused_before_any_measuring(run, tmp_path):
    done = run("bench", "missing.pdf")
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])


def test_generated_scans_have_the_pages_asked_for(tmp_path):
    assert len(scans_in(scanned_stream(tmp_path, "g4", 7, documents=1))) == 7


@pytest.mark.parametrize(("unit", "expected"), [(RATE, 0.25), ("ms", 4)])
def test_better_is_more_of_a_rate_and_less_of_a_time(unit, expected):
    assert Measure("", "", unit, 2, 8).times_better == expected
