import gc
import io
import tempfile
import tracemalloc

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageSequence

import pss_fast
from pss_fast import OptionError, OutputError, Rules
from samples import encoded, labelled, saved, scanned_pdf, scans_in, sheet
from stationery import filled, write_documents


@pytest.fixture(autouse=True)
def spool(tmp_path, monkeypatch):
    (folder := tmp_path / "spool").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def fed(splitter, pages, **rules):
    feed = splitter.with_rules(Rules(**rules)).feed(keep_pages=True)
    return [document for page in pages for document in feed.push(page)] + feed.finish()


def test_documents_hold_their_own_pages_after_the_source_is_gone(
    splitter, example, tmp_path, spool
):
    (scan := tmp_path / "scan.pdf").write_bytes(example[0])
    documents = fed(splitter, [scan])
    scan.unlink()
    paths = [tmp_path / "out" / f"{document.pages[0]}.pdf" for document in documents]
    assert [d.write(path) for d, path in zip(documents, paths, strict=True)] == [[]] * 6
    assert [s for path in paths for s in scans_in(path)] == scans_in(io.BytesIO(example[0]))
    assert set((tmp_path / "out").iterdir()) == set(paths)
    with pikepdf.open(paths[3]) as pdf:
        assert pdf.docinfo.SourcePages == "6-9"
    del documents
    gc.collect()
    assert list(spool.iterdir()) == []


def test_arrays_are_written_without_loss_and_as_a_split_writes_them(splitter, tmp_path):
    small = sheet().reduce(4).convert("L")
    small.info["dpi"] = 50, 50
    grey = np.asarray(small)
    pages = [grey, grey > 128, np.dstack([grey, grey, grey // 2]), grey * np.uint16(257), small]
    (document,) = fed(splitter, pages, only_separators=True)
    document.write(tmp_path / "a.TIFF")
    with Image.open(tmp_path / "a.TIFF") as tiff:
        frames = [np.array(frame) for frame in ImageSequence.Iterator(tiff)]
    assert all(np.array_equal(*pair) for pair in zip(frames, pages, strict=True))
    document.write(tmp_path / "a.pdf")
    splitter.split(pages, count=1).write(tmp_path)
    with pikepdf.open(tmp_path / "a.pdf") as a, pikepdf.open(tmp_path / "stream-001.pdf") as b:
        assert [page.MediaBox for page in a.pages] == [page.MediaBox for page in b.pages]


def test_a_document_may_span_pushes_of_any_kind(splitter, tmp_path):
    pdf, photo = saved(scanned_pdf(1)), encoded(sheet(7), "JPEG")
    _, document = fed(splitter, [pdf, labelled(), pdf, photo, b"broken"], only_separators=True)
    (warning,) = document.write(path := tmp_path / "a.pdf", metadata={"Author": "Post room"})
    assert document.pages == [3, 4, 5] and "page 3 of the file is a placeholder" in warning
    with pikepdf.open(path) as written:
        assert (len(written.pages), written.docinfo.Author) == (3, "Post room")
    with pytest.raises(OutputError, match="exists"):
        document.write(path)
    document.write(path, force=True)
    for name, message in [("a.tif", "split into PDFs"), ("a.png", "must end in")]:
        with pytest.raises(OptionError, match=message):
            document.write(tmp_path / name)


def test_a_plain_feed_keeps_nothing(splitter, tmp_path, spool):
    (feed := splitter.feed()).push(sheet())
    assert list(spool.iterdir()) == []
    with pytest.raises(OptionError, match="keep_pages=True"):
        feed.finish()[0].write(tmp_path / "a.pdf")


def test_a_page_that_cannot_be_kept_is_not_added(splitter, spool):
    feed = splitter.feed(keep_pages=True)
    spool.rmdir()
    with pytest.raises(OutputError, match="TMPDIR"):
        feed.push(sheet())
    assert (feed.page_count, feed.finish()) == (0, [])


def test_kept_pages_are_not_in_memory_and_separators_are_let_go(spool):
    feed = pss_fast.Splitter(read=False, rules=Rules(only_separators=True)).feed(keep_pages=True)
    page = np.asarray(sheet().convert("L"))
    feed.push(page)
    tracemalloc.start()
    for _ in range(8):
        feed.push(page.copy())
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < page.nbytes
    assert [len(feed.push(labelled())) for _ in range(4)] == [1, 0, 0, 0]
    gc.collect()
    assert len(list(spool.iterdir())) <= 1


def test_tags_fields_and_rotations_are_those_of_a_split(tmp_path):
    pss_fast.teach(write_documents(tmp_path / "examples")).save(file := tmp_path / "classes.json")
    with pikepdf.open(io.BytesIO(filled(("letter", 10), ("letter", 11)))) as pdf:
        pdf.pages[1].Rotate = 90
        scan = saved(pdf)
    options = {"fields": {"issued": "@date"}, "upright": True, "rules": Rules(fixed_pages=1)}
    splitter = pss_fast.Splitter(classes=file, templates=file, **options)
    whole, feed = splitter.split(scan), splitter.feed()
    found = feed.push(scan) + feed.finish()
    for name in ("pages", "class_name", "template", "fields", "reasons"):
        assert [getattr(d, name) for d in found] == [getattr(d, name) for d in whole.documents]
    assert found[1].class_name == "letter" and found[1].fields["issued"]
    assert (found[1].results[0].page, found[1].results[0].rotation) == (2, 270)
    found[1].write(tmp_path / "a.pdf")
    with pikepdf.open(tmp_path / "a.pdf") as pdf:
        assert pdf.pages[0].Rotate == 0
