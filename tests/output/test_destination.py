"""All of a split appears or none of it, and nothing that exists is lost."""

import errno
import json
import os

import pytest

from pss_fast import InputError, OptionError, OutputError
from samples import encoded, saved, scanned_pdf, sheet

THREE = [[1], [2], [3]]


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(saved(scanned_pdf(3)))
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_manifest_comes_last_and_is_what_write_returns(cut, source, out, monkeypatch):
    order, link = [], os.link
    monkeypatch.setattr(os, "link", lambda a, b: order.append(b.name) or link(a, b))
    cut(source, THREE)
    assert order == ["scan-001.pdf", "scan-002.pdf", "scan-003.pdf", "scan.json"]
    assert sorted(contents(out)) == order
    assert json.loads((out / "scan.json").read_text()) == cut.manifest


@pytest.mark.parametrize("name", ["scan-003.pdf", "scan.json"])
def test_nothing_is_overwritten_without_force(cut, source, out, name):
    out.mkdir()
    (out / name).write_bytes(b"mine")
    with pytest.raises(OutputError, match=f"{name} exists"):
        cut(source, THREE)
    assert contents(out) == {name: b"mine"}


def test_force_leaves_none_of_the_earlier_split_and_all_else(cut, source, out):
    cut(source, THREE)
    (out / "scan-004.pdf").write_bytes(b"mine")
    cut(source, [[1, 2, 3]], force=True)
    assert sorted(contents(out)) == ["scan-001.pdf", "scan-004.pdf", "scan.json"]


def test_an_edited_manifest_cannot_make_force_delete_other_files(cut, source, out):
    out.mkdir()
    manifest = {"source": "scan.pdf", "documents": [{"file": "../scan.pdf"}]}
    (out / "scan.json").write_text(json.dumps(manifest))
    cut(source, THREE, force=True)
    assert source.exists()


def test_force_never_replaces_an_input(cut, source, out):
    out.mkdir()
    os.link(source, out / "scan-002.pdf")
    with pytest.raises(OutputError, match="is an input"):
        cut(source, THREE, force=True)


def test_nothing_is_written_into_an_input_folder(cut, out):
    out.mkdir()
    (out / "1.png").write_bytes(encoded(sheet(), "PNG"))
    with pytest.raises(OutputError, match="is the input"):
        cut(out, [[1]])


@pytest.mark.parametrize("step", ["fsync", "link"])
def test_a_failure_half_way_restores_the_earlier_split(cut, source, out, monkeypatch, step):
    cut(source, [[1, 2], [3]])
    before, calls, real = contents(out), [], getattr(os, step)

    def fail_on_third(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise OSError(errno.ENOSPC, "No space left") if step == "fsync" else KeyboardInterrupt
        real(*arguments)

    monkeypatch.setattr(os, step, fail_on_third)
    with pytest.raises((OutputError, KeyboardInterrupt)):
        cut(source, THREE, force=True)
    assert contents(out) == before


def test_a_file_system_without_links(cut, source, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    assert [file.exists() for file in cut(source, THREE)] == [True] * 3


def test_a_source_that_changed_is_not_written(splitter, source, out):
    result = splitter.split(source)
    source.write_bytes(saved(scanned_pdf(4)))
    with pytest.raises(InputError, match="has changed"):
        result.write(out)


@pytest.mark.parametrize("documents", [[[1], [3]], [[1, 2], [2, 3]], [[1, 2, 3], []]])
def test_documents_that_lose_or_repeat_a_page_are_refused(cut, source, documents):
    with pytest.raises(OutputError, match="exactly one"):
        cut(source, documents)


def test_a_name_cannot_leave_the_folder(cut, source):
    with pytest.raises(OptionError):
        cut(source, THREE, name="../elsewhere")
