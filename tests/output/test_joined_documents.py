"""What a document keeps when its pages come from several files, and writing it again."""

import json
import shutil
from dataclasses import replace

import pikepdf
import pytest
from pikepdf import Array, Dictionary, Encryption, Name, Permissions

import pss_fast
from pss_fast import InputError, OptionError, OutputError
from samples import all_bytes, edit, encoded, listing, read, saved, scanned_pdf, scans_in, sheet


@pytest.fixture
def join(splitter, tmp_path, out):
    """Joins PDFs, or files' bytes by name, and writes the given documents. Returns their files."""

    def write(files, documents, password=None, **options):
        (folder := tmp_path / "pile").mkdir(exist_ok=True)
        if isinstance(files, list):
            files = {f"{number}.pdf": saved(pdf) for number, pdf in enumerate(files, 1)}
        for name, data in files.items():
            (folder / name).write_bytes(data)
        result = splitter.split(folder, password=password, join=True)
        result = replace(result, documents=[pss_fast.Document(d, 1.0) for d in documents])
        write.manifest = result.write(out, **options)
        return [out / document["file"] for document in write.manifest["documents"]]

    return write


def from_seeds(*seeds):
    pdf = scanned_pdf(max(seeds) + 1)
    for index in reversed(range(max(seeds))):
        if index not in seeds:
            del pdf.pages[index]
    return pdf


def titles(items):
    return [(item.title, titles(item.children)) if item.children else item.title for item in items]


def test_pages_of_pdfs_and_images_are_copied_and_none_leaks(join, tmp_path):
    shared = from_seeds(0, 1)
    images = {f"/I{n}": page.Resources.XObject.as_dict() for n, page in enumerate(shared.pages)}
    for page in shared.pages:  # Each page lists the other's image too.
        for name, own in images.items():
            page.Resources.XObject[name] = next(iter(own.values()))
    photo = encoded(sheet(5), "JPEG")
    files = {"1.pdf": saved(shared), "2.jpg": photo, "3.pdf": saved(from_seeds(2, 3))}
    first, second, third = join(files, [[1], [4, 3, 2], [5]])
    scans = scans_in(saved_as(tmp_path, scanned_pdf(4)))
    assert scans_in(second) == [scans[2], photo, scans[1]]
    assert (scans_in(first), scans_in(third)) == (scans[:1], scans[3:])
    assert not any(scan in all_bytes(second) for scan in (scans[0], scans[3]))
    assert not any(page.error for page in read(second))
    assert {path.name: path.read_bytes() for path in (tmp_path / "pile").iterdir()} == files


def saved_as(folder, pdf):
    pdf.save(path := folder / "reference.pdf")
    return path


def test_a_broken_image_among_pdfs_gets_a_placeholder(join):
    (file,) = join({"1.pdf": saved(scanned_pdf()), "2.png": b""}, [[1, 2]])
    assert "File: 2.png" in [line.text for line in read(file)[1].lines]
    assert [page.get("placeholder") for page in join.manifest["pages"]] == [None, True]


def test_bookmarks_of_each_file_lead_to_their_pages(join):
    pdfs = [scanned_pdf(2), scanned_pdf(2)]
    for name, pdf in zip("AB", pdfs, strict=True):
        with pdf.open_outline() as outline:
            outline.root.append(top := pikepdf.OutlineItem(name, 0))
            top.children.append(pikepdf.OutlineItem(f"{name}2", 1))
    (file, _) = join(pdfs, [[1], [2, 3, 4]], bookmarked=True)
    with pikepdf.open(file) as pdf, pdf.open_outline() as outline:
        assert titles(outline.root) == [("pile-001", ["A"]), ("pile-002", ["A2", ("B", ["B2"])])]
        targets = [item.destination[0] for item in outline.root[1].children]
        assert [pdf.pages.index(pikepdf.Page(target)) for target in targets] == [1, 2]


def with_field(value, font):
    pdf = scanned_pdf()
    field = pdf.make_indirect(
        Dictionary(Subtype=Name.Widget, FT=Name.Tx, T="total", V=value, Rect=[0, 0, 99, 20])
    )
    pdf.pages[0].Annots = [field]
    fonts = Dictionary({font: Dictionary(Type=Name.Font, Subtype=Name.Type1)})
    pdf.Root.AcroForm = Dictionary(Fields=[field], DA=f"{font} 9 Tf", DR=Dictionary(Font=fonts))
    return pdf


def test_fields_of_one_name_keep_their_own_values(join):
    pdfs = [scanned_pdf(), with_field("1", "/A"), with_field("2", "/B"), with_field("3", "/A")]
    with pikepdf.open(join(pdfs, [[1, 2, 3, 4]])[0]) as pdf:
        form = pdf.Root.AcroForm
        values = [(field.T, field.V) for field in form.Fields]
        assert values == [("total", "1"), ("total_2", "2"), ("total_3", "3")]
        assert (form.Fields[1].DA, form.DR.Font.keys()) == ("/B 9 Tf", {"/A", "/B"})
        assert form.Fields[2].objgen == pdf.pages[3].Annots[0].objgen
    assert "form fields of one name" in join.manifest["warnings"][0]


def with_extras(name, *, is_hidden):
    """A tagged PDF with a layer and an attachment."""
    pdf = scanned_pdf()
    page, root = pdf.pages[0].obj, pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot))
    element = pdf.make_indirect(Dictionary(S=Name.Figure, P=root, Pg=page, K=0, Alt=name))
    root.K, root.ParentTree = element, Dictionary(Nums=[0, Array([element])])
    page.StructParents, pdf.Root.StructTreeRoot = 0, root
    layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name=name))
    next(iter(page.Resources.XObject.values())).OC = layer
    view = Dictionary(BaseState=Name.OFF if is_hidden else Name.ON)
    pdf.Root.OCProperties = Dictionary(OCGs=[layer], D=view)
    pdf.attachments["data.xml"] = name.encode()
    return pdf


def test_tags_layers_and_attachments_are_united(join):
    pdfs = [with_extras("a", is_hidden=False), with_extras("b", is_hidden=True)]
    with pikepdf.open(join(pdfs, [[1, 2]])[0]) as pdf:
        tree, layers = pdf.Root.StructTreeRoot, pdf.Root.OCProperties
        parents = pikepdf.NumberTree(tree.ParentTree)
        assert [parents[page.StructParents][0].Alt for page in pdf.pages] == ["a", "b"]
        assert [(kid.Alt, kid.P.objgen) for kid in tree.K] == [(n, tree.objgen) for n in "ab"]
        assert [[layer.Name for layer in s] for s in (layers.OCGs, layers.D.OFF)] == [
            ["a", "b"],
            ["b"],
        ]
        attached = [file.get_file().read_bytes() for file in pdf.attachments.values()]
        assert (attached, join.manifest["warnings"]) == ([b"a", b"b"], [])


def test_pdf_a_is_claimed_only_if_every_file_claims_it(join):
    pdfs = [scanned_pdf() for _ in range(4)]
    for pdf in pdfs[:3]:
        with pdf.open_metadata() as metadata:
            metadata["pdfaid:part"], metadata["pdfaid:conformance"] = "2", "B"
    claims = []
    for file in join(pdfs, [[1, 2], [3, 4]]):
        with pikepdf.open(file) as pdf:
            claims.append(pdf.open_metadata().pdfa_status)
    assert claims == ["2B", ""]
    assert "is no PDF/A" in join.manifest["warnings"][0]


def test_the_first_pdf_gives_the_title(join):
    pdfs = [scanned_pdf(), scanned_pdf()]
    pdfs[0].docinfo.Title, pdfs[1].docinfo.Title = "A", "B"
    with pikepdf.open(join(pdfs, [[2, 1]])[0]) as pdf:
        assert pdf.docinfo.Title == "B"
    assert "title, author and so on of the first" in join.manifest["warnings"][0]


def locked(user="secret", **allowed):
    settings = Encryption(user=user, owner="owner", R=4, allow=Permissions(**allowed))
    return saved(scanned_pdf(), encryption=settings)


def test_a_document_is_as_protected_as_each_of_its_files(join):
    plain, photo = saved(scanned_pdf()), encoded(sheet(), "JPEG")
    contents = [plain, locked(user=""), locked(), photo, locked(), plain]
    contents += [locked(extract=False), locked(user="", print_highres=False)]
    files = {f"{n}.{'jpg' if data is photo else 'pdf'}": data for n, data in enumerate(contents)}
    mixed, with_photo, free, unlike = join(files, [[1, 2, 3], [4, 5], [6], [7, 8]], "secret")
    for file in (mixed, with_photo, unlike):
        with pytest.raises(pikepdf.PasswordError):
            pikepdf.open(file)
        assert not any(page.error for page in read(file, "secret"))
    with pikepdf.open(mixed, password="owner") as pdf, pikepdf.open(free) as other:
        assert (pdf.owner_password_matched, other.is_encrypted) == (True, False)
    with pikepdf.open(unlike, password="secret") as pdf:
        assert (pdf.allow.extract, pdf.allow.print_highres) == (False, False)
    assert "random owner password" in join.manifest["warnings"][0]


def test_no_input_is_replaced_and_no_pdf_becomes_a_tiff(splitter, tmp_path):
    paths = [tmp_path / "a.jpg", tmp_path / "a-001.pdf"]
    paths[0].write_bytes(encoded(sheet(), "JPEG"))
    paths[1].write_bytes(saved(scanned_pdf()))
    result = splitter.split(paths, join=True)
    with pytest.raises(OutputError, match="is an input"):
        result.write(tmp_path, force=True)
    with pytest.raises(OptionError, match="a PDF is split into PDFs"):
        result.write(tmp_path / "out", format="tiff")


def test_export_finds_every_source_and_refuses_a_changed_one(join, tmp_path, out):
    join([from_seeds(0, 1), from_seeds(2)], [[1, 2, 3]])
    manifest, scans = (
        edit(out / "pile.json", documents=[[1], [2, 3]]),
        scans_in(out / "pile-001.pdf"),
    )
    stored = pss_fast.export_manifest(manifest)
    assert scans_in(out / "pile-002.pdf") == scans[1:]
    assert (stored["source_path"], stored["sources"]) == ("../pile", join.manifest["sources"])

    moved = shutil.move(tmp_path / "pile", tmp_path / "moved")
    with pytest.raises(InputError, match=r"pile.1\.pdf is missing"):
        pss_fast.export_manifest(manifest)
    stored = pss_fast.export_manifest(manifest, source=moved)
    assert [source["path"] for source in stored["sources"]] == ["../moved/1.pdf", "../moved/2.pdf"]
    (moved / "2.pdf").write_bytes(saved(from_seeds(3)))
    with pytest.raises(InputError, match=r"2\.pdf has changed"):
        pss_fast.export_manifest(manifest)
    assert json.loads(manifest.read_text()) == stored
    with pytest.raises(InputError, match='"sources" is not as split wrote it'):
        pss_fast.export_manifest(edit(manifest, sources=["1.pdf"]))
    assert listing(out) == ["pile-001.pdf", "pile-002.pdf", "pile.json"]
