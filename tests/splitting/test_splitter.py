import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pikepdf
import pytest

import pss_fast
from pss_fast.example.mail import generate_mail
from pss_fast.metrics import score_boundaries, start_vector
from pss_fast.runtime.models import BUNDLED
from pss_fast.splitting.model import DEFAULT_MODEL
from samples import add_text, pages_of, saved, scanned_pdf


def test_paths_bytes_and_arrays_give_the_true_documents(splitter, example, scan, arrays):
    for source in (scan, str(scan), example[0], arrays, np.stack(arrays), iter(arrays)):
        assert pages_of(splitter.split(source)) == example[1]
    assert pages_of(pss_fast.split(scan)) == example[1]


def test_born_digital_mail(splitter):
    pdf, lengths = generate_mail(40, seed=5)
    truth = np.isin(np.arange(sum(lengths)), np.cumsum([0, *lengths]))
    found = start_vector(pages_of(splitter.split(pdf)), len(truth))
    assert score_boundaries(truth, found).f1 > 0.95


def test_count_gives_that_many_documents(splitter, scan, example):
    pages = list(range(1, example[1][-1][-1] + 1))
    for count in (1, 2, len(pages)):
        found = pages_of(splitter.split(scan, count=count))
        assert (len(found), [page for document in found for page in document]) == (count, pages)


def test_blank_backs_change_no_cut(splitter, example, arrays):
    grain = np.random.default_rng(0).normal(240, 5, arrays[0].shape).clip(0, 255).astype(np.uint8)
    result = splitter.split([side for front in arrays for side in (front, grain)])
    assert [[(page + 1) // 2 for page in pages[::2]] for pages in pages_of(result)] == example[1]
    assert {page.role for page in result.pages[1::2]} == {"blank"}


def test_a_blank_first_page_is_no_document_of_its_own(splitter, example, arrays):
    result = splitter.split([np.full_like(arrays[0], 255), *arrays])
    assert len(result.documents) == len(example[1])


def test_only_blank_pages_give_a_warning(splitter):
    manifest = splitter.split(np.full((3, 110, 85), 255, np.uint8)).manifest()
    assert [document["pages"] for document in manifest["documents"]] == [[1, 2, 3]]
    assert manifest["warnings"] == ["every page is blank"]


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_sheets_fed_the_wrong_way_round(splitter, example, arrays, quarter_turns):
    turned = [np.rot90(page, quarter_turns * (index % 2)) for index, page in enumerate(arrays)]
    assert pages_of(splitter.split(turned)) == example[1]


def test_page_numbers_decide_between_pages_that_look_alike(splitter):
    pdf = scanned_pdf(6)
    for page, label in zip(
        pdf.pages, ["1 of 2", "2 of 2", "1 of 1", "1 of 3", "2 of 3", "3 of 3"], strict=True
    ):
        add_text(pdf, page, f"Page {label}", y=30)
    result = splitter.split(saved(pdf))
    assert pages_of(result) == [[1, 2], [3], [4, 5, 6]]
    assert "page 1 of 3" in result.pages[3].reasons


def test_an_unreadable_page_keeps_its_place_and_is_doubtful(splitter, scan, example):
    with pikepdf.open(scan) as pdf:
        pdf.pages[1].Resources = pikepdf.Dictionary()
        result = splitter.split(saved(pdf))
    assert (result.pages[1].role, result.pages[1].doubtful) == ("unreadable", True)
    assert result.documents[0].pages[:2] == [1, 2]
    assert result.documents[0].confidence <= 0.5


def test_child_processes_and_threads_agree(splitter, scan, out):
    expected = splitter.split(scan)
    with pss_fast.Splitter(workers=2) as parallel, ThreadPoolExecutor(3) as callers:
        results = list(callers.map(parallel.split, [scan] * 3))
    assert results == [expected] * 3
    assert len(results[0].write(out)["documents"]) == len(expected.documents)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card | {"format": 2}, "format 2"),
        (
            lambda card: card | {"scorer": card["scorer"] | {"cues": ["unheard_of"]}},
            "not the card of a model",
        ),
        (lambda card: card | {"scorer": card["scorer"] | {"wording": "new"}}, "later version"),
        (lambda card: card | {"scorer": card["scorer"] | {"adapted": True}}, "adapter.npy"),
        (lambda card: {"format": 1}, "lacks"),
        (lambda card: card | {"thumbnail": {"width": 8, "height": 8}}, "does not fit"),
    ],
)
def test_a_model_folder_is_checked(tmp_path, scan, change, message):
    card = shutil.copytree(BUNDLED / DEFAULT_MODEL, tmp_path / "model") / "card.json"
    card.write_text(json.dumps(change(json.loads(card.read_text()))))
    with pytest.raises(pss_fast.ModelError, match=message):
        pss_fast.split(scan, model=card.parent)


def test_importing_is_light_and_splitting_needs_no_torch(scan):
    script = f"""
import os, sys, pss_fast
assert not {{"numpy", "onnxruntime", "pikepdf", "PIL"}} & set(sys.modules)
pss_fast.split({str(scan)!r}).write("out")
assert not {{"torch", "faiss", "rapidocr"}} & set(sys.modules)
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=scan.parent).returncode == 0
