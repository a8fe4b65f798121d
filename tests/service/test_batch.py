import pytest

from pss_fast import Profile, split_batch
from samples import listing, saved, scanned_pdf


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
