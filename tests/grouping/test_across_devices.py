"""Grouping on either device, with the CPU provider standing in for a GPU."""

from contextlib import closing

import pytest

from pss_fast import Grouper
from pss_fast.grouping.tagging import Tagger
from pss_fast.pages import open_stream
from pss_fast.runtime import neighbours, network
from pss_fast.runtime.sessions import Session
from pss_fast.runtime.workers import Workers
from stationery import filled, groups_of, scanned

TEMPLATES = "invoice", "letter", "form"


@pytest.fixture(autouse=True)
def cpu_as_gpu(monkeypatch):
    def choose(gpu_path, picture_shape, device):
        return (None if device == "cpu" else Session(gpu_path)), "a stand-in"

    monkeypatch.setattr(network, "_choose_device", choose)


@pytest.fixture
def gpu_searches(monkeypatch):
    """Gives FAISS a GPU that pays for any search, and lists the searches that go to it."""
    searches = []

    def search(rows, queries, k):
        searches.append(k)
        return neighbours._search_cpu(rows, queries, k)

    monkeypatch.setattr(neighbours, "is_gpu_build", lambda: True)
    monkeypatch.setattr(neighbours, "_gpu_obstacle", lambda: None)
    monkeypatch.setattr(neighbours, "_WORK_FOR_GPU", 0)
    monkeypatch.setattr(neighbours, "_search_gpu", search)
    return searches


def test_an_index_from_one_device_matches_on_the_other():
    groupers = [Grouper(device=device, read=False) for device in ("cpu", "cuda")]
    scans = [scanned(template, seed) for seed in range(5) for template in TEMPLATES]
    reads = [grouper.read(scans) for grouper in groupers]
    on_cpu, on_gpu = (g.group(read).vectors for g, read in zip(groupers, reads, strict=True))
    assert 0.985 < (on_cpu * on_gpu).sum(axis=1).min() < 0.9999
    for maker, user in (0, 1), (1, 0):
        saved = groupers[maker].group(reads[maker].subset(range(9)))
        later = reads[user].subset(range(9, 15))
        assigned = groupers[user].group(later, templates=saved.template_index())
        assert groups_of(assigned) == groups_of(saved)[:6] == [0, 1, 2] * 2


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_device_reaches_every_search(device, gpu_searches):
    grouper = Grouper(device=device, read=False)
    with_words = [filled((template, seed)) for template in TEMPLATES for seed in range(3)]
    read = grouper.read([*with_words, scanned("form", 5), filled(("receipt", 0))])
    index = grouper.group(read.subset(range(3))).template_index()
    for options in {}, {"count": 2}, {"count": 6}, {"templates": index}:
        before = len(gpu_searches)
        grouper.group(read, **options)
        assert (len(gpu_searches) > before) == (device == "cuda"), options
    assert bool(gpu_searches) == (device == "cuda")


def test_tags_on_the_cpu_are_searched_there(gpu_searches):
    forms = [filled(("form", seed)) for seed in range(4)]
    index = Grouper(device="cpu", ocr=False).group(forms[:3]).template_index()
    with closing(open_stream(forms[3], None)) as stream:
        tags = Tagger(index, None, "cpu", read=True, ocr=False).tags(stream, [1], Workers(0))
    assert (tags[1]["template"].name, gpu_searches) == ("group-0", [])
