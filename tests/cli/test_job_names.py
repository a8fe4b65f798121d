"""`evaluate` and `train` take their job by name."""

import json

import pytest

from screens import labelled
from stationery import write_documents


@pytest.fixture
def results(tmp_path, labelled_scan):
    """A stored result of each job that has one, and a folder of labelled screenshots."""
    (tmp_path / "pile").mkdir()
    pages = {"pages": [{"strips": ["a", "b"]}], "unplaced": []}
    items = [{"file": f"{label}/{n}.pdf", "group": label} for label in (0, 1) for n in (0, 1)]
    files = {"pile/pages.json": pages, "order.json": pages, "groups.json": {"items": items}}
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    labelled(tmp_path / "shots")


def test_both_forms_give_what_the_inferred_job_gives(run, labelled_scan):
    inferred = run("evaluate", "scan.pdf").stdout
    assert "Page F1" in inferred
    assert run("evaluate", "splitting", "scan.pdf").stdout == inferred
    assert run("evaluate", "scan.pdf", "--job", "split").stdout == inferred


def test_a_folder_is_grouped_without_any_option_of_that_job(run, tmp_path):
    write_documents(tmp_path / "documents")
    done = run("evaluate", "group", "--no-ocr", "--json", "documents")
    assert json.loads(done.stdout)["scores"]["ari"] == 1


def test_a_folder_stands_for_its_unshred_result(run, results):
    done = run("evaluate", "shreds", "pile", "--labels", "order.json", "--json")
    assert json.loads(done.stdout)["scores"]["neighbour_accuracy"] == 1


def test_the_word_is_an_input_if_it_exists_or_stands_alone(run, labelled_scan, tmp_path):
    assert "group: no such file" in run("evaluate", "group").stderr
    (tmp_path / "group").mkdir()
    assert "its label file group.json is missing" in run("evaluate", "group", "scan.pdf").stderr


def test_train_takes_the_name(run, labelled_scan, tmp_path):
    assert run("train", "split", "-o", "mine", "scan.pdf", "--force").returncode == 0
    assert (tmp_path / "mine" / "card.json").exists()


def test_train_hands_on_the_device(run, labelled_scan):
    done = run("train", "scan.pdf", "-o", "mine", "--device", "cuda")
    assert done.returncode == 2 and "for the encoder or vgg16; choose it with --fit" in done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate split a.pdf --level type", "--level is for the job group, not for split"),
        ("evaluate regions shots --give-count", "is for the job split or group, not for regions"),
        ("evaluate split shots", "shots is for the job regions, not for split"),
        ("evaluate regions groups.json", "groups.json is for the job group, not for regions"),
        ("evaluate group pile/pages.json", "is for the job unshred, not for group"),
        ("evaluate group scan.json", "scan.json is for the job split, not for group"),
        ("evaluate regions scan.pdf", "takes LabelMe files or their folder, not scan.pdf"),
        ("evaluate unshred a.pdf --labels order.json", "name one result of unshred"),
        ("evaluate group shots --job split", "name one job"),
        ("evaluate group shots --wrong", "unrecognized arguments: --wrong"),
        ("train group shots -o m", "the job must be split or regions, not group"),
        ("train split shots -o m", "shots is for the job regions, not for split"),
        ("train split a.pdf -o m --channels 8", "--channels is for the job regions"),
        ("train --job regions shots -o m --fit vgg16", "--fit is one of regions, seg-unet"),
    ],
)
def test_what_belongs_to_another_job_is_refused(run, results, command, message):
    done = run(*command.split())
    assert done.returncode == 2 and message in done.stderr
