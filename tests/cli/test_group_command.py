import io
import json

import pikepdf
import pytest

from stationery import filled, write_documents


@pytest.fixture
def documents(tmp_path):
    return write_documents(tmp_path / "documents")


def test_from_a_folder_to_named_templates(run, documents, tmp_path):
    (documents / "bad.pdf").write_bytes(b"no PDF")
    outputs = "-o", "groups.json", "--save-templates", "t.json", "--copy-to", "sorted"
    done = run("group", "documents", "--json", "--no-ocr", *outputs)
    result = json.loads(done.stdout)
    assert done.returncode == 1 and "bad.pdf" in done.stderr
    assert result["format"] == 1 and result == json.loads((tmp_path / "groups.json").read_text())
    assert (result["items"][1]["file"], result["items"][1]["group"]) == ("documents/form/0.pdf", 0)
    assert len(list((tmp_path / "sorted" / "group-2").iterdir())) == 4

    assert "1  Freight  4 documents" in run("templates", "t.json", "--name", 1, "Freight").stdout
    (tmp_path / "new.pdf").write_bytes(filled(("invoice", 9)))
    done = run("group", "new.pdf", "--templates", "t.json", "--no-ocr")
    assert (done.returncode, done.stdout) == (0, "Freight  new.pdf\n")

    scores = json.loads(run("evaluate", "groups.json", "--json").stdout)["scores"]
    assert (scores["ari"], scores["cluster_count"], scores["silhouette"]) == (1, 3, None)


def test_evaluate_groups_the_documents(run, documents, tmp_path):
    items = [
        {"file": f"{t}\\{n}.pdf", "group": 1 if t == "form" else "other"}
        for t in ("form", "invoice", "letter")
        for n in range(4)
    ]
    (tmp_path / "labels.json").write_text(json.dumps({"items": items}))
    done = run(
        "evaluate", "documents", "--level", "template", "--no-ocr", "--labels", "labels.json"
    )
    rows = dict(line.split() for line in done.stdout.splitlines())
    assert (rows["Homogeneity"], rows["Clusters"], rows["Noise"]) == ("1.0000", "3", "0.0%")
    assert float(rows["Completeness"]) < 1 and float(rows["Silhouette"]) > 0.5


def test_an_empty_folder_is_no_readable_input(run, tmp_path):
    (tmp_path / "empty").mkdir()
    done = run("group", "empty", "--json", "--no-ocr")
    assert (done.returncode, json.loads(done.stdout)["items"]) == (2, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--report", "documents/form/0.pdf", "--force"], "must end in .html"),
        (["--copy-to", "documents"], "not empty"),
        (["--copy-to", "documents/sorted"], "each file twice"),
        (["-o", "a.json", "--save-templates", "a.json"], "same name"),
    ],
)
def test_outputs_are_checked_first(run, documents, options, message):
    done = run("group", "documents", *options)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


def test_only_the_printed_error_names_the_password_option(run, documents):
    with pikepdf.open(io.BytesIO(filled(("form", 9)))) as pdf:
        pdf.save(documents / "a.pdf", encryption=pikepdf.Encryption(user="secret", owner="secret"))
    done = run("group", "documents", "--json", "--no-ocr")
    locked = {"file": "documents/a.pdf", "group": None, "error": "the PDF needs a password"}
    assert json.loads(done.stdout)["items"][0] == locked
    assert "a.pdf: the PDF needs a password; give it with --password" in done.stderr
