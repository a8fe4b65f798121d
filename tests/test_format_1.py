"""What release 0.1.0 stored opens whole. That release wrote the files in format_1, but job.toml.

Its scan has four pages, of which the second is black and was left out as a separator. One watched
scan is held for review, and the watcher was killed as it began to publish another.

The folders training, grouping, shreds and regions hold generated inputs and what the release made
of them, and bench holds its report. To keep them small, the report's chart is left out, and so is
the model folder's copy of the bundled fp16 encoder, whose hash is in bundled.sha256.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pss_fast
from pss_fast.metrics import read_labels
from pss_fast.runtime.models import find_model
from samples import edit, listing, scans_in

# The networks round differently on other processors.
TOLERANCE = 0.05


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "stored")


@pytest.fixture
def model(stored):
    """The model folder that `train` wrote, with its copy of the bundled fp16 encoder put back."""
    bundled = find_model("pss-small-2").path
    for line in (stored / "training/bundled.sha256").read_text().splitlines():
        digest, name = line.split()
        copy = Path(shutil.copy(bundled / name, stored / "training/model"))
        assert hashlib.sha256(copy.read_bytes()).hexdigest() == digest, (
            f"the bundled {name} has changed; put that of release 0.1.0 into format_1"
        )
    return stored / "training/model"


def test_the_bundled_encoder_gives_the_very_vectors_of_the_release(model, stored):
    then, now = (
        pss_fast.embed(stored / "scan.pdf", model=m, device="cpu") for m in (model, "pss-small-3")
    )
    assert np.array_equal(then.vectors, now.vectors)


def load(path):
    return json.loads(path.read_bytes())


def pages_in(folder, pattern):
    return [page for path in sorted(folder.glob(pattern)) for page in scans_in(path)]


def test_a_manifest_is_exported_again(stored):
    first, _, *others = scans_in(stored / "scan.pdf")
    pss_fast.export_manifest(edit(stored / "out/scan.json", documents=[[1, 3, 4]]))
    assert listing(stored / "out") == ["scan 3.pdf", "scan.csv", "scan.json"]
    assert pages_in(stored / "out", "*.pdf") == [first, *others]


@pytest.mark.parametrize("read", [True, False])
def test_a_batch_with_its_profile_is_known_to_be_done(stored, read):
    profile = pss_fast.Profile.load(stored / "job.toml", read=read)
    (outcome,) = pss_fast.split_batch(stored / "scan.pdf", stored / "out", profile)
    assert outcome.was_done


def test_waiting_scans_are_delivered(stored):
    first, _, *others = scans_in(stored / "scan.pdf")
    edit(stored / "in/held/held/held.json", reviewed=True)
    events = pss_fast.watch(stored / "in", out := stored / "delivered", once=True, workers=1)
    assert [event.kind for event in events] == ["delivered"] * 2
    assert pages_in(out, "held*.pdf") == pages_in(out, "killed*.pdf") == [first, *others]
    assert listing(stored / "in/done") == ["held.json", "held.pdf", "killed.pdf"]


def test_a_model_folder_splits_as_it_did(stored, model):
    earlier = load(stored / "training/adapted.json")
    expected = pytest.approx([p["start_probability"] for p in earlier["pages"]], abs=TOLERANCE)
    adapted = pss_fast.split(stored / "training/letters.tif", model=model, read=False)
    bundled = pss_fast.split(stored / "training/letters.tif", read=False)
    assert adapted.model == earlier["model"]
    assert [page.start_probability for page in adapted.pages] == expected
    assert [page.start_probability for page in bundled.pages] != expected


def test_a_model_folder_also_splits_with_the_reader(stored, model):
    result = pss_fast.Splitter(model, sure=1).split(stored / "training/letters.tif")
    blind = pss_fast.Splitter(model, sure=1, read=False).split(stored / "training/letters.tif")
    assert result.page_count == 12
    assert result.pages != blind.pages


def test_a_model_folder_has_its_encoder_fine_tuned(stored, model):
    pytest.importorskip("torch")
    scan, tuned = stored / "training/letters.tif", stored / "tuned"
    pss_fast.train(scan, tuned, model=model, fit="encoder", epochs=1, force=True)
    assert load(tuned / "card.json")["architecture"] == "sequence-1"
    assert pss_fast.split(scan, model=tuned).page_count == 12


def test_the_released_name_leads_to_the_bundled_model(splitter):
    assert pss_fast.Splitter("pss-small-2").model == splitter.model != "pss-small-2"


def test_a_model_folder_is_trained_further_and_replaced(stored, model):
    scan = stored / "training/letters.tif"
    report = pss_fast.train(scan, stored / "further", model=model, force=True)
    assert report.before.f1 > load(model / "card.json")["own_data"]["before"]["f1"]
    assert pss_fast.train(scan, model, force=True).was_written


def test_a_label_file_is_read(stored):
    documents = read_labels(stored / "example.json")["example"].documents
    assert documents == [
        document["pages"] for document in load(stored / "example.json")["documents"]
    ]


def test_page_vectors_are_comparable_with_new_ones(stored):
    earlier = np.load(stored / "training/letters.npy")
    vectors = pss_fast.embed(stored / "training/letters.tif").vectors
    found = pss_fast.nearest(earlier, vectors)
    assert found.indexes.ravel().tolist() == list(range(12))
    assert found.distances.max() < TOLERANCE


def test_a_grouping_is_scored_and_serves_as_labels(stored):
    folder = stored / "grouping"
    by_folder = pss_fast.evaluate_groups(folder / "groups.json").scores
    by_labels = pss_fast.evaluate_groups(folder / "assigned.json", folder / "groups.json").scores
    assert (by_folder.ari, by_folder.cluster_count) == (1, 2)
    assert (by_labels.ari, by_labels.cluster_count) == (1, 2)


def test_a_template_index_assigns_as_it_did(stored):
    folder = stored / "grouping"
    earlier = load(folder / "assigned.json")
    today = pss_fast.group(folder / "sorted", templates=folder / "templates.json", ocr=False)
    assert today.as_json()["groups"] == earlier["groups"]
    assert today.drift.findings == []
    for item, expected in zip(today.items, earlier["items"], strict=True):
        assert (item.group, item.unseen) == (expected["group"], False)
        assert item.likeness == pytest.approx(expected["likeness"], abs=TOLERANCE)


def test_a_template_index_tags_documents(stored):
    folder = stored / "grouping"
    result = pss_fast.split(folder / "sorted/invoice/1.pdf", templates=folder / "templates.json")
    assert [document.template for document in result.documents] == ["Example Freight"]


def test_a_template_index_is_saved_again_without_loss(stored):
    path = stored / "grouping/templates.json"
    expected = load(path)
    expected["templates"][1]["name"] = "Memos"
    pss_fast.TemplateIndex.load(path).named(1, "Memos").save(path, force=True)
    assert load(path) == expected


def test_rebuilt_pages_are_scored_against_the_simulators_truth(stored):
    folder = stored / "shreds"
    scores = pss_fast.evaluate_shreds(folder / "pages/pages.json", folder / "strips/truth.json")
    assert (scores.accuracy, scores.neighbour_accuracy, scores.page_count) == (1, 1, 1)


def test_rebuilt_pages_are_not_taken_for_strips_and_are_replaced(stored):
    folder = stored / "shreds"
    earlier = load(folder / "pages/pages.json")
    result = pss_fast.unshred(folder)
    strips = [Path(name).name for name in result.pages[0].strips]
    assert strips == earlier["pages"][0]["strips"]
    assert [Path(name).name for name in result.unplaced] == earlier["unplaced"]
    with pytest.raises(pss_fast.OutputError):
        result.write(folder / "pages")
    result.write(folder / "pages", force=True)
    assert listing(folder / "pages") == ["page-001.png", "pages.json", "pages.pdf"]
    assert load(folder / "pages/pages.json")["pages"][0]["strips"] == result.pages[0].strips


def test_regions_are_scored_and_serve_as_labels_once_corrected(stored):
    found = stored / "regions/found"
    with pytest.raises(pss_fast.OptionError, match="uncorrected"):
        pss_fast.evaluate_regions(found)

    corrected = shutil.copytree(found, stored / "regions/corrected")
    shapes = load(found / "site.json")["shapes"]
    edit(corrected / "site.json", shapes=[shape for shape in shapes if shape["label"] != "menu"])
    with Image.open(found / "site.mask.png") as mask:
        menu_share = np.mean(np.asarray(mask) == 3)
    scores = pss_fast.evaluate_regions(found, corrected)
    assert menu_share > 0
    assert scores.pixel_accuracy == pytest.approx(1 - menu_share)
    today = pss_fast.evaluate_regions(corrected)
    assert today.pixel_accuracy == pytest.approx(scores.pixel_accuracy, abs=TOLERANCE)


def test_regions_are_replaced_only_while_uncorrected(stored):
    found = stored / "regions/found"
    corrected = shutil.copytree(found, stored / "regions/corrected")
    shapes = load(found / "site.json")["shapes"][1:]
    edit(corrected / "site.json", shapes=shapes)
    page = pss_fast.find_regions(stored / "regions/site.png")
    with Image.open(found / "site.mask.png") as mask:
        assert np.mean(np.asarray(mask) != np.asarray(page.mask())) < TOLERANCE

    (found / "site.overlay.png").unlink()
    page.write(found, "site", force=True)
    assert listing(found) == ["site.json", "site.mask.png", "site.overlay.png"]
    with pytest.raises(pss_fast.OutputError):
        page.write(corrected, "site", force=True)
    assert load(corrected / "site.json")["shapes"] == shapes


def test_a_benchmark_report_is_replaced_by_one_of_its_format(stored, run):
    earlier = load(stored / "bench/bench.json")
    command = "bench", stored / "scan.pdf", "--runs", 1, "-o", stored / "bench"
    assert run(*command).returncode == 2
    assert run(*command, "--force").returncode == 0
    today = load(stored / "bench/bench.json")
    assert today["format"] == earlier["format"]
    assert today["date"] != earlier["date"]
    assert today.keys() >= earlier.keys()
    assert today["machine"].keys() >= earlier["machine"].keys()
    assert today["measures"][0].keys() >= earlier["measures"][0].keys()
    assert listing(stored / "bench") == ["bench.json", "bench.md", "bench.png"]
