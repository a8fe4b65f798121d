import json
from typing import get_args

import numpy as np
import pytest

import pss_fast
from pss_fast.cli.shared_options import METHODS
from pss_fast.splitting.paper.methods import VectorMethod


def documents(done):
    return [document["pages"] for document in json.loads(done.stdout)["documents"]]


def test_the_command_offers_every_method():
    assert set(METHODS) == {"sequence", *get_args(VectorMethod)}


@pytest.mark.parametrize("method", get_args(VectorMethod))
@pytest.mark.parametrize("count", [None, 4])
def test_each_method_keeps_every_page(example, method, count):
    result = pss_fast.split(example[0], method=method, count=count)
    pages = [page for document in result.documents for page in document.pages]
    assert pages == [page for document in example[1] for page in document]
    assert (result.manifest()["method"], count or len(result.documents)) == (
        method,
        len(result.documents),
    )


def test_own_vectors_and_examples(run, scan, example, tmp_path):
    lengths = [len(pages) for pages in example[1]]
    np.save(tmp_path / "own.npy", np.eye(len(lengths)).repeat(lengths, axis=0))
    options = "split", scan, "--json", "--force", "--vectors", "own.npy", "--method"
    assert documents(run(*options, "cluster", "--linkage", "all")) == example[1]

    starts = np.concatenate([np.arange(length) == 0 for length in lengths])
    np.save(tmp_path / "own.npy", np.eye(2)[starts * 1])
    np.savez(tmp_path / "known.npz", vectors=np.eye(2), starts=[0, 1])
    assert documents(run(*options, "classifier", "--examples", "known.npz")) == example[1]


@pytest.mark.parametrize(
    ("array", "arguments", "message"),
    [
        (np.ones((3, 2)), ["--method", "cluster"], "3 vectors for"),
        (np.ones((3, 2)), [], "other than sequence"),
        (np.array([{"a": 1}]), ["--method", "cluster"], "cannot be read as a .npy file"),
        (np.ones((3, 2)), ["--method", "switch", "--ocr"], "reads no text"),
        (np.ones((3, 2)), ["--method", "cluster", "--linkage", "wide"], "linkage must be"),
    ],
)
def test_what_does_not_fit_is_refused(run, scan, tmp_path, out, array, arguments, message):
    np.save(tmp_path / "own.npy", array)
    done = run("split", scan, "--vectors", "own.npy", *arguments)
    assert (done.returncode, message in done.stderr, out.exists()) == (2, True, False)
