import pytest

from pss_fast import Profile, split_batch
from samples import listing, saved, scanned_pdf, scans_in


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{name}.pdf" for name in "abc"]
    for pages, path in enumerate(paths, 1):
        path.write_bytes(saved(scanned_pdf(pages)))
    return paths


def test_a_batch_goes_on_where_it_stopped(run, files, out):
    run("split", *files[:2])
    before = {path: path.stat().st_mtime_ns for path in out.iterdir()}
    done = run("split", *files, "--json")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 3)
    assert "2 inputs done by an earlier run" in done.stderr
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert "c.json" in listing(out)


def test_another_scan_of_that_name_or_other_options_are_not_taken_for_done(files, out):
    list(split_batch(files, out))
    files[0].write_bytes(files[1].read_bytes())
    assert [outcome.was_done for outcome in split_batch(files, out)] == [False, True, True]
    outcomes = list(split_batch(files, out, Profile.of(blanks="drop")))
    assert all("exists" in str(outcome.error) for outcome in outcomes)


def test_inputs_can_be_listed_in_a_file(run, files, tmp_path, out):
    (tmp_path / "list.txt").write_bytes(b'\xef\xbb\xbfa.pdf\r\n\r\n"c.pdf" \r\n')
    assert run("split", "--list", "list.txt").returncode == 0
    assert [name for name in listing(out) if name.endswith(".json")] == ["a.json", "c.json"]


@pytest.fixture
def namesakes(tmp_path):
    """Three different scans that are all called scan.pdf."""
    paths = [tmp_path / day / "scan.pdf" for day in ("mon", "tue", "wed")]
    for pages, path in enumerate(paths, 2):
        path.parent.mkdir()
        path.write_bytes(saved(scanned_pdf(pages)))
    return paths


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    "names", ["{date} {source}", "{source}", "{source}_{pages}", "{source}{first}", "{number}", "x"]
)
def test_no_two_documents_of_a_run_get_one_name(namesakes, out, names, force):
    (other := namesakes[0].with_name("scan1.pdf")).write_bytes(saved(scanned_pdf(12)))
    namesakes[2].write_bytes(saved(scanned_pdf(13)))
    inputs, profile = [other, *namesakes[::-1]], Profile.of(fixed_pages=1, names=names)
    for _ in range(2):
        outcomes = list(split_batch(inputs, out, profile, force=force))
        assert [outcome.error for outcome in outcomes] == [None] * 4
        for path, outcome in zip(inputs, outcomes, strict=True):
            files = [out / document["file"] for document in outcome.manifest["documents"]]
            assert [page for file in files for page in scans_in(file)] == scans_in(path)
        assert len(list(out.glob("*.pdf"))) == 30


def test_a_batch_resumes_by_content_in_any_order(namesakes, out):
    mon, tue, wed = namesakes
    list(split_batch([mon, tue], out))
    outcomes = list(split_batch([wed, tue, mon], out))
    found = [(outcome.was_done, outcome.manifest["output"]["name"]) for outcome in outcomes]
    assert found == [(False, "scan_3"), (True, "scan_2"), (True, "scan")]
    moved = tue.parent.rename(tue.parent.with_name("archive")) / "scan.pdf"
    assert [outcome.was_done for outcome in split_batch([moved], out)] == [True]


def test_a_changed_scan_replaces_only_its_own_split(namesakes, out):
    list(split_batch(namesakes, out))
    namesakes[1].write_bytes(saved(scanned_pdf(7)))
    (outcome,) = split_batch(namesakes[1], out, force=True)
    assert (outcome.manifest["output"]["name"], len(list(out.glob("*.json")))) == ("scan_2", 3)
