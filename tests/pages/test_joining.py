"""Several files as one stream: their order, their faults, and fronts with backs."""

import os
import sys

import numpy as np
import pikepdf
import pytest

import pss_fast
from pss_fast import DecoderError, InputError, PasswordError, Rules
from pss_fast.pages import joining, open_files, read_pages
from pss_fast.runtime.workers import Workers
from samples import SIZE, add_text, encoded, saved, scanned_pdf, sheet, tiff_of

ONE, TWO, THREE = (saved(scanned_pdf(count)) for count in (1, 2, 3))
PNG = encoded(sheet(size=(170, 220)), "PNG")


@pytest.fixture
def pile(tmp_path):
    """Writes files into the folder `pile`, and returns their paths."""

    def write(files):
        for name, data in files.items():
            (path := tmp_path / "pile" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        return [tmp_path / "pile" / name for name in files]

    write.folder = tmp_path / "pile"
    return write


def origins(manifest):
    return [(page["source"], page["source_page"]) for page in manifest["pages"]]


def test_a_folder_of_any_formats_is_taken_in_natural_order(splitter, pile):
    tiff = tiff_of([sheet(size=(170, 220))] * 2)
    pile({"p10.pdf": TWO, "p2 (2).png": PNG, "P2.pdf": ONE, "p1.tif": tiff, "notes.txt": b"."})
    manifest = splitter.split(pile.folder, join=True).manifest()
    names = ["p1.tif", "p1.tif", "P2.pdf", "p2 (2).png", "p10.pdf", "p10.pdf"]
    assert origins(manifest) == list(zip(names, [1, 2, 1, 1, 1, 2], strict=True))
    assert [(s["first_page"], s["page_count"]) for s in manifest["sources"]] == [
        (1, 2),
        (3, 1),
        (4, 1),
        (5, 2),
    ]
    assert manifest["source"] == "pile"
    assert manifest["warnings"] == ["skipped notes.txt, which is not a PDF or an image"]


def test_inputs_keep_the_order_given_and_warn_of_slips(splitter, pile):
    p1, p10, p2 = pile({"p1.pdf": ONE, "p10.pdf": ONE, "p2.pdf": ONE})
    stream = splitter.open([p2, p1, p10], join=True)
    assert [member.path for member in stream.members] == [p2, p1, p10]
    assert (stream.name, stream.stem, stream.warnings) == ("p2.pdf", "p2", [])
    assert "p10.pdf before p2.pdf" in splitter.open([p1, p10, p2], join=True).warnings[0]
    twice = splitter.open([p1, p1], join=True)
    assert len(twice.pages) == 2
    assert "more than once" in twice.warnings[0]
    assert twice.fingerprint() != splitter.open([p1, p1, p1], join=True).fingerprint()


def test_bytes_and_arrays_join_too_and_one_file_is_as_ever(splitter, pile):
    (path,) = pile({"a.pdf": TWO})
    manifest = pss_fast.split([ONE, path, np.asarray(sheet())], join=True).manifest()
    assert origins(manifest) == [("item 1", 1), ("a.pdf", 1), ("a.pdf", 2), ("item 3", 1)]
    assert manifest["fingerprint"] is None
    assert splitter.split([path], join=True).manifest() == splitter.split(path).manifest()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("b.pdf", THREE[:-900], "b.pdf: the PDF is truncated"),
        ("b.pdf", b"", "b.pdf: the file is empty"),
        ("b.tif", tiff_of([sheet(size=(170, 220))] * 2)[:40_000], "b.tif: .*truncated"),
        ("b.txt", b"notes", "b.txt: the file is not a PDF"),
    ],
    ids=["half a PDF", "empty", "half a TIFF", "no scan"],
)
def test_a_file_that_may_lack_pages_refuses_the_stream(splitter, pile, name, data, message):
    paths = pile({"a.pdf": ONE, name: data})
    with pytest.raises(InputError, match=rf"^{message}.*\(also refused: gone.pdf\)"):
        splitter.open([*paths, pile.folder / "gone.pdf"], join=True)


def test_a_broken_image_is_an_unreadable_page(splitter, pile):
    result = splitter.split(pile({"a.pdf": ONE, "b.png": PNG[:200]}), join=True)
    assert [page.role for page in result.pages] == ["content", "unreadable"]


def test_a_locked_file_is_named(splitter, pile):
    locked = saved(scanned_pdf(), encryption=pikepdf.Encryption(user="u", owner="o", R=4))
    with pytest.raises(PasswordError, match=r"b\.pdf: the PDF needs a password"):
        splitter.open(pile({"a.pdf": ONE, "b.pdf": locked}), join=True)


def test_a_file_that_crashes_its_parser_is_named(pile, monkeypatch):
    def call(function, files, *arguments, **_):
        if any(file.name == "5.pdf" for file in files):
            raise pss_fast.errors.WorkerCrash
        return function(files, *arguments)

    pile({f"{number}.pdf": ONE for number in range(12)})
    monkeypatch.setattr(workers := Workers(0, threads=1), "call", call)
    with pytest.raises(DecoderError, match=r"^5\.pdf: the parser crashed on this file$"):
        joining.open_joined(workers, pile.folder, None)


def test_a_file_that_changes_or_arrives_meanwhile_is_noticed(splitter, pile, out):
    pile({"a.pdf": ONE, "b.pdf": ONE})
    result = splitter.split(pile.folder, join=True)
    pile({"c.pdf": ONE})
    with pytest.raises(InputError, match=r"c\.pdf was added"):
        result.write(out)
    pile({"b.pdf": TWO})
    with pytest.raises(InputError, match=r"b\.pdf has changed"):
        result.write(out)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_only_so_many_files_are_open(splitter, pile, monkeypatch):
    monkeypatch.setattr(open_files, "_MOST_OPEN", 3)
    add_text(pdf := scanned_pdf(), pdf.pages[0], "Dear Sir")  # so that PDFium opens it too
    pile({f"{number}.pdf": saved(pdf) for number in range(20)})
    stream, before = splitter.open(pile.folder, join=True), len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    assert all(page.lines for page in read_pages([*stream.pages, *stream.pages], SIZE))
    assert len(os.listdir("/proc/self/fd")) <= before + 6  # noqa: PTH208
    stream.close()


@pytest.fixture
def two_passes(splitter):
    splitter = splitter.with_rules(Rules(two_pass="reversed", fixed_pages=2, separators=False))
    return lambda source: splitter.split(source, join=True).manifest()


def test_fronts_and_backs_as_files_or_folders(two_passes, pile):
    manifest = two_passes(pile({"fronts.pdf": TWO, "backs.pdf": TWO}))
    assert [document["pages"] for document in manifest["documents"]] == [[1, 4], [2, 3]]
    pile({"x/1.pdf": ONE, "x/2.pdf": ONE, "y/1.pdf": TWO})
    manifest = two_passes([pile.folder / "x", pile.folder / "y"])
    assert origins(manifest) == [("x/1.pdf", 1), ("x/2.pdf", 1), ("y/1.pdf", 1), ("y/1.pdf", 2)]
    assert (manifest["order"], manifest["warnings"]) == ([1, 4, 2, 3], [])
    manifest = two_passes([pile.folder / name for name in ("x/1.pdf", "x/2.pdf", "y/1.pdf")])
    assert "before y/1.pdf are taken as fronts" in manifest["warnings"][0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.pdf": THREE, "b.pdf": ONE}, "a.pdf has 3 pages and b.pdf has 1 page$"),
        ({"a.pdf": TWO}, "there is only a.pdf"),
        ({"a.pdf": ONE, "b.pdf": TWO, "c.pdf": ONE}, "no file ends half way"),
        ({"fronts.pdf": TWO, "backs.pdf": TWO}, "backs.pdf comes before fronts.pdf"),
    ],
)
def test_passes_that_would_interleave_wrongly_are_refused(two_passes, pile, files, message):
    pile(files)
    with pytest.raises(InputError, match=message):
        two_passes(pile.folder)
