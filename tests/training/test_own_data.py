import json
import subprocess
import sys
from itertools import accumulate, pairwise

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import pss_fast
from pss_fast.example import example_stream
from pss_fast.metrics import score_boundaries
from pss_fast.splitting.logistic import fit_logistic
from samples import edit, write_labels


def every_page_alone(folder, name, seed):
    """A house rule that the bundled model cannot know."""
    data, documents = example_stream(12, seed)
    (folder / f"{name}.pdf").write_bytes(data)
    write_labels(folder / f"{name}.json", [[page] for pages in documents for page in pages])
    return folder / f"{name}.pdf"


def errors(scan, **options):
    [result] = pss_fast.evaluate(scan, splitter=pss_fast.Splitter(**options)).values()
    return len(result.missed_at + result.extra_at)


def test_adapting_needs_no_torch_and_helps_on_other_pages(tmp_path):
    every_page_alone(tmp_path, "monday", seed=1)
    script = """
import sys, pss_fast
report = pss_fast.train("monday.pdf", "mine")
assert report.after.f1 > report.before.f1 and not report.is_worse and "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
    tuesday = every_page_alone(tmp_path, "tuesday", seed=2)
    assert errors(tuesday, model=tmp_path / "mine") < errors(tuesday) / 2


def test_a_folder_of_documents(run, scan, example, out):
    run("split", scan)
    report = json.loads(run("train", out, "-o", "mine", "--json").stdout)
    assert (report["documents"], report["pages"]) == (len(example[1]), example[1][-1][-1])
    assert (
        json.loads(run("split", scan, "--model", "mine", "--dry-run", "--json").stdout)["model"]
        == "mine"
    )
    assert "use --force" in run("train", out, "-o", "mine").stderr
    assert run("train", out, "-o", "mine", "--model", "mine", "--force").returncode == 0
    assert "holds no model" in run("train", out, "-o", out, "--force").stderr


def test_corrections_are_neither_passed_over_nor_replaced(run, scan, out):
    run("split", scan)
    manifest = json.loads((out / "scan.json").read_text())
    manifest["documents"] = [{"pages": [page["page"]]} for page in manifest["pages"]]
    (out / "scan.json").write_text(corrected := json.dumps(manifest))
    assert "name the labels with --labels" in run("train", out, "-o", "mine").stderr
    assert "is never replaced" in run("split", scan, "--force").stderr
    assert (out / "scan.json").read_text() == corrected
    report = json.loads(run("train", scan, scan, "--labels", out, "-o", "mine", "--json").stdout)
    assert report["documents"] == report["pages"] == manifest["page_count"]


@pytest.mark.parametrize("name", ["gold.json", "scan.pdf.json", "scan.JSON"])
def test_labels_under_another_name_do_not_make_a_scan_one_document(scan, example, tmp_path, name):
    write_labels(tmp_path / name, example[1])
    if not scan.with_suffix(".json").exists():  # it does, on a disk that ignores case
        with pytest.raises(pss_fast.InputError, match=name):
            pss_fast.train(tmp_path, tmp_path / "mine")


def test_unreadable_pages_teach_nothing(tmp_path):
    for number in range(6):
        (tmp_path / f"{number}.png").touch()
    labels = write_labels(tmp_path / "labels.json", [[page] for page in range(1, 7)])
    with pytest.raises(pss_fast.InputError, match="readable"):
        pss_fast.train(tmp_path, tmp_path / "mine", labels=labels)
    [result] = pss_fast.evaluate(tmp_path, labels).values()
    assert result.unreadable_at == [1, 2, 3, 4, 5, 6]


def test_a_worse_model_is_called_so(monkeypatch, capsys):
    from pss_fast.cli import main

    right, wrong = (score_boundaries([1, 0, 1], found) for found in ([1, 0, 1], [1, 1, 1]))
    report = pss_fast.TrainingReport(3, 2, 3, 0, before=right, after=wrong)
    monkeypatch.setattr(pss_fast, "train", lambda *_, **__: report, raising=False)
    for process_wide in ("configure_process", "train.show_log", "limit_inflation"):
        monkeypatch.setattr(f"pss_fast.cli.{process_wide}", lambda *_: None)
    assert main(["train", "scans", "-o", "mine"]) == 0
    assert "the new model is worse" in capsys.readouterr().err


def test_a_worse_model_is_written_only_when_forced(labelled_scan, tmp_path, monkeypatch):
    monkeypatch.setattr(pss_fast.TrainingReport, "is_worse", True)
    assert not pss_fast.train(labelled_scan, tmp_path / "mine").was_written
    assert not (tmp_path / "mine").exists()
    assert pss_fast.train(labelled_scan, tmp_path / "mine", force=True).was_written
    assert pss_fast.Splitter(tmp_path / "mine").model == "mine"


@pytest.mark.parametrize("command", [["evaluate"], ["train", "-o", "mine"]])
def test_a_manifest_is_a_label_only_once_it_is_reviewed(run, scan, out, command):
    run("split", scan)
    refused = run(*command, scan, "--labels", out)
    assert (refused.returncode, "as split wrote it" in refused.stderr) == (2, True)
    edit(out / "scan.json", reviewed=True)
    assert run(*command, scan, "--labels", out).returncode == 0


def test_unlabelled_scans_of_many_documents_are_not_taken_for_one_each(tmp_path):
    (scans := tmp_path / "scans").mkdir()
    for seed in range(5):
        (scans / f"{seed}.pdf").write_bytes(example_stream(4, seed)[0])
    with pytest.raises(pss_fast.InputError, match="seems to hold"):
        pss_fast.train(scans, tmp_path / "mine")
    assert not (tmp_path / "mine").exists()
    assert pss_fast.train(scans, tmp_path / "mine", force=True).documents == 5


@pytest.mark.parametrize(
    ("lengths", "message"),
    [([1] * 6, "page 7 of"), ([1] * 99, "is labelled, but"), ([2], "at least 5")],
)
def test_labels_that_do_not_fit_write_nothing(scan, tmp_path, lengths, message):
    documents = [list(range(*pair)) for pair in pairwise(accumulate(lengths, initial=1))]
    write_labels(tmp_path / "scan.json", documents)
    with pytest.raises(pss_fast.InputError, match=message):
        pss_fast.train(scan, tmp_path / "mine")
    assert not (tmp_path / "mine").exists()


@pytest.mark.parametrize("shape", [(60, 5), (12, 40)])
def test_the_regression_equals_scikit_learn(shape):
    random = np.random.default_rng(0)
    features, truth = random.normal(size=shape), random.random(shape[0]) < 0.4
    theirs = LogisticRegression(C=2, fit_intercept=False, tol=1e-9).fit(features, truth).coef_[0]
    np.testing.assert_allclose(fit_logistic(features, truth, penalty=0.5), theirs, atol=0.01)


def test_fine_tuning_the_encoder_changes_it_and_keeps_it_working(labelled_scan, tmp_path):
    pytest.importorskip("torch")
    report = pss_fast.train(labelled_scan, tmp_path / "mine", fit="encoder", epochs=4)
    assert 0 < report.held_out_pages < report.pages
    before, after = (pss_fast.split(labelled_scan, **m) for m in ({}, {"model": tmp_path / "mine"}))
    assert before.pages != after.pages
    assert errors(labelled_scan, model=tmp_path / "mine") == 0
