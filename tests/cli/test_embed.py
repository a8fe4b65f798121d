import json

import numpy as np

import pss_fast
from samples import encoded, sheet


def test_the_vectors_are_those_that_split_clusters(run, scan, out):
    assert "11 pages of 192 numbers, on " in run("embed", scan).stdout
    vectors = np.load(out / "scan.npy")
    np.testing.assert_allclose(vectors, pss_fast.embed(scan).vectors, atol=1e-3)
    options = "split", scan, "--dry-run", "--method", "cluster", "--count", 5
    assert run(*options, "--vectors", out / "scan.npy").stdout == run(*options).stdout


def test_an_unreadable_page_keeps_its_row_and_a_bad_input_stops_no_other(run, tmp_path, out):
    (box := tmp_path / "box").mkdir()
    for name, data in (("1.png", b""), ("2.png", encoded(sheet(), "PNG"))):
        (box / name).write_bytes(data)
    done = run("embed", "missing.pdf", box, "--json")
    assert (done.returncode, "page 1 (1.png) is unreadable" in done.stderr) == (1, True)
    assert [page["role"] for page in json.loads(done.stdout)["pages"]] == ["unreadable", "content"]
    assert np.load(out / "box.npy").any(axis=1).tolist() == [False, True]


def test_nothing_is_replaced_unasked_and_an_input_never(run, scan, tmp_path):
    (file := tmp_path / "v.npy").write_bytes(scan.read_bytes())
    assert "use --force" in run("embed", scan, "-o", file).stderr
    assert "is an input" in run("embed", file, "-o", file, "--force").stderr
    assert file.read_bytes() == scan.read_bytes()
    assert run("embed", scan, "-o", file, "--force").returncode == 0
    assert np.load(file).shape == (11, 192)
