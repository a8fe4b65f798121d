"""`export`: the files again, from a corrected manifest."""

import os
import shutil

import pytest

import pss_fast
from pss_fast import InputError, OutputError, export_manifest
from samples import edit, encoded, listing, saved, scanned_pdf, scans_in, sheet


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(saved(scanned_pdf(3)))
    return path


@pytest.fixture
def manifest(cut, source, out):
    cut(source, [[1], [2], [3]], index=True)
    return out / "scan.json"


def test_a_correction_leaves_none_of_the_earlier_split(run, manifest, source, out):
    (out / "notes.pdf").touch()
    assert run("export", edit(manifest, documents=[[1, 2, 3]])).returncode == 0
    assert listing(out) == ["notes.pdf", "scan-001.pdf", "scan.csv", "scan.json"]
    assert scans_in(out / "scan-001.pdf") == scans_in(source)
    assert len((out / "scan.csv").read_bytes().splitlines()) == 2
    assert "never replaced" in run("split", source, "--force").stderr


def test_other_names_replace_the_earlier_ones(manifest, out):
    export_manifest(manifest, names="{source} p{first}", index=False)
    export_manifest(edit(manifest, documents=[[1], [3, 2]]))
    assert listing(out) == ["scan p1.pdf", "scan p3.pdf", "scan.json"]


def test_another_folder_leaves_the_first_alone(manifest, out, tmp_path):
    before = listing(out)
    export_manifest(edit(manifest, documents=[[1, 2, 3]]), tmp_path / "a/b")
    export_manifest(tmp_path / "a/b/scan.json")
    assert (listing(out), len(listing(tmp_path / "a/b"))) == (before, 3)


def test_a_copy_of_the_manifest_replaces_the_split_too(manifest, out):
    export_manifest(edit(shutil.copy(manifest, out / "fixed.json"), documents=[[1, 2, 3]]))
    assert listing(out) == ["fixed.json", "scan-001.pdf", "scan.csv", "scan.json"]


def test_a_changed_source_is_refused_even_with_its_size_and_date(manifest, source, out):
    status, data = source.stat(), bytearray(source.read_bytes())
    data[data.index(scans_in(source)[1]) + 50] ^= 1
    source.write_bytes(data)
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(InputError, match="has changed"):
        export_manifest(manifest)
    assert len(listing(out)) == 5


def test_a_moved_source_is_asked_for(manifest, source):
    moved = source.rename(source.with_name("moved.pdf"))
    with pytest.raises(InputError, match="is missing"):
        export_manifest(manifest)
    assert export_manifest(manifest, source=moved)["source_path"] == "../moved.pdf"


def test_a_folder_with_two_pages_swapped_has_changed(tmp_path, out):
    (box := tmp_path / "box").mkdir()
    for number in (1, 2):
        (box / f"{number}.png").write_bytes(encoded(sheet(number), "PNG"))
    pss_fast.split(box).write(out)
    export_manifest(out / "box.json")
    (box / "1.png").rename(box / "3.png")
    with pytest.raises(InputError, match="has changed"):
        export_manifest(out / "box.json")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"documents": [[1], [3]]}, "page 2 is in no document"),
        ({"documents": [[1, 2], [2, 3]]}, "page 2 is listed twice"),
        ({"documents": [[1, 2, 3, 4]]}, "no page 4"),
        ({"documents": [["1-3"]]}, "whole numbers"),
        ({"pages": [{"page": 1, "role": "blank"}]}, "an entry for each"),
        ({"output": {"name": 7}}, "output"),
        ({"source": None}, "texts"),
        ({"format": 2}, "format 2"),
    ],
)
def test_a_wrong_correction_is_named_and_changes_nothing(manifest, out, changes, message):
    with pytest.raises(InputError, match=message):
        export_manifest(edit(manifest, **changes))
    assert len(listing(out)) == 5


def test_a_document_that_someone_has_worked_on_needs_force(manifest, out):
    with (out / "scan-003.pdf").open("ab") as file:
        file.write(b"% annotated")
    with pytest.raises(OutputError, match="has changed since it was written"):
        export_manifest(edit(manifest, documents=[[1, 2, 3]]))
    export_manifest(manifest, force=True)
    assert "scan-003.pdf" not in listing(out)


def test_a_changed_file_under_a_shared_name_is_never_removed(manifest, out):
    export_manifest(manifest, names="{number}")
    (out / "003.pdf").write_bytes(theirs := (out / "003.pdf").read_bytes()[::-1])
    with pytest.raises(OutputError, match="another scan's"):
        export_manifest(manifest)
    assert "003.pdf" in export_manifest(manifest, force=True)["warnings"][0]
    assert (out / "003.pdf").read_bytes() == theirs


def test_a_manifest_cannot_have_files_elsewhere_removed(manifest, source):
    export_manifest(
        edit(manifest, files=[{"name": "../scan.pdf", "size": source.stat().st_size}]), force=True
    )
    assert source.exists()


def test_a_correction_with_a_typing_error_is_not_replaced(manifest, splitter, source, out):
    manifest.write_text(manifest.read_text().replace("[1]", "[1,]"))
    with pytest.raises(OutputError, match="never replaced"):
        splitter.split(source).write(out, force=True)
