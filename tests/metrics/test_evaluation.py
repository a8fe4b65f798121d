import json
import shutil

import pytest

import pss_fast
from pss_fast import InputError
from samples import write_labels


@pytest.fixture
def score(tmp_path):
    """Labels against a stored result of [1, 2], [3, 4], in which page 4 is blank."""
    roles = [{"page": 4, "role": "blank"}]
    found = write_labels(tmp_path / "found.json", [[1, 2], [3, 4]], page_count=4, pages=roles)

    def score(labels):
        path = tmp_path / "labels.json"
        if isinstance(labels, bytes):
            path.write_bytes(labels)
        else:
            write_labels(path, labels)
        [comparison] = pss_fast.evaluate(found, path).values()
        return comparison

    return score


def test_missed_and_extra_cuts_are_placed(score):
    result = score([[1], [2, 3, 4]])
    assert (result.missed_at, result.extra_at, result.scores.exact_streams) == ([2], [3], 0)


def test_order_does_not_matter_and_blank_pages_may_be_left_out(score):
    assert score([[3], [2, 1]]).scores.exact_streams == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_labels_as_windows_saves_them(score, encoding):
    text = '{"documents":\r\n[{"pages": [1, 2]}, {"pages": [3, 4]}]}\r\n'
    assert score(text.encode(encoding)).scores.pq == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([[1, 2], [3, 4, 5, 6]], "page 5 is labelled, but the stream ends at page 4"),
        ([[1, 2], [2, 3, 4]], "page 2 is listed twice"),
        ([[1], [3, 4]], "page 2 of 4 is in no document"),
        ([[1, 2]], "page 3 of 4 is in no document"),
        ([[1, 3], [2], [4]], "page 3 is cut off"),
        ([[0, 1], [2, 3]], "document 1 has page 0"),
        ([[1, 2], ["3-4"]], 'document 2 has page "3-4"'),
        ([[1, 2, 3, 4], []], "document 2 has no list"),
        (b'{"documents": [{"pages": [1, 2, 3, 4]},]}', "line 1 column"),
        (b'{"format": 2, "documents": []}', "format 2"),
        (b'{"found": [1, 0, 2, 0]}', "page 3 has 2"),
        (b'{"found": [1, 0, 1, 0, 0]}', "page 5"),
        (b'{"other": [1, 0, 1, 0]}', "no labels for the stream found"),
        (b'{"Documents": [{"pages": [1]}]}', 'the key "documents"'),
        (b"[" * 100_000, "not valid JSON"),
    ],
)
def test_labels_that_do_not_fit_are_refused(score, labels, message):
    with pytest.raises(InputError, match=message):
        score(labels)


def test_a_scan_a_folder_of_scans_and_a_folder_of_results(run, labelled_scan, tmp_path):
    assert run("split", labelled_scan).returncode == 0
    for arguments in (["scan.pdf"], ["."], ["out", "--labels", "."]):
        report = json.loads(run("evaluate", *arguments, "--json").stdout)
        assert (report["scores"]["exact_streams"], len(report["streams"])) == (1, 1)
    header, row = run(
        "evaluate", "scan.pdf", "--method", "mean-length", "--give-count"
    ).stdout.splitlines()
    assert "Page F1" in header
    assert row.split()[-1] == row.split()[-2] != "0"  # as many cuts are extra as are missed


def test_a_scan_without_labels_is_not_passed_over(run, labelled_scan, tmp_path):
    shutil.copy(labelled_scan, tmp_path / "other.pdf")
    done = run("evaluate", ".")
    assert (done.returncode, "other.json" in done.stderr) == (2, True)


def test_results_are_not_scored_against_themselves(run, scan):
    run("split", scan)
    assert "against itself" in run("evaluate", "out", "--labels", "out").stderr


def test_openpss_files(run, data):
    gold, found = (
        data / f"openpss/openpss_long_test_{n}.json" for n in ("gold", "bert_predictions")
    )
    last_row = run("evaluate", found, "--labels", gold).stdout.splitlines()[-1]
    assert last_row.split()[:5] == ["All", "34", "streams", "0.8351", "0.7845"]
